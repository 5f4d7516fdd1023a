/* SPDX-License-Identifier: GPL-2.0 */
/* Keeping a cancel and an attempt to move data apart. */
#ifndef IOU_COSY_ATTEMPT_H
#define IOU_COSY_ATTEMPT_H

#include "run.h"

void cosy_await_attempt(struct cosy_run *run);

/*
 * Goes before an attempt to move data that does not sleep for a peer. A cancel either
 * comes first, and this returns false, or waits for cosy_end_attempt(). Inline,
 * ->uring_lock does the same.
 */
static inline bool cosy_begin_attempt(struct cosy_run *run)
{
	if (run->context == COSY_INLINE)
		return true;
	/* Pairs with the barrier in cosy_await_attempt(). */
	smp_store_mb(run->attempting, true);
	if (likely(!(READ_ONCE(run->events) & run->stop_on & COSY_EV_CANCEL)))
		return true;
	WRITE_ONCE(run->attempting, false);
	return false;
}

static inline void cosy_end_attempt(struct cosy_run *run)
{
	/* Pairs with the acquire in cosy_await_attempt(). */
	smp_store_release(&run->attempting, false);
}

#endif
