// SPDX-License-Identifier: GPL-2.0
/*
 * Keeping task work from taking over a submitter.
 *
 * A thread runs task work until there is none left, before it sees a signal, a timeout
 * or user space again. Runs that wake each other, or that short timers or a flood of
 * requests wake, would keep it there for ever. So after a streak, each of its runs that
 * is resumed lies down, on whatever ring. A marker follows them through the task work,
 * and when nothing is left behind it, starts the timer that ends the rest. A timer alone
 * would end it too early for many runs, a slow machine or a preempted thread.
 *
 * A submission ends a streak. A sleep may have been for a ring's lock, between two runs,
 * so it forgives only the fuel, and the streak goes on from ->cosy_carry.
 */
#include <linux/task_work.h>

#include "hooks.h"
#include "park.h"
#include "rest.h"

#define COSY_MIN_REST_NS	(200 * NSEC_PER_USEC)
#define COSY_MAX_REST_NS	(20 * NSEC_PER_MSEC)

enum cosy_rest_state {
	COSY_AWAKE,
	COSY_RESTING,		/* either the marker or the timer is pending */
	COSY_RESTED,
};

/* The thread's own, but for the timer's change from COSY_RESTING to COSY_RESTED */
struct cosy_rest {
	struct task_struct	*task;
	struct wait_queue_head	queue;
	struct callback_head	marker;
	struct hrtimer		timer;
	ktime_t			start;
	enum cosy_rest_state	state;
	bool			marked;
	/* The marker cannot wait for deferred task work. The next run sets it again. */
	bool			deferred_left;
};

static enum hrtimer_restart cosy_rest_over(struct hrtimer *timer)
{
	struct cosy_rest *rest = container_of(timer, struct cosy_rest, timer);

	/* The thread was preempted on its way to that run; on PREEMPT_RT, perhaps by this timer. */
	if (!IS_ENABLED(CONFIG_PREEMPT_RT) && rest->deferred_left &&
	    task_is_running(rest->task) && !task_curr(rest->task)) {
		hrtimer_forward_now(timer, TICK_NSEC);
		return HRTIMER_RESTART;
	}
	/* Pairs with the acquire in __cosy_rest(), after which ->deferred_left may change. */
	smp_store_release(&rest->state, COSY_RESTED);
	wake_up_all(&rest->queue);
	return HRTIMER_NORESTART;
}

static void cosy_marker_reached(struct callback_head *marker)
{
	struct cosy_rest *rest = container_of(marker, struct cosy_rest, marker);
	/* A machine that was slow to lay the runs down is slow to reach user space too. */
	s64 ns = clamp_t(s64, (ktime_get() - rest->start) / 4, COSY_MIN_REST_NS, COSY_MAX_REST_NS);

	/* ->next is what task_work_run() has taken from the list and not yet run. */
	if ((marker->next || task_work_pending(current)) &&
	    !task_work_add(current, marker, TWA_NONE))
		return;
	rest->marked = false;
	hrtimer_start(&rest->timer, ns, HRTIMER_MODE_REL);
}

static struct cosy_rest *cosy_rest_alloc(void)
{
	struct cosy_rest *rest = kzalloc(sizeof(*rest), GFP_KERNEL_ACCOUNT);

	if (!rest)
		return NULL;
	rest->task = current;
	init_waitqueue_head(&rest->queue);
	init_task_work(&rest->marker, cosy_marker_reached);
	hrtimer_setup(&rest->timer, cosy_rest_over, CLOCK_MONOTONIC, HRTIMER_MODE_REL);
	return rest;
}

/* Begins a rest, or has it last until the deferred task work is done. */
static void cosy_mark(struct cosy_rest *rest)
{
	hrtimer_cancel(&rest->timer);
	if (rest->state == COSY_RESTED)
		return;
	if (rest->state == COSY_AWAKE)
		rest->start = ktime_get();
	rest->marked = !task_work_add(current, &rest->marker, TWA_SIGNAL_NO_IPI);
	/* That fails only in a thread that is exiting. */
	if (rest->marked)
		rest->state = COSY_RESTING;
	else
		cosy_rest_over(&rest->timer);
}

static bool cosy_lie_down(struct cosy_run *run, struct cosy_rest *rest)
{
	ktime_t deadline = cosy_cmd(run->req)->deadline;

	/* The timer that ended the run's wait must not end its rest. Steps read the clock. */
	if (ktime_get() < deadline) {
		cosy_take_events(run, COSY_EV_TIMER);
		cosy_arm_timer(run, deadline);
	}
	cosy_arm_queue(run, &rest->queue);
	/* The queue's lock shows the end of a rest whose wake-up has missed the run. */
	if (READ_ONCE(rest->state) == COSY_RESTING && cosy_park(run))
		return true;
	cosy_disarm(run);
	return false;
}

/* cosy_rest() once the streak is full */
bool __cosy_rest(struct cosy_run *run, struct io_uring_task *tctx)
{
	struct cosy_rest *rest = tctx->cosy_rest;
	struct io_ring_ctx *ctx = run->req->ctx;
	enum cosy_rest_state state;

	if (!rest) {
		rest = cosy_rest_alloc();
		if (!rest)
			return false;
		tctx->cosy_rest = rest;
	}
	/* Pairs with the release in cosy_rest_over(). */
	state = smp_load_acquire(&rest->state);
	if (state == COSY_RESTED) {
		rest->state = COSY_AWAKE;
		cosy_end_streak(tctx);
		return false;
	}
	if (state == COSY_AWAKE || (rest->deferred_left && !rest->marked))
		cosy_mark(rest);
	/* The thread has asked for this run, and other rings may let it do so only in a rest. */
	if (!rest->marked && (ctx->flags & IORING_SETUP_DEFER_TASKRUN))
		return false;
	if (rest->marked)
		rest->deferred_left = io_local_work_pending(ctx);
	tctx->cosy_carry = COSY_STREAK_FUEL;
	return cosy_lie_down(run, rest);
}

/* When the thread is freed or execs. It has no requests left. */
void io_cosy_free_task(struct io_uring_task *tctx)
{
	struct cosy_rest *rest = tctx->cosy_rest;

	if (!rest)
		return;
	if (rest->marked)
		task_work_cancel(rest->task, &rest->marker);
	hrtimer_cancel(&rest->timer);
	kfree(rest);
}
