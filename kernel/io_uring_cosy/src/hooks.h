/* SPDX-License-Identifier: GPL-2.0 */
/* All that the rest of io_uring knows of compounds. */
#ifndef IOU_COSY_HOOKS_H
#define IOU_COSY_HOOKS_H

#include <linux/io_uring_types.h>
#include <linux/sched/task.h>
#include <uapi/linux/io_uring_cosy.h>

struct io_cancel_data;
struct io_mapped_ubuf;
struct seq_file;

/*
 * Both heads share one row of the opcode tables, behind the stock ones. The
 * probe does not list it, and a ring's restrictions cannot allow it.
 */
#define IO_COSY_ROW		IORING_OP_LAST
#define IO_NR_OP_ROWS		(IORING_OP_LAST + IS_ENABLED(CONFIG_IO_URING_COSY))

/* io_init_req() returns this to have the chain behind an SQE captured. */
#define IO_COSY_CAPTURE		1

/* Either head's opcode names all runs, and the row's own number names none. */
static inline bool io_cosy_opcode_matches(const struct io_kiocb *req, u8 opcode)
{
	if (req->opcode != IO_COSY_ROW)
		return req->opcode == opcode;
	return opcode == IORING_OP_COSY_RUN || opcode == IORING_OP_COSY_CHAIN;
}

/* In an SQE, the row's number is as invalid as the next one. */
static inline u8 io_cosy_hide_row(u8 opcode)
{
	return opcode + (opcode == IO_COSY_ROW);
}

#ifdef CONFIG_IO_URING_COSY

unsigned int io_cosy_capture(struct io_ring_ctx *ctx, const struct io_uring_sqe *sqe,
			     unsigned int left);
unsigned int __io_cosy_discard(struct io_ring_ctx *ctx, unsigned int left);
void __io_cosy_run_blocking(struct io_ring_ctx *ctx);

int io_cosy_prep(struct io_kiocb *req, const struct io_uring_sqe *sqe);
int io_cosy_issue(struct io_kiocb *req, unsigned int issue_flags);
void io_cosy_fail(struct io_kiocb *req);
void io_cosy_cleanup(struct io_kiocb *req);
bool __io_cosy_no_worker(struct io_kiocb *req);

int io_cosy_cancel(struct io_ring_ctx *ctx, struct io_cancel_data *cd,
		   unsigned int issue_flags);
bool io_cosy_remove_all(struct io_ring_ctx *ctx, struct task_struct *task, bool cancel_all);

bool io_cosy_is_program(int fd);
bool io_cosy_has_magic(const void __user *arg, unsigned int nr_args);
int io_cosy_register(struct io_ring_ctx *ctx, unsigned int opcode, void __user *arg);
void io_cosy_unmap(struct io_mapped_ubuf *imu);
void io_cosy_show_fdinfo(struct io_ring_ctx *ctx, struct seq_file *m);
void io_cosy_free_ring(struct io_ring_ctx *ctx);
void io_cosy_unplug(struct io_ring_ctx *ctx);

/* In io_uring.c and rsrc.c */
const struct io_uring_sqe *io_next_sqe(struct io_ring_ctx *ctx);
void io_buffer_free(struct io_ring_ctx *ctx, struct io_mapped_ubuf *imu);

static inline bool io_cosy_is_register_op(unsigned int opcode)
{
	return opcode >= IORING_REGISTER_COSY_SHARE && opcode <= IORING_REGISTER_COSY_INFO;
}

/* The head of the chain that was just captured */
static inline const struct io_uring_sqe *io_cosy_captured(struct io_ring_ctx *ctx)
{
	return &ctx->cosy_head;
}

/*
 * For an opcode that is not a stock one. Returns 0 for a head that is ready for
 * io_cosy_prep(). User space can change @sqe afterwards, so that function goes
 * by where the SQE is, and never reads the opcode again.
 *
 * Until the handshake, only a program's fd tells a head from a stray SQE.
 */
static inline int io_cosy_check_head(struct io_ring_ctx *ctx,
				     const struct io_uring_sqe *sqe, u8 opcode)
{
	if (opcode == IORING_OP_COSY_RUN)
		return likely(ctx->cosy) || io_cosy_is_program(READ_ONCE(sqe->fd)) ? 0 : -EINVAL;
	if (sqe == io_cosy_captured(ctx))
		return 0;
	return opcode == IORING_OP_COSY_CHAIN && ctx->cosy ? IO_COSY_CAPTURE : -EINVAL;
}

static inline void io_cosy_set_creator(struct io_ring_ctx *ctx)
{
	ctx->cosy_creator = get_task_struct(current);
}

/* io-wq will not run @req. Returns true if it is a run that goes on without. */
static inline bool io_cosy_no_worker(struct io_kiocb *req)
{
	return req->opcode == IO_COSY_ROW && __io_cosy_no_worker(req);
}

/* Drops late members of a split chain, and returns how many. */
static inline unsigned int io_cosy_discard(struct io_ring_ctx *ctx, unsigned int left)
{
	return unlikely(ctx->cosy_discard) ? __io_cosy_discard(ctx, left) : 0;
}

/* Ends a submission or a batch of task work. */
static inline void io_cosy_flush(struct io_ring_ctx *ctx)
{
	if (unlikely(ctx->cosy_plugged))
		io_cosy_unplug(ctx);
}

/* Drops and retakes ->uring_lock if there is a blocking run. */
static inline void io_cosy_run_blocking(struct io_ring_ctx *ctx)
{
	if (unlikely(ctx->cosy_blocking))
		__io_cosy_run_blocking(ctx);
}

#else

static inline int io_cosy_check_head(struct io_ring_ctx *ctx,
				     const struct io_uring_sqe *sqe, u8 opcode)
{
	return -EINVAL;
}

static inline unsigned int io_cosy_capture(struct io_ring_ctx *ctx,
					   const struct io_uring_sqe *sqe, unsigned int left)
{
	return 0;
}

static inline const struct io_uring_sqe *io_cosy_captured(struct io_ring_ctx *ctx)
{
	return NULL;
}

static inline unsigned int io_cosy_discard(struct io_ring_ctx *ctx, unsigned int left)
{
	return 0;
}

static inline int io_cosy_cancel(struct io_ring_ctx *ctx, struct io_cancel_data *cd,
				 unsigned int issue_flags)
{
	return -ENOENT;
}

static inline bool io_cosy_remove_all(struct io_ring_ctx *ctx, struct task_struct *task,
				      bool cancel_all)
{
	return false;
}

static inline bool io_cosy_is_register_op(unsigned int opcode)
{
	return false;
}

static inline bool io_cosy_has_magic(const void __user *arg, unsigned int nr_args)
{
	return false;
}

static inline bool io_cosy_no_worker(struct io_kiocb *req)
{
	return false;
}

static inline int io_cosy_register(struct io_ring_ctx *ctx, unsigned int opcode, void __user *arg)
{
	return -EINVAL;
}

static inline void io_cosy_set_creator(struct io_ring_ctx *ctx) { }
static inline void io_cosy_flush(struct io_ring_ctx *ctx) { }
static inline void io_cosy_run_blocking(struct io_ring_ctx *ctx) { }
static inline void io_cosy_unmap(struct io_mapped_ubuf *imu) { }
static inline void io_cosy_show_fdinfo(struct io_ring_ctx *ctx, struct seq_file *m) { }
static inline void io_cosy_free_ring(struct io_ring_ctx *ctx) { }

#endif
#endif
