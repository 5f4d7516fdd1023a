// SPDX-License-Identifier: GPL-2.0
/*
 * Loads and stores. The region is a guess, and the address less the region's own
 * is then checked as an offset, in 64 bits. A wrong guess fails that check as a bad
 * address does, and the op is declined.
 *
 * The offset is split into an index, which is in a register, and a small constant.
 * A check shows that the index is not negative, and that some bytes from there on lie
 * in the region's flat part. Accesses that follow may use those bytes without another.
 */
#include "lower_emit.h"

/* The constants that an instruction's own offset takes */
#define COSY_NEAR		0x4000
#define COSY_REACH		S16_MAX
/* How far a check looks for accesses to serve, and how much it adds for those that may not run */
#define COSY_LOOK_AHEAD		200
#define COSY_MAYBE_BYTES	256

/* For an access or a sum. It follows the order of the text, and nothing rests on it. */
u8 cosy_guess_region(const struct cosy_lowering *l, const struct cosy_op *op)
{
	/* A small negative constant belongs to the region above it. */
	u64 named = (op->imm + BIT_ULL(COSY_REGION_SHIFT - 1)) >> COSY_REGION_SHIFT;

	if (named && named < COSY_NR_REGIONS)
		return named;
	return named ? 0 : l->regions[op->a] ?: l->regions[op->b];
}

/* How long a region is in every run */
static u64 cosy_least_len(const struct cosy_lowering *l, u8 region)
{
	if (region == COSY_REGION_WINDOW)
		return max_t(u64, l->code->window_len, sizeof(struct cosy_frame));
	return region == COSY_REGION_DATA ? l->code->data_len : 0;
}

/* Where @op's bytes end, counted from @p, or U64_MAX if an instruction cannot reach them */
static u64 cosy_end_from(const struct cosy_range *p, const struct cosy_op *op)
{
	u64 at = op->imm - p->start;

	if (op->a != p->a || op->b != p->b || at > COSY_REACH)
		return U64_MAX;
	return at + cosy_size_of(op->type);
}

/* Lengthens @p for the accesses after @op. Returns whether there are any. */
static bool cosy_look_ahead(const struct cosy_lowering *l, const struct cosy_op *op,
			    struct cosy_range *p)
{
	u64 most = COSY_REACH, maybe = p->len + COSY_MAYBE_BYTES;
	unsigned int left = COSY_LOOK_AHEAD;
	bool any = false;

	while (left-- && op->dst != p->a && op->dst != p->b) {
		op++;
		if (l->places[cosy_index(l, op)].entry || cosy_needs_handler(op) ||
		    (op->code >= DO_CALL && op->code <= DO_FAIL))
			break;
		if (op->code == DO_BRANCH)
			most = maybe;
		if (cosy_is_access(op) && cosy_end_from(p, op) <= max(most, p->len)) {
			p->len = max(p->len, cosy_end_from(p, op));
			any = true;
		}
	}
	return any;
}

/* Returns the register that has @p's offset in its region. */
static u8 cosy_index_reg(struct cosy_lowering *l, const struct cosy_range *p, u64 offset)
{
	u8 first = p->a ?: p->b, second = p->a ? p->b : 0;

	if (!second && !offset)
		return cosy_in_reg(l, COSY_REG(first), COSY_POINTER);
	cosy_fetch(l, COSY_POINTER, first ? COSY_REG(first) : COSY_CONST(offset));
	if (second)
		cosy_apply(l, BPF_ALU64 | BPF_ADD, COSY_POINTER, COSY_REG(second));
	if (first && offset)
		cosy_apply(l, BPF_ALU64 | BPF_ADD, COSY_POINTER, COSY_CONST(offset));
	return COSY_POINTER;
}

/*
 * Declines unless @index, which is at most @bound, is below the limit that this leaves
 * in the scratch register: the flat length less @len - 1, which may be negative.
 * COSY_MACHINE stands for an index of 0 that is in no register, and leaves no limit.
 */
static void cosy_check(struct cosy_lowering *l, u8 region, u8 index, u64 bound, u64 len)
{
	bool positive = len - 1 <= cosy_least_len(l, region);

	if (!positive && (s64)bound < 0)
		cosy_decline_if(l, BPF_JSLT, index, COSY_CONST(0));
	cosy_emit_get(l, BPF_W, l->scratch, COSY_AT(flat) + region * sizeof(u32));
	if (index == COSY_MACHINE) {
		cosy_decline_if(l, BPF_JLT, l->scratch, COSY_CONST(len));
		return;
	}
	if (len > 1)
		cosy_emit_imm(l, BPF_SUB, l->scratch, len - 1);
	cosy_emit_if(l, (positive ? BPF_JGE : BPF_JSGE) | BPF_X, index, l->scratch, 0,
		     cosy_stub(l));
}

/* Sets @to to @index bytes into the region, or under a wrong guess at the check to NULL. */
static void cosy_point(struct cosy_lowering *l, u8 to, u8 region, u8 index, bool masked)
{
	s16 base = COSY_AT(base) + region * sizeof(u8 *);

	if (masked) {
		cosy_emit(l, BPF_ALU | BPF_MOV | BPF_X, l->mask, index, 0, 0);
		cosy_emit_get(l, BPF_DW, to, base);
		cosy_emit_reg(l, BPF_ADD, to, l->mask);
		cosy_emit_reg(l, BPF_SUB, l->mask, l->scratch);
		cosy_emit_imm(l, BPF_ARSH, l->mask, 63);
		cosy_emit_reg(l, BPF_AND, to, l->mask);
	} else if (index == to) {
		cosy_emit_get(l, BPF_DW, l->scratch, base);
		cosy_emit_reg(l, BPF_ADD, to, l->scratch);
	} else {
		cosy_emit_get(l, BPF_DW, to, base);
		if (index != COSY_MACHINE)
			cosy_emit_reg(l, BPF_ADD, to, index);
	}
}

/* Whether a store needs the scratch register for its value */
static bool cosy_needs_scratch(const struct cosy_lowering *l, const struct cosy_op *op)
{
	return op->code == DO_STORE && op->c && (op->mode || l->homes[op->c] == COSY_NO_HOME);
}

/*
 * How many bytes every run has from an index of at most @bound on. With masks the index
 * is cut to the bits of its bound, and must then still stay in the program's own memory.
 */
static u64 cosy_sure_len(const struct cosy_lowering *l, const struct cosy_range *p, u64 bound)
{
	u64 least = cosy_least_len(l, p->region), masked = cosy_ones(fls64(bound));
	u64 own = least + (p->region == COSY_REGION_DATA ? COSY_DATA_SLACK : 0);

	if (bound > least)
		return 0;
	if (!l->masks || !(p->a | p->b))
		return least - bound;
	return masked > own ? 0 : min(least - bound, own - masked);
}

/* Copies to @p a range that has @op's bytes, among the first @nr. */
static bool cosy_recall_range(const struct cosy_lowering *l, const struct cosy_op *op, int nr,
			      struct cosy_range *p)
{
	int i;

	for (i = 0; i < nr; i++) {
		*p = l->ranges[i];
		if (p->id && cosy_end_from(p, op) <= p->len)
			return true;
	}
	return false;
}

static void cosy_note_range(struct cosy_lowering *l, unsigned int i, const struct cosy_range *p)
{
	l->ranges[i] = *p;
	l->ranges[i].id = ++l->nr_ranges;
}

/* Fills @p for @op, and returns the register that points there. */
static u8 cosy_locate(struct cosy_lowering *l, const struct cosy_op *op, struct cosy_range *p)
{
	u64 near = (s32)op->imm < 0 ? 0 : op->imm % COSY_NEAR, offset, bound, sure;
	/* A mask is made from the check's limit, and so is not kept. */
	bool known = !l->masks && cosy_recall_range(l, op, COSY_NR_RANGES, p), shared, masked;
	u8 index = COSY_MACHINE, to = l->scratch;
	struct cosy_range wanted;

	if (!known)
		*p = (struct cosy_range){
			0, op->a, op->b, cosy_guess_region(l, op), op->imm - near,
			near + cosy_size_of(op->type),
		};
	offset = p->start - ((u64)p->region << COSY_REGION_SHIFT);
	bound = cosy_bound_sum(cosy_bound_sum(l->bounds[p->a], l->bounds[p->b]), offset);
	sure = known ? p->len : cosy_sure_len(l, p, bound);
	masked = l->masks && p->len > sure;
	wanted = *p;
	shared = cosy_look_ahead(l, op, &wanted);

	if (p->a || p->b || offset || masked)
		index = cosy_index_reg(l, p, offset);
	if (p->len <= sure) {
		p->len = sure;
		if (l->masks && (p->a | p->b))
			cosy_emit_imm(l, BPF_AND, index, cosy_ones(fls64(bound)));
	} else {
		p->len = wanted.len;
		cosy_check(l, p->region, index, bound, p->len);
		cosy_note_range(l, 1 + l->nr_checks++ % (COSY_NR_RANGES - 1), p);
	}
	if (shared || masked || index == COSY_POINTER || cosy_needs_scratch(l, op))
		to = COSY_POINTER;
	cosy_point(l, to, p->region, index, masked);
	if (to == COSY_POINTER)
		cosy_note_range(l, 0, p);
	return to;
}

static u8 cosy_bpf_size(u8 type)
{
	static const u8 sizes[] = { BPF_B, BPF_H, BPF_W, BPF_DW };

	return sizes[type & COSY_U64];
}

static void cosy_emit_load(struct cosy_lowering *l, const struct cosy_op *op, u8 from, s16 at)
{
	unsigned int width = 8 * cosy_size_of(op->type);
	bool extends = cosy_is_signed(op->type) && width < 64, swaps = op->mode && width > 8;
	u8 to = l->homes[op->dst] == COSY_NO_HOME ? l->scratch : l->homes[op->dst];

	cosy_emit(l, BPF_LDX | (extends && !swaps ? BPF_MEMSX : BPF_MEM) | cosy_bpf_size(op->type),
		  to, from, at, 0);
	if (swaps)
		cosy_emit(l, BPF_ALU | BPF_END | BPF_TO_BE, to, 0, 0, width);
	if (swaps && extends)
		cosy_emit(l, BPF_ALU64 | BPF_MOV | BPF_X, to, to, width, 0);
	cosy_assign(l, op->dst, to, cosy_fit(U64_MAX, op->type));
}

static void cosy_emit_store(struct cosy_lowering *l, const struct cosy_op *op, u8 to, s16 at)
{
	unsigned int width = 8 * cosy_size_of(op->type);
	u8 from = l->homes[op->c];

	if (!op->c) {
		cosy_emit(l, BPF_ST | BPF_MEM | cosy_bpf_size(op->type), to, 0, at, 0);
		return;
	}
	if (cosy_needs_scratch(l, op)) {
		from = l->scratch;
		cosy_fetch(l, from, COSY_REG(op->c));
		if (op->mode && width > 8)
			cosy_emit(l, BPF_ALU | BPF_END | BPF_TO_BE, from, 0, 0, width);
	}
	cosy_emit(l, BPF_STX | BPF_MEM | cosy_bpf_size(op->type), to, from, at, 0);
}

void cosy_lower_access(struct cosy_lowering *l, const struct cosy_op *op)
{
	struct cosy_range p;
	u8 reg = cosy_recall_range(l, op, 1, &p) ? COSY_POINTER : cosy_locate(l, op, &p);

	if (op->code == DO_LOAD) {
		cosy_emit_load(l, op, reg, op->imm - p.start);
		return;
	}
	/* Constants and lent pages are not the run's to change. */
	if (p.region == COSY_REGION_DATA) {
		cosy_emit_goto(l, cosy_stub(l));
		l->reachable = false;
		return;
	}
	if (p.region != COSY_REGION_WINDOW) {
		cosy_emit_get(l, BPF_B, cosy_other(l, reg), COSY_AT(lent));
		cosy_decline_if(l, BPF_JEQ, cosy_other(l, reg), COSY_CONST(p.region));
	}
	cosy_emit_store(l, op, reg, op->imm - p.start);
}
