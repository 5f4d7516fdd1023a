/* SPDX-License-Identifier: GPL-2.0 */
/* Counting how long task work has kept a thread in its runs; see rest.c. */
#ifndef IOU_COSY_REST_H
#define IOU_COSY_REST_H

#include "run.h"

/* Fuel underrates slow steps, so a tenth of a second is a streak too. */
#define COSY_STREAK_FUEL	COSY_FUEL(0x80000)
#define COSY_JIFFY_FUEL		(COSY_STREAK_FUEL * 10 / HZ)

bool __cosy_rest(struct cosy_run *run, struct io_uring_task *tctx);

static __always_inline void cosy_end_streak(struct io_uring_task *tctx)
{
	tctx->cosy_streak = 0;
	tctx->cosy_carry = 0;
}

/* For a disarmed run that task work has resumed. Returns whether it is parked again. */
static __always_inline bool cosy_rest(struct cosy_run *run)
{
	struct io_uring_task *tctx = current->io_uring;

	if (tctx->cosy_switches != current->nvcsw)
		tctx->cosy_streak = tctx->cosy_carry;
	return unlikely(tctx->cosy_streak >= COSY_STREAK_FUEL) && __cosy_rest(run, tctx);
}

/* Task work has advanced a run for @fuel and @ticks. */
static __always_inline void cosy_extend_streak(s64 fuel, unsigned long ticks)
{
	struct io_uring_task *tctx = current->io_uring;

	tctx->cosy_streak += max(fuel, COSY_FUEL(COSY_STEP_FUEL));
	if (unlikely(ticks)) {
		tctx->cosy_streak += ticks * COSY_JIFFY_FUEL;
		tctx->cosy_carry += ticks * COSY_JIFFY_FUEL;
	}
	/* A step that has slept for a lock has not let the thread do anything else. */
	tctx->cosy_switches = current->nvcsw;
}

#endif
