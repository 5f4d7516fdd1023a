/* SPDX-License-Identifier: GPL-2.0 */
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
#ifndef IOU_COSY_CACHED_H
#define IOU_COSY_CACHED_H

#include <linux/fs_nowait.h>
#include <linux/fsnotify.h>
#include <linux/security.h>
#include <linux/swap.h>

#include "cached_pages.h"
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
		read.run->nr_lent++;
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

s64 cosy_anyhow_plain(const struct cosy_cached *from);
s64 cosy_anyhow_guarded(const struct cosy_cached *read);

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

#endif
