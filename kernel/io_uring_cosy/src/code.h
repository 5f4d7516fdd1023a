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
 * What the interpreter does. Common cases have their own code; DO_ALU, DO_LOAD
 * and DO_STORE take every other. NARROW is an unsigned type below 64 bits.
 */
enum cosy_do {
	DO_ALU,
	DO_MOV,
	DO_ADD,
	DO_SUB,
	DO_MUL,
	DO_DIV,
	DO_REM,
	DO_AND,
	DO_OR,
	DO_XOR,
	DO_SHL,		/* both shifts are by a constant below the width */
	DO_SHR,
	DO_ROL,
	DO_MIN,
	DO_MAX,
	DO_EQ,
	DO_NE,
	DO_LT,
	DO_ADD_TRAP,
	DO_SUB_TRAP,
	DO_MUL_TRAP,
	DO_ADD_TRAP_I32,
	DO_ADD_TRAP_I64,
	DO_MOV_NARROW,
	DO_ADD_NARROW,
	DO_SUB_NARROW,
	DO_MUL_NARROW,
	DO_AND_NARROW,
	DO_OR_NARROW,
	DO_XOR_NARROW,
	DO_SHL_NARROW,
	DO_SHR_NARROW,
	DO_ADD_TRAP_NARROW,
	DO_SUB_TRAP_NARROW,

	DO_JEQ,
	DO_JNE,
	DO_JLT,
	DO_JLE,
	DO_JGT,
	DO_JGE,
	DO_JLT_SIGNED,
	DO_JLE_SIGNED,
	DO_JGT_SIGNED,
	DO_JGE_SIGNED,
	DO_LOOP,
	DO_LOOP_SIGNED,

	DO_LOAD,
	DO_LOAD8,
	DO_LOAD16,
	DO_LOAD32,
	DO_LOAD64,
	DO_LOAD16_BE,
	DO_LOAD32_BE,
	DO_LOAD64_BE,
	DO_STORE,
	DO_STORE8,
	DO_STORE16,
	DO_STORE32,
	DO_STORE64,

	/* One of these is added to a code above if that is all of its operand B. */
	DO_B_REGISTER = 64,
	DO_B_CONSTANT = 2 * DO_B_REGISTER,

	/* From a constant address, with its region in ->c and its offset in ->mask */
	DO_LOAD8_AT = 3 * DO_B_REGISTER,
	DO_LOAD16_AT,
	DO_LOAD32_AT,
	DO_LOAD64_AT,

	/* The same, and then the branch that follows; see cosy_fuse(). */
	DO_TEST8_AT,
	DO_TEST16_AT,
	DO_TEST32_AT,
	DO_TEST64_AT,

	DO_JUMP,
	DO_INTRINSIC,
	DO_COPY,	/* these seven are intrinsics that have a short way */
	DO_COMPARE,
	DO_FIND_BYTE,
	DO_FIND,
	DO_SEARCH64,
	DO_SEARCH64_AT,	/* with a constant stride, and an address as DO_LOAD8_AT has */
	DO_FORMAT64,
	DO_GETPID,
	DO_QUERY,
	DO_STEP,
	DO_READ_VIEW,	/* a step that reads to the start of view ->sub */
	DO_READ_ANY,	/* one whose address is in a register, and may be such a start */
	DO_VIEW,
	DO_EXIT,

	/* machine.c runs these. */
	DO_CALL,
	DO_RETURN,
	DO_UNDO,
	DO_TRAP,
	DO_FAIL,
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
	union {
		u64	imm;	/* of operand B */
		struct {
			u32	first;
			s32	span;
		} test;
	};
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

static inline bool cosy_op_is_step(const struct cosy_op *op)
{
	return op->code >= DO_STEP && op->code <= DO_READ_ANY;
}

static inline bool cosy_op_is_access(const struct cosy_op *op)
{
	if (op->code >= DO_LOAD8_AT)
		return op->code <= DO_TEST64_AT;
	return op->code % DO_B_REGISTER >= DO_LOAD;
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
