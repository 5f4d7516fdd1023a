/* SPDX-License-Identifier: GPL-2.0 */
/* Taking references to the cached pages that a read may use as they are, in folios of any size. */
#ifndef IOU_COSY_CACHED_PAGES_H
#define IOU_COSY_CACHED_PAGES_H

#include <linux/pagemap.h>

#include "run.h"

/* Neither xa_is_value() nor xa_is_internal() */
static __always_inline bool cosy_is_pointer(void *entry)
{
	return !xa_pointer_tag(entry);
}

/* Takes a reference to an entry that was found under RCU, if it is a folio. */
static __always_inline bool cosy_try_entry(void *entry)
{
	return likely(entry && cosy_is_pointer(entry) && folio_try_get(entry));
}

/*
 * Keeps that reference if the folio is what its place in the tree holds @now, has page
 * @index, and needs neither I/O nor readahead.
 */
static __always_inline bool cosy_keep_folio(struct folio *folio, void *now, pgoff_t index)
{
	if (likely(folio == now &&
		   (likely(folio->index == index) ||
		    index - folio->index < folio_nr_pages(folio)) &&
		   folio_test_uptodate(folio) && !folio_test_readahead(folio) &&
		   !folio_contain_hwpoisoned_page(folio)))
		return true;
	folio_put(folio);
	return false;
}

static __always_inline const u8 *cosy_page_data(struct folio *folio, pgoff_t index)
{
	return folio_address(folio) + (index - folio->index) * PAGE_SIZE;
}

/*
 * With filemap_get_entry() in place of this walk, a read that is lent takes a
 * fifth more instructions. Nodes are freed by RCU, so it reads no freed memory.
 */
static __always_inline bool cosy_get_page(struct address_space *mapping, pgoff_t index,
					  struct cosy_page *page)
{
	void __rcu **slot = &mapping->i_pages.xa_head;
	void *entry;

	guard(rcu)();
	for (entry = rcu_dereference(*slot); !cosy_is_pointer(entry);) {
		struct xa_node *node = xa_to_node(entry);

		if (unlikely(!xa_is_node(entry)))
			return false;
		slot = &node->slots[(index >> node->shift) & XA_CHUNK_MASK];
		entry = rcu_dereference(*slot);
		if (xa_is_sibling(entry)) {
			slot = &node->slots[xa_to_sibling(entry)];
			entry = rcu_dereference(*slot);
		}
	}
	if (!cosy_try_entry(entry) || !cosy_keep_folio(entry, rcu_dereference(*slot), index))
		return false;
	*page = (struct cosy_page){ cosy_page_data(entry, index), entry };
	return true;
}

/* Gets up to @nr pages from @index on, and returns how many. */
static inline unsigned int cosy_get_pages(struct address_space *mapping, pgoff_t index,
					  struct cosy_page *pages, unsigned int nr)
{
	XA_STATE(xas, &mapping->i_pages, index);
	unsigned int done = 0;
	struct folio *folio;

	guard(rcu)();
	for (folio = xas_load(&xas);
	     cosy_try_entry(folio) && cosy_keep_folio(folio, xas_reload(&xas), index);
	     folio = xas_next(&xas)) {
		struct cosy_page page = { cosy_page_data(folio, index), folio };

		do {
			pages[done] = page;
			if (++done == nr)
				return done;
			page = (struct cosy_page){ page.data + PAGE_SIZE };
		} while (++index < folio_next_index(folio));
		xas_advance(&xas, index - 1);
	}
	return done;
}

#endif
