// SPDX-License-Identifier: GPL-2.0
/*
 * Stands in for turns.c. A wait ends when no strand is ready, the oldest first, and its
 * step is then made again. crates/cosy-fuzz/src/schedule.rs keeps the same order.
 */
#include "schedule.h"

#include <stdlib.h>

struct waiter {
	struct cosy_strand	strand;
	bool			suspended;
	bool			stoppable;
};

static struct cosy_strands set;
static struct cosy_strand *waiting;
static u32 nr_allocated, strand_room;
static u32 slice, work_in_slice;
static bool undo_cut_off;

void schedule_begin(u32 room)
{
	strand_room = room;
	waiting = NULL;
	undo_cut_off = false;
}

static void note_budget(const struct cosy_machine *m)
{
	undo_cut_off |= cosy_undoing(m) && cosy_spent(m) - m->renewed > m->budget;
}

/* Returns whether the undo blocks of any strand have spent their budget. */
bool schedule_end(struct cosy_machine *m)
{
	note_budget(m);
	if (m->strands)
		cosy_strands_end(m);
	if (nr_allocated)
		abort();
	return undo_cut_off;
}

u32 new_slice(u32 fuel)
{
	slice = fuel;
	work_in_slice = 0;
	return fuel;
}

/* For a step or a SPAWN. However the strands alternate, a slice pays for only so many. */
void count_work(const struct cosy_machine *m)
{
	if (!cosy_undoing(m) && work_in_slice++ * COSY_STEP_FUEL > slice + m->code->nr_ops)
		abort();
}

struct cosy_strand *cosy_strand_alloc(struct cosy_machine *m)
{
	struct waiter *waiter;

	/* The kernel may sleep here. */
	if (m->lent)
		abort();
	if (nr_allocated == strand_room)
		return NULL;
	if (nr_allocated++)
		count_work(m);
	waiter = memset(malloc(sizeof(*waiter)), 0xa5, sizeof(*waiter));
	waiter->suspended = false;
	return &waiter->strand;
}

/* This is also what comes between the undo blocks of two strands. */
void cosy_strand_free(struct cosy_machine *m, struct cosy_strand *strand)
{
	note_budget(m);
	nr_allocated--;
	free(strand);
}

static struct cosy_strand **place_of(const struct cosy_strand *strand)
{
	struct cosy_strand **place = &waiting;

	while (*place != strand)
		place = &(*place)->next;
	return place;
}

static void wake(struct cosy_strand *strand)
{
	*place_of(strand) = strand->next;
	cosy_strand_ready(&set, strand);
}

void cosy_strand_stop(struct cosy_machine *m, struct cosy_strand *strand)
{
	if (((struct waiter *)strand)->stoppable)
		wake(strand);
}

/* Returns what the step is to return. */
s64 suspend(struct cosy_machine *m, const struct cosy_args *step, enum cosy_strand_state state)
{
	struct waiter *waiter = (struct waiter *)set.loaded;

	waiter->suspended = true;
	waiter->stoppable = step->step_flags & COSY_STEP_STOPPABLE;
	cosy_strand_suspend(&set, state);
	if (state == COSY_STRAND_WAITING) {
		waiter->strand.next = NULL;
		*place_of(NULL) = &waiter->strand;
	}
	return COSY_UNFINISHED;
}

/* Says once that the step in hand has been suspended. */
bool resumes(struct cosy_machine *m)
{
	struct waiter *waiter = m->strands ? (struct waiter *)set.loaded : NULL;

	if (!waiter || !waiter->suspended)
		return false;
	waiter->suspended = false;
	return true;
}

/* What has been spent, with the straight code that no jump has paid for yet */
static s64 spent_in_full(const struct cosy_machine *m)
{
	return cosy_spent(m) + COSY_FUEL(m->op - m->code->ops);
}

static void check_counts(void)
{
	const struct cosy_strand *strand;
	u32 nr_busy = 0;

	for (strand = set.newest; strand; strand = strand->older)
		nr_busy += strand->state <= COSY_STRAND_WAITING;
	if (nr_busy != set.nr_busy || nr_allocated != set.nr_spawned + 1U)
		abort();
}

/* A switch neither earns fuel nor lengthens the slice. */
static bool next_turn(struct cosy_machine *m)
{
	s64 spent = spent_in_full(m), slice_end = m->slice_end;

	if (set.nr_spawned < 64)
		check_counts();
	if (!set.ready)
		wake(waiting);
	cosy_strand_next(m);
	if (spent_in_full(m) < spent || m->slice_end != slice_end || m->limit > slice_end)
		abort();
	return true;
}

/* Returns whether there is more to execute. If not, unwind() may find some. */
bool take_turns(struct cosy_machine *m, enum cosy_stop stop)
{
	switch (stop) {
	case COSY_STOP_STEP:
		return next_turn(m);
	case COSY_STOP_STRAND:
		if (m->strands)
			return cosy_strand_return(m) ? next_turn(m) : cosy_trap(m, COSY_REASON_LIMIT);
		return cosy_strands_begin(m, &set) || cosy_trap(m, COSY_REASON_NO_MEMORY);
	case COSY_STOP_EXIT:
		return m->strands && set.nr_spawned && cosy_trap(m, COSY_REASON_LIMIT);
	default:
		return false;
	}
}

bool unwind(struct cosy_machine *m)
{
	if (!cosy_undoing(m) || !m->strands || set.unwinding)
		return false;
	cosy_strands_unwind(m);
	return cosy_next_undo(m);
}
