// SPDX-License-Identifier: GPL-2.0
/*
 * Reads that the page cache can serve alone: by lending its pages to a view, or
 * by a plain copy. A view holds references and no locks. Truncation takes a held
 * page out of its file, but cannot free it.
 */
#include <linux/pagemap.h>
#include <linux/swap.h>

#include "step.h"

/* A longer read is copied. */
#define COSY_VIEW_BYTES		SZ_256K
/* A longer copy gains nothing over the file system's own. */
#define COSY_COPY_BYTES		SZ_1K
/* What a ring's parked runs may keep from being reclaimed */
#define COSY_PARKED_PAGES	(SZ_16M / PAGE_SIZE)

bool cosy_views_alloc(struct cosy_machine *m)
{
	m->views = kcalloc(COSY_MAX_VIEWS, sizeof(*m->views), GFP_KERNEL_ACCOUNT);
	return m->views;
}

static void cosy_put_pages(struct cosy_page *pages, unsigned int nr)
{
	while (nr--)
		folio_put(pages[nr].owner);
}

void cosy_view_put_pages(struct cosy_view *view)
{
	cosy_put_pages(view->pages, view->nr_pages);
	view->nr_pages = 0;
}

/* Fails where an ordinary read has work to do: I/O, readahead, a hole or an error. */
static __always_inline bool cosy_get_page(struct address_space *mapping, pgoff_t index,
					  struct cosy_page *page)
{
	struct folio *folio = filemap_get_entry(mapping, index);

	if (unlikely(!folio || xa_is_value(folio)))
		return false;
	if (unlikely(!folio_test_uptodate(folio) || folio_test_readahead(folio) ||
		     folio_contain_hwpoisoned_page(folio))) {
		folio_put(folio);
		return false;
	}
	page->owner = folio;
	page->data = page_address(folio_file_page(folio, index));
	return true;
}

/* As filemap_read() does, count a run of reads within one page as one access. */
static __always_inline void cosy_mark_read(struct file *file, loff_t pos, u64 count,
					   const struct cosy_page *pages, unsigned int nr)
{
	unsigned int i = pos >> PAGE_SHIFT == (file->f_ra.prev_pos - 1) >> PAGE_SHIFT;

	for (; i < nr; i++)
		folio_mark_accessed(pages[i].owner);
	file->f_ra.prev_pos = pos + count;
}

/* Gets all @nr pages that hold @count bytes at @pos, or none. */
static __always_inline bool cosy_get_pages(struct file *file, loff_t pos, u64 count,
					   struct cosy_page *pages, unsigned int nr)
{
	struct address_space *mapping = file->f_mapping;
	unsigned int i;

	for (i = 0; i < nr; i++)
		if (!cosy_get_page(mapping, (pos >> PAGE_SHIFT) + i, &pages[i]))
			break;
	/* The size counts only if it still holds once the pages are up to date. */
	if (unlikely(i < nr || pos + count > i_size_read(file_inode(file)))) {
		cosy_put_pages(pages, i);
		return false;
	}
	cosy_mark_read(file, pos, count, pages, nr);
	return true;
}

/* Returns an array for @nr pages that is not the one that @view is using. */
static struct cosy_page *cosy_spare_pages(struct cosy_machine *m, struct cosy_view *view,
					  unsigned int nr)
{
	if (unlikely(nr > view->store_pages)) {
		/* Room for any read into this view, so that it happens once */
		nr = min_t(u32, view->size, COSY_VIEW_BYTES) / PAGE_SIZE + 2;
		if (view->store)
			cosy_view_unshare(m, view, 0);
		kfree(view->store);
		view->store = kmalloc_array(2 * nr, sizeof(*view->store), GFP_KERNEL_ACCOUNT);
		view->store_pages = view->store ? nr : 0;
	}
	return view->store + (view->pages == view->store ? view->store_pages : 0);
}

/* The time is coarse, so a second update within a tick would change nothing. */
static void cosy_touch(struct cosy_view *view, struct file *file)
{
	if (view->source != file->f_mapping || view->touched != jiffies) {
		view->touched = jiffies;
		file_accessed(file);
	}
}

static s64 cosy_share(struct cosy_run *run, struct cosy_view *view, const struct cosy_io *io,
		      u64 count)
{
	unsigned int skip = offset_in_page(io->pos), region = cosy_region(io->addr);
	unsigned int nr = DIV_ROUND_UP(skip + count, PAGE_SIZE);
	struct cosy_machine *m = &run->m;
	struct cosy_page page, *pages;

	if (nr == 1) {
		if (!cosy_get_pages(io->file, io->pos, count, &page, 1))
			return COSY_NOT_CACHED;
		pages = &view->page;
	} else {
		pages = cosy_spare_pages(m, view, nr);
		if (!pages || !cosy_get_pages(io->file, io->pos, count, pages, nr))
			return COSY_NOT_CACHED;
		page = pages[0];
		m->fuel -= COSY_FUEL(16 * nr);
	}
	if (unlikely(view->shared > count))
		cosy_view_unshare(m, view, count);
	else
		cosy_put_pages(view->pages, view->nr_pages);
	cosy_touch(view, io->file);

	view->page = page;
	view->pages = pages;
	view->nr_pages = nr;
	view->shared = count;
	view->skip = skip;
	view->source = io->file->f_mapping;
	view->pos = io->pos;
	m->base[region] = (u8 *)page.data + skip;
	m->flat[region] = min_t(u64, count, PAGE_SIZE - skip);
	run->nr_shared++;
	return count;
}

static s64 cosy_copy_cached(struct cosy_run *run, const struct cosy_io *io, u64 count)
{
	unsigned int skip = offset_in_page(io->pos);
	struct cosy_page page;

	/* tmpfs cannot be read without blocking in any other way. */
	if (skip + count > PAGE_SIZE ||
	    (count > COSY_COPY_BYTES && (cosy_may_block(run) || (io->file->f_mode & FMODE_NOWAIT))))
		return COSY_NOT_CACHED;
	if (!cosy_get_pages(io->file, io->pos, count, &page, 1))
		return COSY_NOT_CACHED;
	memcpy(cosy_destination(run, io), page.data + skip, count);
	cosy_filled(run, io, count);
	folio_put(page.owner);
	file_accessed(io->file);
	run->m.fuel -= COSY_BYTES_FUEL(count);
	return count;
}

/* For a read that has passed rw_verify_area(). Returns the count, or COSY_NOT_CACHED. */
s64 cosy_cached_read(struct cosy_run *run, struct cosy_io *io)
{
	struct cosy_view *view = cosy_view_at(&run->m, io->addr);
	loff_t size = i_size_read(file_inode(io->file));
	u64 count = min_t(u64, io->len, size - io->pos);

	if (unlikely((io->file->f_iocb_flags & IOCB_DIRECT) || !io->len))
		return COSY_NOT_CACHED;
	if (io->pos >= size) {
		file_accessed(io->file);
		return 0;
	}
	if (view && !cosy_offset(io->addr) && count <= COSY_VIEW_BYTES)
		return cosy_share(run, view, io, count);
	return cosy_copy_cached(run, io, count);
}

/* The run is about to change @len bytes of @file at @pos. No view may show that. */
void cosy_views_protect(struct cosy_run *run, struct file *file, loff_t pos, u64 len)
{
	struct cosy_view *view = run->m.views;

	for (; view < run->m.views + run->m.nr_views; view++)
		if (view->source == file->f_mapping && view->shared &&
		    pos < view->pos + view->shared && view->pos < pos + len)
			cosy_view_unshare(&run->m, view, 0);
}

/* A wait has no bound, so the pages held across one have. */
void cosy_views_park(struct cosy_run *run)
{
	atomic_t *parked = &cosy_ring(run)->parked_pages;
	struct cosy_machine *m = &run->m;
	unsigned int i;

	for (i = 0; i < m->nr_views; i++)
		run->parked_pages += m->views[i].nr_pages;
	if (!run->parked_pages ||
	    atomic_add_return(run->parked_pages, parked) <= COSY_PARKED_PAGES)
		return;
	cosy_views_unpark(run);
	for (i = 0; i < m->nr_views; i++)
		cosy_view_unshare(m, &m->views[i], 0);
}

void cosy_views_unpark(struct cosy_run *run)
{
	atomic_sub(run->parked_pages, &cosy_ring(run)->parked_pages);
	run->parked_pages = 0;
}

void cosy_views_release(struct cosy_run *run)
{
	struct cosy_machine *m = &run->m;

	for (; m->nr_views; m->nr_views--) {
		struct cosy_view *view = &m->views[m->nr_views - 1];

		cosy_view_put_pages(view);
		if (view->store)
			kfree(view->store);
	}
}
