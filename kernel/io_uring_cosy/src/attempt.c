// SPDX-License-Identifier: GPL-2.0
/* A cancel's wait for an attempt to move data. */
#include <linux/delay.h>
#include <linux/sched/signal.h>

#include "attempt.h"

/* See cosy_await_attempt(). */
#define COSY_ATTEMPT_POLL_US	50
#define COSY_ATTEMPT_SLEEP_US	(20 * USEC_PER_MSEC)

static bool cosy_owner_sleeps(struct cosy_run *run)
{
	bool sleeps;

	spin_lock_irq(&run->lock);
	sleeps = run->task && !task_is_running(run->task);
	spin_unlock_irq(&run->lock);
	return sleeps;
}

/*
 * An attempt is short, unless it sleeps for a lock that another task keeps, as splice()
 * does a pipe's. The ring is not held up for that.
 */
void cosy_await_attempt(struct cosy_run *run)
{
	unsigned int slept_us = 0;

	/* Pairs with the barrier in cosy_begin_attempt(). */
	smp_mb();
	/* Pairs with the release in cosy_end_attempt(). */
	while (smp_load_acquire(&run->attempting) && slept_us < COSY_ATTEMPT_SLEEP_US &&
	       !fatal_signal_pending(current)) {
		usleep_range(COSY_ATTEMPT_POLL_US, 2 * COSY_ATTEMPT_POLL_US);
		slept_us += cosy_owner_sleeps(run) ? COSY_ATTEMPT_POLL_US : 0;
	}
}
