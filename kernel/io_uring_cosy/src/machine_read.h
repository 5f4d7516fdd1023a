/* SPDX-License-Identifier: GPL-2.0 */
/* The machine's side of a read to a view. The run around it makes cosy_do_read() of this. */
#ifndef IOU_COSY_MACHINE_READ_H
#define IOU_COSY_MACHINE_READ_H

#include "machine_step.h"

/* Lending bytes costs so many times less fuel than copying them. */
#define COSY_LOAN_DISCOUNT	16

/*
 * Does a read that has not begun, to the start of view @index, which is bound. Returns
 * the count, or COSY_NOT_CACHED if that is left to cosy_do_step().
 */
typedef s64 cosy_lend_fn(struct cosy_machine *m, unsigned int index, const struct cosy_args *step);

static __always_inline s64 cosy_handle_read(struct cosy_machine *m, const struct cosy_op *op,
					    cosy_lend_fn *lend)
{
	const struct cosy_args *step = cosy_args_of(m, op);
	/* The bytes of an offset end up at the top. */
	u64 index = ror64(cosy_arg(m, step, COSY_FIELD_ADDR), COSY_REGION_SHIFT) - COSY_REGION_VIEW;
	struct cosy_view *view;
	s64 count;

	if (index >= m->nr_views || m->done)
		return cosy_do_step(m, op);
	index = array_index_nospec(index, m->nr_views);
	view = &m->views[index];
	count = lend(m, index, step);
	if (unlikely(count < 0))
		return cosy_do_step(m, op);
	if (unlikely(view->strays) && view->strays != COSY_SCANNED)
		view->strays = 0;
	m->fuel -= m->step_fuel + COSY_BYTES_FUEL((u64)count / COSY_LOAN_DISCOUNT);
	return cosy_end_step(m, op, count);
}

#endif
