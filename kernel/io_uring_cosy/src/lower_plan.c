// SPDX-License-Identifier: GPL-2.0
/* What the lowering decides first: entries, loops, and the homes of the hottest registers. */
#include "lowering.h"

/* An op in a loop is taken to run 2^3 times for each time around it. */
#define COSY_LOOP_SHIFT		3
#define COSY_MAX_LOOP_DEPTH	12

/* Whether compiled code calls the op's handler */
bool cosy_needs_handler(const struct cosy_op *op)
{
	if (op->code == DO_ALU)
		return (op->sub >= COSY_ALU_CLZ && op->sub <= COSY_ALU_POPCOUNT) ||
		       (op->sub == COSY_ALU_ROL && op->b);
	return op->code == DO_UNDO || op->code >= DO_VIEW;
}

static bool cosy_is_branch(const struct cosy_op *op)
{
	return op->code == DO_BRANCH || op->code == DO_LOOP;
}

/* Whether the op has a target that is reached other than by a branch */
static bool cosy_leads_away(const struct cosy_op *op)
{
	switch (op->code) {
	case DO_ALU:
		return op->mode == COSY_OVERFLOW_JUMP;
	case DO_UNDO:
		return op->sub == COSY_UNDO_ARM;
	case DO_STRAND:
		return op->sub == COSY_STRAND_SPAWN;
	case DO_CALL:
	case DO_INTRINSIC + COSY_INTRINSIC_PARSE:
		return true;
	default:
		return cosy_op_is_step(op) && (op->mode & COSY_MODE_CATCH);
	}
}

/* A loop reaches from its head to the last jump there. */
static void cosy_find_places(struct cosy_lowering *l)
{
	u32 i, nr = l->code->nr_ops;

	l->places[0].entry = true;
	/* The last op is an EXIT. */
	for (i = nr - 1; i--;) {
		const struct cosy_op *op = &l->code->ops[i];
		struct cosy_place *target = &l->places[cosy_index(l, cosy_target(op))];

		if (op->code == DO_CALL || (op->code >= DO_STEP && op->code < DO_NOP))
			l->places[i + 1].entry = true;
		if (cosy_leads_away(op))
			target->entry = true;
		if (cosy_is_branch(op) && op->jump < 0 && !target->head) {
			target->entry = true;
			target->head = true;
			target->depth++;
			l->places[i + 1].depth--;
		}
	}
	for (i = 1; i < nr; i++)
		l->places[i].depth += l->places[i - 1].depth;
}

/* Returns how much it costs to keep a register across the calls of handlers. */
static u64 cosy_weigh(const struct cosy_lowering *l, u64 *weights)
{
	u64 calls = 0;
	u32 i;

	for (i = 0; i < l->code->nr_ops; i++) {
		const struct cosy_op *op = &l->code->ops[i];
		s32 depth = min(l->places[i].depth, COSY_MAX_LOOP_DEPTH);
		u64 weight = BIT_ULL(COSY_LOOP_SHIFT * depth);

		if (cosy_needs_handler(op)) {
			calls += 2 * weight;
			continue;
		}
		weights[op->dst] += op->code == DO_LOOP ? 2 * weight : weight;
		weights[op->a] += weight;
		weights[op->b] += weight;
		weights[op->c] += weight;
	}
	return calls;
}

void cosy_plan(struct cosy_lowering *l)
{
	/* Calls keep the first two. */
	static const u8 homes[] = {
		BPF_REG_8, BPF_REG_9, BPF_REG_1, BPF_REG_2, BPF_REG_3, BPF_REG_4, BPF_REG_5,
	};
	unsigned int i, reg, nr_homes = sizeof(homes);
	u64 weights[COSY_SINK + 1] = { }, calls;

	l->scratch = l->blinded ? homes[--nr_homes] : BPF_REG_AX;
	if (l->masks)
		l->mask = homes[--nr_homes];
	cosy_find_places(l);
	calls = cosy_weigh(l, weights);

	/* A register that is never read has not been zeroed, and so gets no home. */
	for (i = 0; i < nr_homes; i++) {
		unsigned int best = 0;

		weights[0] = homes[i] > BPF_REG_5 ? calls / 2 : calls;
		for (reg = 1; reg < l->code->nr_regs; reg++)
			if (!l->homes[reg] && weights[reg] > weights[best])
				best = reg;
		if (best)
			l->homes[best] = homes[i];
	}
}
