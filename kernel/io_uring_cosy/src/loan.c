// SPDX-License-Identifier: GPL-2.0
/* Giving lent pages back, and counting those that were copied first. */
#include "loan.h"

void cosy_unlock_pages(const struct cosy_page *pages, unsigned int nr)
{
	while (nr--)
		if (pages[nr].owner)
			folio_unlock(pages[nr].owner);
}

void cosy_put_pages(const struct cosy_page *pages, unsigned int nr)
{
	while (nr--)
		if (pages[nr].owner)
			folio_put(pages[nr].owner);
}

void cosy_view_unlock(struct cosy_view *view)
{
	if (view->lender)
		cosy_unlock_pages(view->pages, view->nr_pages);
	view->lender = NULL;
}

void cosy_view_put_pages(struct cosy_view *view)
{
	if (likely(view->nr_pages == 1 && view->lender)) {
		folio_unlock(view->page.owner);
		folio_put(view->page.owner);
		view->lender = NULL;
	} else {
		cosy_view_unlock(view);
		cosy_put_pages(view->pages, view->nr_pages);
	}
	view->nr_pages = 0;
}

/* Has *@copies go up if the loan that @m has is copied. That must last as long as the run. */
void cosy_watch_loan(struct cosy_machine *m, u64 *copies)
{
	m->views[m->lent - COSY_REGION_VIEW].watched = true;
	cosy_views_of(m)->copies = copies;
}

void cosy_view_copied(struct cosy_machine *m, struct cosy_view *view)
{
	u64 *copies = cosy_views_of(m)->copies;

	WRITE_ONCE(*copies, READ_ONCE(*copies) + 1);
	view->watched = false;
}
