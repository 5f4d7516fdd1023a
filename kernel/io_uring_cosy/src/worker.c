// SPDX-License-Identifier: GPL-2.0
/*
 * The wait for an io-wq worker. A cancel or a deadline takes a run back out of the
 * queue. If there is no worker to be had, the submitting thread stands in for one.
 */
#include <linux/sched/signal.h>
#include <linux/task_work.h>

#include "run.h"
#include "../io-wq.h"

/* How long a stand-in keeps its thread, and then leaves it alone */
#define COSY_STINT_NS	(100 * NSEC_PER_MSEC)
#define COSY_NAP_NS	(10 * NSEC_PER_MSEC)

static void cosy_stand_in(struct callback_head *work)
{
	struct cosy_run *run = container_of(work, struct cosy_run, stand_in);
	struct io_kiocb *req = run->req;
	struct io_ring_ctx *ctx = req->ctx;
	const struct cred *creds, *own;

	if (io_should_terminate_tw(ctx) || atomic_read(&current->io_uring->in_cancel) ||
	    fatal_signal_pending(current)) {
		io_req_task_queue_fail(req, -ECANCELED);
		return;
	}
	/* It may still announce this very work, and would end every sleep at once. */
	clear_notify_signal();
	cosy_set_task(run, current);
	cosy_arm_timer(run, ktime_get() + COSY_STINT_NS);
	/* The request may be freed before they are reverted. */
	creds = get_cred(req->creds);
	own = override_creds(creds);
	percpu_ref_get(&ctx->refs);
	mutex_lock(&ctx->uring_lock);
	cosy_advance_in_submitter(run, COSY_STAND_IN);
	mutex_unlock(&ctx->uring_lock);
	percpu_ref_put(&ctx->refs);
	revert_creds(own);
	put_cred(creds);
}

/* Not io_uring's own task work, which holds ->uring_lock. Fails if the thread has ended. */
static bool cosy_call_stand_in(struct cosy_run *run)
{
	init_task_work(&run->stand_in, cosy_stand_in);
	return !task_work_add(cosy_submitter(run->req), &run->stand_in, TWA_SIGNAL);
}

/*
 * Returns what ->issue is to return. The request is in io-wq before ->uring_lock is
 * dropped, so whoever has the lock and sees ->queued can find it there.
 */
int cosy_queue_for_worker(struct cosy_run *run)
{
	struct io_kiocb *req = run->req;

	/* Its result stands, but the wait to close its files gets a limit. */
	if (run->ended && cosy_alerted(run))
		cosy_handle_events(run);
	if (unlikely(cosy_creds_changed(run)))
		cosy_adopt_creds(req);
	/* With this limit io-wq neither tries to start a worker nor gives up. */
	if (unlikely(!rlimit(RLIMIT_NPROC)) && cosy_call_stand_in(run))
		return IOU_ISSUE_SKIP_COMPLETE;

	atomic_long_inc(&cosy_ring(run)->nr_moves);
	spin_lock_irq(&run->lock);
	WRITE_ONCE(run->queued, true);
	spin_unlock_irq(&run->lock);
	cosy_arm_timer(run, cosy_cmd(req)->deadline);
	return -EAGAIN;
}

/* Gives up a run outside ->uring_lock, for it to reach cosy_queue_for_worker(). */
void cosy_move(struct cosy_run *run)
{
	run->moving = true;
	if (run->context == COSY_STAND_IN) {
		cosy_take_events(run, COSY_EV_TIMER);
		cosy_arm_timer(run, ktime_get() + COSY_NAP_NS);
		run->need = COSY_NEED_WAIT;
		if (cosy_park(run))
			return;
	}
	io_req_task_queue(run->req);
}

/* The run was recalled, io-wq could not start a worker, or io-wq is ending. */
bool __io_cosy_no_worker(struct io_kiocb *req)
{
	struct cosy_run *run = cosy_cmd(req)->run;

	if (!run || !run->started)
		return false;
	if (run->errand) {
		cosy_refuse_errand(run);
		return true;
	}
	cosy_set_task(run, NULL);
	if (cosy_hurried(run) || !cosy_alerted(run))
		return cosy_call_stand_in(run);
	/* Its undo blocks may need no worker, and otherwise get some time to find one. */
	io_req_task_queue(req);
	return true;
}

static bool cosy_is_work(struct io_wq_work *work, void *wanted)
{
	return work == wanted;
}

/* Returns whether the run was in the workers' queue. */
bool cosy_recall(struct cosy_run *run)
{
	struct io_kiocb *req = run->req;
	struct io_wq *wq = cosy_submitter(req)->io_uring->io_wq;

	/* The thread keeps its io-wq until its runs have ended, for which they need the lock. */
	lockdep_assert_held(&req->ctx->uring_lock);
	return READ_ONCE(run->queued) && wq &&
	       io_wq_cancel_cb(wq, cosy_is_work, &req->work, false) == IO_WQ_CANCEL_OK;
}

/* From the timer. A queued run has no owner to set it again, or to see the deadline. */
void cosy_watch_deadline(struct cosy_run *run)
{
	struct io_ring_ctx *ctx = run->req->ctx;
	unsigned long flags;
	ktime_t deadline;

	spin_lock_irqsave(&run->lock, flags);
	deadline = run->queued ? cosy_cmd(run->req)->deadline : KTIME_MAX;
	if (ktime_get() >= deadline) {
		percpu_ref_get(&ctx->refs);
		if (!queue_work(system_dfl_wq, &ctx->cosy->recall))
			percpu_ref_put(&ctx->refs);
	} else if (deadline != KTIME_MAX) {
		hrtimer_start(&run->timer, deadline, HRTIMER_MODE_ABS);
	}
	spin_unlock_irqrestore(&run->lock, flags);
}

void cosy_recall_late(struct work_struct *work)
{
	struct io_cosy_ring *ring = container_of(work, struct io_cosy_ring, recall);
	struct io_ring_ctx *ctx = ring->ctx;
	struct io_kiocb *req;
	unsigned int i;
	ktime_t now;

	mutex_lock(&ctx->uring_lock);
	now = ktime_get();
	for (i = 0; i < ARRAY_SIZE(ring->tracked); i++)
		hlist_for_each_entry(req, &ring->tracked[i], hash_node)
			if (now >= READ_ONCE(cosy_cmd(req)->deadline))
				cosy_recall(cosy_cmd(req)->run);
	mutex_unlock(&ctx->uring_lock);
	percpu_ref_put(&ctx->refs);
}
