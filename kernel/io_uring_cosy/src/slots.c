// SPDX-License-Identifier: GPL-2.0
/* How files enter and leave a run's slots. */
#include <linux/fdtable.h>
#include <linux/file.h>
#include <linux/magic.h>
#include <linux/shmem_fs.h>

#include "slots.h"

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

static int cosy_grow_slots(struct cosy_run *run, unsigned int nr)
{
	unsigned long *slots;

	nr = roundup_pow_of_two(nr);
	slots = kcalloc(nr, sizeof(*slots), GFP_KERNEL_ACCOUNT);
	if (!slots)
		return -ENOMEM;
	memcpy(slots, run->slots, run->nr_slots * sizeof(*slots));
	if (run->slots != run->inline_slots)
		kfree(run->slots);
	else
		memset(run->inline_slots, 0, sizeof(run->inline_slots));
	run->slots = slots;
	run->nr_slots = nr;
	return 0;
}

int cosy_pin_files(struct cosy_run *run, const s32 *fds, unsigned int nr)
{
	unsigned int i;

	if (unlikely(nr > run->nr_slots) && cosy_grow_slots(run, nr))
		return -ENOMEM;
	for (i = 0; i < nr; i++) {
		struct file *file = fget_raw(READ_ONCE(fds[i]));

		if (unlikely(!file))
			return -EBADF;
		/* A ring that held a ring, or itself, might never be freed. */
		if (unlikely(io_is_uring_fops(file))) {
			fput(file);
			return -EBADF;
		}
		run->slots[i] = cosy_slot_for(file);
		run->used_slots = i + 1;
	}
	return 0;
}

/*
 * The fd that a syscall would get, and hold against RLIMIT_NOFILE. Without the
 * table's lock it is off by no more than the fds that come or go meanwhile.
 * Where the whole table is below @enough, its size will do.
 */
static long cosy_lowest_free_fd(long enough)
{
	struct fdtable *fdt;
	unsigned long word;

	guard(rcu)();
	fdt = files_fdtable(current->files);
	if (likely(fdt->max_fds < enough))
		return fdt->max_fds;
	word = find_first_zero_bit(fdt->full_fds_bits, fdt->max_fds / BITS_PER_LONG);
	return find_next_zero_bit(fdt->open_fds, fdt->max_fds, word * BITS_PER_LONG);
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
int cosy_reserve_slot(struct cosy_run *run, unsigned int wanted, unsigned int from)
{
	unsigned int index = wanted - 1;
	long left;

	if (!wanted)
		for (index = from; index < run->nr_slots && run->slots[index];)
			index++;
	if (unlikely(index >= run->nr_slots)) {
		if (index >= COSY_MAX_SLOTS)
			return -EMFILE;
		if (cosy_grow_slots(run, index + 1))
			return -ENOMEM;
	}
	left = min_t(unsigned long, rlimit(RLIMIT_NOFILE), INT_MAX);
	left -= atomic_inc_return(&cosy_ring(run)->nr_files);
	if (unlikely(cosy_lowest_free_fd(left) > left)) {
		cosy_unreserve_slot(run);
		return -EMFILE;
	}
	return index;
}

void cosy_unreserve_slot(struct cosy_run *run)
{
	atomic_dec(&cosy_ring(run)->nr_files);
}

/* Takes @file, or the ERR_PTR() in its place, and returns the step's result. */
int cosy_fill_slot(struct cosy_run *run, int index, struct file *file)
{
	if (IS_ERR(file)) {
		cosy_unreserve_slot(run);
		return PTR_ERR(file);
	}
	index = array_index_nospec(index, (int)run->nr_slots);
	if (unlikely(run->slots[index]))
		cosy_close_slot(run, index);
	run->slots[index] = cosy_slot_for(file) | COSY_SLOT_OPENED;
	run->used_slots = max_t(u16, run->used_slots, index + 1);
	return index;
}

static bool cosy_needs_flush(unsigned long slot)
{
	return (slot & COSY_SLOT_OPENED) && cosy_slot_file(slot)->f_op->flush;
}

bool cosy_close_blocks(const struct cosy_run *run, u64 index)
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
int cosy_close_slot(struct cosy_run *run, unsigned int index)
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
	if (cosy_needs_flush(slot))
		ret = file->f_op->flush(file, current->files);
	__fput_sync(file);
	/* The file is gone, so the step must not be run again. */
	return io_fixup_restart_res(ret) == -EINTR ? 0 : ret;
}

/* Turns the slots among @values that @mask selects into fds: all, or none. */
int cosy_return_files(struct cosy_run *run, u64 *values, unsigned long mask)
{
	int fds[COSY_MAX_VALUES];
	unsigned int i, j;

	for_each_set_bit(i, &mask, COSY_MAX_VALUES) {
		fds[i] = cosy_slot(run, values[i]) ? get_unused_fd_flags(O_CLOEXEC) : -EBADF;
		if (fds[i] >= 0)
			continue;
		for_each_set_bit(j, &mask, i)
			put_unused_fd(fds[j]);
		return fds[i];
	}
	for_each_set_bit(i, &mask, COSY_MAX_VALUES) {
		unsigned long *slot = &run->slots[array_index_nospec(values[i], run->nr_slots)];

		if (*slot & COSY_SLOT_OPENED)
			cosy_unreserve_slot(run);
		*slot &= ~COSY_SLOT_OPENED;
		fd_install(fds[i], get_file(cosy_slot_file(*slot)));
		values[i] = fds[i];
	}
	return 0;
}

bool cosy_release_blocks(const struct cosy_run *run)
{
	unsigned int i;

	for (i = 0; i < run->used_slots; i++)
		if (cosy_needs_flush(run->slots[i]))
			return true;
	return false;
}

/* Leaves the run with its inline slots, all empty. */
void cosy_release_slots(struct cosy_run *run)
{
	unsigned int i;

	for (i = 0; i < run->used_slots; i++)
		if (run->slots[i])
			cosy_close_slot(run, i);
	run->used_slots = 0;
	if (unlikely(run->slots != run->inline_slots)) {
		kfree(run->slots);
		run->slots = run->inline_slots;
		run->nr_slots = COSY_INLINE_SLOTS;
	}
}
