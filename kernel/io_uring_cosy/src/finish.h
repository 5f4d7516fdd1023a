/* SPDX-License-Identifier: GPL-2.0 */
/* The end of a run: it lets go of what it holds, and posts one CQE. */
#ifndef IOU_COSY_FINISH_H
#define IOU_COSY_FINISH_H

#include <trace/events/io_uring_cosy.h>

#include "cancel.h"
#include "close.h"
#include "park.h"
#include "program.h"

void cosy_release_extras(struct cosy_run *run);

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
	ring->nr_lent += run->nr_lent;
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

#endif
