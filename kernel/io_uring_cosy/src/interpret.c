// SPDX-License-Identifier: GPL-2.0
/*
 * The inner loop. It runs the common ops for as long as they succeed, and
 * leaves every rare op and every failure to machine.c.
 */
#include "memory.h"

#define DST	m->regs[op->dst]
#define A	m->regs[op->a]
#define B	(m->regs[op->b] + op->imm)

static __always_inline bool cosy_load_op(struct cosy_machine *m,
					 const struct cosy_op *op, u8 type, u8 mode)
{
	u64 addr = A + B, offset = cosy_offset(addr);
	/* The offset has bits 32 to 34 clear, so this cannot wrap. */
	u64 last = offset + cosy_size_of(type) - 1;
	unsigned int region = cosy_region(addr);

	if (unlikely(last >= m->flat[region]))
		return cosy_load(m, addr, type, mode, &DST);
	offset &= array_index_mask_nospec(last, m->flat[region]);
	DST = cosy_get(m->base[region] + offset, type, mode);
	return true;
}

static __always_inline bool cosy_store_op(struct cosy_machine *m,
					  const struct cosy_op *op, u8 type)
{
	/* The window holds a frame, so it is longer than any value. */
	u64 starts = m->flat[COSY_REGION_WINDOW] - cosy_size_of(type) + 1;
	u64 addr = A + B, value = m->regs[op->c];

	if (unlikely(addr >= starts))
		return cosy_store(m, addr, type, 0, value);
	memcpy(m->base[COSY_REGION_WINDOW] + array_index_nospec(addr, starts),
	       &value, cosy_size_of(type));
	return true;
}

/**
 * cosy_interpret - run ops from m->op on
 * @m: the machine
 * @result: for COSY_PAUSE_STEP, what the step returned
 *
 * An op that is left to machine.c has had no effect yet.
 *
 * Return: why it stopped.
 */
enum cosy_pause cosy_interpret(struct cosy_machine *m, s64 *result)
{
	enum cosy_pause pause = COSY_PAUSE_OP;
	const struct cosy_op *op = m->op;
	s64 fuel = m->fuel, wide;
	u64 value;

	for (;; op++) {
dispatch:
		switch (op->code) {
		case DO_MOV:
			DST = B;
			continue;
		case DO_ADD:
			DST = A + B;
			continue;
		case DO_SUB:
			DST = A - B;
			continue;
		case DO_MUL:
			DST = A * B;
			continue;
		case DO_AND:
			DST = A & B;
			continue;
		case DO_OR:
			DST = A | B;
			continue;
		case DO_XOR:
			DST = A ^ B;
			continue;
		case DO_SHL_IMM:
			DST = A << op->imm;
			continue;
		case DO_SHR_IMM:
			DST = A >> op->imm;
			continue;
		case DO_ROL:
			value = B;
			DST = A << (value & 63) | A >> (-value & 63);
			continue;
		case DO_EQ:
			DST = A == B;
			continue;
		case DO_NE:
			DST = A != B;
			continue;
		case DO_LT:
			DST = A < B;
			continue;
		case DO_MIN:
			DST = min(A, B);
			continue;
		case DO_MAX:
			DST = max(A, B);
			continue;
		case DO_DIV:
			if (unlikely(!B))
				goto out;
			DST = A / B;
			continue;
		case DO_REM:
			if (unlikely(!B))
				goto out;
			DST = A % B;
			continue;
		case DO_ADD_TRAP:
			if (unlikely(check_add_overflow(A, B, &value)))
				goto out;
			DST = value;
			continue;
		case DO_SUB_TRAP:
			if (unlikely(check_sub_overflow(A, B, &value)))
				goto out;
			DST = value;
			continue;
		case DO_MUL_TRAP:
			if (unlikely(check_mul_overflow(A, B, &value)))
				goto out;
			DST = value;
			continue;
		case DO_ADD_TRAP_I32:
			if (unlikely(check_add_overflow((s64)A, (s64)B, &wide) ||
				     wide != (s32)wide))
				goto out;
			DST = wide;
			continue;
		case DO_ADD_TRAP_I64:
			if (unlikely(check_add_overflow((s64)A, (s64)B, &wide)))
				goto out;
			DST = wide;
			continue;
		case DO_MOV_NARROW:
			DST = B & op->mask;
			continue;
		case DO_ADD_NARROW:
			DST = (A + B) & op->mask;
			continue;
		case DO_SUB_NARROW:
			DST = (A - B) & op->mask;
			continue;
		case DO_MUL_NARROW:
			DST = (A * B) & op->mask;
			continue;
		case DO_AND_NARROW:
			DST = A & B & op->mask;
			continue;
		case DO_OR_NARROW:
			DST = (A | B) & op->mask;
			continue;
		case DO_XOR_NARROW:
			DST = (A ^ B) & op->mask;
			continue;
		case DO_SHL_IMM_NARROW:
			DST = (A << op->imm) & op->mask;
			continue;
		case DO_SHR_IMM_NARROW:
			DST = (A >> op->imm) & op->mask;
			continue;
		case DO_ADD_TRAP_NARROW:
			if (unlikely(check_add_overflow(A, B, &value) || value > op->mask))
				goto out;
			DST = value;
			continue;
		case DO_SUB_TRAP_NARROW:
			if (unlikely(check_sub_overflow(A, B, &value) || value > op->mask))
				goto out;
			DST = value;
			continue;
		case DO_ALU: {
			u64 fitted;

			if (unlikely(cosy_alu(op, A, B, &fitted)))
				goto out;
			DST = fitted;
			continue;
		}

		case DO_JUMP:
			break;
		case DO_JEQ:
			if (A == B)
				break;
			continue;
		case DO_JNE:
			if (A != B)
				break;
			continue;
		case DO_JLT:
			if (A < B)
				break;
			continue;
		case DO_JLE:
			if (A <= B)
				break;
			continue;
		case DO_JGT:
			if (A > B)
				break;
			continue;
		case DO_JGE:
			if (A >= B)
				break;
			continue;
		case DO_JLT_SIGNED:
			if ((s64)A < (s64)B)
				break;
			continue;
		case DO_JLE_SIGNED:
			if ((s64)A <= (s64)B)
				break;
			continue;
		case DO_JGT_SIGNED:
			if ((s64)A > (s64)B)
				break;
			continue;
		case DO_JGE_SIGNED:
			if ((s64)A >= (s64)B)
				break;
			continue;
		case DO_LOOP:
			value = B;
			if (++DST < value)
				break;
			continue;
		case DO_LOOP_SIGNED:
			value = B;
			wide = ++DST;
			if (wide < (s64)value)
				break;
			continue;

		case DO_LOAD8:
			if (unlikely(!cosy_load_op(m, op, COSY_U8, 0)))
				goto out;
			continue;
		case DO_LOAD16:
			if (unlikely(!cosy_load_op(m, op, COSY_U16, 0)))
				goto out;
			continue;
		case DO_LOAD32:
			if (unlikely(!cosy_load_op(m, op, COSY_U32, 0)))
				goto out;
			continue;
		case DO_LOAD64:
			if (unlikely(!cosy_load_op(m, op, COSY_U64, 0)))
				goto out;
			continue;
		case DO_LOAD16_BE:
			if (unlikely(!cosy_load_op(m, op, COSY_U16, COSY_MODE_BIG_ENDIAN)))
				goto out;
			continue;
		case DO_LOAD32_BE:
			if (unlikely(!cosy_load_op(m, op, COSY_U32, COSY_MODE_BIG_ENDIAN)))
				goto out;
			continue;
		case DO_LOAD64_BE:
			if (unlikely(!cosy_load_op(m, op, COSY_U64, COSY_MODE_BIG_ENDIAN)))
				goto out;
			continue;
		case DO_LOAD:
			if (unlikely(!cosy_load(m, A + B, op->type, op->mode, &DST)))
				goto out;
			continue;
		case DO_STORE8:
			if (unlikely(!cosy_store_op(m, op, COSY_U8)))
				goto out;
			continue;
		case DO_STORE16:
			if (unlikely(!cosy_store_op(m, op, COSY_U16)))
				goto out;
			continue;
		case DO_STORE32:
			if (unlikely(!cosy_store_op(m, op, COSY_U32)))
				goto out;
			continue;
		case DO_STORE64:
			if (unlikely(!cosy_store_op(m, op, COSY_U64)))
				goto out;
			continue;
		case DO_STORE:
			if (unlikely(!cosy_store(m, A + B, op->type, op->mode,
						 m->regs[op->c])))
				goto out;
			continue;

		case DO_QUERY:
			value = cosy_query(cosy_args_of(m, op));
			DST = value;
			continue;
		case DO_INTRINSIC:
			m->fuel = fuel;
			wide = cosy_intrinsic(m, op);
			fuel = m->fuel;
			if (unlikely(wide))
				goto unsuccessful;
			goto spent;
		case DO_STEP:
			m->fuel = fuel - m->step_fuel;
			wide = cosy_step(m, cosy_args_of(m, op));
			fuel = m->fuel;
			if (likely(!cosy_undoing(m)))
				m->renewed = cosy_spent(m);
			if (unlikely(wide < 0))
				goto unsuccessful;
			DST = wide;
spent:
			m->done = 0;
			m->carried = 0;
			if (likely(fuel >= 0))
				continue;
			op++;
			pause = COSY_PAUSE_FUEL;
			goto out;

		default:
			goto out;
		}

		wide = op->jump;
		op = (const void *)((const u8 *)(op + 1) + wide);
		fuel += wide;
		if (likely(fuel >= 0))
			goto dispatch;
		pause = COSY_PAUSE_FUEL;
		goto out;
	}

unsuccessful:
	*result = wide;
	pause = COSY_PAUSE_STEP;
out:
	m->op = op;
	m->fuel = fuel;
	return pause;
}
