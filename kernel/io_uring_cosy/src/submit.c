// SPDX-License-Identifier: GPL-2.0
/* From the submission queue to a run that is ready to be issued. */
#include "run.h"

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

	if (!chain->reason) {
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
	} else if (!(head->flags & IOSQE_IO_LINK) || ctx->restricted ||
		   !cosy_submitter_allowed(ctx, ctx->cosy)) {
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
 * Finds the window, and the buffer that the run is to hold. A resource node would
 * do too, but nodes retire in order, so one long run would hold up every later
 * update of the ring's files and buffers.
 */
static int cosy_find_window(struct io_ring_ctx *ctx, const struct cosy_head *head,
			    struct io_mapped_ubuf **buffer, u8 **window)
{
	unsigned int index = head->buf_index;
	struct io_mapped_ubuf *imu;
	u64 offset;
	u8 *map;

	if (unlikely(index >= ctx->nr_user_bufs))
		return -EFAULT;
	imu = ctx->user_bufs[array_index_nospec(index, ctx->nr_user_bufs)];
	if (unlikely(check_sub_overflow(head->addr, imu->ubuf, &offset) ||
		     !cosy_fits(offset, head->len, imu->len)))
		return -EFAULT;

	map = READ_ONCE(imu->cosy_map);
	if (unlikely(!map)) {
		/* The buffer that stands in an empty entry has no pages. */
		if (!imu->nr_bvecs)
			return -EFAULT;
		map = cosy_install_map(ctx, imu);
		if (!map)
			return -ENOMEM;
	}
	*buffer = imu;
	*window = map + offset;
	return 0;
}

static bool cosy_head_ok(const struct io_kiocb *req, const struct cosy_head *head)
{
	u64 frame_end = head->frame + struct_size_t(struct cosy_frame, fds, head->nr_files);

	return !head->resv2 && !(head->run_flags & ~COSY_RUN_BLOCKING) &&
	       !(req->flags & REQ_F_FIXED_FILE) && !((head->addr | head->frame) % 8) &&
	       head->nr_values <= COSY_MAX_VALUES && head->nr_files <= COSY_MAX_SLOTS &&
	       frame_end <= head->len && head->len <= COSY_MAX_WINDOW;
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

static void cosy_set_up(struct cosy_run *run, struct io_kiocb *req,
			const struct cosy_head *head, u8 *window)
{
	struct io_cosy *cmd = cosy_cmd(req);
	struct io_ring_ctx *ctx = req->ctx;

	cosy_machine_init(&run->m, &cmd->program->code, window, head->len, head->budget,
			  COSY_SLICE_FUEL);
	run->req = req;
	run->stop_on = COSY_EV_TIMER | COSY_EV_CANCEL | COSY_EV_DYING;
	run->state = 0;
	run->events = 0;
	run->parked = false;
	run->nr_steps = 0;
	run->nr_shared = 0;

	cmd->run = run;
	cmd->window = head->addr;
	cmd->deadline = head->deadline_ns;
	cmd->frame = head->frame;
	cmd->nr_files = head->nr_files;
	cmd->nr_values = head->nr_values;
	cmd->blocking = head->run_flags & COSY_RUN_BLOCKING;
	if (unlikely(req->flags & REQ_F_CREDS)) {
		run->personality = true;
		/* A blocking run runs the thread's task work, which must not get it. */
		cmd->blocking = false;
	} else if (ctx->cosy_creator) {
		cmd->blocking = false;
		if (unlikely(ctx->cosy->allowed_cred != current_cred())) {
			req->creds = get_cred(ctx->cosy->allowed_cred);
			req->flags |= REQ_F_CREDS;
		}
	}
	INIT_HLIST_NODE(&req->hash_node);
	req->flags |= REQ_F_NEED_CLEANUP;

	/* Unless it is issued by this very submission */
	if (unlikely(ctx->submit_state.link.head ||
		     (req->flags & (REQ_F_FORCE_ASYNC | REQ_F_LINK | REQ_F_HARDLINK)))) {
		if (ctx->submit_state.link.head)
			cmd->blocking = false;
		cosy_hold_context(req);
	}
}

int io_cosy_prep(struct io_kiocb *req, const struct io_uring_sqe *sqe)
{
	struct io_cosy *cmd = cosy_cmd(req);
	struct io_ring_ctx *ctx = req->ctx;
	struct io_cosy_ring *ring = ctx->cosy ?: cosy_ring_get(ctx);
	struct cosy_head head __uninitialized;
	struct cosy_program *program;
	struct cosy_run *run;
	unsigned int stock;
	u8 *window;
	int ret;

	cmd->run = NULL;
	memcpy(&head, sqe, sizeof(head));
	/* From here on only the copy is read. */
	barrier();
	if (unlikely(!ring))
		return -ENOMEM;
	if (unlikely(!cosy_submitter_allowed(ctx, ring)))
		return -EPERM;
	if (unlikely(!cosy_head_ok(req, &head)))
		return -EINVAL;
	ret = cosy_find_window(ctx, &head, &cmd->imu, &window);
	if (unlikely(ret))
		return ret;

	stock = (u32)head.program_fd % COSY_NR_STOCKS;
	if (sqe != io_cosy_captured(ctx)) {
		program = cosy_program_take(&ring->stocks[stock], head.program_fd);
		if (unlikely(!program))
			return -EBADF;
	} else {
		program = cosy_chain_program(ctx, (void *)(window + head.frame));
		if (IS_ERR(program))
			return PTR_ERR(program);
	}
	if (unlikely(head.len < program->code.window_len)) {
		cosy_program_put(program);
		return -EINVAL;
	}
	/* Every later mask trusts the window's bounds, and compiled code its least length. */
	barrier_nospec();
	run = cosy_run_alloc(ring);
	if (unlikely(!run)) {
		cosy_program_put(program);
		return -ENOMEM;
	}
	/* The submitter evidently gets to run. */
	ring->streak = 0;
	run->stock = stock;
	cmd->program = program;
	refcount_inc(&cmd->imu->refs);
	cosy_set_up(run, req, &head, window);
	return 0;
}
