// SPDX-License-Identifier: GPL-2.0
/* From the submission queue to a run that is ready to be issued. */
#include <linux/file.h>

#include "access.h"
#include "cancel.h"
#include "policy.h"
#include "program.h"
#include "registered.h"
#include "rest.h"
#include "ring.h"

#define COSY_RUN_FLAGS		(COSY_RUN_BLOCKING | COSY_RUN_COUNTED)

/* A drain sets the first of these too. */
#define COSY_ISSUED_LATER	(REQ_F_FORCE_ASYNC | REQ_F_LINK | REQ_F_HARDLINK)

/* Finds the window and its buffer, which cosy_hold_context() may have to hold. */
static u8 *cosy_find_window(struct io_kiocb *req, unsigned int index, u64 addr, u32 len)
{
	struct io_ring_ctx *ctx = req->ctx;
	void *entry = cosy_buffer_entry(ctx, index);
	struct cosy_registered *registered;
	const struct io_mapped_ubuf *imu;
	u64 offset;

	if (unlikely(!entry))
		return ERR_PTR(-EFAULT);
	registered = cosy_find_registered(ctx->cosy, entry);
	if (unlikely(!registered)) {
		registered = cosy_map_registered(ctx->cosy, entry);
		if (IS_ERR(registered))
			return ERR_CAST(registered);
	}
	imu = registered->buffer.imu;
	if (unlikely(check_sub_overflow(addr, imu->ubuf, &offset) || offset > imu->len ||
		     len > imu->len - offset))
		return ERR_PTR(-EFAULT);
	cosy_cmd(req)->buffer = &registered->buffer;
	return registered->buffer.map + offset;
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
	if (unlikely((run_flags & ~COSY_RUN_FLAGS) || cmd->nr_shared > COSY_MAX_SHARED ||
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

static bool cosy_window_suits(const struct io_cosy *cmd, const u8 *window, u32 len,
			      const struct cosy_code *code)
{
	if (unlikely(cmd->run_flags & COSY_RUN_COUNTED) &&
	    (const u8 *)cmd->frame - window < (code->nr_steps + 1) * sizeof(struct cosy_count))
		return false;
	return len >= code->window_len;
}

/* As io_init_req() does for a read, since any step may be direct I/O */
static noinline void cosy_plug_submission(struct io_submit_state *state)
{
	state->need_plug = false;
	state->plug_started = true;
	blk_start_plug_nr_ios(&state->plug, state->submit_nr);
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
	int ret;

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
	if (likely(sqe != &ring->chain.head)) {
		program = cosy_loaded_program(ring, run, READ_ONCE(head->program_fd));
	} else {
		run->stock = COSY_NR_STOCKS;
		program = cosy_take_chain(&ring->chain, cmd->frame);
	}
	if (IS_ERR(program)) {
		cosy_run_free(ring, run);
		return PTR_ERR(program);
	}
	ret = cosy_window_suits(cmd, window, len, &program->code) ? 0 : -EINVAL;
	if (cosy_policed(req) && !ret)
		ret = cosy_check_program(req, program);
	if (unlikely(ret)) {
		cosy_run_discard(ring, run, &program->code);
		return ret;
	}
	/* Every later mask trusts the window's bounds, and compiled code its least length. */
	barrier_nospec();
	cosy_machine_init(&run->m, &program->code, window, len, READ_ONCE(head->budget),
			  COSY_SLICE_FUEL);
	run->m.extensible = reach > len;
	run->m.counted = cmd->run_flags & COSY_RUN_COUNTED;
	cmd->reach = reach;
	run->req = req;
	run->stop_on = COSY_EV_TIMER | COSY_EV_CANCEL | COSY_EV_DYING;
	run->state = 0;
	run->events = 0;
	run->parked = false;
	run->nr_steps = 0;
	run->nr_lent = 0;
	cmd->run = run;
	/* The submitter evidently gets to run. */
	cosy_end_streak(current->io_uring);
	if (unlikely(ctx->submit_state.need_plug))
		cosy_plug_submission(&ctx->submit_state);

	req->flags |= REQ_F_NEED_CLEANUP;
	if (unlikely((req->flags & (REQ_F_CREDS | COSY_ISSUED_LATER)) || ctx->cosy_creator ||
		     ctx->submit_state.link.head))
		cosy_set_up_context(req);
	return 0;
}
