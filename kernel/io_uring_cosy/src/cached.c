// SPDX-License-Identifier: GPL-2.0
/*
 * Reads that the page cache can serve as it is, of a file whose slot is
 * COSY_SLOT_CACHED or COSY_SLOT_GUARDED. They lend their pages to a view, or copy from
 * one page. Whatever else a read may need, and every failure, is left to cosy_read().
 *
 * The permission check, the access time and the notification may sleep. So they come
 * before the first read of a loan, and stand for those that follow it.
 *
 * A guarded file needs more for each read. XFS keeps a read and a write apart by the
 * inode's lock. A file of overlayfs shows the pages of a layer's inode, which is
 * another one after a copy-up.
 */
#include <linux/fs_nowait.h>
#include <linux/fsnotify.h>
#include <linux/security.h>
#include <linux/swap.h>
#include <trace/events/io_uring_cosy.h>

#include "cached_pages.h"
#include "machine_step.h"
#include "step.h"
#include "view.h"

/* One read, to @view if it @lends, and otherwise to @to */
struct cosy_cached {
	struct cosy_run		*run;
	const struct cosy_args	*step;
	struct file		*file;
	u64			len;
	bool			lends;
	struct cosy_view	*view;
	unsigned int		region;
	u8			*to;
	bool			guarded;
	struct inode		*inode;		/* has the pages, if @guarded */
};

/* Loading these again takes fewer instructions than keeping them. */

static __always_inline struct inode *cosy_inode(const struct cosy_cached read)
{
	return read.guarded ? read.inode : file_inode(read.file);
}

static __always_inline struct address_space *cosy_mapping(const struct cosy_cached read)
{
	return read.guarded ? read.inode->i_mapping : read.file->f_mapping;
}

/* What is left of the checks of rw_verify_area() and ->read_iter */
static __always_inline bool cosy_may_read(struct cosy_run *run, struct file *file)
{
	/* Nothing can advance it. */
	static struct iov_iter nothing = { .iter_type = ITER_KVEC };
	struct kiocb kiocb = { .ki_filp = file, .ki_flags = IOCB_NOWAIT };

	if (run->direct_done || cosy_read_asks_listener(file) ||
	    security_file_permission(file, MAY_READ))
		return false;
	/* A file system that has shut down refuses every read, even one of no bytes. */
	return file_inode(file)->i_sb->s_magic == TMPFS_MAGIC ||
	       !file->f_op->read_iter(&kiocb, &nothing);
}

/*
 * How many of @count bytes at @pos the file has, or COSY_NOT_CACHED if the step is to
 * fail. A size counts only if it is read once the pages are up to date.
 */
static __always_inline s64 cosy_clip(const struct cosy_cached read, loff_t pos, u64 count)
{
	loff_t size = i_size_read(cosy_inode(read));

	if (likely(pos + count <= size))
		return count;
	if ((read.step->step_flags & COSY_STEP_ALL) || (loff_t)(pos + count) < 0)
		return COSY_NOT_CACHED;
	return max(size - pos, 0);
}

/* As in filemap_read(), a run of reads within one folio is one access. */
static __always_inline void cosy_mark_read(struct file *file, loff_t pos, u64 count,
					   const struct cosy_page *pages, unsigned int nr)
{
	u64 moved = pos ^ (file->f_ra.prev_pos - 1);
	unsigned int i = moved < PAGE_SIZE || (folio_test_large(pages[0].owner) &&
					       moved < folio_size(pages[0].owner));

	file->f_ra.prev_pos = pos + count;
	for (; i < nr; i++)
		if (!i || pages[i].owner)
			folio_mark_accessed(pages[i].owner);
}

static __always_inline void cosy_announce(struct file *file)
{
	file_accessed(file);
	fsnotify_access(file);
}

/* Hands the references to @pages over to the view. */
static __always_inline void cosy_lend_pages(const struct cosy_cached read, loff_t pos, u64 count,
					    struct cosy_page *pages, unsigned int nr)
{
	struct folio *old = cosy_show(&read.run->m, read.region, read.view, pages, nr,
				      offset_in_page(pos), count);

	cosy_mark_read(read.file, pos, count, pages, nr);
	if (likely(old)) {
		folio_unlock(old);
		folio_put(old);
	} else if (!read.view->lender) {
		cosy_announce(read.file);
	}
	if (cosy_lock_loan(&read.run->m, read.view, read.file, cosy_mapping(read), pages, nr))
		read.run->nr_shared++;
}

static __always_inline s64 cosy_lend_many(const struct cosy_cached read, loff_t pos, u64 count)
{
	unsigned int nr = DIV_ROUND_UP(offset_in_page(pos) + count, PAGE_SIZE), got;
	struct cosy_page *pages = cosy_spare_pages(&read.run->m, read.view, nr);

	if (!pages)
		return COSY_NOT_CACHED;
	got = cosy_get_pages(cosy_mapping(read), pos >> PAGE_SHIFT, pages, nr);
	if (got < nr || cosy_clip(read, pos, count) != count) {
		cosy_put_pages(pages, got);
		return COSY_NOT_CACHED;
	}
	cosy_lend_pages(read, pos, count, pages, nr);
	return count;
}

/* For @len bytes at @pos that lie within a page. No file has a page at a negative @pos. */
static __always_inline s64 cosy_read_page(const struct cosy_cached read, loff_t pos, u64 len)
{
	u64 skip = offset_in_page(pos);
	struct file *file = read.file;
	struct cosy_page page;
	s64 count;

	if (unlikely(!cosy_get_page(cosy_mapping(read), (u64)pos >> PAGE_SHIFT, &page)))
		return COSY_NOT_CACHED;
	count = cosy_clip(read, pos, len);
	if (unlikely(count <= 0)) {
		folio_put(page.owner);
		return COSY_NOT_CACHED;
	}
	if (read.lends) {
		cosy_lend_pages(read, pos, count, &page, 1);
		return count;
	}
	len = min3((u64)count, len, PAGE_SIZE - skip);
	memcpy(read.to, page.data + skip, len);
	cosy_mark_read(file, pos, len, &page, 1);
	folio_put(page.owner);
	cosy_announce(file);
	read.run->m.fuel -= COSY_BYTES_FUEL(len);
	return len;
}

static __always_inline s64 cosy_read_at(const struct cosy_cached read, loff_t pos)
{
	s64 count = pos < 0 ? COSY_NOT_CACHED : cosy_clip(read, pos, read.len);

	if (count <= 0) {
		if (!count && (!read.lends || !read.view->lender))
			file_accessed(read.file);
		return count;
	}
	if (count <= PAGE_SIZE - offset_in_page(pos))
		return cosy_read_page(read, pos, count);
	if (!read.lends || count > COSY_VIEW_BYTES)
		return COSY_NOT_CACHED;
	return cosy_lend_many(read, pos, count);
}

/* Of any length, also from the file's position and at its end */
static __always_inline s64 cosy_read_anyhow(const struct cosy_cached read)
{
	bool streams = read.step->step_flags & COSY_STEP_POSITION;
	struct file *file = read.file;
	bool shared = streams && file_count(file) > 1;
	loff_t pos;
	s64 count;

	if (shared && !mutex_trylock(&file->f_pos_lock))
		return COSY_NOT_CACHED;
	pos = streams ? file->f_pos : cosy_field(read.run, read.step, OFF);
	count = cosy_read_at(read, pos);
	if (streams && count > 0) {
		/* What a canceled run has read is left for the next reader. */
		if (cosy_begin_attempt(read.run))
			file->f_pos = pos + count;
		else
			count = COSY_NOT_CACHED;
		cosy_end_attempt(read.run);
	}
	if (shared)
		mutex_unlock(&file->f_pos_lock);
	return count;
}

/* Two copies, so that a file which is not guarded pays nothing for those that are */

static noinline s64 cosy_anyhow_plain(const struct cosy_cached *from)
{
	struct cosy_cached read = *from;

	read.guarded = false;
	return cosy_read_anyhow(read);
}

static noinline s64 cosy_anyhow_guarded(const struct cosy_cached *read)
{
	return cosy_read_anyhow(*read);
}

/* Returns the count, or COSY_NOT_CACHED with the file's position as it was. */
static __always_inline s64 cosy_cached_read(const struct cosy_cached read)
{
	/* The position's offset is -1. */
	loff_t pos = cosy_field(read.run, read.step, OFF);
	s64 count = COSY_NOT_CACHED;

	if (read.len <= PAGE_SIZE - offset_in_page(pos))
		count = cosy_read_page(read, pos, read.len);
	if (count < 0) {
		const struct cosy_cached copy = read;

		count = read.guarded ? cosy_anyhow_guarded(&copy) : cosy_anyhow_plain(&copy);
	}
	return count;
}

/* The same for a guarded file */
static __always_inline s64 cosy_guarded_read(const struct cosy_cached read)
{
	bool locks = read.inode->i_sb->s_magic == XFS_SUPER_MAGIC;
	s64 count;

	if (locks && !inode_trylock_shared(read.inode))
		return COSY_NOT_CACHED;
	count = cosy_cached_read(read);
	if (locks)
		inode_unlock_shared(read.inode);
	return count;
}

/* Whether a read into other memory than a view may be a copy from a page, and then where to */
static __always_inline bool cosy_may_copy(struct cosy_cached *read)
{
	u64 addr = cosy_field(read->run, read->step, ADDR);

	read->len = cosy_field(read->run, read->step, LEN);
	return read->len - 1 < COSY_MAX_WINDOW && cosy_region(addr) != COSY_REGION_DATA &&
	       cosy_whole(&read->run->m, addr, &read->len, &read->to) &&
	       cosy_may_read(read->run, read->file);
}

/* These two are for a read that has not begun, of a file that has passed cosy_reads_cache(). */

s64 cosy_copy_cached(struct cosy_run *run, const struct cosy_args *step, struct file *file)
{
	struct cosy_cached read = { run, step, file };

	return cosy_may_copy(&read) ? cosy_cached_read(read) : COSY_NOT_CACHED;
}

s64 cosy_copy_guarded(struct cosy_run *run, const struct cosy_args *step, struct file *file)
{
	struct cosy_cached read = { run, step, file, .guarded = true, file_inode(file) };

	/* The checks of overlayfs cost a whole read. */
	if (sb_is_overlay(read.inode->i_sb) || !cosy_may_copy(&read))
		return COSY_NOT_CACHED;
	return cosy_guarded_read(read);
}

/*
 * overlayfs checks its layer's file with the mounter's rights, and notifies those who
 * watch it, only for a read that has bytes. So read one, if its page is there to be lent.
 */
static bool cosy_may_read_layer(struct cosy_run *run, const struct cosy_args *step,
				struct file *file, struct inode *layer)
{
	bool streams = step->step_flags & COSY_STEP_POSITION;
	struct kiocb kiocb = {
		.ki_filp = file,
		.ki_pos = streams ? READ_ONCE(file->f_pos) : cosy_field(run, step, OFF),
		.ki_flags = IOCB_NOWAIT,
	};
	struct cosy_page page;
	struct iov_iter iter;
	u8 byte;

	if (!cosy_get_page(layer->i_mapping, (u64)kiocb.ki_pos >> PAGE_SHIFT, &page))
		return false;
	folio_put(page.owner);
	/* tmpfs refuses the flag, and has no need of it for a page that is there. */
	if (layer->i_sb->s_magic == TMPFS_MAGIC)
		kiocb.ki_flags = 0;
	iov_iter_kvec(&iter, ITER_DEST, &(struct kvec){ &byte, 1 }, 1, 1);
	return file->f_op->read_iter(&kiocb, &iter) == 1;
}

static __always_inline s64 cosy_lend_slot(struct cosy_machine *m, unsigned int index,
					  const struct cosy_args *step, struct file *file,
					  bool guarded)
{
	struct cosy_run *run = cosy_run_of(m);
	struct cosy_cached read = {
		run, step, file, cosy_field(run, step, LEN), true, &m->views[index],
		COSY_REGION_VIEW + index, NULL, guarded, guarded ? file_inode(file) : NULL,
	};
	bool layered = guarded && sb_is_overlay(read.inode->i_sb);
	s64 count;

	if (unlikely(read.len - 1 >= read.view->size || (READ_ONCE(run->events) & run->stop_on)))
		return COSY_NOT_CACHED;
	if (unlikely(layered)) {
		read.inode = d_local_layer(file->f_path.dentry, D_REAL_DATA);
		if (!read.inode || !cosy_cache_kind(read.inode))
			return COSY_NOT_CACHED;
	}
	if (read.view->lender != file) {
		if (unlikely(m->lent))
			cosy_end_loan(m, 0);
		if (unlikely(!cosy_may_read(run, file) ||
			     (layered && !cosy_may_read_layer(run, step, file, read.inode))))
			return COSY_NOT_CACHED;
	}
	count = guarded ? cosy_guarded_read(read) : cosy_cached_read(read);
	if (likely(count >= 0)) {
		run->nr_steps++;
		trace_io_uring_cosy_step(run->req, step->opcode, count);
	}
	return count;
}

static noinline s64 cosy_lend_guarded(struct cosy_machine *m, unsigned int index,
				      const struct cosy_args *step, struct file *file)
{
	return cosy_lend_slot(m, index, step, file, true);
}

static __always_inline s64 cosy_lend(struct cosy_machine *m, unsigned int index,
				     const struct cosy_args *step)
{
	struct cosy_run *run = cosy_run_of(m);
	unsigned long slot = cosy_slot(run, cosy_field(run, step, FD));

	if (likely(cosy_reads_cache(slot, COSY_SLOT_CACHED)))
		return cosy_lend_slot(m, index, step, cosy_slot_file(slot), false);
	if (cosy_reads_cache(slot, COSY_SLOT_GUARDED))
		return cosy_lend_guarded(m, index, step, cosy_slot_file(slot));
	return COSY_NOT_CACHED;
}

s64 cosy_do_read(struct cosy_machine *m, const struct cosy_op *op)
{
	return cosy_handle_read(m, op, cosy_lend);
}
