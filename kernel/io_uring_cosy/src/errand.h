/* SPDX-License-Identifier: GPL-2.0 */
/* A step that a worker makes for a strand; see errand.c. */
#ifndef IOU_COSY_ERRAND_H
#define IOU_COSY_ERRAND_H

#include "waiter.h"

/* An errand's slots */
enum {
	COSY_ERRAND_FILE,
	COSY_ERRAND_OTHER,	/* a second directory, or the source of a copy */
	COSY_ERRAND_NEW,
};

struct cosy_errand {
	struct cosy_run		run;
	struct cosy_args	step;
	struct cosy_waiter	*waiter;
	struct cosy_pending	pending;
	s64			result;
	bool			recalled;
	bool			unstarted;
};

/* errand.c */
bool cosy_send_errand(struct cosy_waiter *waiter);
void cosy_recall_errand(struct cosy_waiter *waiter);
bool cosy_errand_succeeded(const struct cosy_waiter *waiter);
s64 cosy_take_errand(struct cosy_waiter *waiter);
void cosy_drop_errand(struct cosy_waiter *waiter);
void cosy_cancel_errands(struct cosy_run *run);

/* errand_run.c */
int cosy_issue_errand(struct cosy_run *run);
void cosy_refuse_errand(struct cosy_run *run);

#endif
