// SPDX-License-Identifier: GPL-2.0
/* What a run's owner does about cancels, deadlines and signals. */
#include <linux/sched/signal.h>

#include "access.h"
#include "attend.h"
#include "events.h"
#include "park.h"
#include "../io-wq.h"

/* See cosy_hurry(). */
#define COSY_UNDO_GRACE_NS	NSEC_PER_SEC
#define COSY_UNDO_PROD_NS	(10 * NSEC_PER_MSEC)

/* Ends the run from outside. Returns whether undo blocks follow. */
bool cosy_interrupt(struct cosy_run *run, enum cosy_reason reason, int error)
{
	u64 moved = cosy_op_is_step(run->m.op) ? run->m.done : 0;

	if (run->direct_done && run->direct_result > 0)
		moved += run->direct_result;
	run->direct_done = false;
	cosy_pass_on_wake(run);
	return cosy_abort(&run->m, reason, error, moved);
}

/*
 * Undo blocks never park, but a step can sleep for ever, as in opening a FIFO.
 * So they get a new deadline, after which the timer keeps waking the thread and
 * cosy_step() fails whatever that interrupts.
 */
static void cosy_hurry(struct cosy_run *run, ktime_t now)
{
	struct io_cosy *cmd = cosy_cmd(run->req);

	if (!cosy_hurried(run)) {
		run->stop_on &= ~COSY_EV_CANCEL;
		cmd->deadline = now + COSY_UNDO_GRACE_NS;
	}
	cosy_arm_timer(run, max_t(ktime_t, cmd->deadline, now + COSY_UNDO_PROD_NS));
}

/* Returns false if an event has ended the run. */
bool cosy_handle_events(struct cosy_run *run)
{
	u8 events = cosy_take_events(run, COSY_EV_TIMER);
	ktime_t deadline = cosy_cmd(run->req)->deadline, now = ktime_get();
	bool canceled = events & COSY_EV_CANCEL;

	if (events & COSY_EV_DYING) {
		cosy_drop_undos(&run->m);
		return !run->ended && cosy_interrupt(run, COSY_REASON_CANCELED, -ECANCELED);
	}
	if (!canceled && now < deadline) {
		cosy_arm_timer(run, deadline);
		return true;
	}
	if (!run->ended && !cosy_undoing(&run->m) &&
	    !cosy_interrupt(run, canceled ? COSY_REASON_CANCELED : COSY_REASON_DEADLINE,
			    canceled ? -ECANCELED : -ETIME))
		return false;
	cosy_hurry(run, now);
	return true;
}

/* A cancel that came by way of io-wq leaves no other mark, but a recall leaves it too. */
static bool cosy_canceled_by_io_wq(const struct cosy_run *run)
{
	return (atomic_read(&run->req->work.flags) & IO_WQ_WORK_CANCEL) &&
	       !(READ_ONCE(run->events) & COSY_EV_CANCEL) && !cosy_hurried(run) &&
	       ktime_get() < cosy_cmd(run->req)->deadline;
}

/* Lets everything else have its turn. Returns false if the run must leave the thread. */
bool cosy_breathe(struct cosy_run *run)
{
	struct io_ring_ctx *ctx = run->req->ctx;

	if (run->context == COSY_INLINE)
		return true;
	if (run->context == COSY_CALLER && io_local_work_pending(ctx))
		io_run_task_work_sig(ctx);
	/* A stand-in is task work itself, and makes way for more. */
	if (run->context != COSY_STAND_IN)
		io_run_task_work();
	cond_resched();

	if (fatal_signal_pending(current) ||
	    (run->context == COSY_WORKER && io_wq_worker_stopped())) {
		cosy_signal(run, COSY_EV_DYING, 0);
		return true;
	}
	if (run->context == COSY_STAND_IN)
		return !signal_pending(current);
	if (run->context == COSY_WORKER && cosy_canceled_by_io_wq(run))
		cosy_signal(run, COSY_EV_CANCEL, 0);
	return !task_sigpending(current) && !cosy_creds_changed(run);
}

/* A step may have raised @signal. An io thread blocks it, so it goes to the user's thread. */
void cosy_forward_signal(struct cosy_run *run, int signal)
{
	kernel_siginfo_t info;
	unsigned long flags;
	enum pid_type type;
	sigset_t others;

	if (!(current->flags & PF_IO_WORKER) || !sigismember(&current->pending.signal, signal))
		return;
	siginitsetinv(&others, sigmask(signal));
	if (lock_task_sighand(current, &flags)) {
		dequeue_signal(&others, &info, &type);
		unlock_task_sighand(current, &flags);
	}

	guard(rcu)();
	send_sig(signal, cosy_user_thread(run->req->ctx, cosy_submitter(run->req)), 0);
}
