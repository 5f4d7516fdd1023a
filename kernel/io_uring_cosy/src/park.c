// SPDX-License-Identifier: GPL-2.0
/* Events, and waiting for them on a poll queue, a timer or direct I/O. */

#include <linux/fs.h>
#include <linux/pipe_fs_i.h>
#include <linux/sched/signal.h>
#include <net/sock.h>

#include "annex.h"
#include "batch.h"
#include "futex.h"
#include "kiocb.h"
#include "park.h"
#include "poll.h"
#include "recall.h"

/* Drops the run's lock. */
static __always_inline bool cosy_signal_locked(struct cosy_run *run, u8 event,
					       unsigned int tw_flags, unsigned long flags)
	__releases(&run->lock)
{
	struct io_kiocb *req = run->req;
	bool resume = run->parked && (event & run->wake_on);

	WRITE_ONCE(run->events, run->events | event);
	if (resume)
		run->parked = false;
	else if (run->task && event == COSY_EV_READY)
		wake_up_state(run->task, TASK_INTERRUPTIBLE);
	else if (run->task && !(event & (COSY_EV_DIRECT | COSY_EV_TURN)))
		/* This also ends a step's interruptible sleep. */
		__set_notify_signal(run->task);
	spin_unlock_irqrestore(&run->lock, flags);

	if (resume && (tw_flags & COSY_TW_BATCH)) {
		cosy_join_batch(req);
	} else if (resume) {
		req->io_task_work.func = io_req_task_submit;
		__io_req_task_work_add(req, tw_flags);
	}
	return resume;
}

/**
 * cosy_signal - tell a run of an event, from any context
 * @run: the run, which may be gone when this returns
 * @event: one COSY_EV_*
 * @tw_flags: for the task work
 *
 * Return: whether this resumed a parked run.
 */
bool cosy_signal(struct cosy_run *run, u8 event, unsigned int tw_flags)
{
	unsigned long flags;

	spin_lock_irqsave(&run->lock, flags);
	return cosy_signal_locked(run, event, tw_flags, flags);
}

/* The same for the end of a strand's wait. Returns false if that had ended already. */
bool cosy_wake_strand(struct cosy_waiter *waiter, unsigned int tw_flags)
{
	struct cosy_run *run = waiter->run;
	unsigned long flags;

	spin_lock_irqsave(&run->lock, flags);
	if (waiter->woken) {
		spin_unlock_irqrestore(&run->lock, flags);
		return false;
	}
	waiter->woken = true;
	waiter->strand.next = run->annex->woken;
	WRITE_ONCE(run->annex->woken, &waiter->strand);
	cosy_signal_locked(run, COSY_EV_READY, tw_flags, flags);
	return true;
}

/* Returns the events as they were, and forgets those in @clear. */
u8 cosy_take_events(struct cosy_run *run, u8 clear)
{
	u8 events;

	spin_lock_irq(&run->lock);
	events = run->events;
	WRITE_ONCE(run->events, events & ~clear);
	spin_unlock_irq(&run->lock);
	return events;
}

/* Also says that the run is no longer in the workers' queue. */
void cosy_set_task(struct cosy_run *run, struct task_struct *task)
{
	spin_lock_irq(&run->lock);
	run->task = task;
	WRITE_ONCE(run->queued, false);
	spin_unlock_irq(&run->lock);
}

static enum hrtimer_restart cosy_timer_fired(struct hrtimer *timer)
{
	struct cosy_run *run = container_of(timer, struct cosy_run, timer);

	if (!cosy_signal(run, COSY_EV_TIMER, 0))
		cosy_watch_deadline(run);
	return HRTIMER_NORESTART;
}

void cosy_park_init(struct cosy_run *run)
{
	spin_lock_init(&run->lock);
	hrtimer_setup(&run->timer, cosy_timer_fired, CLOCK_MONOTONIC, HRTIMER_MODE_ABS);
}

/*
 * Has COSY_EV_TIMER come at @when or earlier. The timer is never pushed back,
 * and not stopped when a wait ends: a connection that waits with a timeout for
 * each request then sets it once for each timeout's length, not for each request.
 */
void cosy_arm_timer(struct cosy_run *run, ktime_t when)
{
	if (when == KTIME_MAX ||
	    (hrtimer_is_queued(&run->timer) && hrtimer_get_expires(&run->timer) <= when))
		return;
	run->timed = true;
	hrtimer_start(&run->timer, when, HRTIMER_MODE_ABS);
}

static int cosy_poll_wake(struct wait_queue_entry *wait, unsigned int mode, int sync,
			  void *key)
{
	struct cosy_run *run = wait->private;
	bool first = !(READ_ONCE(run->events) & COSY_EV_READY);

	if (!cosy_poll_matches(key, run->wait_events))
		return 0;
	cosy_signal(run, COSY_EV_READY, IOU_F_TWQ_IN_WAKE);
	return cosy_end_poll_wake(wait, key, first);
}

static __always_inline struct cosy_poll_table cosy_begin_wait(struct cosy_run *run)
{
	run->waiting = true;
	cosy_polls_init(&run->polls);
	return (struct cosy_poll_table){
		.polls = &run->polls,
		.wake = cosy_poll_wake,
		.owner = run,
		.exclusive = run->exclusive,
	};
}

/*
 * Sets up the wait that a step asked for; cosy_disarm() must follow. Returns 1
 * if it is over already, 0 if it is not, or a negative errno.
 */
int cosy_arm(struct cosy_run *run)
{
	struct cosy_poll_table pt;
	int ret;

	run->waiting = true;
	if (run->need == COSY_NEED_DIRECT)
		return 0;
	if (likely(run->need != COSY_NEED_FUTEX)) {
		pt = cosy_begin_wait(run);
		ret = run->wait_file ? cosy_poll_file(&pt, run->wait_file, run->wait_events,
						      &run->false_alarms, &run->wake_at) : 0;
		if (ret)
			return ret;
	}
	cosy_arm_timer(run, run->wake_at);
	return 0;
}

/* The same for a wait at the back of @queue, so that runs are woken in the order they came. */
void cosy_arm_queue(struct cosy_run *run, struct wait_queue_head *queue)
{
	struct cosy_poll_table pt = cosy_begin_wait(run);

	run->need = COSY_NEED_WAIT;
	pt.exclusive = true;
	cosy_poll_queue(NULL, queue, &pt.table);
}

/* Nothing may end a run whose buffer a device is using. */
static u8 cosy_wake_events(const struct cosy_run *run)
{
	if (run->need == COSY_NEED_DIRECT)
		return COSY_EV_DIRECT;
	return run->need == COSY_NEED_DRAIN ? COSY_EV_READY : COSY_EV_READY | cosy_alerts(run);
}

/* If this returns true, the caller no longer owns the run. */
bool cosy_park(struct cosy_run *run)
{
	struct io_cosy_ring *ring = cosy_ring(run);
	u8 wake_on = cosy_wake_events(run);
	bool parked;

	spin_lock_irq(&run->lock);
	parked = !(run->events & wake_on);
	if (parked) {
		run->parked = true;
		run->wake_on = wake_on;
		run->task = NULL;
	}
	spin_unlock_irq(&run->lock);
	if (parked)
		atomic_long_inc(&ring->nr_parks);
	return parked;
}

/* A blocking run's wait. It also ends for a signal and for the ring's task work. */
void cosy_sleep(struct cosy_run *run)
{
	struct io_ring_ctx *ctx = run->req->ctx;
	bool deferred = ctx->flags & IORING_SETUP_DEFER_TASKRUN;

	__set_current_state(TASK_INTERRUPTIBLE);
	/* Whoever claims this wake-up must find the state set. */
	if (deferred)
		atomic_set_release(&ctx->cq_wait_nr, 1);
	/* Pairs with the barriers in io_req_local_work_add() and in waking a task. */
	smp_mb();
	if (!(READ_ONCE(run->events) & cosy_wake_events(run)) && !io_task_work_pending(ctx))
		schedule();
	__set_current_state(TASK_RUNNING);
	if (deferred)
		atomic_set(&ctx->cq_wait_nr, -1);
}

/* The owner has seen COSY_EV_DIRECT. The step finds the result when it runs again. */
static void cosy_direct_done(struct cosy_run *run)
{
	cosy_notify(run->kiocb.ki_filp, run->kiocb.ki_flags & IOCB_WRITE, run->direct_result);
	run->direct_done = true;
}

void cosy_disarm(struct cosy_run *run)
{
	run->waiting = false;
	if (run->need == COSY_NEED_DIRECT) {
		/* Taking the lock also waits for cosy_signal() to let go of the run. */
		cosy_take_events(run, COSY_EV_DIRECT);
		cosy_direct_done(run);
		return;
	}
	if (unlikely(run->need == COSY_NEED_FUTEX))
		cosy_futex_remove(run->futex);
	else
		cosy_polls_remove(&run->polls);
	if (READ_ONCE(run->events) & COSY_EV_READY)
		cosy_take_events(run, COSY_EV_READY);
}

/*
 * Data, or a connection, wakes one of the runs that wait to take it. When that run's
 * step is over, for whatever reason, it wakes the next if anything is left.
 *
 * A waiter that joined the queue after that wake-up has polled for itself, and the
 * queue's lock has shown the others to this run when it left.
 */
void cosy_pass_on_wake(struct cosy_run *run)
{
	struct poll_table_struct table = { ._key = run->wait_events };
	struct file *file = run->wait_file;
	struct wait_queue_head *queue;
	struct socket *sock;

	if (!run->exclusive)
		return;
	run->exclusive = false;
	if (!run->wait_events) {
		cosy_futex_wake(run, run->wait_word, 1);
		return;
	}
	sock = sock_from_file(file);
	queue = sock ? &sock->wq.wait : &file_inode(file)->i_pipe->rd_wait;
	/* See above for why this needs no barrier. */
	if (waitqueue_active(queue) && (vfs_poll(file, &table) & run->wait_events))
		wake_up_interruptible_poll(queue, EPOLLIN | EPOLLRDNORM);
}
