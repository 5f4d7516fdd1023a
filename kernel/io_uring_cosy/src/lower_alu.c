// SPDX-License-Identifier: GPL-2.0
/*
 * Arithmetic. eBPF has no overflow flag, so an op is first declined if it may
 * overflow, and then done as if it wrapped. A guard may decline too much.
 */
#include "lower_emit.h"

struct cosy_sum {
	u8			sub;
	u8			type;
	u8			dst;
	unsigned int		width;
	bool			checked;
	struct cosy_value	a;
	struct cosy_value	b;
};

static const u8 cosy_bpf_ops[COSY_ALU_SHR + 1] = {
	[COSY_ALU_ADD] = BPF_ADD, [COSY_ALU_SUB] = BPF_SUB, [COSY_ALU_MUL] = BPF_MUL,
	[COSY_ALU_DIV] = BPF_DIV, [COSY_ALU_REM] = BPF_MOD, [COSY_ALU_AND] = BPF_AND,
	[COSY_ALU_OR] = BPF_OR, [COSY_ALU_XOR] = BPF_XOR, [COSY_ALU_SHL] = BPF_LSH,
	[COSY_ALU_SHR] = BPF_RSH,
};

static u64 cosy_most(const struct cosy_sum *s)
{
	return cosy_ones(s->width - cosy_is_signed(s->type));
}

/* A bound on the 64-bit result, which is U64_MAX unless the op plainly does not wrap */
static u64 cosy_result_bound(const struct cosy_lowering *l, const struct cosy_sum *s)
{
	u64 a = cosy_bound(l, s->a), b = cosy_bound(l, s->b), product;
	bool positive = !cosy_is_signed(s->type) || (s64)(a | b) >= 0;
	unsigned int shift = s->b.imm & (s->width - 1);

	switch (s->sub) {
	case COSY_ALU_MOV:
		return b;
	case COSY_ALU_ADD:
		return cosy_bound_sum(a, b);
	case COSY_ALU_MUL:
		return check_mul_overflow(a, b, &product) ? U64_MAX : product;
	case COSY_ALU_DIV:
		return positive ? a : U64_MAX;
	case COSY_ALU_REM:
		return positive ? min(a, b - 1) : U64_MAX;
	case COSY_ALU_AND:
		return min(a, b);
	case COSY_ALU_OR:
	case COSY_ALU_XOR:
		return cosy_ones(fls64(a | b));
	case COSY_ALU_SHL:
		return !s->b.reg && a <= U64_MAX >> shift ? a << shift : U64_MAX;
	case COSY_ALU_SHR:
		return positive ? a >> (s->b.reg ? 0 : shift) : U64_MAX;
	case COSY_ALU_MIN:
	case COSY_ALU_MAX:
		return max(a, b);
	case COSY_ALU_EQ ... COSY_ALU_GE:
		return 1;
	}
	return U64_MAX;
}

/* Declines unless @reg is a number of so many @bits, from 1 to 63. */
static void cosy_guard_reg(struct cosy_lowering *l, u8 reg, unsigned int bits, bool is_signed)
{
	if (!is_signed && bits < 32) {
		cosy_decline_if(l, BPF_JGT, reg, COSY_CONST(cosy_ones(bits)));
		return;
	}
	if (reg != l->scratch)
		cosy_emit_reg(l, BPF_MOV, l->scratch, reg);
	cosy_emit_imm(l, is_signed ? BPF_ARSH : BPF_RSH, l->scratch, bits - is_signed);
	if (is_signed)
		cosy_emit_imm(l, BPF_ADD, l->scratch, 1);
	cosy_decline_if(l, BPF_JGT, l->scratch, COSY_CONST(is_signed));
}

static void cosy_guard(struct cosy_lowering *l, struct cosy_value value, unsigned int bits,
		       bool is_signed)
{
	if (bits < 64 && cosy_bound(l, value) > cosy_ones(bits - is_signed))
		cosy_guard_reg(l, cosy_in_reg(l, value, l->scratch), bits, is_signed);
}

static void cosy_try_in_scratch(struct cosy_lowering *l, const struct cosy_sum *s)
{
	cosy_fetch(l, l->scratch, s->a);
	cosy_apply(l, BPF_ALU64 | cosy_bpf_ops[s->sub], l->scratch, s->b);
}

static void cosy_guard_product(struct cosy_lowering *l, const struct cosy_sum *s)
{
	bool is_signed = cosy_is_signed(s->type);
	unsigned int a = fls64(cosy_bound(l, s->a) | 1) + is_signed;
	unsigned int b = fls64(cosy_bound(l, s->b) | 1) + is_signed;

	/* The two share 64 bits. One that is known to be short leaves the rest to the other. */
	if (b > 32 && (s->b.reg || b > 62))
		b = 64 - min(a, 32U);
	cosy_guard(l, s->a, 64 - b, is_signed);
	cosy_guard(l, s->b, b, is_signed);
	if (s->width < 64) {
		cosy_try_in_scratch(l, s);
		cosy_guard_reg(l, l->scratch, s->width, is_signed);
	}
}

static void cosy_guard_signed_sum(struct cosy_lowering *l, const struct cosy_sum *s)
{
	u64 b = cosy_bound(l, s->b);

	/* If B's sign is known, the result lies on one side of a. */
	if (s->width == 64 && (!s->b.reg || (s64)b >= 0)) {
		bool rises = (s->sub == COSY_ALU_ADD) == ((s64)b >= 0);

		cosy_try_in_scratch(l, s);
		cosy_decline_if(l, rises ? BPF_JSLT : BPF_JSGT, l->scratch, s->a);
		return;
	}
	/* Where one operand has 63 bits, a result that has wrapped has more. */
	if (b > S32_MAX && (s->b.reg || b != (u64)(s32)b))
		cosy_guard(l, s->a, 63, true);
	cosy_try_in_scratch(l, s);
	cosy_guard_reg(l, l->scratch, min(s->width, 63U), true);
}

static void cosy_guard_unsigned_sum(struct cosy_lowering *l, const struct cosy_sum *s)
{
	if (s->sub == COSY_ALU_SUB) {
		cosy_guard(l, s->a, s->width, false);
		cosy_decline_if(l, BPF_JLT, cosy_in_reg(l, s->a, l->scratch), s->b);
	} else if (!s->b.reg && s->b.imm <= cosy_most(s)) {
		cosy_decline_if(l, BPF_JGT, cosy_in_reg(l, s->a, l->scratch),
				COSY_CONST(cosy_most(s) - s->b.imm));
	} else {
		cosy_try_in_scratch(l, s);
		if (cosy_result_bound(l, s) == U64_MAX)
			cosy_decline_if(l, BPF_JLT, l->scratch, s->a);
		if (s->width < 64)
			cosy_guard_reg(l, l->scratch, s->width, false);
	}
}

/* The commonest checked op, x += y, is done first and taken back if it has carried. */
static bool cosy_accumulate(struct cosy_lowering *l, const struct cosy_sum *s)
{
	struct bpf_insn undo = { BPF_ALU64 | BPF_SUB | BPF_X, l->homes[s->dst] };

	if (s->sub != COSY_ALU_ADD || s->type != COSY_U64 || s->a.reg != s->dst ||
	    undo.dst_reg == COSY_NO_HOME || !s->b.reg || s->b.reg == s->dst)
		return false;
	undo.src_reg = cosy_in_reg(l, s->b, l->scratch);
	cosy_emit_reg(l, BPF_ADD, undo.dst_reg, undo.src_reg);
	cosy_emit_if(l, BPF_JLT | BPF_X, undo.dst_reg, undo.src_reg, 0, cosy_new_stub(l, &undo));
	cosy_assign(l, s->dst, undo.dst_reg, U64_MAX);
	return true;
}

/* The processor faults on a divisor of 0, and may on one of -1. */
static void cosy_guard_divisor(struct cosy_lowering *l, const struct cosy_sum *s)
{
	bool is_signed = cosy_is_signed(s->type);
	u8 divisor;

	if (!s->b.reg && s->b.imm + is_signed > is_signed)
		return;
	divisor = cosy_in_reg(l, s->b, l->scratch);
	cosy_decline_if(l, BPF_JEQ, divisor, COSY_CONST(0));
	if (is_signed)
		cosy_decline_if(l, BPF_JEQ, divisor, COSY_CONST(-1));
}

/* Returns whether the result will then fit its type. */
static bool cosy_guard_overflow(struct cosy_lowering *l, const struct cosy_sum *s)
{
	bool is_signed = cosy_is_signed(s->type);

	switch (s->sub) {
	case COSY_ALU_MOV:
		cosy_guard(l, s->b, s->width, is_signed);
		return true;
	case COSY_ALU_ADD:
	case COSY_ALU_SUB:
		(is_signed ? cosy_guard_signed_sum : cosy_guard_unsigned_sum)(l, s);
		return true;
	case COSY_ALU_MUL:
		cosy_guard_product(l, s);
		return true;
	case COSY_ALU_DIV:
	case COSY_ALU_REM:
		cosy_guard(l, s->a, s->width, is_signed);
		return true;
	default:
		cosy_guard(l, s->b, __ffs64(s->width), false);
		return false;
	}
}

static void cosy_shift(struct cosy_lowering *l, const struct cosy_sum *s, u8 class, u8 to)
{
	u8 code = s->sub == COSY_ALU_SHR && cosy_is_signed(s->type) ? BPF_ARSH :
								     cosy_bpf_ops[s->sub];
	u8 count = cosy_other(l, to);

	if (!s->b.reg) {
		cosy_emit(l, class | code | BPF_K, to, 0, 0, s->b.imm & (s->width - 1));
		return;
	}
	if (s->checked || cosy_bound(l, s->b) < s->width) {
		count = cosy_in_reg(l, s->b, count);
	} else {
		cosy_fetch(l, count, s->b);
		cosy_emit_imm(l, BPF_AND, count, s->width - 1);
	}
	cosy_emit(l, class | code | BPF_X, to, count, 0, 0);
}

/* By a constant */
static void cosy_rotate(struct cosy_lowering *l, const struct cosy_sum *s, u8 to)
{
	u8 class = s->width == 64 ? BPF_ALU64 : BPF_ALU, rest = cosy_other(l, to);
	unsigned int count = s->b.imm & (s->width - 1);

	if (s->width < 32)
		cosy_emit_imm(l, BPF_AND, to, cosy_ones(s->width));
	cosy_emit_reg(l, BPF_MOV, rest, to);
	cosy_emit(l, class | BPF_LSH | BPF_K, to, 0, 0, count);
	cosy_emit(l, class | BPF_RSH | BPF_K, rest, 0, 0, -count & (s->width - 1));
	cosy_emit(l, class | BPF_OR | BPF_X, to, rest, 0, 0);
}

static void cosy_choose(struct cosy_lowering *l, const struct cosy_sum *s, u8 to)
{
	u8 keep = cosy_test_of(s->sub == COSY_ALU_MIN ? COSY_COND_LE : COSY_COND_GE, s->type);
	u32 skip = cosy_skip_if(l, keep, to, s->b);

	cosy_fetch(l, to, s->b);
	cosy_end_skip(l, skip);
}

static void cosy_truth(struct cosy_lowering *l, const struct cosy_sum *s, u8 to)
{
	u32 skip = cosy_skip_if(l, cosy_test_of(s->sub - COSY_ALU_EQ, s->type),
				cosy_in_reg(l, s->a, l->scratch), s->b);

	cosy_emit_imm(l, BPF_MOV, to, 0);
	cosy_emit(l, BPF_JMP | BPF_JA, 0, 0, 1, 0);
	cosy_end_skip(l, skip);
	cosy_emit_imm(l, BPF_MOV, to, 1);
}

/* Leaves the result in @to, unfitted. Returns a bound that the instructions themselves give. */
static u64 cosy_operate(struct cosy_lowering *l, const struct cosy_sum *s, u8 to)
{
	/* Where only the low half counts, one of 32 bits also clears the other. */
	bool half = s->type == COSY_U32;
	u8 class = half ? BPF_ALU : BPF_ALU64;
	struct cosy_value b = s->b;

	if (s->sub != COSY_ALU_MOV && s->sub < COSY_ALU_EQ)
		cosy_fetch(l, to, s->a);
	switch (s->sub) {
	case COSY_ALU_MOV:
		cosy_fetch(l, to, !b.reg ? COSY_CONST(cosy_fit(b.imm, s->type)) : b);
		return U64_MAX;
	case COSY_ALU_DIV:
	case COSY_ALU_REM:
		cosy_emit(l, BPF_ALU64 | cosy_bpf_ops[s->sub] | BPF_X, to,
			  cosy_in_reg(l, b, cosy_other(l, to)), cosy_is_signed(s->type), 0);
		return U64_MAX;
	case COSY_ALU_SHR:
		cosy_shift(l, s, BPF_ALU64, to);
		return U64_MAX;
	case COSY_ALU_SHL:
		cosy_shift(l, s, class, to);
		break;
	case COSY_ALU_ROL:
		cosy_rotate(l, s, to);
		break;
	case COSY_ALU_MIN:
	case COSY_ALU_MAX:
		cosy_choose(l, s, to);
		return U64_MAX;
	case COSY_ALU_BSWAP:
		if (s->width == 8)
			return U64_MAX;
		cosy_emit(l, BPF_ALU | BPF_END | BPF_TO_BE, to, 0, 0, s->width);
		return cosy_ones(s->width);
	case COSY_ALU_EQ ... COSY_ALU_GE:
		cosy_truth(l, s, to);
		return U64_MAX;
	default:
		cosy_apply(l, class | cosy_bpf_ops[s->sub], to,
			   half && !b.reg ? COSY_CONST((s32)b.imm) : b);
	}
	return half ? U32_MAX : U64_MAX;
}

/* Returns the bound after it. */
static u64 cosy_emit_fit(struct cosy_lowering *l, const struct cosy_sum *s, u8 to)
{
	if (cosy_is_signed(s->type)) {
		cosy_emit(l, BPF_ALU64 | BPF_MOV | BPF_X, to, to, s->width, 0);
		return U64_MAX;
	}
	if (s->width == 32)
		cosy_emit(l, BPF_ALU | BPF_MOV | BPF_X, to, to, 0, 0);
	else
		cosy_emit_imm(l, BPF_AND, to, cosy_most(s));
	return cosy_most(s);
}

static bool cosy_commutes(u8 sub)
{
	return sub == COSY_ALU_ADD || sub == COSY_ALU_MUL ||
	       (sub >= COSY_ALU_AND && sub <= COSY_ALU_XOR);
}

void cosy_lower_alu(struct cosy_lowering *l, const struct cosy_op *op)
{
	u8 region = cosy_guess_region(l, op), to = l->homes[op->dst];
	struct cosy_sum s = {
		op->sub, op->type, op->dst, 8 * cosy_size_of(op->type),
		op->mode != COSY_OVERFLOW_WRAP, COSY_REG(op->a), cosy_operand(l, op->b, op->imm),
	};
	bool shifts = s.sub == COSY_ALU_SHL || s.sub == COSY_ALU_SHR, fits = false;
	u64 bound;

	if (cosy_commutes(s.sub) && s.b.reg == s.dst && !s.b.imm)
		swap(s.a, s.b);
	if (to == COSY_NO_HOME || (s.b.reg == s.dst && s.a.reg != s.dst && s.sub != COSY_ALU_MOV))
		to = l->scratch;
	bound = cosy_result_bound(l, &s);

	if (s.sub == COSY_ALU_DIV || s.sub == COSY_ALU_REM)
		cosy_guard_divisor(l, &s);
	if (s.checked && (shifts || bound > cosy_most(&s) || bound == U64_MAX)) {
		if (cosy_accumulate(l, &s))
			goto out;
		fits = cosy_guard_overflow(l, &s);
	}
	bound = min(bound, cosy_operate(l, &s, to));
	if (bound > cosy_most(&s) && s.width < 64 && !fits)
		bound = cosy_emit_fit(l, &s, to);
	cosy_assign(l, s.dst, to, bound);
	if (fits && !cosy_is_signed(s.type))
		cosy_learn(l, s.dst, cosy_most(&s));
out:
	if (s.sub <= COSY_ALU_ADD && s.width == 64)
		l->regions[s.dst] = region;
}
