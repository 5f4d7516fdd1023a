// SPDX-License-Identifier: GPL-2.0
/* How files enter and leave a run's slots. */
#include "slots.h"

int cosy_grow_slots(struct cosy_run *run, unsigned int nr)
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
	/* Or nothing might free them, if the step that wanted a slot fails. */
	run->used_slots = max_t(u16, run->used_slots, 1);
	return 0;
}

/*
 * The fd that a syscall would get, and hold against RLIMIT_NOFILE. Without the
 * table's lock it is off by no more than the fds that come or go meanwhile.
 */
long cosy_lowest_free_fd(void)
{
	struct fdtable *fdt;
	unsigned long word;

	guard(rcu)();
	fdt = files_fdtable(current->files);
	word = find_first_zero_bit(fdt->full_fds_bits, fdt->max_fds / BITS_PER_LONG);
	return find_next_zero_bit(fdt->open_fds, fdt->max_fds, word * BITS_PER_LONG);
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

/* Gives a run whose slots are empty its inline ones again. */
void cosy_shrink_slots(struct cosy_run *run)
{
	kfree(run->slots);
	run->slots = run->inline_slots;
	run->nr_slots = COSY_INLINE_SLOTS;
}
