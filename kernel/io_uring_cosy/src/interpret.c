// SPDX-License-Identifier: GPL-2.0
/*
 * A handler for each operation, and the loop around them. It runs inline chains,
 * programs that were not compiled, and the ops that compiled code declines.
 */
#include "interpret.h"

#define DST	m->regs[op->dst]
#define A	m->regs[op->a]
#define B	(m->regs[op->b] + op->imm)

static s64 cosy_pause_at(struct cosy_machine *m, const struct cosy_op *op, s64 pause)
{
	m->op = op;
	return pause;
}

static s64 cosy_go_to(struct cosy_machine *m, const struct cosy_op *op, const struct cosy_op *to)
{
	m->fuel += COSY_FUEL(to - (op + 1));
	return cosy_pause_at(m, to, m->fuel < 0 ? COSY_PAUSE_FUEL : COSY_PAUSE_JUMP);
}

static s64 cosy_do_alu(struct cosy_machine *m, const struct cosy_op *op)
{
	u64 result;
	enum cosy_reason reason = cosy_alu(op, A, B, &result);

	if (reason == COSY_REASON_DIVIDE_BY_ZERO || (reason && op->mode == COSY_OVERFLOW_TRAP))
		return cosy_pause_at(m, op, COSY_TRAP(reason));
	if (reason && op->mode == COSY_OVERFLOW_JUMP)
		return cosy_go_to(m, op, cosy_target(op));
	DST = result;
	return 0;
}

static s64 cosy_do_branch(struct cosy_machine *m, const struct cosy_op *op)
{
	return cosy_meets(op->sub, A, B, op->type) ? cosy_go_to(m, op, cosy_target(op)) : 0;
}

static s64 cosy_do_loop(struct cosy_machine *m, const struct cosy_op *op)
{
	u64 limit = B;

	return cosy_less(++DST, limit, op->type) ? cosy_go_to(m, op, cosy_target(op)) : 0;
}

static s64 cosy_do_assert(struct cosy_machine *m, const struct cosy_op *op)
{
	return cosy_meets(op->sub, A, B, op->type) ? 0 : cosy_pause_at(m, op, COSY_TRAP(op->mode));
}

static s64 cosy_do_call(struct cosy_machine *m, const struct cosy_op *op)
{
	if (m->nr_calls == COSY_MAX_CALLS)
		return cosy_pause_at(m, op, COSY_OVER_LIMIT);
	m->calls[m->nr_calls++ % COSY_MAX_CALLS] = op - m->code->ops;
	return cosy_go_to(m, op, cosy_target(op));
}

static s64 cosy_do_return(struct cosy_machine *m, const struct cosy_op *op)
{
	if (!m->nr_calls && m->strands && !cosy_undoing(m))
		return cosy_pause_at(m, op, COSY_PAUSE_STRAND);
	/* In an undo block, a failure is as good as its end. */
	if (!m->nr_calls)
		return cosy_pause_at(m, op, COSY_OVER_LIMIT);
	return cosy_go_to(m, op, &m->code->ops[m->calls[--m->nr_calls % COSY_MAX_CALLS] + 1]);
}

static s64 cosy_do_exit(struct cosy_machine *m, const struct cosy_op *op)
{
	return cosy_pause_at(m, op, COSY_PAUSE_EXIT);
}

static s64 cosy_do_fail(struct cosy_machine *m, const struct cosy_op *op)
{
	return cosy_pause_at(m, op, COSY_TRAP(COSY_REASON_FAIL));
}

static s64 cosy_do_undo(struct cosy_machine *m, const struct cosy_op *op)
{
	bool arm = op->sub == COSY_UNDO_ARM;

	if (cosy_undoing(m) || m->nr_undos == (arm ? COSY_MAX_UNDOS : 0))
		return cosy_pause_at(m, op, COSY_OVER_LIMIT);
	if (arm)
		m->undos[m->nr_undos++ % COSY_MAX_UNDOS] = op - m->code->ops;
	else
		m->nr_undos--;
	return 0;
}

static s64 cosy_do_load(struct cosy_machine *m, const struct cosy_op *op)
{
	if (!cosy_load(m, A + B, op->type, op->mode, &DST))
		return cosy_pause_at(m, op, COSY_BAD_ADDRESS);
	return 0;
}

static s64 cosy_do_store(struct cosy_machine *m, const struct cosy_op *op)
{
	if (!cosy_store(m, A + B, op->type, op->mode, m->regs[op->c]))
		return cosy_pause_at(m, op, COSY_BAD_ADDRESS);
	return 0;
}

static s64 cosy_do_view(struct cosy_machine *m, const struct cosy_op *op)
{
	const struct cosy_args *args = cosy_args_of(m, op);
	u64 addr = cosy_arg(m, args, COSY_A), len = B;

	if (unlikely((len && !cosy_fits(addr, len, m->flat[COSY_REGION_WINDOW])) ||
		     cosy_is_shared(m, (COSY_REGION_VIEW + op->sub) % COSY_NR_REGIONS)))
		return cosy_pause_at(m, op, COSY_BAD_ADDRESS);
	if (unlikely(!m->views) && !cosy_views_alloc(m))
		return cosy_pause_at(m, op, -ENOMEM);
	cosy_view_bind(m, array_index_nospec(op->sub, COSY_MAX_VIEWS), addr, len);
	return 0;
}

static s64 cosy_do_nop(struct cosy_machine *m, const struct cosy_op *op)
{
	DST = 0;
	return 0;
}

static s64 cosy_do_pid(struct cosy_machine *m, const struct cosy_op *op)
{
	DST = cosy_getpid();
	return 0;
}

static s64 cosy_do_clock(struct cosy_machine *m, const struct cosy_op *op)
{
	DST = cosy_clock(cosy_args_of(m, op)->imm[COSY_FIELD_LEN]);
	return 0;
}

cosy_handler_fn *const cosy_handlers[COSY_NR_CODES] = {
	[DO_ALU]	= cosy_do_alu,
	[DO_BRANCH]	= cosy_do_branch,
	[DO_LOOP]	= cosy_do_loop,
	[DO_ASSERT]	= cosy_do_assert,
	[DO_CALL]	= cosy_do_call,
	[DO_RETURN]	= cosy_do_return,
	[DO_EXIT]	= cosy_do_exit,
	[DO_FAIL]	= cosy_do_fail,
	[DO_UNDO]	= cosy_do_undo,
	[DO_LOAD]	= cosy_do_load,
	[DO_STORE]	= cosy_do_store,
	[DO_VIEW]	= cosy_do_view,
	[DO_STEP]	= cosy_do_step,
	[DO_READ]	= cosy_do_read,
	[DO_STRAND]	= cosy_do_strand,
	[DO_NOP]	= cosy_do_nop,
	[DO_PID]	= cosy_do_pid,
	[DO_CLOCK]	= cosy_do_clock,

	[DO_INTRINSIC + COSY_INTRINSIC_COPY]		= cosy_do_copy,
	[DO_INTRINSIC + COSY_INTRINSIC_FILL]		= cosy_do_fill,
	[DO_INTRINSIC + COSY_INTRINSIC_COMPARE]		= cosy_do_compare,
	[DO_INTRINSIC + COSY_INTRINSIC_FIND_BYTE]	= cosy_do_find_byte,
	[DO_INTRINSIC + COSY_INTRINSIC_FIND]		= cosy_do_find,
	[DO_INTRINSIC + COSY_INTRINSIC_SEARCH]		= cosy_do_search,
	[DO_INTRINSIC + COSY_INTRINSIC_CRC32C]		= cosy_do_crc32c,
	[DO_INTRINSIC + COSY_INTRINSIC_FORMAT]		= cosy_do_format,
	[DO_INTRINSIC + COSY_INTRINSIC_PARSE]		= cosy_do_parse,
	[DO_INTRINSIC + COSY_INTRINSIC_ATOMIC]		= cosy_do_atomic,
};

/* The ops that are lighter than a retpoline are called directly. */
static __always_inline s64 cosy_dispatch(struct cosy_machine *m, const struct cosy_op *op)
{
	switch (op->code) {
	case DO_ALU:
		return cosy_do_alu(m, op);
	case DO_BRANCH:
		return cosy_do_branch(m, op);
	case DO_LOOP:
		return cosy_do_loop(m, op);
	case DO_ASSERT:
		return cosy_do_assert(m, op);
	case DO_LOAD:
		return cosy_do_load(m, op);
	case DO_STORE:
		return cosy_do_store(m, op);
	default:
		return cosy_handlers[op->code](m, op);
	}
}

/* Runs at least the op at m->op, and returns as a handler does that does not go on. */
s64 cosy_interpret(struct cosy_machine *m)
{
	const struct cosy_op *op = m->op;

	do {
		s64 pause = cosy_dispatch(m, op);

		if (!pause)
			op++;
		else if (pause == COSY_PAUSE_JUMP)
			op = m->op;
		else
			return pause;
	} while (!op->entry);
	return cosy_pause_at(m, op, COSY_PAUSE_JUMP);
}
