// SPDX-License-Identifier: GPL-2.0
/* What happens between ops: the end of the fuel, failures and undo blocks. */
#include "attend.h"
#include "strand.h"

/* Starts the newest undo block, if there is one. */
bool cosy_next_undo(struct cosy_machine *m)
{
	/* The waits of all strands must end first; see cosy_strands_unwind(). */
	if (m->strands && !m->strands->unwinding)
		return false;
	if (!m->nr_undos && !(m->strands && cosy_load_undos(m)))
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
		[COSY_REASON_PANIC]		= ENOTRECOVERABLE,
		[COSY_REASON_BAD_ADDRESS]	= EFAULT,
		[COSY_REASON_LIMIT]		= E2BIG,
		[COSY_REASON_OUT_OF_FUEL]	= ELOOP,
		[COSY_REASON_NO_MEMORY]		= ENOMEM,
	};

	return cosy_abort(m, reason, -errors[reason], 0);
}

/* These return false if they have ended the run. */

static bool cosy_fail(struct cosy_machine *m)
{
	const struct cosy_args *args = cosy_args_of(m, m->op);
	u64 error = cosy_arg(m, args, COSY_A);

	if (!error || error > COSY_MAX_ERRNO)
		error = EINVAL;
	return cosy_abort(m, COSY_REASON_FAIL, -(int)error, cosy_arg(m, args, COSY_B));
}

static bool cosy_bad_index(struct cosy_machine *m)
{
	const struct cosy_op *op = m->op;

	if (!cosy_undoing(m))
		m->bound = m->regs[op->b] + op->imm;
	return cosy_abort(m, COSY_REASON_BAD_INDEX, -ERANGE, m->regs[op->a]);
}

/* m->op has given @result, which is negative. */
static bool cosy_recover(struct cosy_machine *m, s64 result)
{
	const struct cosy_op *op = m->op;

	if (result == COSY_TRAP(COSY_REASON_FAIL))
		return cosy_fail(m);
	if (result == COSY_TRAP(COSY_REASON_BAD_INDEX))
		return cosy_bad_index(m);
	if (result < COSY_TRAP(0))
		return cosy_trap(m, COSY_TRAP(0) - result);
	if (result != COSY_TAKE_JUMP) {
		if (!(op->mode & COSY_MODE_CATCH))
			return cosy_abort(m, COSY_REASON_STEP, result, m->done);
		m->regs[op->dst] = result;
		m->regs[op->c] = m->done;
	}
	m->fuel += op->jump;
	m->op = cosy_target(op);
	m->done = 0;
	m->carried = 0;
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

/* Deals with what the interpreter or compiled code has returned. */
enum cosy_stop cosy_attend(struct cosy_machine *m, s64 pause)
{
	bool alive = true;

	if (pause == COSY_PAUSE_EXIT) {
		alive = cosy_next_undo(m);
	} else if (pause == COSY_PAUSE_FUEL) {
		if (!cosy_check_budget(m))
			return COSY_STOP_FAILED;
		if (cosy_spent(m) > m->slice_end)
			return COSY_STOP_SLICE;
		cosy_refuel(m);
	} else if (pause == COSY_PAUSE_STRAND) {
		return COSY_STOP_STRAND;
	} else if (cosy_outgrows(m, pause)) {
		return COSY_STOP_EXTEND;
	} else if (pause != COSY_UNFINISHED) {
		alive = cosy_recover(m, pause);
	}
	return alive ? COSY_STOP_NONE : COSY_STOP_FAILED;
}
