// SPDX-License-Identifier: GPL-2.0
/* The allowlist of steps, and the fields that each may set. */
#include "code.h"

#define FD		BIT(COSY_FIELD_FD)
#define OFF		BIT(COSY_FIELD_OFF)
#define ADDR		BIT(COSY_FIELD_ADDR)
#define LEN		BIT(COSY_FIELD_LEN)
#define FD_IN		BIT(COSY_FIELD_FD_IN)
#define ADDR3		BIT(COSY_FIELD_ADDR3)
#define ADDR4		BIT(COSY_FIELD_ADDR4)
#define SLOT		BIT(COSY_NR_FIELDS)
#define BUF_INDEX	BIT(COSY_NR_FIELDS + 1)
#define ALL		BIT(COSY_NR_FIELDS + 2)
#define LISTED		BIT(COSY_NR_FIELDS + 3)
#define NOT_IO		BIT(COSY_NR_FIELDS + 4)

#define BYTES		(FD | ADDR | LEN)
#define PATH		(FD | ADDR | ADDR3)

#define RECV_FLAGS	(MSG_PEEK | MSG_DONTWAIT)
#define SEND_FLAGS	(MSG_MORE | MSG_DONTWAIT | MSG_NOSIGNAL)
#define POLL_FLAGS	(POLLIN | POLLPRI | POLLOUT | POLLERR | POLLHUP | POLLRDHUP)
#define ANY_FLAGS	(~0U)

#define OPEN_HOW_BYTES	24

struct cosy_step_rule {
	u16	forwarded;	/* fields that may also take a register */
	u16	constant;	/* what else it may use */
	u32	op_flags;
};

#define STEP(fwd, more, flags)	{ fwd, (more) | LISTED, flags }

static const struct cosy_step_rule cosy_step_rules[256] = {
	/* liburing sets the fd of a NOP */
	[IORING_OP_NOP]		= STEP(0, FD | NOT_IO, 0),
	[IORING_OP_READ]	= STEP(BYTES | OFF, ALL, 0),
	[IORING_OP_WRITE]	= STEP(BYTES | OFF, ALL, 0),
	[IORING_OP_READ_FIXED]	= STEP(BYTES | OFF, ALL | BUF_INDEX, 0),
	[IORING_OP_WRITE_FIXED]	= STEP(BYTES | OFF, ALL | BUF_INDEX, 0),
	[IORING_OP_OPENAT]	= STEP(PATH | LEN, SLOT, ANY_FLAGS),
	[IORING_OP_OPENAT2]	= STEP(PATH | OFF, LEN | SLOT, 0),
	[IORING_OP_CLOSE]	= STEP(FD, SLOT, 0),
	[IORING_OP_STATX]	= STEP(PATH | OFF, LEN, ANY_FLAGS),
	[IORING_OP_FSYNC]	= STEP(FD, 0, IORING_FSYNC_DATASYNC),
	[IORING_OP_FTRUNCATE]	= STEP(FD | OFF, 0, 0),
	[IORING_OP_FALLOCATE]	= STEP(FD | OFF | ADDR, LEN, 0),
	[IORING_OP_FADVISE]	= STEP(FD | OFF | LEN, 0, ANY_FLAGS),
	[IORING_OP_RENAMEAT]	= STEP(PATH | LEN | OFF | ADDR4, 0, ANY_FLAGS),
	[IORING_OP_UNLINKAT]	= STEP(PATH, 0, AT_REMOVEDIR),
	[IORING_OP_MKDIRAT]	= STEP(PATH | LEN, 0, 0),
	[IORING_OP_SOCKET]	= STEP(FD, OFF | LEN | SLOT, 0),
	[IORING_OP_CONNECT]	= STEP(FD | ADDR | OFF, 0, 0),
	[IORING_OP_ACCEPT]	= STEP(FD | ADDR, SLOT, 0),
	[IORING_OP_RECV]	= STEP(BYTES, ALL, RECV_FLAGS),
	[IORING_OP_SEND]	= STEP(BYTES, ALL, SEND_FLAGS),
	[IORING_OP_SEND_ZC]	= STEP(BYTES, ALL, SEND_FLAGS),
	[IORING_OP_SHUTDOWN]	= STEP(FD | LEN, 0, 0),
	[IORING_OP_POLL_ADD]	= STEP(FD, 0, POLL_FLAGS),
	[COSY_OP_GETPID]	= STEP(0, NOT_IO, 0),
	[COSY_OP_CLOCK]		= STEP(0, LEN | NOT_IO, 0),
	[COSY_OP_SLEEP]		= STEP(OFF, 0, 0),
	[COSY_OP_JOIN]		= STEP(0, 0, 0),
	[COSY_OP_LOCK]		= STEP(ADDR, 0, COSY_LOCK_TRY),
	[COSY_OP_UNLOCK]	= STEP(ADDR | LEN, 0, 0),
	[COSY_OP_WAIT]		= STEP(ADDR | OFF, 0, 0),
	[COSY_OP_WAKE]		= STEP(ADDR | LEN, 0, 0),
	[COSY_OP_SEEK]		= STEP(FD | OFF, LEN, 0),
	[COSY_OP_FSTAT]		= STEP(FD | ADDR, 0, 0),
	[COSY_OP_GETDENTS]	= STEP(BYTES, 0, 0),
	[COSY_OP_COPY_RANGE]	= STEP(BYTES | OFF | FD_IN, 0, 0),
	[COSY_OP_PIPE]		= STEP(0, 0, 0),
	[COSY_OP_NODELAY]	= STEP(FD | LEN, 0, 0),
	[COSY_OP_SOCKET_TIMEOUT] = STEP(FD | OFF | LEN, 0, 0),
	[IORING_OP_READV]	= STEP(BYTES | OFF, 0, 0),
	[IORING_OP_WRITEV]	= STEP(BYTES | OFF, 0, 0),
	[IORING_OP_BIND]	= STEP(FD | ADDR | OFF, 0, 0),
	[IORING_OP_LISTEN]	= STEP(FD | LEN, 0, 0),
	[IORING_OP_LINKAT]	= STEP(PATH | LEN | OFF | ADDR4, 0, AT_SYMLINK_FOLLOW),
	[IORING_OP_SYMLINKAT]	= STEP(PATH | OFF | ADDR4, 0, 0),
	[COSY_OP_RECV_FROM]	= STEP(BYTES | OFF, 0, RECV_FLAGS),
	[COSY_OP_SEND_TO]	= STEP(BYTES | OFF | ADDR3, 0, SEND_FLAGS),
	[COSY_OP_SOCKET_NAME]	= STEP(BYTES, 0, 0),
	[COSY_OP_REUSE_ADDRESS]	= STEP(FD | LEN, 0, 0),
	[COSY_OP_FLOCK]		= STEP(FD, LEN, 0),
	[COSY_OP_READLINK]	= STEP(PATH | OFF | LEN, 0, 0),
	[COSY_OP_CHMOD]		= STEP(PATH | LEN, 0, 0),
	[COSY_OP_FCHMOD]	= STEP(FD | LEN, 0, 0),
	[COSY_OP_FUTIMENS]	= STEP(FD | ADDR, 0, 0),
};

bool cosy_is_step(u8 opcode)
{
	return cosy_step_rules[opcode].constant & LISTED;
}

static bool cosy_slot_ok(const struct cosy_step_sqe *step, u32 forwarded)
{
	if (!step->file_index)
		return true;
	if (step->opcode != IORING_OP_CLOSE)
		return step->file_index <= COSY_MAX_SLOTS ||
		       step->file_index == IORING_FILE_INDEX_ALLOC;
	return step->file_index <= COSY_MAX_SLOTS && !step->fd && !forwarded;
}

static bool cosy_constants_ok(const struct cosy_step_sqe *step)
{
	switch (step->opcode) {
	case IORING_OP_OPENAT2:
		return step->len == OPEN_HOW_BYTES;
	case COSY_OP_CLOCK:
		return step->len == CLOCK_REALTIME ||
		       step->len == CLOCK_MONOTONIC ||
		       step->len == CLOCK_BOOTTIME;
	case COSY_OP_FLOCK:
		return (step->len & ~LOCK_NB) == LOCK_SH || (step->len & ~LOCK_NB) == LOCK_EX ||
		       (step->len & ~LOCK_NB) == LOCK_UN;
	}
	return true;
}

/* @forward is NULL if the step has none. */
bool cosy_step_fields_ok(const struct cosy_step_sqe *step,
			 const struct cosy_forward *forward)
{
	const struct cosy_step_rule *rule = &cosy_step_rules[step->opcode];
	u32 forwarded = 0, set = 0;
	int i;

	for (i = 0; forward && i < COSY_NR_FIELDS; i++)
		forwarded |= forward->regs[i] ? BIT(i) : 0;
	if (forward && (forward->step_flags & COSY_STEP_ALL))
		set |= ALL;
	if (forward && (forward->step_flags & COSY_STEP_STOPPABLE) && (rule->constant & NOT_IO))
		return false;
	set |= step->fd ? FD : 0;
	set |= step->off ? OFF : 0;
	set |= step->addr ? ADDR : 0;
	set |= step->len ? LEN : 0;
	set |= step->addr3 ? ADDR3 : 0;
	set |= step->addr4 ? ADDR4 : 0;
	set |= step->buf_index ? BUF_INDEX : 0;
	if (!(rule->constant & SLOT))
		set |= step->file_index ? FD_IN : 0;
	else if (!cosy_slot_ok(step, forwarded))
		return false;

	return !step->ioprio && !step->personality &&
	       !(forwarded & ~rule->forwarded) &&
	       !(set & ~(rule->forwarded | rule->constant)) &&
	       !(step->op_flags & ~rule->op_flags) &&
	       cosy_constants_ok(step);
}
