// SPDX-License-Identifier: GPL-2.0
/* Turns verified SQEs into ops. Nothing here can fail. */
#include "memory.h"

struct cosy_decoder {
	struct cosy_code	*code;
	const u32		*op_of;
	struct cosy_op		*next_trap;
	struct cosy_args	*next_args;
};

size_t cosy_code_size(const struct cosy_shape *shape)
{
	return sizeof(struct cosy_code) +
	       (shape->nr_ops + shape->nr_asserts) * sizeof(struct cosy_op) +
	       (shape->nr_args + 1) * sizeof(struct cosy_args) +
	       /* a masked load may read one word at the start of the data */
	       shape->data_len + sizeof(u64);
}

static u8 cosy_reads(struct cosy_decoder *d, u8 reg)
{
	d->code->nr_regs = max_t(u32, d->code->nr_regs, reg + 1);
	return reg;
}

static u8 cosy_writes(u8 reg)
{
	return reg ? reg : COSY_SINK;
}

static void cosy_jump_to(struct cosy_op *op, const struct cosy_op *to)
{
	op->jump = (const u8 *)to - (const u8 *)(op + 1);
}

static struct cosy_args *cosy_take_args(struct cosy_decoder *d, struct cosy_op *op)
{
	op->args = (u8 *)d->next_args - (u8 *)d->code;
	return d->next_args++;
}

/* The codes of an operation, for the 64-bit and for the narrow unsigned types */
struct cosy_alu_codes {
	u8	wrap;
	u8	trap;
	u8	narrow_wrap;
	u8	narrow_trap;
};

/* What is left out is DO_ALU. */
static_assert(DO_ALU == 0);

static const struct cosy_alu_codes cosy_alu_codes[COSY_ALU_GE + 1] = {
	[COSY_ALU_MOV] = { DO_MOV, DO_MOV, DO_MOV_NARROW },
	[COSY_ALU_ADD] = { DO_ADD, DO_ADD_TRAP, DO_ADD_NARROW, DO_ADD_TRAP_NARROW },
	[COSY_ALU_SUB] = { DO_SUB, DO_SUB_TRAP, DO_SUB_NARROW, DO_SUB_TRAP_NARROW },
	[COSY_ALU_MUL] = { DO_MUL, DO_MUL_TRAP, DO_MUL_NARROW },
	[COSY_ALU_DIV] = { DO_DIV, DO_DIV },
	[COSY_ALU_REM] = { DO_REM, DO_REM },
	[COSY_ALU_AND] = { DO_AND, DO_ALU, DO_AND_NARROW },
	[COSY_ALU_OR]  = { DO_OR, DO_ALU, DO_OR_NARROW },
	[COSY_ALU_XOR] = { DO_XOR, DO_ALU, DO_XOR_NARROW },
	[COSY_ALU_SHL] = { DO_SHL, DO_SHL, DO_SHL_NARROW, DO_SHL_NARROW },
	[COSY_ALU_SHR] = { DO_SHR, DO_SHR, DO_SHR_NARROW, DO_SHR_NARROW },
	[COSY_ALU_ROL] = { DO_ROL },
	[COSY_ALU_MIN] = { DO_MIN },
	[COSY_ALU_MAX] = { DO_MAX },
	[COSY_ALU_EQ]  = { DO_EQ, DO_ALU, DO_EQ },
	[COSY_ALU_NE]  = { DO_NE, DO_ALU, DO_NE },
	[COSY_ALU_LT]  = { DO_LT, DO_ALU, DO_LT },
};

static u8 cosy_signed_alu_code(const struct cosy_op *op)
{
	if (op->sub == COSY_ALU_ADD && op->mode == COSY_OVERFLOW_TRAP) {
		if (op->type == COSY_I32)
			return DO_ADD_TRAP_I32;
		return op->type == COSY_I64 ? DO_ADD_TRAP_I64 : DO_ALU;
	}
	if (op->type != COSY_I64 || op->mode != COSY_OVERFLOW_WRAP)
		return DO_ALU;
	switch (op->sub) {
	case COSY_ALU_MOV ... COSY_ALU_MUL:
	case COSY_ALU_AND ... COSY_ALU_SHL:
		return cosy_alu_codes[op->sub].wrap;
	}
	return DO_ALU;
}

static u8 cosy_alu_code(const struct cosy_op *op)
{
	const struct cosy_alu_codes *codes = &cosy_alu_codes[op->sub];
	bool wrap = op->mode == COSY_OVERFLOW_WRAP;

	if (op->sub == COSY_ALU_MOV && !op->b && cosy_fit(op->imm, op->type) == op->imm)
		return DO_MOV;
	if (op->mode == COSY_OVERFLOW_JUMP)
		return DO_ALU;
	if ((op->sub == COSY_ALU_SHL || op->sub == COSY_ALU_SHR) &&
	    (op->b || op->imm >= 8 * cosy_size_of(op->type)))
		return DO_ALU;
	if (cosy_is_signed(op->type))
		return cosy_signed_alu_code(op);
	if (op->type == COSY_U64)
		return wrap ? codes->wrap : codes->trap;
	return wrap ? codes->narrow_wrap : codes->narrow_trap;
}

/* By byte order and type */
static const u8 cosy_load_codes[2][COSY_I64 + 1] = {
	{ DO_LOAD8, DO_LOAD16, DO_LOAD32, DO_LOAD64, DO_LOAD, DO_LOAD, DO_LOAD, DO_LOAD64 },
	{ DO_LOAD8, DO_LOAD16_BE, DO_LOAD32_BE, DO_LOAD64_BE,
	  DO_LOAD, DO_LOAD, DO_LOAD, DO_LOAD64_BE },
};

static const u8 cosy_store_codes[] = { DO_STORE8, DO_STORE16, DO_STORE32, DO_STORE64 };

static u8 cosy_branch_code(u8 cond, u8 type)
{
	static const u8 codes[2][COSY_COND_GE + 1] = {
		{ DO_JEQ, DO_JNE, DO_JLT, DO_JLE, DO_JGT, DO_JGE },
		{ DO_JEQ, DO_JNE, DO_JLT_SIGNED, DO_JLE_SIGNED, DO_JGT_SIGNED, DO_JGE_SIGNED },
	};

	return codes[cosy_is_signed(type)][cond];
}

static u8 cosy_intrinsic_code(const struct cosy_op *op)
{
	switch (op->sub) {
	case COSY_INTRINSIC_COPY:
		return DO_COPY;
	case COSY_INTRINSIC_COMPARE:
		return DO_COMPARE;
	case COSY_INTRINSIC_FIND_BYTE:
		return DO_FIND_BYTE;
	case COSY_INTRINSIC_FIND:
		return DO_FIND;
	case COSY_INTRINSIC_SEARCH:
		if (op->type == COSY_U64 && !(op->mode & COSY_MODE_BIG_ENDIAN))
			return DO_SEARCH64;
		break;
	case COSY_INTRINSIC_FORMAT:
		if (op->type == COSY_U64)
			return DO_FORMAT64;
	}
	return DO_INTRINSIC;
}

/* An ASSERT becomes the opposite branch, to a trap behind the program. */
static void cosy_decode_assert(struct cosy_decoder *d, struct cosy_op *op)
{
	static const u8 opposite[] = {
		[COSY_COND_EQ] = COSY_COND_NE, [COSY_COND_NE] = COSY_COND_EQ,
		[COSY_COND_LT] = COSY_COND_GE, [COSY_COND_GE] = COSY_COND_LT,
		[COSY_COND_LE] = COSY_COND_GT, [COSY_COND_GT] = COSY_COND_LE,
	};
	struct cosy_op *trap = d->next_trap++;

	trap->code = DO_TRAP;
	trap->mode = op->mode;
	trap->origin = op->origin;
	op->code = cosy_branch_code(opposite[op->sub], op->type);
	cosy_jump_to(op, trap);
}

static void cosy_decode_operands(struct cosy_decoder *d, struct cosy_op *op,
				 const struct cosy_insn *insn)
{
	struct cosy_args *args = cosy_take_args(d, op);

	args->imm[COSY_A] = insn->imm_a;
	args->imm[COSY_B] = insn->imm_b;
	args->imm[COSY_C] = insn->imm_c;
	args->imm[COSY_D] = insn->imm_d;
	args->reg[COSY_A] = op->a;
	args->reg[COSY_B] = op->b;
	args->reg[COSY_C] = op->c;
	args->reg[COSY_D] = cosy_reads(d, insn->reg_d);
}

static void cosy_fix_address(struct cosy_op *op, u8 code, u64 addr)
{
	op->code = code;
	op->c = cosy_region(addr);
	op->mask = addr;
}

/* Changes a code for a shorter one, where operands are missing. */
static void cosy_narrow_code(struct cosy_op *op, const struct cosy_insn *insn)
{
	if (op->code >= DO_LOAD8 && op->code <= DO_LOAD64 && !op->a && !op->b &&
	    cosy_offset(op->imm) <= U32_MAX) {
		cosy_fix_address(op, op->code + DO_LOAD8_AT - DO_LOAD8, op->imm);
	} else if (op->code == DO_SEARCH64 && !op->a && !op->c && insn->imm_c <= U16_MAX &&
		   cosy_offset(insn->imm_a) <= U32_MAX) {
		cosy_fix_address(op, DO_SEARCH64_AT, insn->imm_a);
	} else if (op->code < DO_B_REGISTER && !op->b) {
		op->code += DO_B_CONSTANT;
	} else if (op->code < DO_B_REGISTER && !op->imm) {
		op->code += DO_B_REGISTER;
	}
}

static void cosy_decode_insn(struct cosy_decoder *d, struct cosy_op *op,
			     const struct cosy_insn *insn)
{
	op->dst = cosy_writes(insn->dst);
	op->a = cosy_reads(d, insn->reg_a);
	op->b = cosy_reads(d, insn->reg_b);
	op->c = cosy_reads(d, insn->reg_c);
	op->sub = insn->op;
	op->type = insn->type;
	op->mode = insn->mode;
	op->imm = insn->imm_b;
	op->mask = cosy_fit(~0ULL, insn->type);
	cosy_jump_to(op, &d->code->ops[d->op_of[insn->target]]);

	switch (insn->opcode) {
	case COSY_OP_ALU:
		op->code = cosy_alu_code(op);
		break;
	case COSY_OP_BRANCH:
		op->code = cosy_branch_code(op->sub, op->type);
		if (op->code == DO_JEQ && op->a == op->b && !op->imm)
			op->code = DO_JUMP;
		break;
	case COSY_OP_LOOP:
		op->code = cosy_is_signed(op->type) ? DO_LOOP_SIGNED : DO_LOOP;
		cosy_reads(d, insn->dst);
		break;
	case COSY_OP_ASSERT:
		cosy_decode_assert(d, op);
		break;
	case COSY_OP_CALL:
		op->code = DO_CALL;
		break;
	case COSY_OP_RETURN:
		op->code = DO_RETURN;
		break;
	case COSY_OP_EXIT:
		op->code = DO_EXIT;
		cosy_reads(d, insn->op);
		break;
	case COSY_OP_UNDO:
		op->code = DO_UNDO;
		break;
	case COSY_OP_LOAD:
		op->code = cosy_load_codes[op->mode == COSY_MODE_BIG_ENDIAN][op->type];
		break;
	case COSY_OP_STORE:
		op->code = op->mode ? DO_STORE : cosy_store_codes[op->type & COSY_U64];
		break;
	case COSY_OP_FAIL:
		op->code = DO_FAIL;
		cosy_decode_operands(d, op, insn);
		break;
	case COSY_OP_INTRINSIC:
		op->code = cosy_intrinsic_code(op);
		cosy_decode_operands(d, op, insn);
		break;
	case COSY_OP_VIEW:
		op->code = DO_VIEW;
		cosy_decode_operands(d, op, insn);
		break;
	}
	cosy_narrow_code(op, insn);
}

static void cosy_decode_fields(struct cosy_args *args, const struct cosy_step_sqe *step)
{
	bool renames = step->opcode == IORING_OP_RENAMEAT;

	args->opcode = step->opcode;
	args->op_flags = step->op_flags;
	args->imm[COSY_FIELD_FD] = step->fd;
	args->imm[COSY_FIELD_OFF] = step->off;
	args->imm[COSY_FIELD_ADDR] = step->addr;
	args->imm[COSY_FIELD_LEN] = renames ? (s64)(s32)step->len : step->len;
	args->imm[COSY_FIELD_FD_IN] = (s32)step->file_index;
	args->imm[COSY_FIELD_ADDR3] = step->addr3;
	args->imm[COSY_FIELD_ADDR4] = step->addr4;
	if (step->file_index <= COSY_MAX_SLOTS)
		args->slot = step->file_index;
	if (step->opcode == IORING_OP_CLOSE && step->file_index)
		args->imm[COSY_FIELD_FD] = step->file_index - 1;
	if (step->off == ~0ULL && !args->reg[COSY_FIELD_OFF])
		args->step_flags |= COSY_STEP_POSITION;
	if (step->addr == ~0ULL && !args->reg[COSY_FIELD_ADDR])
		args->step_flags |= COSY_STEP_POSITION_IN;
}

static void cosy_set_step_code(struct cosy_op *op, const struct cosy_args *args)
{
	u64 addr = args->imm[COSY_FIELD_ADDR];

	op->code = DO_STEP;
	switch (args->opcode) {
	case COSY_OP_GETPID:
		op->code = DO_GETPID;
		break;
	case IORING_OP_NOP:
	case COSY_OP_CLOCK:
		op->code = DO_QUERY;
		break;
	case IORING_OP_READ:
	case IORING_OP_READ_FIXED:
		if (args->reg[COSY_FIELD_ADDR]) {
			op->code = DO_READ_ANY;
		} else if (!cosy_offset(addr) && cosy_region(addr) >= COSY_REGION_VIEW) {
			op->code = DO_READ_VIEW;
			op->sub = cosy_region(addr) - COSY_REGION_VIEW;
		}
		break;
	}
}

/* Fuses a step's SQEs, which start at @sqe. Returns how many they are. */
static u32 cosy_decode_step(struct cosy_decoder *d, struct cosy_op *op,
			    const union cosy_sqe *sqe, u32 left)
{
	struct cosy_args *args = cosy_take_args(d, op);
	u32 i, n = 0;

	if (sqe[n].insn.opcode == COSY_OP_TIMEOUT) {
		args->imm[COSY_FIELD_TIMEOUT] = sqe[n].insn.imm_a;
		args->reg[COSY_FIELD_TIMEOUT] = cosy_reads(d, sqe[n].insn.reg_a);
		n++;
	}
	if (sqe[n].insn.opcode == COSY_OP_FORWARD) {
		for (i = 0; i < COSY_NR_FIELDS; i++)
			args->reg[i] = cosy_reads(d, sqe[n].forward.regs[i]);
		args->step_flags = sqe[n].forward.step_flags;
		n++;
	}
	op->origin += n;
	cosy_decode_fields(args, &sqe[n++].step);
	cosy_set_step_code(op, args);
	op->dst = COSY_SINK;
	if (n < left && sqe[n].insn.opcode == COSY_OP_CAPTURE) {
		const struct cosy_insn *capture = &sqe[n++].insn;

		op->dst = cosy_writes(capture->dst);
		op->c = cosy_writes(capture->reg_a);
		op->mode = capture->mode;
		cosy_jump_to(op, &d->code->ops[d->op_of[capture->target]]);
	}
	return n;
}

/*
 * Lets a load from a constant address also take the branch that compares its value
 * with a constant, which is how a header's field is checked. The branch is taken if
 * the value less ->first is at most ->span. It stays in place for jumps that go to it.
 */
static void cosy_fuse(struct cosy_op *load, const struct cosy_op *branch)
{
	u64 first = 0, last = ~0ULL, limit = branch->imm;

	if (load->code < DO_LOAD8_AT || load->code > DO_LOAD64_AT || branch->a != load->dst)
		return;
	switch (branch->code - DO_B_CONSTANT) {
	case DO_JEQ:
		first = limit;
		last = limit;
		break;
	case DO_JNE:
		first = limit + 1;
		last = limit - 1;
		break;
	case DO_JLT:
		last = limit - 1;
		break;
	case DO_JLE:
		last = limit;
		break;
	case DO_JGT:
		first = limit + 1;
		break;
	case DO_JGE:
		first = limit;
		break;
	}
	/* A span of -1 comes of any other op, and of a branch that is never or always taken. */
	if (first > U32_MAX || last - first == ~0ULL || last - first != (s32)(last - first))
		return;
	load->code += DO_TEST8_AT - DO_LOAD8_AT;
	load->test.first = first;
	load->test.span = last - first;
}

/* @code is cosy_code_size() bytes of zeros. */
void cosy_decode(const union cosy_sqe *sqes, u32 nr, const u32 *op_of,
		 const struct cosy_shape *shape, struct cosy_code *code)
{
	struct cosy_decoder d = { code, op_of, code->ops + shape->nr_ops };
	struct cosy_op *op = code->ops;
	u8 *data;
	u32 i;

	d.next_args = (struct cosy_args *)(d.next_trap + shape->nr_asserts);
	/* An op that has no operands of this kind gets zeros, in case it is mispredicted. */
	for (i = 0; i < shape->nr_ops + shape->nr_asserts; i++)
		code->ops[i].args = (u8 *)d.next_args - (u8 *)code;
	d.next_args++;
	data = (u8 *)(d.next_args + shape->nr_args);
	code->data = data;
	code->data_len = shape->data_len;
	code->nr_regs = 1;

	for (i = 0; i < shape->nr_code; op++) {
		u8 opcode = sqes[i].insn.opcode;

		op->origin = i;
		if (opcode > COSY_OP_TIMEOUT)
			cosy_decode_insn(&d, op, &sqes[i++].insn);
		else
			i += cosy_decode_step(&d, op, &sqes[i], nr - i);
	}
	op->code = DO_EXIT;
	op->origin = i;
	for (; op > code->ops; op--)
		cosy_fuse(op - 1, op);

	for (; i < nr; i++) {
		memcpy(data, sqes[i].data.bytes, sqes[i].data.len);
		data += sqes[i].data.len;
	}
}
