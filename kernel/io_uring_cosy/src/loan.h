/* SPDX-License-Identifier: GPL-2.0 */
/* Giving lent pages back. The machine asks for that too; see machine.h. */
#ifndef IOU_COSY_LOAN_H
#define IOU_COSY_LOAN_H

#include <linux/pagemap.h>

#include "machine.h"

/* What m->views points to. A spare run keeps it. */
struct cosy_views {
	struct cosy_view	views[COSY_MAX_VIEWS];
	struct cosy_page	*store;		/* for one loan and the next */
	unsigned int		store_pages;	/* in each half */
	u64			*copies;	/* only while the loan's view is ->watched */
};

static inline struct cosy_views *cosy_views_of(const struct cosy_machine *m)
{
	return container_of(m->views, struct cosy_views, views[0]);
}

void cosy_watch_loan(struct cosy_machine *m, u64 *copies);
void cosy_unlock_pages(const struct cosy_page *pages, unsigned int nr);
void cosy_put_pages(const struct cosy_page *pages, unsigned int nr);

#endif
