// SPDX-License-Identifier: GPL-2.0
/* Giving lent pages back. */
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
