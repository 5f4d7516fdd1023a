/* SPDX-License-Identifier: GPL-2.0 */
/* What ->read_iter does for the cached pages of a file whose slot is COSY_SLOT_CACHED. */
#ifndef IOU_COSY_PAGE_CACHE_H
#define IOU_COSY_PAGE_CACHE_H

#include <linux/magic.h>
#include <linux/mm_inline.h>
#include <linux/mount.h>
#include <linux/page_idle.h>
#include <linux/pagemap.h>
#include <linux/security.h>
#include <linux/swap.h>
#include <linux/uio.h>

#include "slots.h"

#define COSY_RELATIME_SECONDS	(24 * 60 * 60)

/* ext4 refuses every read once it has shut down, even one of no bytes. */
static __always_inline bool cosy_is_up(struct file *file)
{
	/* Nothing can advance it. */
	static struct iov_iter nothing = { .iter_type = ITER_KVEC };
	struct kiocb kiocb = { .ki_filp = file };

	return file_inode(file)->i_sb->s_magic != EXT4_SUPER_MAGIC ||
	       !file->f_op->read_iter(&kiocb, &nothing);
}

/* file_accessed(), which is not asked where relatime plainly wants no update */
static inline void cosy_accessed(struct file *file)
{
	struct inode *inode = file_inode(file);
	struct timespec64 atime = inode_get_atime(inode);
	struct timespec64 mtime = inode_get_mtime(inode), ctime = inode_get_ctime(inode);

	if (!(READ_ONCE(file->f_path.mnt->mnt_flags) & MNT_RELATIME) ||
	    timespec64_compare(&atime, &mtime) <= 0 || timespec64_compare(&atime, &ctime) <= 0 ||
	    ktime_get_real_seconds() - atime.tv_sec >= COSY_RELATIME_SECONDS)
		file_accessed(file);
}

static inline void cosy_put_pages(struct cosy_page *pages, unsigned int nr)
{
	while (nr--)
		folio_put(pages[nr].owner);
}

/*
 * filemap_get_entry() for the common case, at a third of its cost. The walk only
 * finds a candidate: nodes are freed by RCU, so it reads no freed memory, and
 * the folio is believed for what it says of itself once it is held.
 */
static __always_inline struct folio *cosy_guess_folio(struct address_space *mapping,
						      pgoff_t index)
{
	struct folio *folio;

	rcu_read_lock();
	folio = xa_head(&mapping->i_pages);
	while (xa_is_node(folio)) {
		struct xa_node *node = xa_to_node(folio);
		unsigned int shift = node->shift;

		folio = xa_entry(&mapping->i_pages, node, (index >> shift) & XA_CHUNK_MASK);
		if (!shift)
			break;
	}
	if (unlikely(!folio || ((unsigned long)folio & 3) || !folio_try_get(folio)))
		folio = NULL;
	rcu_read_unlock();

	if (folio && unlikely(READ_ONCE(folio->mapping) != mapping || folio->index != index)) {
		folio_put(folio);
		folio = NULL;
	}
	return folio;
}

/* Takes the reference to @folio. Fails where an ordinary read has work to do. */
static __always_inline bool cosy_take_page(struct folio *folio, struct page *within,
					   struct cosy_page *page)
{
	if (unlikely(!folio_test_uptodate(folio) || folio_test_readahead(folio) ||
		     folio_contain_hwpoisoned_page(folio))) {
		folio_put(folio);
		return false;
	}
	page->owner = folio;
	page->data = page_address(within);
	return true;
}

/* As cosy_get_page(), but it also fails for all but the first page of a large folio. */
static __always_inline bool cosy_guess_page(struct address_space *mapping, pgoff_t index,
					    struct cosy_page *page)
{
	struct folio *folio = cosy_guess_folio(mapping, index);

	return likely(folio) && cosy_take_page(folio, folio_page(folio, 0), page);
}

/* Fails for a hole or an error, and where I/O or readahead is due. */
static __always_inline bool cosy_get_page(struct address_space *mapping, pgoff_t index,
					  struct cosy_page *page)
{
	struct folio *folio;

	if (likely(cosy_guess_page(mapping, index, page)))
		return true;
	folio = filemap_get_entry(mapping, index);
	return folio && !xa_is_value(folio) &&
	       cosy_take_page(folio, folio_file_page(folio, index), page);
}

/* folio_mark_accessed(), which has nothing more to learn of a folio that is hot */
static __always_inline void cosy_mark_accessed(struct folio *folio)
{
	if (lru_gen_enabled() || unlikely(!folio_test_referenced(folio) ||
					  !folio_test_active(folio) || folio_test_idle(folio)))
		folio_mark_accessed(folio);
}

/* As filemap_read() does, count a run of reads within one page as one access. */
static __always_inline void cosy_mark_read(struct file *file, loff_t pos, u64 count,
					   const struct cosy_page *pages, unsigned int nr)
{
	unsigned int i = pos >> PAGE_SHIFT == (file->f_ra.prev_pos - 1) >> PAGE_SHIFT;

	for (; i < nr; i++)
		cosy_mark_accessed(pages[i].owner);
	file->f_ra.prev_pos = pos + count;
}

/* A file's size counts only if it is read once the pages are up to date. */
static __always_inline bool cosy_holds(struct file *file, loff_t pos, u64 count)
{
	return pos + count <= i_size_read(file_inode(file));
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
	if (unlikely(i < nr || !cosy_holds(file, pos, count))) {
		cosy_put_pages(pages, i);
		return false;
	}
	cosy_mark_read(file, pos, count, pages, nr);
	return true;
}

/* Gets the cached page that has all @len bytes at @pos. */
static __always_inline bool cosy_get_block(struct file *file, loff_t pos, u64 len,
					   struct cosy_page *page)
{
	if (unlikely(pos < 0 || len - 1 >= PAGE_SIZE - offset_in_page(pos) ||
		     !cosy_guess_page(file->f_mapping, pos >> PAGE_SHIFT, page)))
		return false;
	if (unlikely(!cosy_holds(file, pos, len))) {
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

/* What is left of rw_verify_area() and ->read_iter's checks for a file that has a short way */
static __always_inline bool cosy_may_read(struct file *file)
{
	return !security_file_permission(file, MAY_READ) && cosy_is_up(file);
}

#endif
