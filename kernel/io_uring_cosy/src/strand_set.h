/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Strands: who they are, who is ready, and whose state the machine holds. What a
 * strand waits for, and when it has its turn, is left to the run around the machine.
 */
#ifndef IOU_COSY_STRAND_SET_H
#define IOU_COSY_STRAND_SET_H

#include "machine.h"

enum cosy_strand_state {
	COSY_STRAND_READY,	/* or has the turn */
	COSY_STRAND_WAITING,
	COSY_STRAND_JOINING,
	COSY_STRAND_ENDED,	/* and has not been joined */
};

/* A queue is a ring through ->next, and is known by its last member. */
struct cosy_strand {
	struct cosy_strand	*next;		/* the run's to use while it is waiting */
	struct cosy_strand	*older;
	struct cosy_strand	*newer;
	struct cosy_strand	*parent;
	struct cosy_strand	*ended;		/* a queue of its children */
	u32			tag;
	u16			nr_children;
	u8			state;
	bool			stopped;

	/* What the machine held, unless it still does */
	u64			done;
	s64			carried;
	u32			op;
	u8			nr_calls;
	u8			nr_undos;
	bool			fresh;		/* it has no @regs yet */
	u16			calls[COSY_MAX_CALLS];
	u16			undos[COSY_MAX_UNDOS];
	u64			regs[COSY_MAX_REGS];	/* r1 to the sink */
};

struct cosy_strands {
	struct cosy_strand	*newest;
	struct cosy_strand	*ready;		/* a queue */
	struct cosy_strand	*loaded;	/* into the machine, or NULL */
	u16			nr_spawned;
	u16			nr_busy;	/* ready or waiting */
	bool			has_turn;	/* @loaded has */
	bool			unwinding;	/* undo blocks have begun */
	bool			dying;		/* none is to run any more */
};

/* Whether a step that blocked would hold up another strand */
static inline bool cosy_crowded(const struct cosy_machine *m)
{
	return unlikely(m->strands) && m->strands->nr_busy > 1;
}

/* Whether @step is to fail with COSY_ERROR_STOPPED */
static inline bool cosy_stopped(const struct cosy_machine *m, const struct cosy_args *step)
{
	return unlikely(step->step_flags & COSY_STEP_STOPPABLE) && !cosy_undoing(m) &&
	       m->strands && m->strands->loaded->stopped;
}

static inline void cosy_drop_undos(struct cosy_machine *m)
{
	m->nr_undos = 0;
	if (m->strands)
		m->strands->dying = true;
}

static inline void cosy_enqueue(struct cosy_strand **queue, struct cosy_strand *strand)
{
	struct cosy_strand *last = *queue ?: strand;

	strand->next = last->next;
	last->next = strand;
	*queue = strand;
}

static inline struct cosy_strand *cosy_dequeue(struct cosy_strand **queue)
{
	struct cosy_strand *last = *queue, *first = last->next;

	last->next = first->next;
	if (first == last)
		*queue = NULL;
	return first;
}

/* Ends the wait of a strand that is waiting or joining. */
static inline void cosy_strand_ready(struct cosy_strands *set, struct cosy_strand *strand)
{
	set->nr_busy += strand->state == COSY_STRAND_JOINING;
	strand->state = COSY_STRAND_READY;
	strand->next = strand;
	cosy_enqueue(&set->ready, strand);
}

/* Ends the turn of a strand that is at a step. One that stays ready goes to the back. */
static inline void cosy_strand_suspend(struct cosy_strands *set, enum cosy_strand_state state)
{
	set->has_turn = false;
	set->nr_busy -= state == COSY_STRAND_JOINING;
	set->loaded->state = state;
	if (state == COSY_STRAND_READY)
		cosy_strand_ready(set, set->loaded);
}

/* What strand.c asks of the run around the machine */
struct cosy_strand *cosy_strand_alloc(struct cosy_machine *m);
void cosy_strand_free(struct cosy_machine *m, struct cosy_strand *strand);
void cosy_strand_stop(struct cosy_machine *m, struct cosy_strand *waiting);

#endif
