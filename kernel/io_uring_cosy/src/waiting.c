// SPDX-License-Identifier: GPL-2.0
/*
 * The waits of strands. However one ends, the strand is put on the run's list of
 * the woken. The owner takes it from there, and only then undoes the wait.
 */
#include <trace/events/io_uring_cosy.h>

#include "annex.h"
#include "errand.h"
#include "futex.h"
#include "kiocb.h"
#include "park.h"
#include "poll.h"
#include "step.h"
#include "waiting.h"

static int cosy_strand_polled(struct wait_queue_entry *wait, unsigned int mode, int sync,
			      void *key)
{
	struct cosy_waiter *waiter = wait->private;

	if (!cosy_poll_matches(key, (__force __poll_t)waiter->pending.events))
		return 0;
	return cosy_end_poll_wake(wait, key, cosy_wake_strand(waiter, IOU_F_TWQ_IN_WAKE));
}

static int cosy_poll_for_strand(struct cosy_waiter *waiter, ktime_t *wake_at)
{
	struct cosy_pending *pending = &waiter->pending;
	struct cosy_poll_table pt = {
		.polls = &waiter->polls,
		.wake = cosy_strand_polled,
		.owner = waiter,
		.exclusive = pending->exclusive,
	};

	cosy_polls_init(&waiter->polls);
	if (!pending->file)
		return 0;
	return cosy_poll_file(&pt, pending->file, (__force __poll_t)pending->events,
			      &pending->false_alarms, wake_at);
}

/* Another strand may empty the slot of the file, so the wait has a reference of its own. */
static bool cosy_holds_file(const struct cosy_waiter *waiter)
{
	return (waiter->need == COSY_NEED_WAIT || waiter->need == COSY_NEED_DIRECT) &&
	       waiter->pending.file;
}

/**
 * cosy_begin_waiting - end the turn of a strand whose step has a need
 * @run: its run
 *
 * Return: 0, -EAGAIN if the strand keeps its turn because no errand could be sent,
 * or another errno that is to end the run.
 */
int cosy_begin_waiting(struct cosy_run *run)
{
	struct cosy_waiter *waiter = cosy_waiter(run);
	struct cosy_annex *annex = run->annex;
	ktime_t wake_at = run->wake_at;
	int ret = 0;

	if (run->need == COSY_NEED_CHECK || run->need == COSY_NEED_DIRECT ||
	    run->need == COSY_NEED_WORKER)
		cosy_pass_on_wake(run);
	if (run->need == COSY_NEED_WORKER && !cosy_send_errand(waiter))
		return -EAGAIN;
	if (run->need == COSY_NEED_DIRECT)
		run->wait_file = waiter->kiocb.ki_filp;
	cosy_take_pending(&waiter->pending, run);
	waiter->need = run->need;
	if (run->need == COSY_NEED_CHECK) {
		cosy_strand_suspend(&annex->strands, COSY_STRAND_READY);
		return 0;
	}
	cosy_strand_suspend(&annex->strands, COSY_STRAND_WAITING);
	annex->nr_waiting++;
	waiter->stoppable = cosy_args_of(&run->m, run->m.op)->step_flags & COSY_STEP_STOPPABLE;
	if (cosy_holds_file(waiter))
		get_file(waiter->pending.file);
	if (run->need == COSY_NEED_WAIT)
		ret = cosy_poll_for_strand(waiter, &wake_at);
	else if (run->need == COSY_NEED_FUTEX)
		waiter->futex = run->futex;
	else
		return 0;
	if (ret) {
		cosy_wake_strand(waiter, 0);
	} else if (wake_at != KTIME_MAX) {
		waiter->timer.expires = wake_at;
		timerqueue_add(&annex->timers, &waiter->timer);
	}
	return min(ret, 0);
}

/* The same for a JOIN. Its timer is left until the strand has its next turn. */
void cosy_begin_joining(struct cosy_run *run)
{
	struct cosy_waiter *waiter = cosy_waiter(run);

	cosy_strand_suspend(&run->annex->strands, COSY_STRAND_JOINING);
	if (likely(run->wake_at == KTIME_MAX))
		return;
	waiter->timer.expires = run->wake_at;
	timerqueue_add(&run->annex->timers, &waiter->timer);
	/* A step that blocked would hold the timer up. */
	run->annex->strands.nr_busy++;
}

static void cosy_stop_timer(struct cosy_waiter *waiter)
{
	if (likely(!timerqueue_node_queued(&waiter->timer)))
		return;
	timerqueue_del(&waiter->run->annex->timers, &waiter->timer);
	waiter->run->annex->strands.nr_busy -= waiter->need == COSY_NEED_JOIN;
}

/* Has the wait of a waiting strand end as soon as it can. Direct I/O takes its time. */
void cosy_hasten(struct cosy_waiter *waiter)
{
	if (waiter->need == COSY_NEED_WORKER)
		cosy_recall_errand(waiter);
	else if (waiter->need != COSY_NEED_DIRECT)
		cosy_wake_strand(waiter, 0);
}

void cosy_strand_stop(struct cosy_machine *m, struct cosy_strand *waiting)
{
	if (cosy_waiter_of(waiting)->stoppable)
		cosy_hasten(cosy_waiter_of(waiting));
}

/* When this returns, no waker knows of the strand. */
static void cosy_disarm_strand(struct cosy_annex *annex, struct cosy_waiter *waiter)
{
	if (waiter->need == COSY_NEED_WAIT)
		cosy_polls_remove(&waiter->polls);
	else if (waiter->need == COSY_NEED_FUTEX)
		cosy_futex_remove(waiter->futex);
	else if (waiter->need == COSY_NEED_DIRECT)
		cosy_notify(waiter->kiocb.ki_filp, waiter->kiocb.ki_flags & IOCB_WRITE,
			    waiter->direct_result);
	cosy_stop_timer(waiter);
	waiter->woken = false;
	annex->nr_waiting--;
}

static void cosy_wake_sleepers(struct cosy_annex *annex)
{
	struct timerqueue_node *timer;
	ktime_t now = ktime_get();

	while ((timer = timerqueue_getnext(&annex->timers)) && timer->expires <= now) {
		struct cosy_waiter *waiter = container_of(timer, struct cosy_waiter, timer);

		cosy_stop_timer(waiter);
		if (waiter->strand.state == COSY_STRAND_WAITING)
			cosy_wake_strand(waiter, 0);
		else if (waiter->strand.state == COSY_STRAND_JOINING)
			cosy_strand_ready(&annex->strands, &waiter->strand);
	}
}

/* Makes the strands ready whose waits have ended, and forgets COSY_EV_TURN. */
void cosy_collect(struct cosy_run *run)
{
	const u8 events = COSY_EV_READY | COSY_EV_TURN;
	struct cosy_annex *annex = run->annex;
	struct cosy_strand *woken, *strand, *in_order = NULL;

	if (timerqueue_getnext(&annex->timers))
		cosy_wake_sleepers(annex);
	if (!READ_ONCE(annex->woken) && !(READ_ONCE(run->events) & events))
		return;
	/* Taking the lock also waits for the wakers to let go of the run. */
	spin_lock_irq(&run->lock);
	woken = annex->woken;
	WRITE_ONCE(annex->woken, NULL);
	WRITE_ONCE(run->events, run->events & ~events);
	spin_unlock_irq(&run->lock);

	while ((strand = woken)) {
		woken = strand->next;
		strand->next = in_order;
		in_order = strand;
	}
	while ((strand = in_order)) {
		in_order = strand->next;
		cosy_disarm_strand(annex, cosy_waiter_of(strand));
		cosy_strand_ready(&annex->strands, strand);
	}
}

/* Whether direct I/O has moved all that the step asked for, which leaves nothing to do */
static bool cosy_is_whole(const struct cosy_waiter *waiter, const struct cosy_args *step)
{
	const struct cosy_machine *m = &waiter->run->m;

	return !m->done && waiter->direct_result > 0 &&
	       waiter->direct_result == cosy_arg(m, step, COSY_FIELD_LEN);
}

/**
 * cosy_end_waiting - give the run back what a strand's step had
 * @waiter: the strand, which has just got the turn
 *
 * Return: COSY_AGAIN, or what the step has given meanwhile.
 */
s64 cosy_end_waiting(struct cosy_waiter *waiter)
{
	struct cosy_run *run = waiter->run;
	const struct cosy_args *step = cosy_args_of(&run->m, run->m.op);
	struct file *file = waiter->pending.file;
	bool holds_file = cosy_holds_file(waiter);
	s64 ret = COSY_AGAIN;
	u8 need = waiter->need;

	cosy_stop_timer(waiter);
	if (need == COSY_NEED_JOIN)
		return ret;
	waiter->need = COSY_NEED_JOIN;
	if (need == COSY_NEED_DIRECT && cosy_is_whole(waiter, step)) {
		fput(file);
		run->nr_steps++;
		trace_io_uring_cosy_step(run->req, step->opcode, waiter->direct_result);
		return waiter->direct_result;
	}
	cosy_give_pending(run, &waiter->pending);
	if (need == COSY_NEED_WORKER)
		return cosy_take_errand(waiter);
	if (!holds_file)
		return ret;
	if (unlikely(file != cosy_step_file(run, step))) {
		cosy_pass_on_wake(run);
		ret = -EBADF;
	} else if (need == COSY_NEED_DIRECT) {
		run->direct_result = waiter->direct_result;
		run->direct_done = true;
	}
	fput(file);
	return ret;
}

/* Instead of cosy_end_waiting(), for a strand that gets no more turns */
void cosy_abandon(struct cosy_waiter *waiter)
{
	cosy_stop_timer(waiter);
	if (waiter->need == COSY_NEED_JOIN)
		return;
	cosy_give_pending(waiter->run, &waiter->pending);
	cosy_pass_on_wake(waiter->run);
	if (waiter->need == COSY_NEED_WORKER)
		cosy_drop_errand(waiter);
	else if (cosy_holds_file(waiter))
		fput(waiter->pending.file);
	waiter->need = COSY_NEED_JOIN;
}
