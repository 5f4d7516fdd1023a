// SPDX-License-Identifier: GPL-2.0
/* What io_uring calls to start a run, to resume it, or to fail it. */
#include <linux/sched/signal.h>
#include <trace/events/io_uring_cosy.h>

#include "access.h"
#include "advance.h"
#include "errand.h"
#include "finish.h"
#include "rest.h"
#include "shared.h"
#include "turns.h"
#include "worker.h"
#include "../io-wq.h"

/* Returns false if the run has failed. */
static __always_inline bool cosy_start(struct cosy_run *run)
{
	struct io_cosy *cmd = cosy_cmd(run->req);
	struct cosy_frame *frame = cmd->frame;
	struct cosy_machine *m = &run->m;
	unsigned long i, nr_values = cmd->nr_values, nr_regs = m->code->nr_regs;
	int ret;

	run->started = true;
	trace_io_uring_cosy_start(run->req);
	for (i = 1; i < nr_regs; i += 4)
		memset(&m->regs[i], 0, 4 * sizeof(m->regs[0]));
	for (i = 0; i < nr_values; i++)
		m->regs[i + 1] = READ_ONCE(frame->values[i]);
	cmd->deadline = unlikely(cmd->deadline) ? cosy_from_now(cmd->deadline) : KTIME_MAX;

	ret = cmd->nr_files ? cosy_pin_files(run, frame->fds, cmd->nr_files) : 0;
	if (unlikely(cmd->nr_shared) && !ret)
		ret = cosy_bind_shared(run, &frame->fds[cmd->nr_files], cmd->nr_shared);
	if (likely(!ret))
		return true;
	cosy_abort(m, COSY_REASON_BAD_FILE, ret, 0);
	m->origin = 0;
	return false;
}

static int cosy_advance_on_worker(struct cosy_run *run, unsigned int issue_flags)
{
	struct io_kiocb *req = run->req;
	struct io_ring_ctx *ctx = req->ctx;
	enum cosy_outcome outcome = COSY_MOVES;
	bool first = !run->started;
	int ret;

	run->context = COSY_WORKER;
	if (first) {
		run->ended = !cosy_start(run);
		io_ring_submit_lock(ctx, issue_flags);
		cosy_track(req);
		/* Only cosy_queue_for_worker() queues a run that has started. */
		req->flags &= ~REQ_F_FORCE_ASYNC;
		if (io_wq_cancel_seen(req, issue_flags))
			cosy_signal(run, COSY_EV_CANCEL, 0);
		io_ring_submit_unlock(ctx, issue_flags);
	}
	/* A link timeout starts only when the first ->issue returns. */
	if (!first || !(req->flags & REQ_F_LINK_TIMEOUT))
		outcome = cosy_advance_unlocked(run, COSY_WORKER);
	if (outcome == COSY_MOVES)
		cosy_move(run);
	if (outcome != COSY_ENDED)
		return IOU_ISSUE_SKIP_COMPLETE;
	io_ring_submit_lock(ctx, issue_flags);
	ret = cosy_complete(run);
	io_ring_submit_unlock(ctx, issue_flags);
	return ret;
}

static noinline int cosy_issue_on_worker(struct cosy_run *run, unsigned int issue_flags)
{
	const struct cred *creds;
	int ret;

	if (run->errand)
		return cosy_issue_errand(run);
	/* Once the run is another's, its request may drop the credentials that are in force. */
	creds = get_current_cred();
	ret = cosy_advance_on_worker(run, issue_flags);
	cosy_end_override();
	put_cred(creds);
	return ret;
}

/*
 * Deferred task work, as a link timeout's is, cannot interrupt a step's sleep. A BPF loop
 * submits without ever letting go of ->uring_lock.
 */
static bool cosy_runs_in_caller(struct io_kiocb *req)
{
	return (cosy_cmd(req)->run_flags & COSY_RUN_BLOCKING) && !cosy_under_bpf_loop(req->ctx) &&
	       !((req->flags & REQ_F_LINK_TIMEOUT) &&
		 (req->ctx->flags & IORING_SETUP_DEFER_TASKRUN));
}

/* io_uring_enter() runs it when it has finished with ->submit_state. */
static int cosy_queue_blocking(struct io_kiocb *req)
{
	struct io_ring_ctx *ctx = req->ctx;
	struct io_cosy *cmd = cosy_cmd(req);

	cosy_track(req);
	cmd->next_blocking = NULL;
	if (ctx->cosy_blocking)
		*ctx->cosy->blocking_tail = req;
	else
		ctx->cosy_blocking = req;
	ctx->cosy->blocking_tail = &cmd->next_blocking;
	return IOU_ISSUE_SKIP_COMPLETE;
}

static noinline enum cosy_outcome cosy_resume_inline(struct cosy_run *run)
{
	s64 spent = cosy_spent(&run->m);
	unsigned long start = jiffies;
	enum cosy_outcome outcome;

	if (unlikely(run->ended))
		return COSY_ENDED;
	if (unlikely(fatal_signal_pending(current)))
		cosy_signal(run, COSY_EV_DYING, 0);
	if (unlikely(run->moving || cosy_creds_changed(run))) {
		run->moving = false;
		if (!cosy_alerted(run))
			return COSY_MOVES;
	}
	/* The SQPOLL thread bounds its own task work. */
	if (!(run->req->ctx->flags & IORING_SETUP_SQPOLL) && cosy_rest(run))
		return COSY_PARKED;
	cosy_give_slice(&run->m, COSY_SLICE_FUEL);
	outcome = cosy_advance(run, run->stranded);
	/* A parked run cannot be resumed while this holds ->uring_lock. */
	cosy_extend_streak(cosy_spent(&run->m) - spent, jiffies - start);
	return outcome;
}

int io_cosy_issue(struct io_kiocb *req, unsigned int issue_flags)
{
	struct io_cosy *cmd = cosy_cmd(req);
	enum cosy_outcome outcome = COSY_ENDED;
	struct cosy_run *run = cmd->run;

	if (run->waiting)
		cosy_disarm(run);
	if (unlikely(issue_flags & IO_URING_F_UNLOCKED))
		return cosy_issue_on_worker(run, issue_flags);

	run->context = COSY_INLINE;
	if (run->started) {
		outcome = cosy_resume_inline(run);
	} else if (likely(cosy_start(run))) {
		if (cosy_runs_in_caller(req))
			return cosy_queue_blocking(req);
		outcome = cosy_advance(run, false);
	}

	if (outcome == COSY_ENDED && cosy_quiesce(run))
		return cosy_complete(run);
	cosy_track(req);
	if (outcome != COSY_PARKED)
		return cosy_queue_for_worker(run);
	cosy_arm_timer(run, cmd->deadline);
	return IOU_ISSUE_SKIP_COMPLETE;
}

void __io_cosy_run_blocking(struct io_ring_ctx *ctx)
	__must_hold(&ctx->uring_lock)
{
	struct io_kiocb *req, *next = ctx->cosy_blocking;

	/* Other threads' runs join a new list while the lock is dropped. */
	ctx->cosy_blocking = NULL;
	while ((req = next)) {
		next = cosy_cmd(req)->next_blocking;
		cosy_advance_in_submitter(cosy_cmd(req)->run, COSY_CALLER);
	}
}

/*
 * io_uring has failed the request itself: its thread or ring is dying, or the
 * run has not started. No undo block runs.
 */
void io_cosy_fail(struct io_kiocb *req)
{
	struct cosy_run *run = cosy_cmd(req)->run;

	if (!run)
		return;
	run->context = COSY_INLINE;
	cosy_set_task(run, NULL);
	cosy_signal(run, COSY_EV_DYING, 0);
	if (run->waiting)
		cosy_disarm(run);
	if (!run->ended) {
		cosy_drop_undos(&run->m);
		cosy_interrupt(run, COSY_REASON_CANCELED, -ECANCELED);
	}
	if (run->stranded)
		cosy_drain_now(run);
	cosy_quiesce(run);
	cosy_finish(run);
}

/* For a run that never started, because a request in front of it failed */
void io_cosy_cleanup(struct io_kiocb *req)
{
	if (!WARN_ON_ONCE(cosy_cmd(req)->run->started))
		cosy_release(req, cosy_cmd(req)->run);
}
