// SPDX-License-Identifier: GPL-2.0
/* A program that stands in the submission queue, behind its head. */
#include "access.h"
#include "chain.h"
#include "policy.h"
#include "program.h"

unsigned int __io_cosy_discard(struct io_ring_ctx *ctx, unsigned int left)
{
	unsigned int nr = min(left, ctx->cosy_discard);

	ctx->cosy_discard -= nr;
	ctx->cached_sq_head += nr;
	return nr;
}

/* Copies @nr members, and returns why they are no chain, if they are not. */
static enum cosy_reason cosy_copy_members(struct io_ring_ctx *ctx, union cosy_sqe *members,
					  u32 nr, u32 *bad)
{
	enum cosy_reason reason = COSY_REASON_NONE;
	u32 i;

	for (i = 0; i < nr; i++) {
		const struct io_uring_sqe *sqe = io_next_sqe(ctx);

		if (sqe)
			memcpy(&members[i], sqe, sizeof(members[i]));
		/* From here on only the copy is read. */
		barrier();
		if (reason || (sqe && (i == nr - 1 || (members[i].insn.flags & IOSQE_IO_LINK))))
			continue;
		reason = COSY_REASON_BAD_CHAIN;
		*bad = i;
	}
	return reason;
}

/* Consumes @nr members, and sets or clears the head's link flag to match the last. */
static void cosy_take_members(struct io_ring_ctx *ctx, struct cosy_chain *chain, u32 nr)
{
	struct io_uring_sqe *head = &chain->head;
	const struct io_uring_sqe *last;
	union cosy_sqe *members = NULL;

	if (!chain->reason && !chain->program) {
		members = kvcalloc(nr, sizeof(*members), COSY_GFP);
		chain->program = ERR_PTR(-ENOMEM);
	}
	head->flags &= ~IOSQE_IO_LINK;
	if (members) {
		chain->reason = cosy_copy_members(ctx, members, nr, &chain->bad);
		head->flags |= members[nr - 1].insn.flags & IOSQE_IO_LINK;
		if (!chain->reason)
			chain->program = cosy_program_new(members, nr, &chain->bad,
							  &chain->reason);
		kvfree(members);
	} else if (nr) {
		ctx->cached_sq_head += nr - 1;
		last = io_next_sqe(ctx);
		if (last && !ctx->cosy_discard)
			head->flags |= READ_ONCE(last->flags) & IOSQE_IO_LINK;
	}
}

/* A head can fail before io_cosy_prep() has taken its program. */
void cosy_drop_chain(struct cosy_chain *chain)
{
	if (!IS_ERR_OR_NULL(chain->program))
		cosy_program_put(chain->program);
	chain->program = NULL;
}

/* Returns the captured chain's program, or reports in @frame why there is none. */
struct cosy_program *cosy_take_chain(struct cosy_chain *chain, struct cosy_frame *frame)
{
	if (!chain->reason)
		return xchg(&chain->program, NULL);
	WRITE_ONCE(frame->insn, chain->bad);
	WRITE_ONCE(frame->reason, chain->reason);
	WRITE_ONCE(frame->detail, 0);
	return ERR_PTR(-EINVAL);
}

/* Says why the chain is refused whatever its members are, so that the verifier is spared. */
static void cosy_judge_head(struct io_kiocb *req, struct cosy_chain *chain, u32 nr)
{
	const struct cosy_head *head = (const void *)&chain->head;
	struct io_ring_ctx *ctx = req->ctx;

	if (cosy_end_drains(ctx)) {
		chain->program = ERR_PTR(-EOPNOTSUPP);
	} else if (!cosy_submitter_allowed(ctx, ctx->cosy)) {
		chain->program = ERR_PTR(-EPERM);
	} else if (!cosy_permits(req, IORING_OP_COSY_CHAIN)) {
		chain->program = ERR_PTR(-EACCES);
	} else if (!head->nr_insns || head->nr_insns > COSY_MAX_INSNS) {
		chain->reason = COSY_REASON_BAD_LENGTH;
	} else if (ctx->cosy_discard) {
		chain->reason = COSY_REASON_BAD_CHAIN;
		chain->bad = nr;
	} else if (!(head->flags & IOSQE_IO_LINK)) {
		chain->reason = COSY_REASON_BAD_CHAIN;
	}
}

/**
 * io_cosy_capture - take a chain out of the submission queue
 * @req: the head's request, which becomes that of a run
 * @sqe: the head, which has just been taken
 * @left: how many more SQEs this submission may take
 * @taken: how many of those were members
 *
 * The members get no requests. Whatever is wrong, they are all consumed, now or
 * as they arrive, so that none runs as ordinary I/O with an offset for its
 * address and a slot for its fd. Under SQPOLL, whose batches are cut for fairness,
 * that can be more than @left.
 *
 * Return: a copy of the head. io_cosy_prep() knows it by its address.
 */
const struct io_uring_sqe *io_cosy_capture(struct io_kiocb *req, const struct io_uring_sqe *sqe,
					   unsigned int left, unsigned int *taken)
{
	struct io_ring_ctx *ctx = req->ctx;
	struct cosy_chain *chain = &ctx->cosy->chain;
	const struct cosy_head *head = (const void *)&chain->head;
	u32 nr;

	cosy_drop_chain(chain);
	*chain = (struct cosy_chain){ };
	memcpy(&chain->head, sqe, sizeof(*sqe));
	/* A filter must see the flags of the copy. */
	req->flags = (__force io_req_flags_t)chain->head.flags;
	nr = min(head->nr_insns, ctx->flags & IORING_SETUP_SQPOLL ? io_sqring_entries(ctx) : left);
	ctx->cosy_discard = head->nr_insns - nr;
	cosy_judge_head(req, chain, nr);
	cosy_take_members(ctx, chain, nr);

	*taken = min(nr, left);
	/* The submission took a reference to the task for each SQE. */
	current->io_uring->cached_refs += *taken;
	req->opcode = IORING_OP_COSY_RUN;
	req->flags = (__force io_req_flags_t)chain->head.flags;
	return &chain->head;
}
