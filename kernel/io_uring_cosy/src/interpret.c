// SPDX-License-Identifier: GPL-2.0
/*
 * The inner loop. It runs the common ops for as long as they succeed, and
 * leaves every rare op and every failure to machine.c.
 */
#include "intrinsic_short.h"

/* Lending bytes costs so many times less fuel than copying them. */
#define COSY_LOAN_DISCOUNT	16

#define DST	m->regs[op->dst]
#define A	m->regs[op->a]

#define FORMS(name)						\
	[DO_##name] = &&sum_##name,				\
	[DO_##name + DO_B_REGISTER] = &&register_##name,	\
	[DO_##name + DO_B_CONSTANT] = &&constant_##name

static __always_inline bool cosy_load_from(struct cosy_machine *m, const struct cosy_op *op,
					   unsigned int region, u64 offset, u8 type, u8 mode,
					   u64 *value)
{
	/* The offset has bits 32 to 34 clear, so this cannot wrap. */
	u64 last = offset + cosy_size_of(type) - 1, flat = m->flat[region];

	if (unlikely(last >= flat)) {
		if (!cosy_load(m, offset | (u64)region << COSY_REGION_SHIFT, type, mode, &DST))
			return false;
		*value = DST;
		return true;
	}
	offset &= array_index_mask_nospec(last, flat);
	*value = cosy_get(m->base[region] + offset, type, mode);
	DST = *value;
	return true;
}

static __always_inline bool cosy_load_op(struct cosy_machine *m, const struct cosy_op *op,
					 u64 addr, u8 type, u8 mode)
{
	u64 value;

	return cosy_load_from(m, op, cosy_region(addr), cosy_offset(addr), type, mode, &value);
}

static __always_inline bool cosy_load_at(struct cosy_machine *m, const struct cosy_op *op,
					 u8 type, u64 *value)
{
	return cosy_load_from(m, op, op->c % COSY_NR_REGIONS, op->mask, type, 0, value);
}

/* Whether the branch @op is taken, after the load in front of it has given @value */
static __always_inline bool cosy_taken(const struct cosy_op *op, u64 value)
{
	return value - op[-1].test.first <= (u64)op[-1].test.span;
}

static __always_inline bool cosy_store_op(struct cosy_machine *m, const struct cosy_op *op,
					  u64 addr, u8 type)
{
	/* The window holds a frame, so it is longer than any value. */
	u64 starts = m->flat[COSY_REGION_WINDOW] - cosy_size_of(type) + 1;
	u64 value = m->regs[op->c];

	if (unlikely(addr >= starts))
		return cosy_store(m, addr, type, 0, value);
	memcpy(m->base[COSY_REGION_WINDOW] + array_index_nospec(addr, starts),
	       &value, cosy_size_of(type));
	return true;
}

/* Takes only the common cases, which set up the run's next view or bind one again. */
static __always_inline bool cosy_view_op(struct cosy_machine *m, const struct cosy_op *op)
{
	const struct cosy_args *args = cosy_args_of(m, op);
	u64 addr = cosy_arg(m, args, COSY_A), len = cosy_arg(m, args, COSY_B);
	u8 *backing;

	if (op->sub > m->nr_views || !m->views || addr >> COSY_REGION_SHIFT ||
	    len - 1 >= COSY_MAX_WINDOW || !cosy_whole(m, addr, &len, &backing))
		return false;
	if (op->sub == m->nr_views)
		cosy_add_view(m, backing, len);
	else
		cosy_view_bind(m, array_index_nospec(op->sub, COSY_MAX_VIEWS), addr, len);
	return true;
}

/**
 * cosy_interpret - run ops from m->op on
 * @m: the machine
 *
 * An op that is left to machine.c has had no effect yet.
 *
 * Return: an enum cosy_pause, or the negative result of the step or intrinsic at m->op.
 */
s64 cosy_interpret(struct cosy_machine *m)
{
	static const void * const labels[256] __annotate_jump_table = {
		FORMS(MOV), FORMS(ADD), FORMS(SUB), FORMS(MUL), FORMS(AND), FORMS(OR),
		FORMS(XOR), FORMS(SHL), FORMS(SHR), FORMS(ROL), FORMS(EQ), FORMS(NE), FORMS(LT),
		FORMS(MIN), FORMS(MAX), FORMS(DIV), FORMS(REM), FORMS(ADD_TRAP),
		FORMS(SUB_TRAP), FORMS(MUL_TRAP), FORMS(ADD_TRAP_I32), FORMS(ADD_TRAP_I64),
		FORMS(MOV_NARROW), FORMS(ADD_NARROW), FORMS(SUB_NARROW), FORMS(MUL_NARROW),
		FORMS(AND_NARROW), FORMS(OR_NARROW), FORMS(XOR_NARROW), FORMS(SHL_NARROW),
		FORMS(SHR_NARROW), FORMS(ADD_TRAP_NARROW), FORMS(SUB_TRAP_NARROW), FORMS(ALU),
		FORMS(JEQ), FORMS(JNE), FORMS(JLT), FORMS(JLE), FORMS(JGT), FORMS(JGE),
		FORMS(JLT_SIGNED), FORMS(JLE_SIGNED), FORMS(JGT_SIGNED), FORMS(JGE_SIGNED),
		FORMS(LOOP), FORMS(LOOP_SIGNED), FORMS(LOAD8), FORMS(LOAD16), FORMS(LOAD32),
		FORMS(LOAD64), FORMS(LOAD16_BE), FORMS(LOAD32_BE), FORMS(LOAD64_BE),
		FORMS(LOAD), FORMS(STORE8), FORMS(STORE16), FORMS(STORE32), FORMS(STORE64),
		FORMS(STORE),
		[DO_STORE64 + 1 ... DO_B_REGISTER - 1] = &&out,
		[DO_STORE64 + DO_B_REGISTER + 1 ... DO_B_CONSTANT - 1] = &&out,
		[DO_STORE64 + DO_B_CONSTANT + 1 ... DO_LOAD8_AT - 1] = &&out,
		[DO_LOAD8_AT] = &&load8_at,
		[DO_LOAD16_AT] = &&load16_at,
		[DO_LOAD32_AT] = &&load32_at,
		[DO_LOAD64_AT] = &&load64_at,
		[DO_TEST8_AT] = &&test8_at,
		[DO_TEST16_AT] = &&test16_at,
		[DO_TEST32_AT] = &&test32_at,
		[DO_TEST64_AT] = &&test64_at,
		[DO_JUMP] = &&always,
		[DO_INTRINSIC] = &&intrinsic,
		[DO_COPY] = &&copy,
		[DO_COMPARE] = &&compare,
		[DO_FIND_BYTE] = &&find_byte,
		[DO_FIND] = &&find,
		[DO_SEARCH64] = &&search64,
		[DO_SEARCH64_AT] = &&search64_at,
		[DO_FORMAT64] = &&format64,
		[DO_GETPID] = &&getpid,
		[DO_QUERY] = &&query,
		[DO_STEP] = &&step,
		[DO_READ_VIEW] = &&read_view,
		[DO_READ_ANY] = &&read_any,
		[DO_VIEW] = &&view,
		[DO_EXIT] = &&exit,
		[DO_EXIT + 1 ... 255] = &&out,
	};
	const struct cosy_op *op = m->op;
	s64 fuel = m->fuel, wide;
	u64 value, fitted;

	/* Only this op can be half done, which no short way expects. */
	if (unlikely(m->done)) {
		if (cosy_op_is_step(op))
			goto step;
		goto intrinsic;
	}
	for (;; op++) {
		goto *labels[op->code];

#define B		(m->regs[op->b] + op->imm)
#define OP(name)	sum_##name
#include "interpret_ops.h"

#define B		(m->regs[op->b])
#define OP(name)	register_##name
#include "interpret_ops.h"

#define B		(op->imm)
#define OP(name)	constant_##name
#include "interpret_ops.h"

load8_at:
		if (unlikely(!cosy_load_at(m, op, COSY_U8, &value)))
			goto out;
		continue;
load16_at:
		if (unlikely(!cosy_load_at(m, op, COSY_U16, &value)))
			goto out;
		continue;
load32_at:
		if (unlikely(!cosy_load_at(m, op, COSY_U32, &value)))
			goto out;
		continue;
load64_at:
		if (unlikely(!cosy_load_at(m, op, COSY_U64, &value)))
			goto out;
		continue;
test8_at:
		if (unlikely(!cosy_load_at(m, op, COSY_U8, &value)))
			goto out;
		if (cosy_taken(++op, value))
			goto jump;
		continue;
test16_at:
		if (unlikely(!cosy_load_at(m, op, COSY_U16, &value)))
			goto out;
		if (cosy_taken(++op, value))
			goto jump;
		continue;
test32_at:
		if (unlikely(!cosy_load_at(m, op, COSY_U32, &value)))
			goto out;
		if (cosy_taken(++op, value))
			goto jump;
		continue;
test64_at:
		if (unlikely(!cosy_load_at(m, op, COSY_U64, &value)))
			goto out;
		if (cosy_taken(++op, value))
			goto jump;
		continue;
view:
		if (unlikely(!cosy_view_op(m, op)))
			goto out;
		continue;
always:
		barrier();
jump:
		wide = op->jump;
		op = (const void *)((const u8 *)(op + 1) + wide);
		fuel += wide;
		if (unlikely(fuel < 0))
			goto no_fuel;
		goto *labels[op->code];
getpid:
		value = cosy_getpid();
		DST = value;
		continue;
query:
		value = cosy_query(cosy_args_of(m, op));
		DST = value;
		continue;
copy:
		wide = cosy_short_copy(m, op);
		goto shortly;
compare:
		wide = cosy_short_compare(m, op);
		goto shortly;
find_byte:
		wide = cosy_short_find_byte(m, op);
		goto shortly;
find:
		wide = cosy_short_find(m, op);
		goto shortly;
format64:
		wide = cosy_short_format(m, op);
		goto shortly;
search64:
		wide = cosy_short_search(m, op, false);
		goto shortly;
search64_at:
		wide = cosy_short_search(m, op, true);
shortly:
		if (likely(wide)) {
			fuel -= wide;
			if (likely(fuel >= 0))
				continue;
			break;
		}
intrinsic:
		m->fuel = fuel;
		wide = cosy_intrinsic(m, op);
		fuel = m->fuel;
		if (unlikely(wide))
			goto save;
		goto finished;
read_any:
		value = cosy_arg(m, cosy_args_of(m, op), COSY_FIELD_ADDR);
		if (cosy_offset(value) || cosy_region(value) < COSY_REGION_VIEW)
			goto step;
		value = cosy_region(value) - COSY_REGION_VIEW;
		goto lend;
read_view:
		value = op->sub;
lend:
		wide = cosy_lend(m, value, cosy_args_of(m, op));
		if (likely(wide >= 0)) {
			fuel -= m->step_fuel + COSY_BYTES_FUEL((u64)wide / COSY_LOAN_DISCOUNT);
			if (likely(!cosy_undoing(m)))
				m->renewed = m->limit - fuel;
			DST = wide;
			if (likely(fuel >= 0))
				continue;
			break;
		}
step:
		if (unlikely(m->lent))
			cosy_end_loan_for(m, cosy_args_of(m, op));
		m->fuel = fuel - m->step_fuel;
		wide = cosy_step(m, cosy_args_of(m, op));
		fuel = m->fuel;
		if (likely(!cosy_undoing(m)))
			m->renewed = cosy_spent(m);
		if (unlikely(wide < 0))
			goto save;
		DST = wide;
finished:
		m->done = 0;
		m->carried = 0;
		if (unlikely(fuel < 0))
			break;
	}
	op++;
no_fuel:
	wide = COSY_PAUSE_FUEL;
	goto save;
exit:
	wide = COSY_PAUSE_EXIT;
	if (likely(!cosy_undoing(m)))
		goto save;
out:
	wide = COSY_PAUSE_OP;
save:
	m->op = op;
	m->fuel = fuel;
	return wide;
}
