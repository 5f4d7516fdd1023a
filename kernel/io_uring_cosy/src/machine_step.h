/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The machine's side of a step. The run around it makes the handler cosy_do_step() of
 * this, so that a step is one call.
 */
#ifndef IOU_COSY_MACHINE_STEP_H
#define IOU_COSY_MACHINE_STEP_H

#include "memory.h"

/* Returns the step's result or failure. */
typedef s64 cosy_take_step_fn(struct cosy_machine *m, const struct cosy_args *step);

static __always_inline s64 cosy_end_step(struct cosy_machine *m, const struct cosy_op *op, s64 ret)
{
	if (unlikely(m->counted))
		ret = cosy_count_step(m, op, ret);
	if (likely(!cosy_undoing(m)))
		m->renewed = cosy_spent(m);
	if (unlikely(ret < 0))
		return cosy_settle(m, op, ret);
	m->regs[op->dst] = ret;
	return cosy_settle(m, op, 0);
}

static __always_inline s64 cosy_handle_step(struct cosy_machine *m, const struct cosy_op *op,
					    cosy_take_step_fn *take_step)
{
	const struct cosy_args *step = cosy_args_of(m, op);

	if (unlikely(m->lent))
		cosy_end_loan_for(m, step);
	m->fuel -= m->step_fuel;
	return cosy_end_step(m, op, take_step(m, step));
}

#endif
