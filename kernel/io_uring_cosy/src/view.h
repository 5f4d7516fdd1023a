/* SPDX-License-Identifier: GPL-2.0 */
/* How a view takes cached pages as a loan; see view.c. */
#ifndef IOU_COSY_VIEW_H
#define IOU_COSY_VIEW_H

#include <linux/pagemap.h>

#include "run.h"

/* A longer read is copied. */
#define COSY_VIEW_BYTES		SZ_256K

void cosy_views_free(struct cosy_machine *m);
struct cosy_page *cosy_spare_pages(struct cosy_machine *m, const struct cosy_view *view,
				   unsigned int nr);
void cosy_refuse_loan(struct cosy_machine *m, struct cosy_view *view, unsigned int nr_locked);

/*
 * Whether a locked folio can be stored to without a fault. But for tmpfs, the first
 * store to a clean folio always takes one, which is how writeback learns of it.
 */
static __always_inline bool cosy_is_exposed(struct folio *folio, struct address_space *mapping)
{
	if (unlikely(mapping_writably_mapped(mapping)) &&
	    (folio_test_dirty(folio) || folio_test_swapbacked(folio)))
		return true;
	/* A pin outlives the mapping through which it was taken, so look for it second. */
	smp_rmb();
	return folio_maybe_dma_pinned(folio);
}

/* Locks a folio if that makes it unchangeable. */
static __always_inline bool cosy_hold_still(struct folio *folio, struct address_space *mapping)
{
	if (unlikely(!folio_trylock(folio)))
		return false;
	if (likely(!cosy_is_exposed(folio, mapping)))
		return true;
	folio_unlock(folio);
	return false;
}

/**
 * cosy_show - make a view show what has been read of a file
 * @m: the machine, which has no loan but @view's, and that one locked
 * @region: that of @view
 * @view: the view
 * @pages: the caller's references, in an array from cosy_spare_pages() if @nr is not 1
 * @nr: their number
 * @skip: where the bytes start in the first page
 * @count: how many there are
 *
 * This leaves ->lender as it was, and cosy_lock_loan() must follow.
 *
 * Return: NULL, or the one folio of the last loan, for the caller to unlock and put.
 */
static __always_inline struct folio *cosy_show(struct cosy_machine *m, unsigned int region,
					       struct cosy_view *view, struct cosy_page *pages,
					       unsigned int nr, u32 skip, u32 count)
{
	const struct cosy_page first = pages[0];
	struct folio *old = NULL;
	unsigned int i = 1;

	if (likely(view->nr_pages == 1 && count >= view->lent_len)) {
		old = view->page.owner;
	} else if (unlikely(view->nr_pages)) {
		const void *lender = view->lender;

		cosy_end_loan(m, count);
		view->lender = lender;
	}
	view->page = first;
	view->lent_len = count;
	view->skip = skip;
	if (!old || nr != 1) {
		view->pages = nr == 1 ? &view->page : pages;
		view->nr_pages = nr;
		m->lent = region;
	}

	while (i < nr && pages[i].data == first.data + i * PAGE_SIZE)
		i++;
	m->base[region] = (u8 *)first.data + skip;
	m->flat[region] = i == nr ? count : i * PAGE_SIZE - skip;
	return old;
}

/* Holds the pages of a new loan still, or else copies them and returns false. */
static __always_inline bool cosy_lock_loan(struct cosy_machine *m, struct cosy_view *view,
					   struct file *file, struct address_space *mapping,
					   const struct cosy_page *pages, unsigned int nr)
{
	unsigned int i;

	for (i = 0; i < nr; i++) {
		if ((!i || pages[i].owner) && !cosy_hold_still(pages[i].owner, mapping)) {
			cosy_refuse_loan(m, view, i);
			return false;
		}
	}
	view->lender = file;
	return true;
}

#endif
