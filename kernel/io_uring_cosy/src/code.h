/* SPDX-License-Identifier: GPL-2.0 */
/* A program as user space wrote it, and as the interpreter wants it. */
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

/*
 * With retpolines a switch is a binary tree of comparisons, and a jump table
 * would be slower still. This numbers the @i-th node at @depth of that tree, so
 * that the commonest codes can be the ones nearest its root.
 */
#define COSY_NODE(depth, i)	(((2 * (i) + 1) << (5 - (depth))) - 1)

/*
 * What the interpreter does. Common cases have their own code; DO_ALU, DO_LOAD
 * and DO_STORE take every other. NARROW is an unsigned type below 64 bits.
 */
enum cosy_do {
	DO_LOOP			= COSY_NODE(0, 0),

	DO_ADD_TRAP		= COSY_NODE(1, 0),
	DO_STEP			= COSY_NODE(1, 1),

	DO_QUERY		= COSY_NODE(2, 0),
	DO_ADD			= COSY_NODE(2, 1),
	DO_LOAD64		= COSY_NODE(2, 2),
	DO_JEQ			= COSY_NODE(2, 3),

	DO_MOV			= COSY_NODE(3, 0),
	DO_JNE			= COSY_NODE(3, 1),
	DO_JLT			= COSY_NODE(3, 2),
	DO_JGE			= COSY_NODE(3, 3),
	DO_JGT			= COSY_NODE(3, 4),
	DO_JUMP			= COSY_NODE(3, 5),
	DO_XOR			= COSY_NODE(3, 6),
	DO_INTRINSIC		= COSY_NODE(3, 7),

	DO_JLE			= COSY_NODE(4, 0),
	DO_SUB			= COSY_NODE(4, 1),
	DO_SUB_TRAP		= COSY_NODE(4, 2),
	DO_MUL			= COSY_NODE(4, 3),
	DO_MUL_TRAP		= COSY_NODE(4, 4),
	DO_AND			= COSY_NODE(4, 5),
	DO_OR			= COSY_NODE(4, 6),
	DO_SHL_IMM		= COSY_NODE(4, 7),
	DO_SHR_IMM		= COSY_NODE(4, 8),
	DO_REM			= COSY_NODE(4, 9),
	DO_MIN			= COSY_NODE(4, 10),
	DO_LOAD8		= COSY_NODE(4, 11),
	DO_LOAD32		= COSY_NODE(4, 12),
	DO_LOAD			= COSY_NODE(4, 13),
	DO_STORE8		= COSY_NODE(4, 14),
	DO_STORE64		= COSY_NODE(4, 15),

	DO_ALU			= COSY_NODE(5, 0),
	DO_DIV			= COSY_NODE(5, 1),
	DO_MAX			= COSY_NODE(5, 2),
	DO_ADD_TRAP_I32		= COSY_NODE(5, 3),
	DO_ADD_TRAP_I64		= COSY_NODE(5, 4),
	DO_MOV_NARROW		= COSY_NODE(5, 5),
	DO_ADD_NARROW		= COSY_NODE(5, 6),
	DO_SUB_NARROW		= COSY_NODE(5, 7),
	DO_MUL_NARROW		= COSY_NODE(5, 8),
	DO_AND_NARROW		= COSY_NODE(5, 9),
	DO_OR_NARROW		= COSY_NODE(5, 10),
	DO_XOR_NARROW		= COSY_NODE(5, 11),
	DO_SHL_IMM_NARROW	= COSY_NODE(5, 12),
	DO_SHR_IMM_NARROW	= COSY_NODE(5, 13),
	DO_ADD_TRAP_NARROW	= COSY_NODE(5, 14),
	DO_SUB_TRAP_NARROW	= COSY_NODE(5, 15),
	DO_JLT_SIGNED		= COSY_NODE(5, 16),
	DO_JLE_SIGNED		= COSY_NODE(5, 17),
	DO_JGT_SIGNED		= COSY_NODE(5, 18),
	DO_JGE_SIGNED		= COSY_NODE(5, 19),
	DO_LOOP_SIGNED		= COSY_NODE(5, 20),
	DO_LOAD16		= COSY_NODE(5, 21),
	DO_STORE		= COSY_NODE(5, 22),
	DO_STORE16		= COSY_NODE(5, 23),
	DO_STORE32		= COSY_NODE(5, 24),
	DO_LOAD16_BE		= COSY_NODE(5, 25),
	DO_LOAD32_BE		= COSY_NODE(5, 26),
	DO_LOAD64_BE		= COSY_NODE(5, 27),
	DO_ROL			= COSY_NODE(5, 28),
	DO_EQ			= COSY_NODE(5, 29),
	DO_NE			= COSY_NODE(5, 30),
	DO_LT			= COSY_NODE(5, 31),

	/* Outside the tree: machine.c runs these. */
	DO_VIEW,
	DO_CALL,
	DO_RETURN,
	DO_UNDO,
	DO_TRAP,
	DO_EXIT,
	DO_FAIL,
};

/*
 * Every field is in range for every code, and none is a pointer, so an op that
 * is run as another kind under speculation still stays inside the run.
 */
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
	u32	mask;		/* of a narrow type */
	u32	args;		/* offset of its cosy_args in the code */
	u32	origin;		/* index of its SQE */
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

/* One allocation: this, the ops, their cosy_args and the data. */
struct cosy_code {
	const u8	*data;
	u32		data_len;
	u32		nr_regs;	/* none from here on is read */
	struct cosy_op	ops[];
};

/* What verification learns for decoding */
struct cosy_shape {
	u32	nr_code;	/* SQEs before the data */
	u32	nr_ops;
	u32	nr_asserts;
	u32	nr_args;
	u32	data_len;
};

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
