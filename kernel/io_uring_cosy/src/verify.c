// SPDX-License-Identifier: GPL-2.0
/*
 * The verifier. It proves only that a program is well formed: addresses, slots,
 * call depth and termination are checked as the program runs.
 */
#include "code.h"

/* In op_of[], an SQE that is no jump's target */
#define NO_OP		(~0U)

/* The fields of a struct cosy_insn */
#define OP		BIT(0)
#define TYPE		BIT(1)
#define MODE		BIT(2)
#define TARGET		BIT(3)
#define DST		BIT(4)
#define REG_A		BIT(5)
#define REG_C		BIT(6)
#define A		(REG_A | BIT(7))
#define B		BIT(8)
#define C		(REG_C | BIT(9))
#define D		BIT(10)
/* Returned in place of a set of fields if op, type or mode is out of range */
#define INVALID		BIT(11)

static u32 cosy_fields_set(const struct cosy_insn *insn)
{
	return (insn->op ? OP : 0) | (insn->type ? TYPE : 0) |
	       (insn->mode ? MODE : 0) | (insn->target ? TARGET : 0) |
	       (insn->dst ? DST : 0) |
	       (insn->reg_a ? REG_A : 0) | (insn->imm_a ? A : 0) |
	       (insn->reg_b || insn->imm_b ? B : 0) |
	       (insn->reg_c ? REG_C : 0) | (insn->imm_c ? C : 0) |
	       (insn->reg_d || insn->imm_d ? D : 0);
}

static u32 cosy_alu_fields(const struct cosy_insn *insn)
{
	u32 overflow = insn->mode == COSY_OVERFLOW_JUMP ? MODE | TARGET : MODE;

	if (insn->mode > COSY_OVERFLOW_JUMP)
		return INVALID;
	switch (insn->op) {
	case COSY_ALU_MOV:
		return TYPE | DST | B | overflow;
	case COSY_ALU_ADD ... COSY_ALU_REM:
	case COSY_ALU_SHL:
	case COSY_ALU_SHR:
		return OP | TYPE | DST | REG_A | B | overflow;
	case COSY_ALU_AND ... COSY_ALU_XOR:
	case COSY_ALU_ROL ... COSY_ALU_MAX:
	case COSY_ALU_EQ ... COSY_ALU_GE:
		return OP | TYPE | DST | REG_A | B;
	case COSY_ALU_CLZ ... COSY_ALU_BSWAP:
		return OP | TYPE | DST | REG_A;
	}
	return INVALID;
}

static u32 cosy_intrinsic_fields(const struct cosy_insn *insn)
{
	switch (insn->op) {
	case COSY_INTRINSIC_COPY:
	case COSY_INTRINSIC_FILL:
		return OP | A | B | C;
	case COSY_INTRINSIC_COMPARE:
	case COSY_INTRINSIC_FIND:
		return OP | DST | A | B | C | D;
	case COSY_INTRINSIC_FIND_BYTE:
	case COSY_INTRINSIC_CRC32C:
		return OP | DST | A | B | C;
	case COSY_INTRINSIC_SEARCH:
		if (insn->mode & ~(COSY_MODE_BIG_ENDIAN | COSY_MODE_INCLUSIVE))
			return INVALID;
		return OP | TYPE | MODE | DST | A | B | C | D;
	case COSY_INTRINSIC_FORMAT:
		return OP | TYPE | DST | A | B | C;
	case COSY_INTRINSIC_PARSE:
		return OP | TYPE | DST | A | B | TARGET;
	case COSY_INTRINSIC_ATOMIC:
		if (insn->mode > COSY_ATOMIC_EXCHANGE)
			return INVALID;
		return OP | TYPE | MODE | DST | A | (insn->mode != COSY_ATOMIC_LOAD ? B : 0) |
		       (insn->mode == COSY_ATOMIC_EXCHANGE ? C : 0);
	}
	return INVALID;
}

static u32 cosy_only_if(bool valid, u32 fields)
{
	return valid ? fields : INVALID;
}

/* The fields that @insn may set */
static u32 cosy_fields_used(const struct cosy_insn *insn)
{
	bool is_cond = insn->op <= COSY_COND_GE;
	bool is_order = !(insn->mode & ~COSY_MODE_BIG_ENDIAN);

	switch (insn->opcode) {
	case COSY_OP_ALU:
		return cosy_alu_fields(insn);
	case COSY_OP_BRANCH:
		return cosy_only_if(is_cond, OP | TYPE | REG_A | B | TARGET);
	case COSY_OP_LOOP:
		return cosy_only_if(insn->dst, TYPE | DST | B | TARGET);
	case COSY_OP_ASSERT:
		return cosy_only_if(is_cond && insn->mode >= COSY_REASON_OVERFLOW &&
				    insn->mode <= COSY_REASON_PANIC,
				    OP | TYPE | MODE | REG_A | B);
	case COSY_OP_CALL:
		return TARGET;
	case COSY_OP_RETURN:
		return 0;
	case COSY_OP_EXIT:
		return cosy_only_if(insn->op <= COSY_MAX_VALUES, OP | B);
	case COSY_OP_FAIL:
		return A | B;
	case COSY_OP_UNDO:
		if (insn->op == COSY_UNDO_ARM)
			return TARGET;
		return cosy_only_if(insn->op == COSY_UNDO_DISARM, OP);
	case COSY_OP_LOAD:
		return cosy_only_if(is_order, TYPE | MODE | DST | REG_A | B);
	case COSY_OP_STORE:
		return cosy_only_if(is_order, TYPE | MODE | REG_A | B | REG_C);
	case COSY_OP_INTRINSIC:
		return cosy_intrinsic_fields(insn);
	case COSY_OP_VIEW:
		return cosy_only_if(insn->op < COSY_MAX_VIEWS, OP | A | B);
	case COSY_OP_STRAND:
		if (insn->op == COSY_STRAND_SPAWN)
			return A | TARGET;
		return cosy_only_if(insn->op == COSY_STRAND_STOP, OP | A);
	case COSY_OP_TIMEOUT:
		return A;
	case COSY_OP_CAPTURE:
		if (insn->mode == COSY_MODE_CATCH)
			return MODE | DST | REG_A | TARGET;
		return DST;
	}
	return INVALID;
}

static enum cosy_reason cosy_check_insn(const struct cosy_insn *insn)
{
	u32 used = cosy_fields_used(insn);

	if (used == INVALID || (cosy_fields_set(insn) & ~used) ||
	    insn->type > COSY_I64 || insn->resv1 || insn->resv2)
		return COSY_REASON_BAD_FIELD;
	if ((insn->dst | insn->reg_a | insn->reg_b | insn->reg_c | insn->reg_d) >=
	    COSY_MAX_REGS)
		return COSY_REASON_BAD_REGISTER;
	return COSY_REASON_NONE;
}

static enum cosy_reason cosy_check_forward(const struct cosy_forward *forward)
{
	int i;

	if ((forward->step_flags & ~(COSY_STEP_ALL | COSY_STEP_STOPPABLE)) ||
	    memchr_inv(forward->resv1, 0, sizeof(forward->resv1)) ||
	    memchr_inv(forward->resv2, 0, sizeof(forward->resv2)) ||
	    memchr_inv(forward->resv3, 0, sizeof(forward->resv3)))
		return COSY_REASON_BAD_FIELD;
	for (i = 0; i < COSY_NR_FIELDS; i++)
		if (forward->regs[i] >= COSY_MAX_REGS)
			return COSY_REASON_BAD_REGISTER;
	return COSY_REASON_NONE;
}

static enum cosy_reason cosy_check_data(const struct cosy_data *data)
{
	if (data->len > COSY_DATA_BYTES ||
	    memchr_inv(data->resv, 0, sizeof(data->resv)))
		return COSY_REASON_BAD_FIELD;
	return COSY_REASON_NONE;
}

static bool cosy_is_prefix(u8 opcode)
{
	return opcode == COSY_OP_TIMEOUT || opcode == COSY_OP_FORWARD;
}

static bool cosy_may_follow(u8 before, u8 opcode)
{
	switch (before) {
	case COSY_OP_DATA:
		return opcode == COSY_OP_DATA;
	case COSY_OP_TIMEOUT:
		return opcode == COSY_OP_FORWARD || cosy_is_step(opcode);
	case COSY_OP_FORWARD:
		return cosy_is_step(opcode);
	}
	return opcode != COSY_OP_CAPTURE || cosy_is_step(before);
}

/* @before is the opcode of the SQE in front of @sqe. */
static enum cosy_reason cosy_check_sqe(const union cosy_sqe *sqe, u8 before)
{
	const struct cosy_forward *forward = NULL;
	u8 opcode = sqe->insn.opcode;
	bool is_step = cosy_is_step(opcode);

	if (!is_step && (opcode < COSY_OP_STRAND || opcode > COSY_OP_ALU))
		return COSY_REASON_BAD_OPCODE;
	if (sqe->insn.flags & ~(IOSQE_IO_LINK | (is_step ? IOSQE_FIXED_FILE : 0)))
		return COSY_REASON_BAD_FLAGS;
	if (!cosy_may_follow(before, opcode))
		return COSY_REASON_BAD_ORDER;
	if (opcode == COSY_OP_FORWARD)
		return cosy_check_forward(&sqe->forward);
	if (opcode == COSY_OP_DATA)
		return cosy_check_data(&sqe->data);
	if (!is_step)
		return cosy_check_insn(&sqe->insn);
	if (before == COSY_OP_FORWARD)
		forward = &sqe[-1].forward;
	if (!cosy_step_fields_ok(&sqe->step, forward))
		return COSY_REASON_BAD_FIELD;
	return COSY_REASON_NONE;
}

/* Returns the op that @sqe begins, or NO_OP. */
static u32 cosy_measure(const union cosy_sqe *sqe, u8 before,
			struct cosy_shape *shape)
{
	u8 opcode = sqe->insn.opcode;

	if (opcode == COSY_OP_DATA) {
		shape->data_len += sqe->data.len;
		return NO_OP;
	}
	shape->nr_code++;
	if (cosy_is_step(opcode) || opcode == COSY_OP_INTRINSIC ||
	    opcode == COSY_OP_VIEW || opcode == COSY_OP_FAIL || opcode == COSY_OP_STRAND)
		shape->nr_args++;
	if (cosy_is_prefix(before) || opcode == COSY_OP_CAPTURE)
		return NO_OP;
	return shape->nr_ops++;
}

/**
 * cosy_verify - check a program
 * @sqes: a copy that user space cannot reach
 * @nr: how many, from 1 to COSY_MAX_INSNS
 * @op_of: @nr + 1 entries, filled with the op at which each SQE starts
 * @shape: filled with what cosy_decode() needs
 * @bad: on a refusal, the SQE at fault
 *
 * Return: the reason for a refusal, or COSY_REASON_NONE.
 */
enum cosy_reason cosy_verify(const union cosy_sqe *sqes, u32 nr, u32 *op_of,
			     struct cosy_shape *shape, u32 *bad)
{
	enum cosy_reason reason;
	u8 before = COSY_OP_ALU;
	u32 i;

	memset(shape, 0, sizeof(*shape));
	for (i = 0; i < nr; i++) {
		*bad = i;
		reason = cosy_check_sqe(&sqes[i], before);
		if (reason)
			return reason;
		op_of[i] = cosy_measure(&sqes[i], before, shape);
		before = sqes[i].insn.opcode;
	}
	if (cosy_is_prefix(before))
		return COSY_REASON_BAD_ORDER;

	/* Running past the end is an op too. */
	op_of[shape->nr_code] = shape->nr_ops++;

	/* An unused target is 0, and SQE 0 always starts an op. */
	for (i = 0; i < shape->nr_code; i++) {
		const struct cosy_insn *insn = &sqes[i].insn;

		if (cosy_is_step(insn->opcode) || insn->opcode == COSY_OP_FORWARD)
			continue;
		*bad = i;
		if (insn->target > shape->nr_code ||
		    op_of[array_index_nospec(insn->target, shape->nr_code + 1)] == NO_OP)
			return COSY_REASON_BAD_TARGET;
	}
	*bad = 0;
	return COSY_REASON_NONE;
}
