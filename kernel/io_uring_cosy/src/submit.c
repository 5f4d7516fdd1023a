// SPDX-License-Identifier: GPL-2.0
/* From the submission queue to a run that is ready to be issued. */
#include <linux/file.h>

#include "run.h"

/* A drain sets the first of these too. */
#define COSY_ISSUED_LATER	(REQ_F_FORCE_ASYNC | REQ_F_LINK | REQ_F_HARDLINK)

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
 * Finds the window and its buffer, which cosy_hold_context() may have to hold. A resource
 * node would do too, but nodes retire in order, so one long run would hold up every later
 * update of the ring's files and buffers.
 */
static u8 *cosy_find_window(struct io_kiocb *req, unsigned int index, u64 addr, u32 len)
{
	struct io_ring_ctx *ctx = req->ctx;
	struct io_mapped_ubuf *imu;
	u64 offset;
	u8 *map;

	if (unlikely(index >= ctx->nr_user_bufs))
		return ERR_PTR(-EFAULT);
	imu = ctx->user_bufs[array_index_nospec(index, ctx->nr_user_bufs)];
	if (unlikely(check_sub_overflow(addr, imu->ubuf, &offset) ||
		     !cosy_fits(offset, len, imu->len)))
		return ERR_PTR(-EFAULT);

	cosy_cmd(req)->imu = imu;
	map = READ_ONCE(imu->cosy_map);
	if (unlikely(!map)) {
		/* The buffer that stands in an empty entry has no pages. */
		if (!imu->nr_bvecs)
			return ERR_PTR(-EFAULT);
		map = cosy_install_map(ctx, imu);
		if (!map)
			return ERR_PTR(-ENOMEM);
	}
	return map + offset;
}

/* Checks the head and notes what the run's start needs. Returns the window of @len bytes. */
static u8 *cosy_read_head(struct io_kiocb *req, const struct cosy_head *head, u32 len)
{
	u64 addr = READ_ONCE(head->addr), frame = READ_ONCE(head->frame);
	u32 run_flags = READ_ONCE(head->run_flags);
	struct io_cosy *cmd = cosy_cmd(req);
	u8 *window;

	cmd->nr_values = READ_ONCE(head->nr_values);
	cmd->nr_files = READ_ONCE(head->nr_files);
	cmd->nr_shared = READ_ONCE(head->nr_shared);
	cmd->run_flags = run_flags;
	cmd->deadline = READ_ONCE(head->deadline_ns);
	if (unlikely((run_flags & ~COSY_RUN_BLOCKING) || cmd->nr_shared > COSY_MAX_SHARED ||
		     (req->flags & REQ_F_FIXED_FILE) || (addr | frame) % 8 ||
		     cmd->nr_values > COSY_MAX_VALUES || cmd->nr_files > COSY_MAX_SLOTS ||
		     frame + struct_size_t(struct cosy_frame, fds,
					   cmd->nr_files + cmd->nr_shared) > len ||
		     len > COSY_MAX_WINDOW))
		return ERR_PTR(-EINVAL);
	window = cosy_find_window(req, READ_ONCE(head->buf_index), addr, len);
	cmd->frame = (void *)(window + frame);
	return window;
}

/* For a program that is not in the stock for its @fd, which may be in use for another */
static noinline struct cosy_program *cosy_restock(struct cosy_run *run, struct cosy_stock *stock,
						  int fd)
{
	struct cosy_program *program;

	CLASS(fd, f)(fd);
	if (!fd_file(f) || fd_file(f)->f_op != &cosy_program_fops)
		return ERR_PTR(-EBADF);
	program = fd_file(f)->private_data;
	if (stock->nr_runs) {
		run->stock = COSY_NR_STOCKS;
		refcount_inc(&program->refs);
		return program;
	}
	if (stock->file)
		fput(stock->file);
	*stock = (struct cosy_stock){ get_file(fd_file(f)), 1 };
	return program;
}

static struct cosy_program *cosy_loaded_program(struct io_cosy_ring *ring, struct cosy_run *run,
						unsigned int fd)
{
	struct cosy_stock *stock = &ring->stocks[fd % COSY_NR_STOCKS];
	bool stocked;

	run->stock = fd % COSY_NR_STOCKS;
	rcu_read_lock();
	stocked = stock->file && stock->file == files_lookup_fd_raw(current->files, fd);
	rcu_read_unlock();
	if (unlikely(!stocked))
		return cosy_restock(run, stock, fd);
	stock->nr_runs++;
	return stock->file->private_data;
}

/* Returns the captured chain's program, or reports in @frame why there is none. */
static noinline struct cosy_program *cosy_chain_program(struct io_ring_ctx *ctx,
							struct cosy_run *run,
							struct cosy_frame *frame)
{
	struct io_cosy_chain *chain = &ctx->cosy_chain;

	run->stock = COSY_NR_STOCKS;
	if (chain->draining)
		return ERR_PTR(-EOPNOTSUPP);
	if (!chain->reason)
		return xchg(&chain->program, NULL);
	WRITE_ONCE(frame->insn, chain->bad);
	WRITE_ONCE(frame->reason, chain->reason);
	WRITE_ONCE(frame->detail, 0);
	return ERR_PTR(-EINVAL);
}

/* For a head that has credentials of its own, or that this submission may not issue */
static noinline void cosy_set_up_context(struct io_kiocb *req)
{
	struct io_cosy *cmd = cosy_cmd(req);
	struct io_ring_ctx *ctx = req->ctx;

	cmd->run->personality = !!(req->flags & REQ_F_CREDS);
	/* A blocking run runs the thread's task work, which must not get a personality. */
	if (cmd->run->personality || ctx->cosy_creator || ctx->submit_state.link.head)
		cmd->run_flags &= ~COSY_RUN_BLOCKING;
	if (!cmd->run->personality && ctx->cosy_creator &&
	    ctx->cosy->allowed_cred != current_cred()) {
		req->creds = get_cred(ctx->cosy->allowed_cred);
		req->flags |= REQ_F_CREDS;
	}
	if (ctx->submit_state.link.head || (req->flags & COSY_ISSUED_LATER))
		cosy_hold_context(req);
}

/* User space can change @sqe meanwhile, so each field is read once. */
int io_cosy_prep(struct io_kiocb *req, const struct io_uring_sqe *sqe)
{
	const struct cosy_head *head = (const void *)sqe;
	struct io_cosy *cmd = cosy_cmd(req);
	struct io_ring_ctx *ctx = req->ctx;
	struct io_cosy_ring *ring = ctx->cosy ?: cosy_ring_get(ctx);
	struct cosy_program *program;
	struct cosy_run *run;
	u8 *window;
	u32 len, reach;

	cmd->run = NULL;
	if (unlikely(!ring))
		return -ENOMEM;
	if (unlikely(!cosy_submitter_allowed(ctx, ring)))
		return -EPERM;
	len = READ_ONCE(head->len);
	reach = READ_ONCE(head->reach);
	if (unlikely(reach && (reach < len || reach > COSY_MAX_WINDOW)))
		return -EINVAL;
	window = cosy_read_head(req, head, len);
	if (IS_ERR(window))
		return PTR_ERR(window);

	run = cosy_run_alloc(ring);
	if (unlikely(!run))
		return -ENOMEM;
	if (likely(sqe != io_cosy_captured(ctx)))
		program = cosy_loaded_program(ring, run, READ_ONCE(head->program_fd));
	else
		program = cosy_chain_program(ctx, run, cmd->frame);
	if (IS_ERR(program)) {
		cosy_run_free(ring, run);
		return PTR_ERR(program);
	}
	if (unlikely(len < program->code.window_len)) {
		cosy_run_discard(ring, run, &program->code);
		return -EINVAL;
	}
	/* Every later mask trusts the window's bounds, and compiled code its least length. */
	barrier_nospec();
	cosy_machine_init(&run->m, &program->code, window, len, READ_ONCE(head->budget),
			  COSY_SLICE_FUEL);
	run->m.extensible = reach > len;
	cmd->reach = reach;
	run->req = req;
	run->stop_on = COSY_EV_TIMER | COSY_EV_CANCEL | COSY_EV_DYING;
	run->state = 0;
	run->events = 0;
	run->parked = false;
	run->nr_steps = 0;
	run->nr_shared = 0;
	cmd->run = run;
	/* The submitter evidently gets to run. */
	ring->streak = 0;

	req->flags |= REQ_F_NEED_CLEANUP;
	if (unlikely((req->flags & (REQ_F_CREDS | COSY_ISSUED_LATER)) || ctx->cosy_creator ||
		     ctx->submit_state.link.head))
		cosy_set_up_context(req);
	return 0;
}
