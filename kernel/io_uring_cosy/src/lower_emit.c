// SPDX-License-Identifier: GPL-2.0
/* Writing eBPF: instructions, jumps, constants, and the registers of the program. */
#include "lower_emit.h"

/* How many adjacent bits of a constant in the text may be its author's choice */
#define COSY_PLAIN_BITS		16

void cosy_emit(struct cosy_lowering *l, u8 code, u8 dst, u8 src, s16 off, s32 imm)
{
	u8 class = BPF_CLASS(code);

	if (dst == COSY_POINTER && (class == BPF_ALU64 || class == BPF_ALU || class <= BPF_LDX))
		l->ranges[0].id = 0;
	if (l->insns && l->at < l->nr_insns)
		l->insns[l->at] = (struct bpf_insn){ code, dst, src, off, imm };
	l->at++;
}

/* For a constant that is not the program's choice */
void cosy_emit_wide(struct cosy_lowering *l, u8 dst, u64 imm)
{
	cosy_emit(l, BPF_LD | BPF_DW | BPF_IMM, dst, 0, 0, imm);
	/* The second half is no instruction of its own. */
	if (l->insns && l->at < l->nr_insns)
		l->insns[l->at] = (struct bpf_insn){ .imm = imm >> 32 };
	l->at++;
}

void cosy_emit_goto(struct cosy_lowering *l, u32 to)
{
	if (l->far)
		cosy_emit(l, BPF_JMP32 | BPF_JA, 0, 0, 0, to - (l->at + 1));
	else
		cosy_emit(l, BPF_JMP | BPF_JA, 0, 0, to - (l->at + 1), 0);
}

u8 cosy_opposite(u8 test)
{
	static const u8 opposites[16] = {
		[BPF_JEQ >> 4] = BPF_JNE, [BPF_JNE >> 4] = BPF_JEQ,
		[BPF_JLT >> 4] = BPF_JGE, [BPF_JGE >> 4] = BPF_JLT,
		[BPF_JLE >> 4] = BPF_JGT, [BPF_JGT >> 4] = BPF_JLE,
		[BPF_JSLT >> 4] = BPF_JSGE, [BPF_JSGE >> 4] = BPF_JSLT,
		[BPF_JSLE >> 4] = BPF_JSGT, [BPF_JSGT >> 4] = BPF_JSLE,
	};

	return opposites[test >> 4] | BPF_SRC(test);
}

u8 cosy_test_of(u8 cond, u8 type)
{
	static const u8 tests[2][COSY_COND_GE + 1] = {
		{ BPF_JEQ, BPF_JNE, BPF_JLT, BPF_JLE, BPF_JGT, BPF_JGE },
		{ BPF_JEQ, BPF_JNE, BPF_JSLT, BPF_JSLE, BPF_JSGT, BPF_JSGE },
	};

	return tests[cosy_is_signed(type)][cond];
}

/* @code is a test with BPF_X or BPF_K. */
void cosy_emit_if(struct cosy_lowering *l, u8 code, u8 dst, u8 src, s32 imm, u32 to)
{
	if (!l->far) {
		cosy_emit(l, BPF_JMP | code, dst, src, to - (l->at + 1), imm);
		return;
	}
	cosy_emit(l, BPF_JMP | cosy_opposite(code), dst, src, 1, imm);
	cosy_emit_goto(l, to);
}

/* Goes from writing the ops' paths to writing the rare ones, or back. */
void cosy_swap_paths(struct cosy_lowering *l)
{
	swap(l->at, l->other_at);
}

/* Returns a rare path that declines the op, after @undo unless that is NULL. */
u32 cosy_new_stub(struct cosy_lowering *l, const struct bpf_insn *undo)
{
	u32 stub = l->other_at;

	cosy_swap_paths(l);
	if (undo)
		cosy_emit(l, undo->code, undo->dst_reg, undo->src_reg, 0, 0);
	if (l->bias)
		cosy_emit_imm(l, BPF_SUB, COSY_TANK, l->bias);
	cosy_emit_imm(l, BPF_MOV, l->scratch, COSY_FUEL(cosy_index(l, l->op)));
	cosy_emit_goto(l, l->decline_at);
	cosy_swap_paths(l);
	return stub;
}

u32 cosy_stub(struct cosy_lowering *l)
{
	if (!l->stub_at)
		l->stub_at = cosy_new_stub(l, NULL);
	return l->stub_at;
}

/* Small numbers of either sign, powers of two and runs of ones are all plain. */
static bool cosy_is_plain(u64 imm)
{
	u64 changes = imm ^ (u64)((s64)imm >> 1);

	return !changes || !(changes >> __ffs64(changes) >> (COSY_PLAIN_BITS + 1));
}

static bool cosy_is_immediate(u64 imm)
{
	return imm == (u64)(s32)imm && cosy_is_plain(imm);
}

/*
 * A constant that is not plain is hidden as the product of two random numbers. BPF's
 * blinding takes seven instructions for that, and quadratic time to put them in.
 */
static void cosy_fetch_constant(struct cosy_lowering *l, u8 to, u64 imm)
{
	u64 key, inverse;
	int i;

	if (cosy_is_immediate(imm)) {
		cosy_emit_imm(l, BPF_MOV, to, imm);
		return;
	}
	if (cosy_is_plain(imm)) {
		cosy_emit_wide(l, to, imm);
		return;
	}
	key = (s32)(get_random_u32() | 1);
	/* Newton's method, from the three bits in which an odd number is its own inverse */
	for (inverse = key, i = 0; i < 5; i++)
		inverse *= 2 - key * inverse;
	cosy_emit_wide(l, to, imm * inverse);
	cosy_emit_imm(l, BPF_MUL, to, key);
}

/* Makes a value that one scratch register is enough to fetch. It may use both for that. */
struct cosy_value cosy_operand(struct cosy_lowering *l, u8 reg, u64 imm)
{
	struct cosy_value value = { reg, imm };

	if (!reg || cosy_is_immediate(imm))
		return value;
	cosy_fetch_constant(l, l->scratch, imm);
	cosy_apply(l, BPF_ALU64 | BPF_ADD, l->scratch, COSY_REG(reg));
	cosy_assign(l, COSY_SINK, l->scratch, cosy_bound(l, value));
	return COSY_REG(COSY_SINK);
}

void cosy_fetch(struct cosy_lowering *l, u8 to, struct cosy_value value)
{
	u8 home = l->homes[value.reg];

	if (!value.reg) {
		cosy_fetch_constant(l, to, value.imm);
		return;
	}
	if (home == COSY_NO_HOME)
		cosy_emit_get(l, BPF_DW, to, cosy_reg_at(value.reg));
	else if (home != to)
		cosy_emit_reg(l, BPF_MOV, to, home);
	if (value.imm)
		cosy_emit_imm(l, BPF_ADD, to, value.imm);
}

/* Returns a register that has @value, which is @scratch unless it is at home. */
u8 cosy_in_reg(struct cosy_lowering *l, struct cosy_value value, u8 scratch)
{
	if (l->homes[value.reg] != COSY_NO_HOME && !value.imm)
		return l->homes[value.reg];
	cosy_fetch(l, scratch, value);
	return scratch;
}

/* Makes @value the source of an instruction on @dst, which may take the other scratch register. */
struct bpf_insn cosy_with_source(struct cosy_lowering *l, u8 code, u8 dst,
				 struct cosy_value value)
{
	if (!value.reg && cosy_is_immediate(value.imm))
		return (struct bpf_insn){ code | BPF_K, dst, 0, 0, value.imm };
	return (struct bpf_insn){ code | BPF_X, dst, cosy_in_reg(l, value, cosy_other(l, dst)) };
}

/* @code is a class and an operation. */
void cosy_apply(struct cosy_lowering *l, u8 code, u8 to, struct cosy_value value)
{
	struct bpf_insn insn = cosy_with_source(l, code, to, value);

	cosy_emit(l, insn.code, to, insn.src_reg, 0, insn.imm);
}

void cosy_jump_if(struct cosy_lowering *l, u8 test, u8 left, struct cosy_value right, u32 to)
{
	struct bpf_insn insn = cosy_with_source(l, test, left, right);

	cosy_emit_if(l, insn.code, left, insn.src_reg, insn.imm, to);
}

/* Jumps over the few instructions up to cosy_end_skip(). */
u32 cosy_skip_if(struct cosy_lowering *l, u8 test, u8 left, struct cosy_value right)
{
	cosy_apply(l, BPF_JMP | test, left, right);
	return l->at;
}

void cosy_end_skip(struct cosy_lowering *l, u32 skip)
{
	if (l->insns && skip <= l->nr_insns)
		l->insns[skip - 1].off = l->at - skip;
}

/* Every change to a register of the program ends here. @from is COSY_MACHINE if it is in place. */
void cosy_assign(struct cosy_lowering *l, u8 dst, u8 from, u64 bound)
{
	u8 home = l->homes[dst];
	int i;

	if (from != COSY_MACHINE && home == COSY_NO_HOME)
		cosy_emit_put(l, BPF_DW, cosy_reg_at(dst), from);
	else if (from != COSY_MACHINE && home != from)
		cosy_emit_reg(l, BPF_MOV, home, from);
	l->bounds[dst] = bound;
	l->regions[dst] = 0;
	for (i = 0; i < COSY_NR_RANGES; i++)
		if (dst == l->ranges[i].a || dst == l->ranges[i].b)
			l->ranges[i].id = 0;
}

void cosy_forget_ranges(struct cosy_lowering *l, u32 after)
{
	int i;

	for (i = 0; i < COSY_NR_RANGES; i++)
		if (l->ranges[i].id > after)
			l->ranges[i].id = 0;
}
