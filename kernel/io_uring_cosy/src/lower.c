// SPDX-License-Identifier: GPL-2.0
/*
 * The lowering's passes, and the flow of control: entries, jumps, fuel and calls.
 *
 * The interpreter adds the distance of every jump to the fuel. Compiled code has the
 * same fuel plus a bias, which is a constant at each place. The first jump to a place
 * chooses the bias there so that it has nothing to add itself.
 */
#include "interpret.h"
#include "lower.h"
#include "lower_emit.h"

static struct cosy_place *cosy_place_of(const struct cosy_lowering *l, const struct cosy_op *op)
{
	return &l->places[cosy_index(l, op)];
}

static void cosy_add_fuel(struct cosy_lowering *l, s32 fuel)
{
	if (fuel)
		cosy_emit_imm(l, BPF_ADD, COSY_TANK, fuel);
}

static void cosy_set_bias(struct cosy_lowering *l, s32 bias)
{
	cosy_add_fuel(l, bias - l->bias);
	l->bias = bias;
}

/* Writes back, or reads again, the registers that are in @regs and have a home. */
static void cosy_exchange(struct cosy_lowering *l, u64 regs, bool write)
{
	u8 reg;

	for (reg = 1; reg < l->code->nr_regs; reg++) {
		if (l->homes[reg] == COSY_NO_HOME || !(regs & BIT_ULL(reg)))
			continue;
		if (write)
			cosy_emit_put(l, BPF_DW, cosy_reg_at(reg), l->homes[reg]);
		else
			cosy_emit_get(l, BPF_DW, l->homes[reg], cosy_reg_at(reg));
	}
}

static void cosy_lower_handler(struct cosy_lowering *l, const struct cosy_op *op)
{
	bool may_pause = op->code != DO_ALU && op->code < DO_NOP;
	u64 lost = 0;
	u8 reg;

	for (reg = 1; reg < l->code->nr_regs; reg++)
		if (l->homes[reg] <= BPF_REG_5)
			lost |= BIT_ULL(reg);
	cosy_exchange(l, may_pause ? U64_MAX : lost | BIT_ULL(op->a) | BIT_ULL(op->b), true);
	if (may_pause) {
		cosy_set_bias(l, 0);
		cosy_emit_put(l, BPF_DW, COSY_AT(fuel), COSY_TANK);
	}
	cosy_emit_reg(l, BPF_MOV, BPF_REG_1, COSY_MACHINE);
	cosy_emit_wide(l, BPF_REG_2, (unsigned long)op);
	cosy_emit(l, BPF_JMP | BPF_CALL, 0, 0, 0, BPF_CALL_IMM(cosy_handlers[op->code]));
	if (may_pause) {
		cosy_emit_if(l, BPF_JNE | BPF_K, BPF_REG_0, 0, 0, l->return_at);
		cosy_emit_get(l, BPF_DW, COSY_TANK, COSY_AT(fuel));
	}
	cosy_exchange(l, lost | BIT_ULL(op->dst), false);
	cosy_assign(l, op->dst, COSY_MACHINE, U64_MAX);
	cosy_forget_ranges(l, 0);
}

/* Notes a way to @place, and returns the fuel that it must add. */
static s32 cosy_arrive(struct cosy_lowering *l, struct cosy_place *place, s32 distance)
{
	if (!place->entry && !place->jumped_to) {
		place->bias = l->bias - distance;
		place->nr_ranges = l->nr_ranges;
	}
	place->jumped_to = true;
	return distance + place->bias - l->bias;
}

/* Goes to the op's target, and leaves the bias as it was for the code behind. */
static void cosy_lower_jump(struct cosy_lowering *l, const struct cosy_op *op)
{
	struct cosy_place *target = cosy_place_of(l, cosy_target(op));
	u32 to = target->at;

	cosy_add_fuel(l, cosy_arrive(l, target, op->jump));
	if (op->jump >= 0) {
		cosy_emit_goto(l, to);
		return;
	}
	/*
	 * x86's JIT shortens only a few backward jumps in each of its passes. A long program
	 * compiles in a third of the time if they all go by way of the rare paths.
	 */
	if (l->far) {
		cosy_swap_paths(l);
		to = l->at;
		cosy_emit_goto(l, target->at);
		cosy_swap_paths(l);
	}
	cosy_emit_if(l, BPF_JSGE | BPF_K, COSY_TANK, 0, 0, to);
	cosy_emit_imm(l, BPF_MOV, l->scratch, COSY_FUEL(cosy_index(l, cosy_target(op))));
	cosy_emit_goto(l, l->decline_at);
}

/* After a branch that was not taken, or an assertion, @a has failed @test against @b. */
static void cosy_learn_from(struct cosy_lowering *l, u8 test, u8 a, struct cosy_value b)
{
	u64 bound = cosy_bound(l, b);

	if (test == BPF_JGT || (test == BPF_JGE && bound))
		cosy_learn(l, a, bound - (test == BPF_JGE));
}

static void cosy_lower_branch(struct cosy_lowering *l, const struct cosy_op *op, u8 cond, u8 a,
			      struct cosy_value b)
{
	struct cosy_place *target = cosy_place_of(l, cosy_target(op));
	u8 test = cosy_test_of(cond, op->type), left = cosy_in_reg(l, COSY_REG(a), l->scratch);
	struct bpf_insn insn = cosy_with_source(l, test, left, b);
	u32 to = target->at, skip;
	s32 fuel;

	if (op->jump < 0) {
		cosy_emit(l, BPF_JMP | cosy_opposite(insn.code), insn.dst_reg, insn.src_reg, 0,
			  insn.imm);
		skip = l->at;
		cosy_lower_jump(l, op);
		cosy_end_skip(l, skip);
		return;
	}
	fuel = cosy_arrive(l, target, op->jump);
	if (fuel && target->depth < cosy_place_of(l, op)->depth) {
		/* The way out of a loop pays for itself. */
		to = l->other_at;
		cosy_swap_paths(l);
		cosy_lower_jump(l, op);
		cosy_swap_paths(l);
	} else {
		cosy_set_bias(l, l->bias + fuel);
	}
	cosy_emit_if(l, insn.code, insn.dst_reg, insn.src_reg, insn.imm, to);
	cosy_learn_from(l, test, a, b);
}

static void cosy_lower_loop(struct cosy_lowering *l, const struct cosy_op *op)
{
	u8 counter = cosy_in_reg(l, COSY_REG(op->dst), l->scratch);

	cosy_emit_imm(l, BPF_ADD, counter, 1);
	cosy_assign(l, op->dst, counter, U64_MAX);
	/* B is read before the counter changes. */
	cosy_lower_branch(l, op, COSY_COND_LT, op->dst,
			  cosy_operand(l, op->b, op->imm - (op->b == op->dst)));
}

static void cosy_lower_assert(struct cosy_lowering *l, const struct cosy_op *op)
{
	u8 test = cosy_opposite(cosy_test_of(op->sub, op->type));
	struct cosy_value b = cosy_operand(l, op->b, op->imm);

	cosy_decline_if(l, test, cosy_in_reg(l, COSY_REG(op->a), l->scratch), b);
	cosy_learn_from(l, test, op->a, b);
}

/* Pushes or pops, and leaves in the scratch register what COSY_AT(calls) is to be added to. */
static void cosy_move_stack(struct cosy_lowering *l, bool push)
{
	cosy_emit_get(l, BPF_B, l->scratch, COSY_AT(nr_calls));
	cosy_decline_if(l, BPF_JEQ, l->scratch, COSY_CONST(push ? COSY_MAX_CALLS : 0));
	cosy_emit_imm(l, BPF_ADD, l->scratch, push ? 1 : -1);
	cosy_emit_put(l, BPF_B, COSY_AT(nr_calls), l->scratch);
	if (push)
		cosy_emit_imm(l, BPF_SUB, l->scratch, 1);
	cosy_emit_imm(l, BPF_AND, l->scratch, COSY_MAX_CALLS - 1);
	cosy_emit_imm(l, BPF_MUL, l->scratch, sizeof(u16));
	cosy_emit_reg(l, BPF_ADD, l->scratch, COSY_MACHINE);
}

static void cosy_lower_call(struct cosy_lowering *l, const struct cosy_op *op)
{
	cosy_move_stack(l, true);
	cosy_emit(l, BPF_ST | BPF_MEM | BPF_H, l->scratch, 0, COSY_AT(calls), cosy_index(l, op));
	cosy_lower_jump(l, op);
}

static void cosy_lower_return(struct cosy_lowering *l, const struct cosy_op *op)
{
	cosy_move_stack(l, false);
	cosy_emit(l, BPF_LDX | BPF_MEM | BPF_H, l->scratch, l->scratch, COSY_AT(calls), 0);
	cosy_emit_imm(l, BPF_ADD, l->scratch, 1);
	cosy_emit_imm(l, BPF_MUL, l->scratch, COSY_FUEL(1));
	cosy_emit_reg(l, BPF_ADD, COSY_TANK, l->scratch);
	cosy_add_fuel(l, -COSY_FUEL(cosy_index(l, op) + 1) - l->bias);
	cosy_emit_if(l, BPF_JSGE | BPF_K, COSY_TANK, 0, 0, l->dispatch_at);
	cosy_emit_goto(l, l->decline_at);
}

static void cosy_lower_exit(struct cosy_lowering *l, const struct cosy_op *op)
{
	cosy_set_bias(l, 0);
	cosy_emit_imm(l, BPF_MOV, l->scratch, COSY_FUEL(cosy_index(l, op)));
	cosy_emit_imm(l, BPF_MOV, BPF_REG_0, COSY_PAUSE_EXIT);
	cosy_emit_goto(l, l->stop_at);
}

static void cosy_lower_op(struct cosy_lowering *l, const struct cosy_op *op)
{
	if (cosy_needs_handler(op)) {
		cosy_lower_handler(l, op);
		return;
	}
	switch (op->code) {
	case DO_ALU:
		cosy_lower_alu(l, op);
		return;
	case DO_LOAD:
	case DO_STORE:
		cosy_lower_access(l, op);
		return;
	case DO_LOOP:
		cosy_lower_loop(l, op);
		return;
	case DO_ASSERT:
		cosy_lower_assert(l, op);
		return;
	case DO_BRANCH:
		if (op->sub != COSY_COND_EQ || op->a != op->b || op->imm) {
			cosy_lower_branch(l, op, op->sub, op->a, cosy_operand(l, op->b, op->imm));
			return;
		}
		cosy_lower_jump(l, op);
		break;
	case DO_CALL:
		cosy_lower_call(l, op);
		break;
	case DO_RETURN:
		cosy_lower_return(l, op);
		break;
	case DO_EXIT:
		cosy_lower_exit(l, op);
		break;
	default:
		cosy_emit_goto(l, cosy_stub(l));
	}
	l->reachable = false;
}

/*
 * Joins the ways to @place. Unless it is an entry they all go forward, so a range holds
 * on each if it was known at the first jump there and no op since has spoilt it.
 */
static void cosy_begin_place(struct cosy_lowering *l, struct cosy_place *place)
{
	if (place->entry || place->jumped_to) {
		if (l->reachable)
			cosy_add_fuel(l, cosy_arrive(l, place, 0));
		cosy_forget_ranges(l, place->entry ? 0 : place->nr_ranges);
		memset(l->bounds + 1, 0xff, sizeof(l->bounds) - sizeof(*l->bounds));
		l->bias = place->bias;
		l->reachable = true;
	}
	place->at = l->at;
}

/* Goes to the entry among @nr ops from @first on whose offset is in the scratch register. */
static void cosy_lower_dispatch(struct cosy_lowering *l, u32 first, u32 nr)
{
	while (!l->places[first].entry) {
		first++;
		nr--;
	}
	while (!l->places[first + nr - 1].entry)
		nr--;
	if (nr > 1) {
		u32 half = nr / 2, skip = l->at;

		cosy_emit_if(l, BPF_JGE | BPF_K, l->scratch, 0, 0, 0);
		cosy_lower_dispatch(l, first, half);
		/* Now the first half's length is known. */
		swap(l->at, skip);
		cosy_emit_if(l, BPF_JGE | BPF_K, l->scratch, 0, COSY_FUEL(first + half), skip);
		l->at = skip;
		cosy_lower_dispatch(l, first + half, nr - half);
		return;
	}
	cosy_emit_goto(l, l->places[first].at);
}

/* The ways out, and the way to an entry. Each has an op's offset in the scratch register. */
static void cosy_lower_ends(struct cosy_lowering *l)
{
	cosy_swap_paths(l);
	l->decline_at = l->at;
	cosy_emit_imm(l, BPF_MOV, BPF_REG_0, COSY_PAUSE_DECLINED);
	l->stop_at = l->at;
	cosy_exchange(l, U64_MAX, true);
	cosy_emit_put(l, BPF_DW, COSY_AT(fuel), COSY_TANK);
	cosy_emit_wide(l, BPF_REG_1, (unsigned long)l->code->ops);
	cosy_emit_reg(l, BPF_ADD, BPF_REG_1, l->scratch);
	cosy_emit_put(l, BPF_DW, COSY_AT(op), BPF_REG_1);
	l->return_at = l->at;
	cosy_emit(l, BPF_JMP | BPF_EXIT, 0, 0, 0, 0);
	l->dispatch_at = l->at;
	cosy_lower_dispatch(l, 0, l->code->nr_ops);
	cosy_swap_paths(l);
}

/* Each pass takes the places of forward jumps from the last. Returns whether none has moved. */
static bool cosy_pass(struct cosy_lowering *l)
{
	u32 i, nr_hot = l->nr_hot, nr_insns = l->nr_insns;
	bool still = true;

	l->at = 0;
	l->other_at = nr_hot;
	l->reachable = false;
	l->nr_checks = 0;
	memset(l->regions, 0, sizeof(l->regions));
	for (i = 0; i < l->code->nr_ops; i++)
		l->places[i].jumped_to = false;
	cosy_lower_ends(l);

	cosy_emit_reg(l, BPF_MOV, COSY_MACHINE, BPF_REG_1);
	cosy_emit_reg(l, BPF_MOV, l->scratch, BPF_REG_2);
	cosy_emit_get(l, BPF_DW, COSY_TANK, COSY_AT(fuel));
	cosy_exchange(l, U64_MAX, false);
	cosy_emit_if(l, BPF_JNE | BPF_K, l->scratch, 0, 0, l->dispatch_at);

	for (i = 0; i < l->code->nr_ops; i++) {
		u32 at = l->places[i].at;

		l->op = &l->code->ops[i];
		l->stub_at = 0;
		cosy_begin_place(l, &l->places[i]);
		still &= l->places[i].at == at;
		if (l->reachable) {
			cosy_before_lowering(l);
			cosy_lower_op(l, l->op);
		}
	}
	l->nr_hot = l->at;
	l->nr_insns = l->at + l->other_at - nr_hot;
	return still && l->nr_hot == nr_hot && l->nr_insns == nr_insns;
}

/* Returns how many instructions cosy_lower() will write. More than the limit it cannot. */
u32 cosy_measure_lowering(struct cosy_lowering *l)
{
	cosy_plan(l);
	cosy_pass(l);
	if (l->nr_insns > S16_MAX && l->nr_insns <= COSY_MAX_BPF_INSNS) {
		l->far = true;
		cosy_pass(l);
	}
	return l->nr_insns;
}

/* Returns false if the result must not be run, which would be a bug. */
bool cosy_lower(struct cosy_lowering *l, struct bpf_insn *insns)
{
	l->insns = insns;
	return cosy_pass(l);
}

/* Lets runs into l->code->compiled. */
void cosy_open_entries(const struct cosy_lowering *l)
{
	u32 i;

	for (i = 0; i < l->code->nr_ops; i++)
		l->code->ops[i].entry = l->places[i].entry;
}
