// SPDX-License-Identifier: GPL-2.0
/*
 * The cached pages that are lent to a view instead of being copied.
 *
 * Lent folios are locked. A write, a truncation, a punched hole and a page fault
 * all take that lock before they change or map a folio, and direct I/O only evicts
 * it. That leaves stores through mappings and pins that exist already, so a folio
 * that may have either is copied.
 *
 * Whoever waits for a folio may hold any lock, the journal or reclaim. So the
 * lock is only ever tried, and nothing that can sleep is called under it.
 */
#include "loan.h"
#include "view.h"

bool cosy_views_alloc(struct cosy_machine *m)
{
	struct cosy_views *all = kzalloc(sizeof(*all), GFP_KERNEL_ACCOUNT);

	m->views = all ? all->views : NULL;
	return all;
}

void cosy_views_free(struct cosy_machine *m)
{
	if (m->views)
		kfree(cosy_views_of(m)->store);
	kfree(m->views);
}

/* Returns an array for @nr pages that is not the one that @view is using, or NULL. */
struct cosy_page *cosy_spare_pages(struct cosy_machine *m, const struct cosy_view *view,
				   unsigned int nr)
{
	struct cosy_views *all = cosy_views_of(m);

	if (unlikely(nr > all->store_pages)) {
		/* Room for any read into this view, so that it happens once */
		nr = min_t(u32, view->size, COSY_VIEW_BYTES) / PAGE_SIZE + 2;
		if (m->lent)
			cosy_end_loan(m, 0);
		kfree(all->store);
		all->store = kmalloc_array(2 * nr, sizeof(*all->store), GFP_KERNEL_ACCOUNT);
		all->store_pages = all->store ? nr : 0;
	}
	return all->store + (view->pages == all->store ? all->store_pages : 0);
}

/* Copies the pages of a new loan, of which only the first @nr_locked could be held still. */
void cosy_refuse_loan(struct cosy_machine *m, struct cosy_view *view, unsigned int nr_locked)
{
	cosy_unlock_pages(view->pages, nr_locked);
	view->lender = NULL;
	view->watched = false;
	cosy_end_loan(m, 0);
}
