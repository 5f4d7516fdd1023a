// SPDX-License-Identifier: GPL-2.0
/*
 * The wait for an io-wq worker. If there is none to be had, the submitting thread
 * stands in for one.
 */
#include <linux/sched/signal.h>
#include <linux/task_work.h>

#include "access.h"
#include "advance.h"
#include "count.h"
#include "errand.h"
#include "park.h"
#include "rest.h"
#include "worker.h"
#include "../io-wq.h"

/* How long a stand-in keeps its thread */
#define COSY_STINT_NS	(100 * NSEC_PER_MSEC)

static void cosy_stand_in(struct callback_head *work)
{
	struct cosy_run *run = container_of(work, struct cosy_run, stand_in);
	struct io_kiocb *req = run->req;
	struct io_ring_ctx *ctx = req->ctx;
	const struct cred *creds, *own;
	unsigned long start = jiffies;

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
	/* Two stand-ins would take turns with the thread for ever. */
	cosy_extend_streak(0, jiffies - start);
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

	cosy_count_move(run);
	spin_lock_irq(&run->lock);
	WRITE_ONCE(run->queued, true);
	spin_unlock_irq(&run->lock);
	cosy_arm_timer(run, cosy_cmd(req)->deadline);
	return -EAGAIN;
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
