// SPDX-License-Identifier: GPL-2.0
/*
 * Reads that lend cached pages to a view instead of copying them.
 *
 * Lent folios are locked. A write, a truncation, a punched hole and a page fault
 * all take that lock before they change or map a folio, and direct I/O only evicts
 * it. That leaves stores through mappings and pins that exist already, so a folio
 * that may have either is copied.
 *
 * Whoever waits for a folio may hold any lock, the journal or reclaim. So the
 * lock is only ever tried, and nothing that can sleep is called under it: the
 * permission check, the access time and the notification come before the first of
 * a loan's reads, and stand for those that follow in the same file and slice.
 */
#include <linux/fsnotify.h>
#include <trace/events/io_uring_cosy.h>

#include "page_cache.h"
#include "step.h"

/* A longer read is copied. */
#define COSY_VIEW_BYTES		SZ_256K

bool cosy_views_alloc(struct cosy_machine *m)
{
	m->views = kcalloc(COSY_MAX_VIEWS, sizeof(*m->views), GFP_KERNEL_ACCOUNT);
	return m->views;
}

/* The pages of a large folio share its lock. */
static __always_inline bool cosy_begins_folio(const struct cosy_page *pages, unsigned int i)
{
	return !i || pages[i].owner != pages[i - 1].owner;
}

static __always_inline void cosy_unlock_pages(const struct cosy_page *pages, unsigned int nr)
{
	while (nr--)
		if (cosy_begins_folio(pages, nr))
			folio_unlock(pages[nr].owner);
}

/*
 * Whether a locked folio can be stored to without a fault. On ext4 the first store
 * to a clean folio always takes one, which is how writeback learns of it.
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

/* Makes all @nr pages unchangeable, or leaves none locked. */
static __always_inline bool cosy_lock_pages(struct file *file, const struct cosy_page *pages,
					    unsigned int nr)
{
	unsigned int locked, i;

	for (locked = 0; locked < nr; locked++)
		if (cosy_begins_folio(pages, locked) && !folio_trylock(pages[locked].owner))
			goto unlock;
	for (i = 0; i < nr; i++)
		if (cosy_is_exposed(pages[i].owner, file->f_mapping))
			goto unlock;
	return true;
unlock:
	cosy_unlock_pages(pages, locked);
	return false;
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

/* One read into the start of a view */
struct cosy_loan {
	struct cosy_run		*run;
	struct cosy_view	*view;
	struct file		*file;
	unsigned int		region;
	bool			all;		/* COSY_STEP_ALL */
};

/*
 * Makes the view, which has let go of any others, show @count bytes from @pos on
 * of the @nr pages in view->pages. They are copied if they cannot be held still.
 */
static __always_inline void cosy_show(const struct cosy_loan loan, loff_t pos, u64 count,
				      unsigned int nr)
{
	struct cosy_machine *m = &loan.run->m;
	unsigned int skip = offset_in_page(pos);
	struct cosy_view *view = loan.view;

	view->nr_pages = nr;
	view->shared = count;
	view->skip = skip;
	m->base[loan.region] = (u8 *)view->page.data + skip;
	m->flat[loan.region] = min_t(u64, count, PAGE_SIZE - skip);
	m->lent = loan.region;
	if (likely(cosy_lock_pages(loan.file, view->pages, nr))) {
		view->lender = loan.file;
		loan.run->nr_shared++;
	} else {
		view->lender = NULL;
		cosy_end_loan(m, 0);
	}
}

/* What a read tells the world, with no page locked */
static __always_inline void cosy_announce(struct cosy_view *view, struct file *file)
{
	/* The time is coarse, so a second update within a tick would change nothing. */
	if (view->accessed != file->f_mapping || time_is_before_jiffies(view->accessed_at)) {
		view->accessed = file->f_mapping;
		view->accessed_at = jiffies;
		cosy_accessed(file);
	}
	fsnotify_access(file);
}

/* Returns an array for @nr pages that is not the one that @view is using, or NULL. */
static struct cosy_page *cosy_spare_pages(struct cosy_machine *m, struct cosy_view *view,
					  unsigned int nr)
{
	if (unlikely(nr > view->store_pages)) {
		/* Room for any read into this view, so that it happens once */
		nr = min_t(u32, view->size, COSY_VIEW_BYTES) / PAGE_SIZE + 2;
		if (m->lent)
			cosy_end_loan(m, 0);
		kfree(view->store);
		view->store = kmalloc_array(2 * nr, sizeof(*view->store), GFP_KERNEL_ACCOUNT);
		view->store_pages = view->store ? nr : 0;
	}
	return view->store + (view->pages == view->store ? view->store_pages : 0);
}

static __always_inline s64 cosy_lend_pages(const struct cosy_loan loan, loff_t pos, u64 len)
{
	loff_t size = i_size_read(file_inode(loan.file));
	u64 count = pos < size ? min_t(u64, len, size - pos) : 0;
	unsigned int nr = DIV_ROUND_UP(offset_in_page(pos) + count, PAGE_SIZE);
	struct cosy_machine *m = &loan.run->m;
	struct cosy_view *view = loan.view;
	struct cosy_page page, *pages;

	if (pos < 0 || (loff_t)(pos + len) < 0 || count > COSY_VIEW_BYTES ||
	    (loan.all && count < len))
		return COSY_NOT_CACHED;
	if (!count)
		return view->lender ? 0 : COSY_NOT_CACHED;
	pages = nr == 1 ? &page : cosy_spare_pages(m, view, nr);
	if (!pages || !cosy_get_pages(loan.file, pos, count, pages, nr))
		return COSY_NOT_CACHED;
	if (view->lender)
		cosy_end_loan(m, count);
	else
		cosy_announce(view, loan.file);
	view->page = pages[0];
	view->pages = nr == 1 ? &view->page : pages;
	cosy_show(loan, pos, count, nr);
	return count;
}

/* The short way, for a block within a page that replaces all of another such */
static __always_inline bool cosy_lend_block(const struct cosy_loan loan, loff_t pos, u64 len)
{
	struct cosy_view *view = loan.view;
	struct cosy_page page;

	if (unlikely(len < view->shared || view->nr_pages > 1 ||
		     !cosy_get_block(loan.file, pos, len, &page)))
		return false;
	if (view->lender) {
		folio_unlock(view->page.owner);
		folio_put(view->page.owner);
	} else {
		cosy_announce(view, loan.file);
	}
	view->page = page;
	view->pages = &view->page;
	cosy_show(loan, pos, len, 1);
	return true;
}

/* All but a block from an offset */
static noinline s64 cosy_lend_slowly(struct cosy_run *run, unsigned int region,
				     struct file *file, const struct cosy_args *step)
{
	const struct cosy_loan loan = {
		run, &run->m.views[region - COSY_REGION_VIEW], file, region,
		step->step_flags & COSY_STEP_ALL,
	};
	bool streams = step->step_flags & COSY_STEP_POSITION;
	bool shared = streams && file_count(file) > 1;
	u64 len = cosy_field(run, step, LEN);
	loff_t pos;
	s64 count;

	if (shared && !mutex_trylock(&file->f_pos_lock))
		return COSY_NOT_CACHED;
	pos = streams ? file->f_pos : cosy_field(run, step, OFF);
	count = streams && cosy_lend_block(loan, pos, len) ? len : cosy_lend_pages(loan, pos, len);
	if (streams && count > 0) {
		if (cosy_begin_attempt(run))
			file->f_pos = pos + count;
		else
			count = COSY_NOT_CACHED;
		cosy_end_attempt(run);
	}
	if (shared)
		mutex_unlock(&file->f_pos_lock);
	return count;
}

/**
 * cosy_lend - do a read that has not begun, to the start of a view
 * @m: the machine
 * @index: the view
 * @step: the read
 *
 * Return: the count, or COSY_NOT_CACHED if the step must go the long way, as every
 * one that fails does. The file's position is then as it was.
 */
s64 cosy_lend(struct cosy_machine *m, unsigned int index, const struct cosy_args *step)
{
	struct cosy_run *run = cosy_run_of(m);
	unsigned long slot = cosy_slot(run, cosy_field(run, step, FD));
	struct cosy_loan loan = { .run = run, .file = cosy_slot_file(slot) };
	s64 count = cosy_field(run, step, LEN);

	if (unlikely(index >= m->nr_views || !cosy_has_short_way(slot) ||
		     (READ_ONCE(run->events) & run->stop_on)))
		return COSY_NOT_CACHED;
	index = array_index_nospec(index, m->nr_views);
	loan.view = &m->views[index];
	loan.region = COSY_REGION_VIEW + index;
	if (unlikely((u64)count - 1 >= loan.view->size))
		return COSY_NOT_CACHED;
	if (loan.view->lender != loan.file) {
		if (unlikely(m->lent))
			cosy_end_loan(m, 0);
		if (unlikely(run->direct_done || !cosy_may_read(loan.file)))
			return COSY_NOT_CACHED;
	}

	/* The position's offset is -1. */
	if (unlikely(!cosy_lend_block(loan, cosy_field(run, step, OFF), count))) {
		count = cosy_lend_slowly(run, loan.region, loan.file, step);
		if (count < 0)
			return count;
	}
	run->nr_steps++;
	trace_io_uring_cosy_step(run->req, step->opcode, count);
	return count;
}

/* For a machine that has stopped, and so has no loan */
void cosy_views_release(struct cosy_run *run)
{
	unsigned int region = COSY_REGION_VIEW;
	struct cosy_machine *m = &run->m;
	struct cosy_view *view = m->views;

	for (; region < COSY_REGION_VIEW + m->nr_views; region++, view++) {
		cosy_clear_region(m, region);
		if (unlikely(view->store_pages))
			kfree(view->store);
	}
	m->nr_views = 0;
}
