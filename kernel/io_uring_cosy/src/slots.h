/* SPDX-License-Identifier: GPL-2.0 */
/* A run's private file table. */
#ifndef IOU_COSY_SLOTS_H
#define IOU_COSY_SLOTS_H

#include <linux/fdtable.h>
#include <linux/file.h>
#include <linux/magic.h>
#include <linux/shmem_fs.h>

#include "run.h"

#define COSY_SLOT_OPENED	BIT(0)	/* by the run, and in no fd table */
#define COSY_SLOT_CACHED	BIT(1)	/* reads may go straight to the page cache */
#define COSY_SLOT_GUARDED	BIT(2)	/* they may with a lock or a layer; see cached.h */
#define COSY_SLOT_PATH		BIT(3)	/* O_PATH */
#define COSY_SLOT_FLAGS		GENMASK(3, 0)	/* a file starts a cache line */

static inline unsigned long cosy_slot(const struct cosy_run *run, u64 index)
{
	if (unlikely(index >= run->nr_slots))
		return 0;
	return run->slots[array_index_nospec(index, (u64)run->nr_slots)];
}

static inline struct file *cosy_slot_file(unsigned long slot)
{
	return (struct file *)(slot & ~COSY_SLOT_FLAGS);
}

/* The file in slot @index if it is open for I/O, or NULL */
static inline struct file *cosy_file(const struct cosy_run *run, u64 index)
{
	unsigned long slot = cosy_slot(run, index);

	return slot & COSY_SLOT_PATH ? NULL : cosy_slot_file(slot);
}

/* Whether the slot is of @kind, and its file is to be read through the page cache now */
static inline bool cosy_reads_cache(unsigned long slot, unsigned long kind)
{
	return (slot & kind) && !(cosy_slot_file(slot)->f_iocb_flags & IOCB_DIRECT);
}

int cosy_grow_slots(struct cosy_run *run, unsigned int nr);
void cosy_shrink_slots(struct cosy_run *run);
long cosy_lowest_free_fd(void);
int cosy_return_files(struct cosy_run *run, u64 *values, unsigned long mask);

/*
 * How the up-to-date folios of a regular file may be read. On ext4, btrfs and tmpfs that
 * is nothing but a copy: checksums, compression and encryption lie below the page cache.
 * Other file systems may revalidate, or change a folio without its lock.
 */
static __always_inline unsigned long cosy_cache_kind(const struct inode *inode)
{
	unsigned long magic = inode->i_sb->s_magic;

	if (IS_DAX(inode))
		return 0;
	if (likely(magic == EXT4_SUPER_MAGIC) || magic == BTRFS_SUPER_MAGIC)
		return COSY_SLOT_CACHED;
	if (magic == TMPFS_MAGIC)
		return shmem_mapping(inode->i_mapping) ? COSY_SLOT_CACHED : 0;
	return magic == XFS_SUPER_MAGIC || magic == OVERLAYFS_SUPER_MAGIC ? COSY_SLOT_GUARDED : 0;
}

static __always_inline unsigned long cosy_slot_for(struct file *file)
{
	struct inode *inode = file_inode(file);

	if (file->f_mode & FMODE_PATH)
		return (unsigned long)file | COSY_SLOT_PATH;
	if (!(file->f_mode & FMODE_CAN_READ) || !S_ISREG(inode->i_mode) ||
	    file->f_mapping != inode->i_mapping)
		return (unsigned long)file;
	return (unsigned long)file | cosy_cache_kind(inode);
}

static __always_inline int cosy_pin_files(struct cosy_run *run, const s32 *fds, unsigned int nr)
{
	unsigned long i;

	if (unlikely(nr > run->nr_slots) && cosy_grow_slots(run, nr))
		return -ENOMEM;
	run->used_slots = nr;
	for (i = 0; i < nr; i++) {
		struct file *file = fget_raw(READ_ONCE(fds[i]));
		unsigned long slot;

		if (unlikely(!file))
			return -EBADF;
		slot = cosy_slot_for(file);
		/* A ring that held a ring, or itself, might never be freed. */
		if (!(slot & COSY_SLOT_CACHED) && unlikely(io_is_uring_fops(file))) {
			fput(file);
			return -EBADF;
		}
		run->slots[i] = slot;
	}
	return 0;
}

static inline void cosy_unreserve_slot(struct cosy_run *run)
{
	atomic_dec(&cosy_ring(run)->nr_files);
}

/**
 * cosy_reserve_slot - make room for a file before the step that makes it
 * @run: the run
 * @wanted: a slot + 1, or 0 for the lowest free one
 * @from: where to begin the search for a free one
 *
 * The file counts against RLIMIT_NOFILE together with the ring's other private
 * files and with the fds below the lowest free one. Follow this with
 * cosy_fill_slot() or cosy_unreserve_slot().
 *
 * Return: the slot, or a negative errno.
 */
static __always_inline int cosy_reserve_slot(struct cosy_run *run, unsigned int wanted,
					     unsigned int from)
{
	unsigned long limit = rlimit(RLIMIT_NOFILE), held, table;
	unsigned int index = wanted - 1;

	if (!wanted)
		for (index = from; index < run->nr_slots && run->slots[index];)
			index++;
	if (unlikely(index >= run->nr_slots)) {
		if (index >= COSY_MAX_SLOTS)
			return -EMFILE;
		if (cosy_grow_slots(run, index + 1))
			return -ENOMEM;
	}
	held = atomic_inc_return(&cosy_ring(run)->nr_files);
	rcu_read_lock();
	table = files_fdtable(current->files)->max_fds;
	rcu_read_unlock();
	if (unlikely(held + table > limit) && held + cosy_lowest_free_fd() > limit) {
		cosy_unreserve_slot(run);
		return -EMFILE;
	}
	return index;
}

#endif
