/* SPDX-License-Identifier: GPL-2.0 */
/* Who may run compounds, and with whose rights. */
#ifndef IOU_COSY_ACCESS_H
#define IOU_COSY_ACCESS_H

#include "run.h"

extern int sysctl_io_uring_cosy;
extern int sysctl_io_uring_cosy_group;
extern int sysctl_io_uring_cosy_jit;
bool cosy_allow(struct io_cosy_ring *ring);
bool cosy_creator_allowed(struct io_ring_ctx *ctx);
struct task_struct *cosy_heir(struct task_struct *creator);
const struct cred *cosy_creator_creds(const struct io_ring_ctx *ctx);
void cosy_adopt_creds(struct io_kiocb *req);

/* Asked for every run, since program fds and rings can be passed on */
static inline bool cosy_allowed(struct io_cosy_ring *ring)
{
	return likely(ring->allowed_cred == current_cred() &&
		      ring->allowed_mode == READ_ONCE(sysctl_io_uring_cosy) &&
		      ring->allowed_group == READ_ONCE(sysctl_io_uring_cosy_group)) ||
	       cosy_allow(ring);
}

static inline bool cosy_submitter_allowed(struct io_ring_ctx *ctx, struct io_cosy_ring *ring)
{
	return ctx->cosy_creator ? cosy_creator_allowed(ctx) : cosy_allowed(ring);
}

/* The user's thread that stands behind what @submitter submits. Needs RCU. */
static inline struct task_struct *cosy_user_thread(const struct io_ring_ctx *ctx,
						   struct task_struct *submitter)
{
	struct task_struct *creator = ctx->cosy_creator;

	if (!creator)
		return submitter;
	return unlikely(READ_ONCE(creator->flags) & PF_EXITING) ? cosy_heir(creator) : creator;
}

/* Needs RCU. Returns NULL if a run cannot follow them. */
static inline const struct cred *cosy_user_creds(const struct io_ring_ctx *ctx,
						 struct task_struct *submitter)
{
	return ctx->cosy_creator ? cosy_creator_creds(ctx) : __task_cred(submitter);
}

/* If so, the run is to move to a worker, and gets the new ones on its way. */
static inline bool cosy_creds_changed(const struct cosy_run *run)
{
	const struct io_kiocb *req = run->req;
	const struct cred *creds;

	if (run->context == COSY_CALLER || !(req->flags & REQ_F_CREDS) || run->personality)
		return false;
	guard(rcu)();
	creds = cosy_user_creds(req->ctx, cosy_submitter(req));
	return creds && creds != req->creds;
}

#endif
