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
#define COSY_SLOT_PATH		BIT(2)	/* O_PATH */
#define COSY_SLOT_FLAGS		GENMASK(2, 0)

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

int cosy_grow_slots(struct cosy_run *run, unsigned int nr);
void cosy_shrink_slots(struct cosy_run *run);
long cosy_lowest_free_fd(void);
void cosy_empty_slot(struct cosy_run *run, unsigned int index);
int cosy_return_files(struct cosy_run *run, u64 *values, unsigned long mask);
bool cosy_release_blocks(const struct cosy_run *run);

/*
 * On these file systems a read of an up-to-date folio is nothing but a copy.
 * Others take locks, revalidate or keep their data in another inode.
 */
static __always_inline bool cosy_plainly_cached(const struct file *file)
{
	struct inode *inode = file_inode(file);

	if (!(file->f_mode & FMODE_CAN_READ) || !S_ISREG(inode->i_mode) || IS_DAX(inode) ||
	    file->f_mapping != inode->i_mapping)
		return false;
	return inode->i_sb->s_magic == EXT4_SUPER_MAGIC ||
	       (inode->i_sb->s_magic == TMPFS_MAGIC && shmem_mapping(file->f_mapping));
}

static __always_inline unsigned long cosy_slot_for(struct file *file)
{
	if (file->f_mode & FMODE_PATH)
		return (unsigned long)file | COSY_SLOT_PATH;
	return (unsigned long)file | (cosy_plainly_cached(file) ? COSY_SLOT_CACHED : 0);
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

/* Takes @file, or the ERR_PTR() in its place, and returns the step's result. */
static __always_inline int cosy_fill_slot(struct cosy_run *run, int index, struct file *file)
{
	if (IS_ERR(file)) {
		cosy_unreserve_slot(run);
		return PTR_ERR(file);
	}
	index = array_index_nospec(index, (int)run->nr_slots);
	if (unlikely(run->slots[index]))
		cosy_empty_slot(run, index);
	run->slots[index] = cosy_slot_for(file) | COSY_SLOT_OPENED;
	if (index >= run->used_slots)
		run->used_slots = index + 1;
	return index;
}

static inline bool cosy_needs_flush(unsigned long slot)
{
	return (slot & COSY_SLOT_OPENED) && cosy_slot_file(slot)->f_op->flush;
}

static inline bool cosy_close_blocks(const struct cosy_run *run, u64 index)
{
	return cosy_needs_flush(cosy_slot(run, index));
}

/*
 * Empties a slot that is in use. filp_close() would also drop the POSIX locks
 * that the process holds through other files; a private file has none.
 *
 * Under ->uring_lock, which a run holds here only if no flush is due or it is
 * being torn down, the file's release is left to task work.
 */
static __always_inline int cosy_close_slot(struct cosy_run *run, unsigned int index)
{
	unsigned long slot = run->slots[index];
	struct file *file = cosy_slot_file(slot);
	int ret = 0;

	run->slots[index] = 0;
	if (slot & COSY_SLOT_OPENED)
		cosy_unreserve_slot(run);
	if (run->context == COSY_INLINE) {
		fput(file);
		return 0;
	}
	if (unlikely(cosy_needs_flush(slot)))
		ret = file->f_op->flush(file, current->files);
	__fput_sync(file);
	/* The file is gone, so the step must not be run again. */
	return io_fixup_restart_res(ret) == -EINTR ? 0 : ret;
}

/* Leaves the run with its inline slots, all empty. */
static __always_inline void cosy_release_slots(struct cosy_run *run)
{
	unsigned int i, nr = run->used_slots;

	for (i = 0; i < nr; i++)
		if (run->slots[i])
			cosy_close_slot(run, i);
	run->used_slots = 0;
	if (unlikely(run->slots != run->inline_slots))
		cosy_shrink_slots(run);
}

#endif
