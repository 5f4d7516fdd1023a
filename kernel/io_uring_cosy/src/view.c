// SPDX-License-Identifier: GPL-2.0
/*
 * Reads that the page cache can serve alone: by lending its pages to a view, or
 * by a plain copy. A view holds references and no locks. Truncation takes a held
 * page out of its file, but cannot free it.
 */
#include <linux/fsnotify.h>
#include <linux/mount.h>
#include <linux/security.h>
#include <trace/events/io_uring_cosy.h>

#include "page_cache.h"
#include "step.h"

/* A longer read is copied. */
#define COSY_VIEW_BYTES		SZ_256K
#define COSY_RELATIME_SECONDS	(24 * 60 * 60)

bool cosy_views_alloc(struct cosy_machine *m)
{
	m->views = kcalloc(COSY_MAX_VIEWS, sizeof(*m->views), GFP_KERNEL_ACCOUNT);
	return m->views;
}

void cosy_view_put_pages(struct cosy_view *view)
{
	cosy_put_pages(view->pages, view->nr_pages);
	view->nr_pages = 0;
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

/* file_accessed(), which is not asked where relatime plainly wants no update */
static void cosy_accessed(struct file *file)
{
	struct inode *inode = file_inode(file);
	struct timespec64 atime = inode_get_atime(inode);
	struct timespec64 mtime = inode_get_mtime(inode), ctime = inode_get_ctime(inode);

	if (!(READ_ONCE(file->f_path.mnt->mnt_flags) & MNT_RELATIME) ||
	    timespec64_compare(&atime, &mtime) <= 0 || timespec64_compare(&atime, &ctime) <= 0 ||
	    ktime_get_real_seconds() - atime.tv_sec >= COSY_RELATIME_SECONDS)
		file_accessed(file);
}

/* Makes @view show the @count bytes at @pos of @file, whose pages it now holds. */
static __always_inline void cosy_show(struct cosy_run *run, struct cosy_view *view,
				      unsigned int region, struct file *file,
				      loff_t pos, u64 count)
{
	unsigned int skip = offset_in_page(pos);

	view->shared = count;
	view->skip = skip;
	view->pos = pos;
	run->m.base[region] = (u8 *)view->page.data + skip;
	run->m.flat[region] = min_t(u64, count, PAGE_SIZE - skip);
	run->nr_shared++;

	/* The time is coarse, so a second update within a tick would change nothing. */
	if (unlikely(view->source != file->f_mapping || jiffies - view->touched)) {
		view->source = file->f_mapping;
		view->touched = jiffies;
		cosy_accessed(file);
	}
}

static s64 cosy_share(struct cosy_run *run, struct cosy_view *view, const struct cosy_io *io,
		      u64 count)
{
	unsigned int nr = DIV_ROUND_UP(offset_in_page(io->pos) + count, PAGE_SIZE);
	struct cosy_machine *m = &run->m;
	struct cosy_page page, *pages;

	pages = nr == 1 ? &page : cosy_spare_pages(m, view, nr);
	if (!pages || !cosy_get_pages(io->file, io->pos, count, pages, nr))
		return COSY_NOT_CACHED;
	if (unlikely(view->shared > count))
		cosy_view_unshare(m, view, count);
	else
		cosy_put_pages(view->pages, view->nr_pages);
	view->page = pages[0];
	view->pages = nr == 1 ? &view->page : pages;
	view->nr_pages = nr;
	cosy_show(run, view, cosy_region(io->addr), io->file, io->pos, count);
	m->fuel -= COSY_FUEL(16 * nr);
	return count;
}

static s64 cosy_copy_cached(struct cosy_run *run, const struct cosy_io *io, u64 count)
{
	unsigned int skip = offset_in_page(io->pos);
	struct cosy_page page;

	if (skip + count > PAGE_SIZE || !cosy_get_pages(io->file, io->pos, count, &page, 1))
		return COSY_NOT_CACHED;
	memcpy_bulk(cosy_destination(run, io), page.data + skip, count);
	cosy_filled(run, io, count);
	folio_put(page.owner);
	cosy_accessed(io->file);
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

/* Gets the cached page that has all @len bytes at @pos, if they may be read. */
static __always_inline bool cosy_get_block(struct file *file, loff_t pos, u64 len,
					   struct cosy_page *page)
{
	if (unlikely(pos < 0 || len - 1 >= PAGE_SIZE - offset_in_page(pos) ||
		     !cosy_guess_page(file->f_mapping, pos >> PAGE_SHIFT, page)))
		return false;
	/* This is rw_verify_area(), for a file that no fanotify listener guards. */
	if (unlikely(!cosy_holds(file, pos, len) || security_file_permission(file, MAY_READ))) {
		folio_put(page->owner);
		return false;
	}
	cosy_mark_read(file, pos, len, page, 1);
	return true;
}

static __always_inline bool cosy_has_short_way(unsigned long slot)
{
	const struct file *file = cosy_slot_file(slot);

	return (slot & COSY_SLOT_CACHED) && !(file->f_iocb_flags & IOCB_DIRECT) &&
	       !FMODE_FSNOTIFY_PERM(file->f_mode);
}

/* A read, with a short way from an offset in one cached page to the window */
s64 cosy_step_read(struct cosy_run *run, const struct cosy_args *step)
{
	unsigned long slot = cosy_slot(run, cosy_field(run, step, FD));
	u64 addr = cosy_field(run, step, ADDR), len = cosy_field(run, step, LEN);
	loff_t pos = cosy_field(run, step, OFF);
	struct file *file = cosy_slot_file(slot);
	struct cosy_page page;
	u8 *to;

	if (unlikely(run->direct_done))
		return cosy_end_direct_read(run, step);
	if (unlikely(!cosy_has_short_way(slot)))
		return cosy_uncached_read(run, step, file);
	/* The position's offset is -1. */
	if (run->m.done || addr >> COSY_REGION_SHIFT || len - 1 >= PAGE_SIZE ||
	    !cosy_whole(&run->m, addr, &len, &to) || !cosy_get_block(file, pos, len, &page))
		return cosy_read(run, step);
	len = array_index_nospec(len, PAGE_SIZE - offset_in_page(pos) + 1);
	memcpy_bulk(to, page.data + offset_in_page(pos), len);
	folio_put(page.owner);
	cosy_accessed(file);
	fsnotify_access(file);
	run->m.fuel -= COSY_BYTES_FUEL(len);
	return len;
}

/* Makes a view of at most one page show a block. */
static __always_inline bool cosy_turn_page(struct cosy_run *run, struct cosy_view *view,
					   unsigned int region, struct file *file,
					   loff_t pos, u64 len)
{
	struct cosy_page page;

	if (unlikely(!cosy_get_block(file, pos, len, &page)))
		return false;
	if (likely(view->nr_pages))
		folio_put(view->page.owner);
	view->page = page;
	view->pages = &view->page;
	view->nr_pages = 1;
	cosy_show(run, view, region, file, pos, len);
	return true;
}

static noinline bool cosy_turn_streaming(struct cosy_run *run, struct cosy_view *view,
					 unsigned int region, struct file *file, u64 len)
{
	bool turned, shared = file_count(file) > 1;

	if (shared && !mutex_trylock(&file->f_pos_lock))
		return false;
	turned = cosy_turn_page(run, view, region, file, file->f_pos, len);
	if (likely(turned))
		file->f_pos += len;
	if (shared)
		mutex_unlock(&file->f_pos_lock);
	return turned;
}

/*
 * A short way for the read that takes block after block into view @index, if it has
 * not begun. Returns the count, or 0 with nothing changed if the step must go the long
 * way, as every one that fails does. It looks for no events: the end of the slice is
 * near enough.
 */
u64 cosy_turn_view(struct cosy_machine *m, unsigned int index, const struct cosy_args *step)
{
	struct cosy_run *run = cosy_run_of(m);
	unsigned long slot = cosy_slot(run, cosy_field(run, step, FD));
	unsigned int region = COSY_REGION_VIEW + index;
	struct file *file = cosy_slot_file(slot);
	u64 len = cosy_field(run, step, LEN);
	struct cosy_view *view;
	bool turned;

	if (unlikely(index >= m->nr_views || !cosy_has_short_way(slot)))
		return 0;
	view = &m->views[array_index_nospec(index, m->nr_views)];
	if (unlikely(len > view->size || len < view->shared || view->nr_pages > 1))
		return 0;

	if (likely(!(step->step_flags & COSY_STEP_POSITION)))
		turned = cosy_turn_page(run, view, region, file, cosy_field(run, step, OFF), len);
	else
		turned = cosy_turn_streaming(run, view, region, file, len);
	if (unlikely(!turned))
		return 0;
	fsnotify_access(file);
	run->nr_steps++;
	trace_io_uring_cosy_step(run->req, step->opcode, len);
	return len;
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

void cosy_views_release(struct cosy_run *run)
{
	unsigned int region = COSY_REGION_VIEW;
	struct cosy_machine *m = &run->m;
	struct cosy_view *view = m->views;

	for (; region < COSY_REGION_VIEW + m->nr_views; region++, view++) {
		cosy_clear_region(m, region);
		if (likely(view->nr_pages == 1))
			folio_put(view->page.owner);
		else
			cosy_put_pages(view->pages, view->nr_pages);
		if (unlikely(view->store_pages))
			kfree(view->store);
	}
	m->nr_views = 0;
}
