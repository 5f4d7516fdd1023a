// SPDX-License-Identifier: GPL-2.0
/*
 * Finding runs to cancel. A run is tracked from when it first leaves
 * ->uring_lock until it ends. A cancel only marks it; its owner ends it.
 */
#include <linux/hash.h>

#include "attempt.h"
#include "cancel.h"
#include "errand.h"
#include "park.h"
#include "recall.h"
#include "registered.h"
#include "../cancel.h"

/*
 * For a run that will outlast its submission's hold on ->uring_lock. Keeps its buffer and
 * the submitter's credentials, and has the submitter's exit cancel it.
 */
void cosy_hold_context(struct io_kiocb *req)
{
	if (req->flags & REQ_F_INFLIGHT)
		return;
	if (!(req->flags & REQ_F_CREDS))
		req->creds = get_current_cred();
	req->flags |= REQ_F_CREDS | REQ_F_INFLIGHT;
	atomic_inc(&cosy_submitter(req)->io_uring->inflight_tracked);
	cosy_hold_buffer(req);
	INIT_HLIST_NODE(&req->hash_node);
}

static struct hlist_head *cosy_bucket(struct io_cosy_ring *ring, u64 user_data)
{
	return &ring->tracked[hash_64(user_data, COSY_CANCEL_BITS)];
}

void cosy_track(struct io_kiocb *req)
{
	struct io_cosy_ring *ring = req->ctx->cosy;

	lockdep_assert_held(&req->ctx->uring_lock);
	cosy_hold_context(req);
	if (!hlist_unhashed(&req->hash_node))
		return;
	hlist_add_head(&req->hash_node, cosy_bucket(ring, req->cqe.user_data));
	WRITE_ONCE(ring->nr_tracked, ring->nr_tracked + 1);
}

/* Undoes cosy_track(), and what io_uring does not of cosy_hold_context(). */
void cosy_let_go(struct io_kiocb *req)
{
	struct io_cosy_ring *ring = req->ctx->cosy;

	lockdep_assert_held(&req->ctx->uring_lock);
	if (!hlist_unhashed(&req->hash_node)) {
		hlist_del_init(&req->hash_node);
		WRITE_ONCE(ring->nr_tracked, ring->nr_tracked - 1);
	}
	cosy_drop_buffer(req);
}

/* Returns 0 if the run was parked or queued, and -EALREADY if it is still under way. */
static int cosy_cancel(struct cosy_run *run)
{
	if (cosy_signal(run, COSY_EV_CANCEL, 0)) {
		if (run->stranded)
			cosy_cancel_errands(run);
		return 0;
	}
	if (READ_ONCE(run->queued) && !cosy_hurried(run) && cosy_recall(run))
		return 0;
	cosy_await_attempt(run);
	return -EALREADY;
}

static int cosy_cancel_one(struct io_cosy_ring *ring, struct io_cancel_data *cd)
{
	struct io_kiocb *req;

	hlist_for_each_entry(req, cosy_bucket(ring, cd->data), hash_node)
		if (io_cancel_req_match(req, cd))
			return cosy_cancel(cosy_cmd(req)->run);
	return -ENOENT;
}

static int cosy_cancel_many(struct io_cosy_ring *ring, struct io_cancel_data *cd)
{
	bool all = cd->flags & (IORING_ASYNC_CANCEL_ALL | IORING_ASYNC_CANCEL_ANY);
	struct io_kiocb *req;
	unsigned int i;
	int nr = 0;

	for (i = 0; i < ARRAY_SIZE(ring->tracked); i++) {
		hlist_for_each_entry(req, &ring->tracked[i], hash_node) {
			int ret;

			if (!io_cancel_req_match(req, cd))
				continue;
			ret = cosy_cancel(cosy_cmd(req)->run);
			if (!all)
				return ret;
			nr++;
		}
	}
	return nr ?: -ENOENT;
}

/*
 * This is asked before io-wq is, which is left with the runs that have not started, and
 * again afterwards, for one that a worker has started and parked meanwhile.
 */
int io_cosy_cancel(struct io_ring_ctx *ctx, struct io_cancel_data *cd,
		   unsigned int issue_flags)
{
	int ret = -ENOENT;

	if (!READ_ONCE(ctx->cosy) || (cd->flags & IORING_ASYNC_CANCEL_FD))
		return -ENOENT;
	/* Every run has this opcode, and either head's names it. */
	if (io_cosy_is_head(cd->opcode))
		cd->opcode = IORING_OP_COSY_RUN;
	io_ring_submit_lock(ctx, issue_flags);
	if (ctx->cosy->nr_tracked)
		ret = cd->flags & ~IORING_ASYNC_CANCEL_USERDATA ?
		      cosy_cancel_many(ctx->cosy, cd) : cosy_cancel_one(ctx->cosy, cd);
	io_ring_submit_unlock(ctx, issue_flags);
	return ret;
}

/*
 * @owner is for io_match_task_safe(). Reports only runs that it had not marked, so that the
 * caller sleeps for the rest.
 */
bool io_cosy_remove_all(struct io_ring_ctx *ctx, void *owner, bool cancel_all)
{
	struct io_cosy_ring *ring = ctx->cosy;
	struct io_kiocb *req;
	bool found = false;
	unsigned int i;

	lockdep_assert_held(&ctx->uring_lock);
	for (i = 0; ring && ring->nr_tracked && i < ARRAY_SIZE(ring->tracked); i++) {
		hlist_for_each_entry(req, &ring->tracked[i], hash_node) {
			struct cosy_run *run = cosy_cmd(req)->run;

			if ((READ_ONCE(run->events) & COSY_EV_DYING) ||
			    !io_match_task_safe(req, owner, cancel_all))
				continue;
			cosy_signal(run, COSY_EV_DYING, 0);
			found = true;
		}
	}
	return found;
}
