// SPDX-License-Identifier: GPL-2.0
/* A run's life: it starts, moves between contexts, and ends with one CQE. */
#include <linux/sched/signal.h>

#include "annex.h"
#include "step.h"
#include "../io-wq.h"

#define CREATE_TRACE_POINTS
#include <trace/events/io_uring_cosy.h>

/* After this many slices a worker is handed to whatever else waits for one. */
#define COSY_WORKER_SLICES	32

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

/* Hands over the results. Returns true if that failed and undo blocks follow. */
static __always_inline bool cosy_exit(struct cosy_run *run)
{
	struct cosy_frame *frame = cosy_cmd(run->req)->frame;
	struct cosy_machine *m = &run->m;
	unsigned long i, nr = m->op->sub;
	unsigned long files = m->regs[m->op->b] + m->op->imm;
	int ret;

	if (unlikely(files)) {
		files &= BIT(nr) - 1;
		ret = cosy_return_files(run, &m->regs[1], files);
		if (ret)
			return cosy_abort(m, COSY_REASON_BAD_FILE, ret, 0);
	}
	for (i = 0; i < nr; i++)
		WRITE_ONCE(frame->values[i], m->regs[i + 1]);
	m->detail = files;
	return false;
}

enum cosy_outcome cosy_wait(struct cosy_run *run)
{
	int ret = cosy_arm(run);

	/* The next blocking run of the submission may be what this one waits for. */
	if (!ret && run->context == COSY_CALLER && !task_sigpending(current) &&
	    !cosy_cmd(run->req)->next_blocking)
		cosy_sleep(run);
	else if (!ret && cosy_park(run))
		return COSY_PARKED;
	cosy_disarm(run);

	if (unlikely(ret < 0))
		return cosy_interrupt(run, COSY_REASON_STEP, ret) ? COSY_GOES_ON : COSY_ENDED;
	/* After a signal, the step's next wait parks. */
	cosy_breathe(run);
	return COSY_GOES_ON;
}

static noinline enum cosy_outcome cosy_unfinished_step(struct cosy_run *run)
{
	switch (run->need) {
	case COSY_NEED_CHECK:
		return cosy_breathe(run) ? COSY_GOES_ON : COSY_MOVES;
	case COSY_NEED_WORKER:
		return COSY_MOVES;
	default:
		return cosy_wait(run);
	}
}

noinline enum cosy_outcome cosy_outgrown(struct cosy_run *run)
{
	int ret;

	if (run->context == COSY_INLINE)
		return COSY_MOVES;
	ret = cosy_extend(run);
	return !ret || cosy_interrupt(run, COSY_REASON_NO_MEMORY, ret) ? COSY_GOES_ON : COSY_ENDED;
}

/* Returns false if the run must move. @slices counts those since it came to this thread. */
bool cosy_next_slice(struct cosy_run *run, unsigned int *slices)
{
	if (run->context == COSY_INLINE || !cosy_breathe(run) ||
	    (run->context == COSY_WORKER && ++*slices == COSY_WORKER_SLICES))
		return false;
	cosy_give_slice(&run->m, COSY_SLICE_FUEL);
	return true;
}

static __always_inline enum cosy_outcome cosy_advance_alone(struct cosy_run *run)
{
	enum cosy_outcome outcome = COSY_GOES_ON;
	unsigned int slices = 0;

	while (outcome == COSY_GOES_ON) {
		if (unlikely(READ_ONCE(run->events) & run->stop_on) && !cosy_handle_events(run))
			return COSY_ENDED;
		switch (cosy_execute(&run->m)) {
		case COSY_STOP_EXIT:
			if (likely(!cosy_exit(run)))
				return COSY_ENDED;
			break;
		case COSY_STOP_FAILED:
			return COSY_ENDED;
		case COSY_STOP_SLICE:
			if (!cosy_next_slice(run, &slices))
				return COSY_MOVES;
			break;
		case COSY_STOP_STRAND:
			return COSY_SPAWNS;
		case COSY_STOP_STEP:
			outcome = cosy_unfinished_step(run);
			break;
		case COSY_STOP_EXTEND:
			outcome = cosy_outgrown(run);
			break;
		case COSY_STOP_NONE:
			break;
		}
	}
	return outcome;
}

static noinline enum cosy_outcome cosy_advance_strands(struct cosy_run *run)
{
	enum cosy_outcome outcome = cosy_take_turns(run);

	/* What is left is an EXIT or undo blocks, and neither spawns. */
	return outcome == COSY_GOES_ON ? cosy_advance_alone(run) : outcome;
}

static __always_inline enum cosy_outcome cosy_advance(struct cosy_run *run, bool stranded)
{
	enum cosy_outcome outcome = unlikely(stranded) ? COSY_SPAWNS : cosy_advance_alone(run);

	return unlikely(outcome == COSY_SPAWNS) ? cosy_advance_strands(run) : outcome;
}

static noinline void cosy_release_extras(struct cosy_run *run)
{
	if (run->annexed)
		cosy_annex_release(run);
	if (run->extended)
		cosy_drop_extension(run);
}

/*
 * Lets go of all that needs no ->uring_lock. Returns false if a file is left that
 * cannot be closed in this context. May be repeated.
 */
static __always_inline bool cosy_quiesce(struct cosy_run *run)
{
	if (unlikely(run->annexed || run->extended))
		cosy_release_extras(run);
	/* A machine that has stopped has no loan. */
	if (run->m.nr_views)
		cosy_clear_views(&run->m);
	if (unlikely(run->exclusive))
		cosy_pass_on_wake(run);
	if (run->used_slots && unlikely(!cosy_release_slots(run))) {
		run->ended = true;
		return false;
	}
	/* Last, since the deadline also ends a close's wait. */
	if (unlikely(run->timed)) {
		hrtimer_cancel(&run->timer);
		run->timed = false;
	}
	return true;
}

/* Frees a quiesced run. Whoever sees the CQE may reuse the window. */
static __always_inline void cosy_release(struct io_kiocb *req, struct cosy_run *run)
{
	struct io_cosy_ring *ring = req->ctx->cosy;
	struct io_cosy *cmd = cosy_cmd(req);

	cosy_run_discard(ring, run, run->m.code);
	cmd->run = NULL;
	req->flags &= ~REQ_F_NEED_CLEANUP;
	if (req->flags & REQ_F_INFLIGHT)
		cosy_let_go(req);
}

/*
 * Reports a quiesced run and frees it, under ->uring_lock. Returns false if the error has
 * the number of a restart code, which io_uring would change if ->issue returned it.
 */
static __always_inline bool cosy_finish(struct cosy_run *run)
{
	struct cosy_frame *frame = cosy_cmd(run->req)->frame;
	struct io_cosy_ring *ring = cosy_ring(run);
	struct cosy_machine *m = &run->m;
	struct io_kiocb *req = run->req;
	bool ordinary = true;

	WRITE_ONCE(frame->insn, m->origin);
	WRITE_ONCE(frame->reason, m->reason);
	WRITE_ONCE(frame->detail, m->detail);
	trace_io_uring_cosy_end(req, m->error, m->reason, m->origin);
	ring->nr_ended++;
	ring->nr_steps += run->nr_steps;
	ring->nr_shared += run->nr_shared;
	io_req_set_res(req, m->error, 0);
	if (unlikely(m->error)) {
		if (m->reason == COSY_REASON_BAD_INDEX)
			WRITE_ONCE(frame->values[0], m->bound);
		ordinary = io_fixup_restart_res(m->error) == m->error;
		ring->nr_failed++;
		req_set_fail(req);
		cosy_machine_recover(m);
	}
	cosy_release(req, run);
	return ordinary;
}

static __always_inline int cosy_complete(struct cosy_run *run)
{
	struct io_kiocb *req = run->req;

	if (likely(cosy_finish(run)))
		return IOU_COMPLETE;
	io_req_queue_tw_complete(req, req->cqe.res);
	return IOU_ISSUE_SKIP_COMPLETE;
}

/* Without ->uring_lock. An ended run is left for cosy_finish(). */
static enum cosy_outcome cosy_advance_unlocked(struct cosy_run *run, enum cosy_context context)
{
	enum cosy_outcome outcome = COSY_ENDED;

	run->context = context;
	cosy_set_task(run, current);
	cosy_arm_timer(run, cosy_cmd(run->req)->deadline);
	if (!run->ended) {
		cosy_give_slice(&run->m, COSY_SLICE_FUEL);
		outcome = cosy_advance(run, run->stranded);
		if (outcome == COSY_PARKED)
			return outcome;
	}
	if (outcome == COSY_ENDED && !cosy_quiesce(run))
		outcome = COSY_MOVES;
	cosy_set_task(run, NULL);
	return outcome;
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
	cosy_ring(run)->streak += max(cosy_spent(&run->m) - spent, COSY_FUEL(COSY_STEP_FUEL)) +
				  (jiffies - start) * COSY_FUEL(COSY_JIFFY_FUEL);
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

/* Drops and retakes ->uring_lock. */
void cosy_advance_in_submitter(struct cosy_run *run, enum cosy_context context)
{
	struct io_kiocb *req = run->req;
	struct io_ring_ctx *ctx = req->ctx;
	enum cosy_outcome outcome;

	mutex_unlock(&ctx->uring_lock);
	outcome = cosy_advance_unlocked(run, context);
	if (outcome == COSY_MOVES)
		cosy_move(run);
	mutex_lock(&ctx->uring_lock);
	if (outcome == COSY_ENDED) {
		cosy_finish(run);
		io_req_complete_defer(req);
		io_submit_flush_completions(ctx);
	}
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
