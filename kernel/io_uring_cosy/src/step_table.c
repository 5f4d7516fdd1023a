// SPDX-License-Identifier: GPL-2.0
/* The table of steps, and what is common to them all. */
#include <linux/audit.h>
#include <trace/events/io_uring_cosy.h>

#include "access.h"
#include "events.h"
#include "machine_step.h"
#include "park.h"
#include "step.h"

/* Audited as the stock opcode is */
#define AUDITED		BIT(0)
/* Looks up a path. Audit keeps the names until the syscall ends, if there is one. */
#define NAMED		BIT(1)
#define BLOCKS		BIT(2)
/* Stock io_uring sets a socket's options by IORING_OP_URING_CMD, and audits that. */
#define OPTION		BIT(3)
/* Depends on the credentials, which are checked for a change before any step with a flag */
#define RIGHTS		BIT(4)

struct cosy_step_def {
	cosy_step_fn	*run;
	u8		flags;
};

static const struct cosy_step_def cosy_step_defs[256] = {
	[IORING_OP_READ]	= { cosy_read },
	[IORING_OP_READ_FIXED]	= { cosy_read },
	[IORING_OP_WRITE]	= { cosy_write },
	[IORING_OP_WRITE_FIXED]	= { cosy_write },
	[IORING_OP_OPENAT]	= { cosy_step_open, AUDITED | NAMED },
	[IORING_OP_OPENAT2]	= { cosy_step_open, AUDITED | NAMED },
	[IORING_OP_CLOSE]	= { cosy_step_close, AUDITED },
	[IORING_OP_STATX]	= { cosy_step_statx, AUDITED | NAMED },
	[IORING_OP_FSYNC]	= { cosy_step_fsync, BLOCKS },
	[IORING_OP_FTRUNCATE]	= { cosy_step_ftruncate, AUDITED | BLOCKS },
	[IORING_OP_FALLOCATE]	= { cosy_step_fallocate, AUDITED | BLOCKS },
	[IORING_OP_FADVISE]	= { cosy_step_fadvise },
	[IORING_OP_RENAMEAT]	= { cosy_step_rename, AUDITED | NAMED | BLOCKS },
	[IORING_OP_UNLINKAT]	= { cosy_step_unlink, AUDITED | NAMED | BLOCKS },
	[IORING_OP_MKDIRAT]	= { cosy_step_mkdir, AUDITED | NAMED | BLOCKS },
	[IORING_OP_SOCKET]	= { cosy_step_socket, RIGHTS },
	[IORING_OP_CONNECT]	= { cosy_step_connect, AUDITED | NAMED },
	[IORING_OP_ACCEPT]	= { cosy_step_accept, AUDITED },
	[IORING_OP_RECV]	= { cosy_recv },
	[IORING_OP_SEND]	= { cosy_send },
	[IORING_OP_SEND_ZC]	= { cosy_send },
	[IORING_OP_SHUTDOWN]	= { cosy_step_shutdown, AUDITED },
	[IORING_OP_POLL_ADD]	= { cosy_step_poll },
	[COSY_OP_SLEEP]		= { cosy_step_sleep },
	[COSY_OP_JOIN]		= { cosy_step_join },
	[COSY_OP_LOCK]		= { cosy_step_lock },
	[COSY_OP_UNLOCK]	= { cosy_step_unlock },
	[COSY_OP_WAIT]		= { cosy_step_wait },
	[COSY_OP_WAKE]		= { cosy_step_wake },
	[COSY_OP_SEEK]		= { cosy_step_seek },
	[COSY_OP_FSTAT]		= { cosy_step_fstat },
	[COSY_OP_GETDENTS]	= { cosy_step_getdents, BLOCKS },
	[COSY_OP_COPY_RANGE]	= { cosy_step_copy_range, BLOCKS },
	[COSY_OP_PIPE]		= { cosy_step_pipe },
	[COSY_OP_NODELAY]	= { cosy_step_nodelay, AUDITED | OPTION },
	[COSY_OP_SOCKET_TIMEOUT] = { cosy_step_socket_timeout, AUDITED | OPTION },
	[IORING_OP_READV]	= { cosy_step_vectored },
	[IORING_OP_WRITEV]	= { cosy_step_vectored },
	[IORING_OP_BIND]	= { cosy_step_bind, AUDITED | NAMED },
	[IORING_OP_LISTEN]	= { cosy_step_listen, AUDITED },
	[IORING_OP_LINKAT]	= { cosy_step_link, AUDITED | NAMED | BLOCKS },
	[IORING_OP_SYMLINKAT]	= { cosy_step_symlink, AUDITED | NAMED | BLOCKS },
	[COSY_OP_RECV_FROM]	= { cosy_step_recv_from },
	[COSY_OP_SEND_TO]	= { cosy_step_send_to, AUDITED | NAMED },
	[COSY_OP_SOCKET_NAME]	= { cosy_step_socket_name, RIGHTS },
	[COSY_OP_REUSE_ADDRESS]	= { cosy_step_reuse_address, AUDITED | OPTION },
	[COSY_OP_FLOCK]		= { cosy_step_flock, AUDITED },
	[COSY_OP_READLINK]	= { cosy_step_readlink, AUDITED | NAMED | BLOCKS },
	[COSY_OP_CHMOD]		= { cosy_step_chmod, AUDITED | NAMED | BLOCKS },
	[COSY_OP_FCHMOD]	= { cosy_step_fchmod, AUDITED | NAMED | BLOCKS },
	[COSY_OP_FUTIMENS]	= { cosy_step_futimens, AUDITED | BLOCKS },
};

static noinline s64 cosy_audited_step(struct cosy_run *run, const struct cosy_args *step,
				      const struct cosy_step_def *def)
{
	s64 ret;

	if ((def->flags & NAMED) && !audit_dummy_context() &&
	    (run->context == COSY_INLINE || run->context == COSY_CALLER))
		return cosy_need(run, COSY_NEED_WORKER);
	audit_uring_entry(def->flags & OPTION ? IORING_OP_URING_CMD : step->opcode);
	ret = def->run(run, step);
	audit_uring_exit(ret >= 0, ret < -COSY_MAX_ERRNO ? -EAGAIN : ret);
	return ret;
}

static __always_inline s64 cosy_step(struct cosy_machine *m, const struct cosy_args *step)
{
	const struct cosy_step_def *def = &cosy_step_defs[step->opcode];
	struct cosy_run *run = cosy_run_of(m);
	s64 ret;

	if (unlikely(READ_ONCE(run->events) & run->stop_on))
		return cosy_need(run, COSY_NEED_CHECK);
	if (cosy_stopped(m, step) && !run->direct_done) {
		cosy_pass_on_wake(run);
		run->direct_refused = false;
		return -COSY_ERROR_STOPPED;
	}
	if (def->flags &&
	    unlikely(((def->flags & BLOCKS) && !cosy_may_block(run)) || cosy_creds_changed(run)))
		return cosy_need(run, COSY_NEED_WORKER);
	if ((def->flags & AUDITED) && unlikely(audit_context()))
		ret = cosy_audited_step(run, step, def);
	else
		ret = def->run(run, step);
	if (unlikely(ret < 0)) {
		if (ret == COSY_UNFINISHED || cosy_outgrows(m, ret))
			return ret;
		ret = io_fixup_restart_res(ret);
		/* Task work interrupts as a signal does, and the program sees neither. */
		if (ret == -EINTR && signal_pending(current)) {
			if (!cosy_hurried(run) || ktime_get() < cosy_cmd(run->req)->deadline)
				return cosy_need(run, cosy_may_block(run) ? COSY_NEED_CHECK :
									    COSY_NEED_WORKER);
			ret = -EAGAIN;
		}
		if (ret == -EFBIG)
			cosy_forward_signal(run, SIGXFSZ);
	}
	if (run->exclusive)
		cosy_pass_on_wake(run);
	run->nr_steps++;
	trace_io_uring_cosy_step(run->req, step->opcode, ret);
	return ret;
}

s64 cosy_take_step(struct cosy_machine *m, const struct cosy_args *step)
{
	return cosy_step(m, step);
}

s64 cosy_do_step(struct cosy_machine *m, const struct cosy_op *op)
{
	return cosy_handle_step(m, op, cosy_step);
}
