// SPDX-License-Identifier: GPL-2.0
/* Around the inner loop: fuel, calls, failures and undo blocks. */
#include "memory.h"

/* Goes to @to from m->op, which is finished. */
static void cosy_go_to(struct cosy_machine *m, const struct cosy_op *to)
{
	m->fuel += COSY_FUEL(to - (m->op + 1));
	m->op = to;
	m->done = 0;
	m->carried = 0;
}

static const struct cosy_op *cosy_target(const struct cosy_op *op)
{
	return (const void *)((const u8 *)(op + 1) + op->jump);
}

/* Starts the newest undo block, if there is one. */
static bool cosy_next_undo(struct cosy_machine *m)
{
	if (!m->nr_undos)
		return false;
	m->nr_undos--;
	m->nr_calls = 0;
	m->op = cosy_target(&m->code->ops[m->undos[m->nr_undos % COSY_MAX_UNDOS]]);
	m->done = 0;
	m->carried = 0;
	return true;
}

/**
 * cosy_abort - fail the run at m->op, or else the undo block that it is in
 * @m: the machine
 * @reason: for the frame
 * @error: the negative errno
 * @detail: for the frame
 *
 * Return: whether there is an undo block to execute.
 */
bool cosy_abort(struct cosy_machine *m, enum cosy_reason reason, int error, u64 detail)
{
	if (!cosy_undoing(m)) {
		m->reason = reason;
		m->error = error;
		m->origin = m->op->origin;
		m->detail = detail;
		m->step_fuel = COSY_FUEL(COSY_UNDO_STEP_FUEL);
		m->budget = COSY_FUEL(COSY_UNDO_BUDGET);
		m->renewed = cosy_spent(m);
		cosy_refuel(m);
	}
	return cosy_next_undo(m);
}

/* cosy_abort() for a reason that has an errno of its own */
bool cosy_trap(struct cosy_machine *m, enum cosy_reason reason)
{
	static const u8 errors[] = {
		[COSY_REASON_OVERFLOW]		= EOVERFLOW,
		[COSY_REASON_DIVIDE_BY_ZERO]	= EDOM,
		[COSY_REASON_BAD_INDEX]		= ERANGE,
		[COSY_REASON_PANIC]		= ENOTRECOVERABLE,
		[COSY_REASON_BAD_ADDRESS]	= EFAULT,
		[COSY_REASON_LIMIT]		= E2BIG,
		[COSY_REASON_OUT_OF_FUEL]	= ELOOP,
	};

	return cosy_abort(m, reason, -errors[reason], 0);
}

/*
 * The functions below deal with the op at m->op. Each returns false if that has
 * ended the run.
 */

static bool cosy_finish_alu(struct cosy_machine *m, const struct cosy_op *op)
{
	enum cosy_reason reason;
	u64 result;

	reason = cosy_alu(op, m->regs[op->a], m->regs[op->b] + op->imm, &result);
	if (reason == COSY_REASON_DIVIDE_BY_ZERO ||
	    (reason && op->mode == COSY_OVERFLOW_TRAP))
		return cosy_trap(m, reason);
	if (reason && op->mode == COSY_OVERFLOW_JUMP) {
		cosy_go_to(m, cosy_target(op));
		return true;
	}
	m->regs[op->dst] = result;
	m->op++;
	return true;
}

static bool cosy_do_call(struct cosy_machine *m, const struct cosy_op *op)
{
	if (m->nr_calls == COSY_MAX_CALLS)
		return cosy_trap(m, COSY_REASON_LIMIT);
	m->calls[m->nr_calls++ % COSY_MAX_CALLS] = op - m->code->ops;
	cosy_go_to(m, cosy_target(op));
	return true;
}

static bool cosy_do_return(struct cosy_machine *m)
{
	/* In an undo block, a failure is as good as its end. */
	if (!m->nr_calls)
		return cosy_trap(m, COSY_REASON_LIMIT);
	cosy_go_to(m, &m->code->ops[m->calls[--m->nr_calls % COSY_MAX_CALLS] + 1]);
	return true;
}

static bool cosy_do_undo(struct cosy_machine *m, const struct cosy_op *op)
{
	bool arm = op->sub == COSY_UNDO_ARM;

	if (cosy_undoing(m) || m->nr_undos == (arm ? COSY_MAX_UNDOS : 0))
		return cosy_trap(m, COSY_REASON_LIMIT);
	if (arm)
		m->undos[m->nr_undos++ % COSY_MAX_UNDOS] = op - m->code->ops;
	else
		m->nr_undos--;
	m->op++;
	return true;
}

static bool cosy_do_view(struct cosy_machine *m, const struct cosy_op *op)
{
	const struct cosy_args *args = cosy_args_of(m, op);
	u64 addr = cosy_arg(m, args, COSY_A), len = cosy_arg(m, args, COSY_B);

	if (len && !cosy_fits(addr, len, m->flat[COSY_REGION_WINDOW]))
		return cosy_trap(m, COSY_REASON_BAD_ADDRESS);
	if (!m->views && !cosy_views_alloc(m))
		return cosy_abort(m, COSY_REASON_STEP, -ENOMEM, 0);
	cosy_view_bind(m, array_index_nospec(op->sub, COSY_MAX_VIEWS), len ? addr : 0, len);
	m->op++;
	return true;
}

static bool cosy_do_fail(struct cosy_machine *m, const struct cosy_op *op)
{
	const struct cosy_args *args = cosy_args_of(m, op);
	u64 error = cosy_arg(m, args, COSY_A);

	if (!error || error > COSY_MAX_ERRNO)
		error = EINVAL;
	return cosy_abort(m, COSY_REASON_FAIL, -(int)error, cosy_arg(m, args, COSY_B));
}

static bool cosy_do_rare(struct cosy_machine *m, const struct cosy_op *op)
{
	switch (op->code) {
	case DO_CALL:
		return cosy_do_call(m, op);
	case DO_RETURN:
		return cosy_do_return(m);
	case DO_UNDO:
		return cosy_do_undo(m, op);
	case DO_VIEW:
		return cosy_do_view(m, op);
	case DO_FAIL:
		return cosy_do_fail(m, op);
	case DO_TRAP:
		return cosy_trap(m, op->mode);
	case DO_EXIT:
		return cosy_next_undo(m);
	default:
		if (cosy_op_is_access(op))
			return cosy_trap(m, COSY_REASON_BAD_ADDRESS);
		return cosy_finish_alu(m, op);
	}
}

/* A step or an intrinsic has returned @result, which is negative. */
static bool cosy_do_failure(struct cosy_machine *m, const struct cosy_op *op, s64 result)
{
	if (result == COSY_BAD_ADDRESS)
		return cosy_trap(m, COSY_REASON_BAD_ADDRESS);
	if (result == COSY_OVER_LIMIT)
		return cosy_trap(m, COSY_REASON_LIMIT);
	if (result != COSY_TAKE_JUMP) {
		if (!(op->mode & COSY_MODE_CATCH))
			return cosy_abort(m, COSY_REASON_STEP, result, m->done);
		m->regs[op->dst] = result;
		m->regs[op->c] = m->done;
	}
	cosy_go_to(m, cosy_target(op));
	return true;
}

static bool cosy_check_budget(struct cosy_machine *m)
{
	if (cosy_spent(m) - m->renewed <= m->budget)
		return true;
	if (cosy_undoing(m))
		m->nr_undos = 0;
	return cosy_trap(m, COSY_REASON_OUT_OF_FUEL);
}

/* Deals with what cosy_interpret() has returned. */
enum cosy_stop cosy_attend(struct cosy_machine *m, s64 pause)
{
	bool alive = true;

	if (pause == COSY_PAUSE_OP) {
		alive = cosy_do_rare(m, m->op);
	} else if (pause == COSY_PAUSE_FUEL) {
		if (!cosy_check_budget(m))
			return COSY_STOP_FAILED;
		if (cosy_spent(m) > m->slice_end)
			return COSY_STOP_SLICE;
		cosy_refuel(m);
	} else if (pause != COSY_UNFINISHED) {
		alive = cosy_do_failure(m, m->op, pause);
	}
	return alive ? COSY_STOP_NONE : COSY_STOP_FAILED;
}
