/* SPDX-License-Identifier: GPL-2.0 */
/* All that the rest of io_uring knows of compounds. */
#ifndef IOU_COSY_HOOKS_H
#define IOU_COSY_HOOKS_H

#include <linux/io_uring_types.h>
#include <linux/sched/task.h>
#include <uapi/linux/io_uring_cosy.h>

struct io_cancel_data;
struct seq_file;

static inline bool io_cosy_is_register_op(unsigned int opcode)
{
	return IS_ENABLED(CONFIG_IO_URING_COSY) &&
	       opcode >= IORING_REGISTER_COSY_SHARE && opcode <= IORING_REGISTER_COSY_INFO;
}

static inline bool io_cosy_is_head(unsigned int opcode)
{
	return (IS_ENABLED(CONFIG_IO_URING_COSY) && opcode == IORING_OP_COSY_RUN) ||
	       (IS_ENABLED(CONFIG_IO_URING_COSY_CHAIN) && opcode == IORING_OP_COSY_CHAIN);
}

#ifdef CONFIG_IO_URING_COSY

int io_cosy_prep(struct io_kiocb *req, const struct io_uring_sqe *sqe);
int io_cosy_issue(struct io_kiocb *req, unsigned int issue_flags);
void io_cosy_fail(struct io_kiocb *req);
void io_cosy_cleanup(struct io_kiocb *req);
bool __io_cosy_no_worker(struct io_kiocb *req);
void __io_cosy_run_blocking(struct io_ring_ctx *ctx);

int io_cosy_cancel(struct io_ring_ctx *ctx, struct io_cancel_data *cd,
		   unsigned int issue_flags);
bool io_cosy_remove_all(struct io_ring_ctx *ctx, void *owner, bool cancel_all);

bool io_cosy_is_op(unsigned int opcode);
bool io_cosy_is_program(int fd);
bool io_cosy_is_register(unsigned int opcode, const void __user *arg, unsigned int nr_args);
int io_cosy_register(struct io_ring_ctx *ctx, unsigned int opcode, void __user *arg);
void io_cosy_forget_buffer(struct io_ring_ctx *ctx, const void *entry);
void io_cosy_show_fdinfo(struct io_ring_ctx *ctx, struct seq_file *m);
void io_cosy_free_ring(struct io_ring_ctx *ctx);
void io_cosy_free_task(struct io_uring_task *tctx);

/* Whether the ring's user has shown that it knows compounds. Others see a stock kernel. */
static inline bool io_cosy_known(const struct io_ring_ctx *ctx)
{
	return ctx->cosy;
}

/* Until the handshake, only a program's fd tells a head from a stray SQE. */
static inline bool io_cosy_takes(const struct io_ring_ctx *ctx, const struct io_uring_sqe *sqe,
				 u8 opcode)
{
	return opcode == IORING_OP_COSY_RUN &&
	       (likely(io_cosy_known(ctx)) || io_cosy_is_program(READ_ONCE(sqe->fd)));
}

static inline void io_cosy_set_creator(struct io_ring_ctx *ctx)
{
	ctx->cosy_creator = get_task_struct(current);
}

/* io-wq will not run @req. Returns true if it is a run that goes on without. */
static inline bool io_cosy_no_worker(struct io_kiocb *req)
{
	return req->opcode == IORING_OP_COSY_RUN && __io_cosy_no_worker(req);
}

/* Drops and retakes ->uring_lock if there is a blocking run. */
static inline void io_cosy_run_blocking(struct io_ring_ctx *ctx)
{
	if (unlikely(ctx->cosy_blocking))
		__io_cosy_run_blocking(ctx);
}

#else

static inline bool io_cosy_known(const struct io_ring_ctx *ctx) { return false; }
static inline bool io_cosy_is_op(unsigned int opcode) { return false; }
static inline bool io_cosy_no_worker(struct io_kiocb *req) { return false; }
static inline void io_cosy_set_creator(struct io_ring_ctx *ctx) { }
static inline void io_cosy_run_blocking(struct io_ring_ctx *ctx) { }
static inline void io_cosy_forget_buffer(struct io_ring_ctx *ctx, const void *entry) { }
static inline void io_cosy_show_fdinfo(struct io_ring_ctx *ctx, struct seq_file *m) { }
static inline void io_cosy_free_ring(struct io_ring_ctx *ctx) { }
static inline void io_cosy_free_task(struct io_uring_task *tctx) { }

static inline bool io_cosy_takes(const struct io_ring_ctx *ctx, const struct io_uring_sqe *sqe,
				 u8 opcode)
{
	return false;
}

static inline int io_cosy_cancel(struct io_ring_ctx *ctx, struct io_cancel_data *cd,
				 unsigned int issue_flags)
{
	return -ENOENT;
}

static inline bool io_cosy_remove_all(struct io_ring_ctx *ctx, void *owner, bool cancel_all)
{
	return false;
}

static inline bool io_cosy_is_register(unsigned int opcode, const void __user *arg,
				       unsigned int nr_args)
{
	return false;
}

static inline int io_cosy_register(struct io_ring_ctx *ctx, unsigned int opcode, void __user *arg)
{
	return -EINVAL;
}

#endif

/* How many opcodes the probe lists */
static inline unsigned int io_cosy_nr_ops(const struct io_ring_ctx *ctx)
{
	return io_cosy_known(ctx) ? IO_NR_OPS : IORING_OP_LAST;
}

#endif
