// SPDX-License-Identifier: GPL-2.0
/* From the submission queue to a run that is ready to be issued. */
#include "run.h"
#include "../rsrc.h"

/*
 * For an opcode that is not a stock one. Returns 0 for a head that is ready for
 * io_cosy_prep(). User space can change @sqe afterwards, so that function goes
 * by where the SQE is, and never reads the opcode again.
 */
int io_cosy_check_head(struct io_ring_ctx *ctx, const struct io_uring_sqe *sqe, u8 opcode)
{
	if (opcode == IORING_OP_COSY_RUN || sqe == io_cosy_captured(ctx))
		return 0;
	return opcode == IORING_OP_COSY_CHAIN ? IO_COSY_CAPTURE : -EINVAL;
}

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
static void cosy_take_members(struct io_ring_ctx *ctx, struct cosy_head *head, u32 nr)
{
	struct io_cosy_chain *chain = &ctx->cosy_chain;
	const struct io_uring_sqe *last;
	union cosy_sqe *members = NULL;

	if (!chain->reason && !chain->program) {
		members = kvcalloc(nr, sizeof(*members), GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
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
void cosy_drop_chain(struct io_ring_ctx *ctx)
{
	if (!IS_ERR_OR_NULL(ctx->cosy_chain.program))
		cosy_program_put(ctx->cosy_chain.program);
	ctx->cosy_chain.program = NULL;
}

/**
 * io_cosy_capture - take a chain out of the submission queue
 * @ctx: the ring
 * @sqe: the head, which has just been taken
 * @left: how many more SQEs this submission may take
 *
 * The members get no requests. Whatever is wrong, they are all consumed, now or
 * as they arrive, so that none runs as ordinary I/O with an offset for its
 * address and a slot for its fd. The caller then submits io_cosy_captured().
 *
 * Return: how many members were consumed. Under SQPOLL, whose batches are cut
 * for fairness, that can be more than @left.
 */
unsigned int io_cosy_capture(struct io_ring_ctx *ctx, const struct io_uring_sqe *sqe,
			     unsigned int left)
{
	struct cosy_head *head = (struct cosy_head *)&ctx->cosy_head;
	struct io_cosy_chain *chain = &ctx->cosy_chain;
	struct io_cosy_ring *ring = cosy_ring_get(ctx);
	u32 nr;

	cosy_drop_chain(ctx);
	memcpy(head, sqe, sizeof(*head));
	head->opcode = IORING_OP_COSY_CHAIN;
	if (ctx->flags & IORING_SETUP_SQPOLL)
		left = io_sqring_entries(ctx);
	nr = min(head->nr_insns, left);
	ctx->cosy_discard = head->nr_insns - nr;

	*chain = (struct io_cosy_chain){ };
	if (!head->nr_insns || head->nr_insns > COSY_MAX_INSNS) {
		chain->reason = COSY_REASON_BAD_LENGTH;
	} else if (ctx->cosy_discard) {
		chain->reason = COSY_REASON_BAD_CHAIN;
		chain->bad = nr;
	} else if (!ring) {
		chain->program = ERR_PTR(-ENOMEM);
	} else if (!(head->flags & IOSQE_IO_LINK) || ctx->restricted || !cosy_allowed(ring)) {
		/* The verifier is not shown what will be refused in any case. */
		chain->reason = COSY_REASON_BAD_CHAIN;
	}
	cosy_take_members(ctx, head, nr);

	/* A drain counts one CQE for each SQE, which no longer holds. */
	spin_lock(&ctx->completion_lock);
	chain->draining = ctx->drain_next || !list_empty(&ctx->defer_list);
	/* Nor may the refusal pass for one of the CQEs that it is waiting for. */
	ctx->cq_extra += chain->draining;
	spin_unlock(&ctx->completion_lock);
	ctx->drain_next = false;
	ctx->drain_disabled = true;
	return nr;
}

/*
 * Gives @req a reference to the buffer and returns the window, or an ERR_PTR().
 * A resource node would do too, but nodes retire in order, so one long run would
 * hold up every later update of the ring's files and buffers.
 */
static u8 *cosy_buffer_get(struct io_kiocb *req, u16 index, u64 addr, u32 len)
{
	struct io_ring_ctx *ctx = req->ctx;
	struct io_mapped_ubuf *imu;
	u8 *map;

	if (unlikely(index >= ctx->nr_user_bufs))
		return ERR_PTR(-EFAULT);
	imu = ctx->user_bufs[array_index_nospec(index, ctx->nr_user_bufs)];
	/* The buffer that stands in an empty entry has no pages. */
	if (unlikely(!imu->nr_bvecs || addr < imu->ubuf ||
		     !cosy_fits(addr - imu->ubuf, len, imu->len)))
		return ERR_PTR(-EFAULT);

	map = READ_ONCE(imu->cosy_map) ?: cosy_install_map(ctx, imu);
	if (unlikely(!map))
		return ERR_PTR(-ENOMEM);
	refcount_inc(&imu->refs);
	cosy_cmd(req)->imu = imu;
	return map + (addr - imu->ubuf);
}

static bool cosy_head_ok(const struct io_kiocb *req, const struct cosy_head *head)
{
	return !head->resv2 && !(head->run_flags & ~COSY_RUN_BLOCKING) &&
	       !(req->flags & REQ_F_FIXED_FILE) &&
	       head->nr_values <= COSY_MAX_VALUES && head->nr_files <= COSY_MAX_SLOTS &&
	       head->len <= COSY_MAX_WINDOW && !((head->addr | head->frame) % 8) &&
	       cosy_fits(head->frame, struct_size_t(struct cosy_frame, fds, head->nr_files),
			 head->len);
}

/* Returns the captured chain's program, or reports in @frame why there is none. */
static struct cosy_program *cosy_chain_program(struct io_ring_ctx *ctx,
					       struct cosy_frame *frame)
{
	struct io_cosy_chain *chain = &ctx->cosy_chain;

	if (chain->draining)
		return ERR_PTR(-EOPNOTSUPP);
	if (!chain->reason)
		return xchg(&chain->program, NULL);
	WRITE_ONCE(frame->insn, chain->bad);
	WRITE_ONCE(frame->reason, chain->reason);
	WRITE_ONCE(frame->detail, 0);
	return ERR_PTR(-EINVAL);
}

static int cosy_new_run(struct io_kiocb *req, const struct cosy_head *head, u8 *window)
{
	struct io_cosy *cmd = cosy_cmd(req);
	struct io_ring_ctx *ctx = req->ctx;
	struct cosy_run *run = cosy_run_alloc(ctx->cosy);

	if (unlikely(!run))
		return -ENOMEM;
	cosy_machine_init(&run->m, &cmd->program->code, window, head->len, head->budget);
	run->req = req;
	run->context = COSY_INLINE;
	run->stop_on = COSY_EV_TIMER | COSY_EV_CANCEL | COSY_EV_DYING;
	run->started = false;
	run->ended = false;
	run->drained = false;
	run->direct_refused = false;
	run->events = 0;
	run->parked = false;
	run->nr_steps = 0;
	run->nr_shared = 0;

	cmd->run = run;
	cmd->window = head->addr;
	cmd->deadline = min_t(u64, head->deadline_ns, KTIME_MAX);
	cmd->frame = head->frame;
	cmd->nr_files = head->nr_files;
	cmd->nr_values = head->nr_values;
	/* A blocking run runs the thread's task work, which must not get a personality. */
	cmd->blocking = (head->run_flags & COSY_RUN_BLOCKING) &&
			!(ctx->flags & IORING_SETUP_SQPOLL) && !(req->flags & REQ_F_CREDS);
	INIT_HLIST_NODE(&req->hash_node);
	req->flags |= REQ_F_NEED_CLEANUP;

	/* Unless it is issued by this very submission */
	if (unlikely(ctx->submit_state.link.head ||
		     (req->flags & (REQ_F_FORCE_ASYNC | REQ_F_LINK | REQ_F_HARDLINK)))) {
		if (ctx->submit_state.link.head)
			cmd->blocking = false;
		cosy_hold_context(req);
	}
	return 0;
}

int io_cosy_prep(struct io_kiocb *req, const struct io_uring_sqe *sqe)
{
	struct io_cosy *cmd = cosy_cmd(req);
	struct io_ring_ctx *ctx = req->ctx;
	struct io_cosy_ring *ring = ctx->cosy ?: cosy_ring_get(ctx);
	struct cosy_program *program;
	struct cosy_head head __uninitialized;
	u8 *window;
	int ret;

	cmd->run = NULL;
	memcpy(&head, sqe, sizeof(head));
	/* From here on only the copy is read. */
	barrier();
	if (unlikely(!ring))
		return -ENOMEM;
	if (unlikely(!cosy_allowed(ring)))
		return -EPERM;
	if (unlikely(!cosy_head_ok(req, &head)))
		return -EINVAL;
	window = cosy_buffer_get(req, head.buf_index, head.addr, head.len);
	if (IS_ERR(window))
		return PTR_ERR(window);
	/* Every later mask trusts the window's bounds. */
	barrier_nospec();

	if (sqe == io_cosy_captured(ctx))
		program = cosy_chain_program(ctx, (void *)(window + head.frame));
	else
		program = cosy_program_get(head.program_fd) ?: ERR_PTR(-EBADF);
	ret = PTR_ERR_OR_ZERO(program);
	if (likely(!ret)) {
		/* The submitter evidently gets to run. */
		ring->streak = 0;
		cmd->program = program;
		ret = cosy_new_run(req, &head, window);
		if (likely(!ret))
			return 0;
		cosy_program_put(program);
	}
	io_buffer_put(ctx, cmd->imu);
	return ret;
}
