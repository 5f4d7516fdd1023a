/* SPDX-License-Identifier: GPL-2.0 */
/* Inline chains, as the submission loop and a run's head see them. */
#ifndef IOU_COSY_CHAIN_H
#define IOU_COSY_CHAIN_H

#include "hooks.h"

struct cosy_program;

/* What came of the last chain that was taken from the submission queue */
struct cosy_chain {
	struct io_uring_sqe	head;
	struct cosy_program	*program;	/* or NULL, or an ERR_PTR() */
	u32			bad;
	u32			reason;
};

#ifdef CONFIG_IO_URING_COSY_CHAIN

const struct io_uring_sqe *io_cosy_capture(struct io_kiocb *req, const struct io_uring_sqe *sqe,
					   unsigned int left, unsigned int *taken);
unsigned int __io_cosy_discard(struct io_ring_ctx *ctx, unsigned int left);
struct cosy_program *cosy_take_chain(struct cosy_chain *chain, struct cosy_frame *frame);
void cosy_drop_chain(struct cosy_chain *chain);

/* In io_uring.c */
const struct io_uring_sqe *io_next_sqe(struct io_ring_ctx *ctx);

/*
 * For an opcode that would be refused. If it begins a chain, this takes the members off @left,
 * makes @req a run, and returns the SQE that is to be read in place of @sqe. Otherwise NULL.
 */
static inline const struct io_uring_sqe *io_cosy_chain(struct io_kiocb *req,
						       const struct io_uring_sqe *sqe,
						       unsigned int *left)
{
	unsigned int taken;

	if (req->opcode != IORING_OP_COSY_CHAIN || !io_cosy_known(req->ctx))
		return NULL;
	sqe = io_cosy_capture(req, sqe, *left - 1, &taken);
	*left -= taken;
	return sqe;
}

/* Drops late members of a split chain, and returns how many. */
static inline unsigned int io_cosy_discard(struct io_ring_ctx *ctx, unsigned int left)
{
	return unlikely(ctx->cosy_discard) ? __io_cosy_discard(ctx, left) : 0;
}

#else

static inline const struct io_uring_sqe *io_cosy_chain(struct io_kiocb *req,
						       const struct io_uring_sqe *sqe,
						       unsigned int *left)
{
	return NULL;
}

static inline struct cosy_program *cosy_take_chain(struct cosy_chain *chain,
						   struct cosy_frame *frame)
{
	return ERR_PTR(-EINVAL);
}

static inline unsigned int io_cosy_discard(struct io_ring_ctx *ctx, unsigned int left) { return 0; }
static inline void cosy_drop_chain(struct cosy_chain *chain) { }

#endif
#endif
