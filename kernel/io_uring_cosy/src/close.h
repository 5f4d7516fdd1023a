/* SPDX-License-Identifier: GPL-2.0 */
/* Emptying slots, also in order to fill them again. */
#ifndef IOU_COSY_CLOSE_H
#define IOU_COSY_CLOSE_H

#include "slots.h"

void cosy_empty_slot(struct cosy_run *run, unsigned int index);
void cosy_close_later(struct cosy_run *run, unsigned int index);
bool cosy_may_close(const struct cosy_run *run, struct file *file);
bool cosy_release_last(struct cosy_run *run, unsigned int index);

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

/* Whether emptying slot @index could wait for longer than the run's context may */
static inline bool cosy_close_blocks(const struct cosy_run *run, u64 index)
{
	unsigned long slot = cosy_slot(run, index);

	return slot && !cosy_may_close(run, cosy_slot_file(slot));
}

/*
 * Leaves the run with its inline slots, all empty. Returns false if a file is left that
 * cannot be closed in this context.
 */
static __always_inline bool cosy_release_slots(struct cosy_run *run)
{
	unsigned int i = run->used_slots;

	/* The highest first, as a function's variables are dropped */
	while (i--) {
		unsigned long slot = run->slots[i];

		if (!slot)
			continue;
		if (!(slot & COSY_SLOT_OPENED) && cosy_put_shared(cosy_slot_file(slot)))
			run->slots[i] = 0;
		else if (unlikely(!cosy_release_last(run, i)))
			return false;
	}
	run->used_slots = 0;
	if (unlikely(run->slots != run->inline_slots))
		cosy_shrink_slots(run);
	return true;
}

#endif
