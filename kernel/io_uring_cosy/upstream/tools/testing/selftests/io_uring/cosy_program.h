/* SPDX-License-Identifier: GPL-2.0 */
/* Initializers for the SQEs of a compound program. */
#ifndef COSY_PROGRAM_H
#define COSY_PROGRAM_H

#include <fcntl.h>
#include <linux/io_uring.h>
#include <linux/io_uring_cosy.h>

union entry {
	struct io_uring_sqe sqe;
	struct cosy_head head;
	struct cosy_insn insn;
	struct cosy_forward forward;
	struct cosy_data data;
};

#define INSN(name, ...)	{ .insn = { .opcode = COSY_OP_##name, __VA_ARGS__ } }
#define STEP(name, ...)	{ .sqe = { .opcode = IORING_OP_##name, __VA_ARGS__ } }

/* Register @to = register @a, combined with the operand B that follows */
#define ALU(name, to, a, ...)						\
	INSN(ALU, .op = COSY_ALU_##name, .type = COSY_U64,		\
	     .mode = COSY_OVERFLOW_TRAP, .dst = (to), .reg_a = (a), __VA_ARGS__)

#define JUMP(to)	INSN(BRANCH, .target = (to))
#define CAPTURE(reg)	INSN(CAPTURE, .dst = (reg))
#define EXIT(results)	INSN(EXIT, .op = (results))

#define FORWARD(field, reg, how)					\
	{ .forward = { .opcode = COSY_OP_FORWARD, .step_flags = (how),	\
		       .regs[COSY_FIELD_##field] = (reg) } }

/* Transfers at the file's position */
#define READ(slot, to, n)	STEP(READ, .fd = (slot), .off = -1, .addr = (to), .len = (n))
#define WRITE(slot, from, n)	STEP(WRITE, .fd = (slot), .off = -1, .addr = (from), .len = (n))

/* A constant string, and the address of a program's first */
#define STRING(text)							\
	{ .data = { .opcode = COSY_OP_DATA, .len = sizeof(text), .bytes = text } }
#define FIRST_STRING	((__u64)COSY_REGION_DATA << COSY_REGION_SHIFT)

#endif
