/* SPDX-License-Identifier: GPL-2.0 */
/* A run's private file table. */
#ifndef IOU_COSY_SLOTS_H
#define IOU_COSY_SLOTS_H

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

int cosy_pin_files(struct cosy_run *run, const s32 *fds, unsigned int nr);
int cosy_reserve_slot(struct cosy_run *run, unsigned int wanted, unsigned int from);
void cosy_unreserve_slot(struct cosy_run *run);
int cosy_fill_slot(struct cosy_run *run, int index, struct file *file);
bool cosy_close_blocks(const struct cosy_run *run, u64 index);
int cosy_close_slot(struct cosy_run *run, unsigned int index);
int cosy_return_files(struct cosy_run *run, u64 *values, unsigned long mask);
bool cosy_release_blocks(const struct cosy_run *run);
void cosy_release_slots(struct cosy_run *run);

#endif
