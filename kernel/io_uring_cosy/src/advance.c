// SPDX-License-Identifier: GPL-2.0
/* Advancing a run that has strands, or whose thread does not hold ->uring_lock. */
#include "advance.h"
#include "finish.h"
#include "turns.h"

/* How long a stand-in leaves its thread alone between two stints */
#define COSY_NAP_NS	(10 * NSEC_PER_MSEC)

noinline enum cosy_outcome cosy_advance_strands(struct cosy_run *run)
{
	enum cosy_outcome outcome = cosy_take_turns(run);

	/* What is left is an EXIT or undo blocks, and neither spawns. */
	return outcome == COSY_GOES_ON ? cosy_advance_alone(run) : outcome;
}

/* Without ->uring_lock. An ended run is left for cosy_finish(). */
enum cosy_outcome cosy_advance_unlocked(struct cosy_run *run, enum cosy_context context)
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
