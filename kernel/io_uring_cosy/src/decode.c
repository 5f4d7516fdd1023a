// SPDX-License-Identifier: GPL-2.0
/* Turns verified SQEs into ops. Nothing here can fail. */
#include "code.h"

struct cosy_decoder {
	struct cosy_code	*code;
	const u32		*op_of;
	struct cosy_args	*next_args;
};

size_t cosy_code_size(const struct cosy_shape *shape)
{
	return sizeof(struct cosy_code) + shape->nr_ops * sizeof(struct cosy_op) +
	       (shape->nr_args + 1) * sizeof(struct cosy_args) +
	       shape->data_len + COSY_DATA_SLACK;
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

/* By opcode, from COSY_OP_ALU down */
static const u8 cosy_codes[] = {
	DO_ALU, DO_BRANCH, DO_LOOP, DO_ASSERT, DO_CALL, DO_RETURN, DO_EXIT, DO_FAIL, DO_UNDO,
	DO_LOAD, DO_STORE, DO_INTRINSIC, DO_VIEW,
};

static_assert(sizeof(cosy_codes) == COSY_OP_ALU - COSY_OP_TIMEOUT);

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
	op->code = insn->opcode == COSY_OP_STRAND ? DO_STRAND :
						    cosy_codes[COSY_OP_ALU - insn->opcode];
	cosy_jump_to(op, &d->code->ops[d->op_of[insn->target]]);

	switch (op->code) {
	case DO_LOOP:
		cosy_reads(d, insn->dst);
		break;
	case DO_EXIT:
		cosy_reads(d, insn->op);
		break;
	case DO_INTRINSIC:
		op->code += op->sub;
		fallthrough;
	case DO_FAIL:
	case DO_VIEW:
	case DO_STRAND:
		cosy_decode_operands(d, op, insn);
		break;
	}
}

static void cosy_decode_fields(struct cosy_args *args, const struct cosy_step_sqe *step)
{
	bool two_dirs = cosy_has_two_dirs(step->opcode);

	args->opcode = step->opcode;
	args->op_flags = step->op_flags;
	args->imm[COSY_FIELD_FD] = step->fd;
	args->imm[COSY_FIELD_OFF] = step->off;
	args->imm[COSY_FIELD_ADDR] = step->addr;
	args->imm[COSY_FIELD_LEN] = two_dirs ? (s64)(s32)step->len : step->len;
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

static u8 cosy_step_code(const struct cosy_args *args)
{
	switch (args->opcode) {
	case IORING_OP_NOP:
		return DO_NOP;
	case COSY_OP_GETPID:
		return DO_PID;
	case COSY_OP_CLOCK:
		return DO_CLOCK;
	case IORING_OP_READ:
	case IORING_OP_READ_FIXED:
		return args->step_flags & COSY_STEP_STOPPABLE ? DO_STEP : DO_READ;
	}
	return DO_STEP;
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
	op->code = cosy_step_code(args);
	if (cosy_op_is_step(op))
		op->step = d->code->nr_steps++;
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

/* @code is cosy_code_size() bytes of zeros. */
void cosy_decode(const union cosy_sqe *sqes, u32 nr, const u32 *op_of,
		 const struct cosy_shape *shape, struct cosy_code *code)
{
	struct cosy_decoder d = { code, op_of, (void *)(code->ops + shape->nr_ops) };
	struct cosy_op *op = code->ops;
	u8 *data;
	u32 i;

	/* An op that has no operands of this kind gets zeros, in case it is mispredicted. */
	for (i = 0; i < shape->nr_ops; i++)
		code->ops[i].args = (u8 *)d.next_args - (u8 *)code;
	d.next_args++;
	data = (u8 *)(d.next_args + shape->nr_args);
	code->data = data;
	code->data_len = shape->data_len;
	code->nr_regs = 1;
	code->nr_ops = shape->nr_ops;

	for (i = 0; i < shape->nr_code; op++) {
		u8 opcode = sqes[i].insn.opcode;

		op->origin = i;
		if (opcode > COSY_OP_TIMEOUT || opcode == COSY_OP_STRAND)
			cosy_decode_insn(&d, op, &sqes[i++].insn);
		else
			i += cosy_decode_step(&d, op, &sqes[i], nr - i);
	}
	op->code = DO_EXIT;
	op->origin = i;

	for (; i < nr; i++) {
		memcpy(data, sqes[i].data.bytes, sqes[i].data.len);
		data += sqes[i].data.len;
	}
}
