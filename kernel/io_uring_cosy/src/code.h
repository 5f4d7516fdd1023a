/* SPDX-License-Identifier: GPL-2.0 */
/* A program as user space wrote it, and as the machine wants it. */
#ifndef IOU_COSY_CODE_H
#define IOU_COSY_CODE_H

#include "env.h"

/* struct io_uring_sqe without its unions */
struct cosy_step_sqe {
	u8	opcode;
	u8	flags;
	u16	ioprio;
	s32	fd;
	u64	off;
	u64	addr;
	u32	len;
	u32	op_flags;
	u64	user_data;
	u16	buf_index;
	u16	personality;
	u32	file_index;
	u64	addr3;
	u64	addr4;
};

union cosy_sqe {
	struct cosy_step_sqe	step;
	struct cosy_insn	insn;
	struct cosy_forward	forward;
	struct cosy_data	data;
};

/* Where writes to register 0 go */
#define COSY_SINK		COSY_MAX_REGS

/* The operations */
enum cosy_do {
	DO_ALU,
	DO_BRANCH,
	DO_LOOP,
	DO_ASSERT,
	DO_CALL,
	DO_RETURN,
	DO_EXIT,
	DO_FAIL,
	DO_UNDO,
	DO_LOAD,
	DO_STORE,
	DO_VIEW,
	DO_STEP,
	DO_READ,	/* a step that may borrow pages for a view */
	DO_STRAND,
	DO_INTRINSIC,	/* plus an enum cosy_intrinsic */

	/* Steps that are not I/O and cannot fail */
	DO_NOP = DO_INTRINSIC + COSY_INTRINSIC_ATOMIC + 1,
	DO_PID,
	DO_CLOCK,
	COSY_NR_CODES,
};

/* Every field is in range for every code, and none is a pointer. */
struct cosy_op {
	u8	code;		/* enum cosy_do */
	u8	dst;
	u8	a;
	u8	b;
	u8	c;
	u8	sub;		/* cosy_insn.op */
	u8	type;
	u8	mode;
	u64	imm;		/* of operand B */
	s32	jump;		/* in bytes, from the next op */
	u32	args;		/* offset of its cosy_args in the code */
	u32	origin;		/* index of its SQE */
	bool	entry;		/* compiled code can start here */
	u16	step;		/* how many steps come before it, if it is one */
};

enum cosy_operand {
	COSY_A,
	COSY_B,
	COSY_C,
	COSY_D,
};

/* A step's timeout is one more field. */
#define COSY_FIELD_TIMEOUT	COSY_NR_FIELDS
#define COSY_NR_ARGS		(COSY_NR_FIELDS + 1)

/* The operands of an op that has too many: enum cosy_operand or cosy_field. */
struct cosy_args {
	u64	imm[COSY_NR_ARGS];
	u8	reg[COSY_NR_ARGS];
	u32	op_flags;
	u16	slot;		/* file_index, with 0 for any free slot */
	u8	opcode;
	u8	step_flags;	/* COSY_STEP_* */
};

/* A step flag of our own: the offset is the file's position. */
#define COSY_STEP_POSITION	BIT(7)
/* The same for the source of a COSY_OP_COPY_RANGE */
#define COSY_STEP_POSITION_IN	BIT(6)

/* Zeros behind the data, which a masked load may read */
#define COSY_DATA_SLACK		sizeof(u64)

struct bpf_prog;

/* One allocation: this, the ops, their cosy_args and the data. */
struct cosy_code {
	const u8	*data;
	u32		data_len;
	u32		nr_regs;	/* none from here on is read */
	u32		nr_ops;
	u32		nr_steps;	/* ops that pass cosy_op_is_step() */
	u32		window_len;	/* no run has a shorter window */
	struct bpf_prog	*compiled;	/* or NULL */
	struct cosy_op	ops[];
};

/* What verification learns for decoding */
struct cosy_shape {
	u32	nr_code;	/* SQEs before the data */
	u32	nr_ops;
	u32	nr_args;
	u32	data_len;
};

static inline bool cosy_op_is_step(const struct cosy_op *op)
{
	return op->code == DO_STEP || op->code == DO_READ;
}

/* Whether a step has the slot of a second directory in its len */
static inline bool cosy_has_two_dirs(u8 opcode)
{
	return opcode == IORING_OP_RENAMEAT || opcode == IORING_OP_LINKAT;
}

static inline const struct cosy_args *cosy_args_in(const struct cosy_code *code,
						   const struct cosy_op *op)
{
	return (const void *)((const u8 *)code + op->args);
}

static inline const struct cosy_op *cosy_target(const struct cosy_op *op)
{
	return (const void *)((const u8 *)(op + 1) + op->jump);
}

static inline bool cosy_is_signed(u8 type)
{
	return type & COSY_I8;
}

static inline unsigned int cosy_size_of(u8 type)
{
	return 1U << (type & COSY_U64);
}

bool cosy_is_step(u8 opcode);
bool cosy_step_fields_ok(const struct cosy_step_sqe *step,
			 const struct cosy_forward *forward);
enum cosy_reason cosy_verify(const union cosy_sqe *sqes, u32 nr, u32 *op_of,
			     struct cosy_shape *shape, u32 *bad);
size_t cosy_code_size(const struct cosy_shape *shape);
void cosy_decode(const union cosy_sqe *sqes, u32 nr, const u32 *op_of,
		 const struct cosy_shape *shape, struct cosy_code *code);

#endif
