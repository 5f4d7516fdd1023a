/* SPDX-License-Identifier: GPL-2.0 */
/* What only a run with strands, shared memory or mutexes needs. A spare run keeps it. */
#ifndef IOU_COSY_ANNEX_H
#define IOU_COSY_ANNEX_H

#include "waiter.h"

#define COSY_INLINE_LOCKS	4

struct cosy_annex {
	struct file		*shared[COSY_MAX_SHARED];
	u8			nr_shared;

	/* The addresses of the mutexes that it holds, as the program knows them */
	u16			nr_locks;
	u16			max_locks;
	u64			*locks;
	u64			inline_locks[COSY_INLINE_LOCKS];

	struct cosy_strands	strands;
	struct cosy_strand	*woken;		/* the latest first; under the run's lock */
	struct cosy_strand	*spares;
	struct timerqueue_head	timers;
	u16			nr_spares;
	u16			nr_waiting;
	bool			draining;
	bool			outgrown;	/* it has moved to extend its window */
	bool			plugged;
	struct blk_plug		plug;
};

struct cosy_annex *cosy_annex(struct cosy_run *run);
void cosy_plug_strands(struct cosy_run *run);
void cosy_annex_free(struct cosy_annex *annex);

static inline void cosy_unplug_strands(struct cosy_annex *annex)
{
	if (!annex->plugged)
		return;
	annex->plugged = false;
	blk_finish_plug(&annex->plug);
}

/* The strand that is taking a step, or NULL if the run waits as a whole */
static inline struct cosy_waiter *cosy_waiter(const struct cosy_run *run)
{
	return unlikely(run->stranded) ? cosy_waiter_of(run->annex->strands.loaded) : NULL;
}

#endif
