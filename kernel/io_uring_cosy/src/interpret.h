/* SPDX-License-Identifier: GPL-2.0 */
/* The interpreter, and the loop around it and compiled code. */
#ifndef IOU_COSY_INTERPRET_H
#define IOU_COSY_INTERPRET_H

#include "attend.h"
#include "memory.h"

extern cosy_handler_fn *const cosy_handlers[COSY_NR_CODES];
s64 cosy_interpret(struct cosy_machine *m);

static __always_inline s64 cosy_proceed(struct cosy_machine *m)
{
	s64 pause;

	if (unlikely(m->fuel < 0))
		return COSY_PAUSE_FUEL;
	if (!m->op->entry)
		return cosy_interpret(m);
	pause = cosy_enter(m->code->compiled, m, (const u8 *)m->op - (const u8 *)m->code->ops);
	if (likely(pause != COSY_PAUSE_DECLINED))
		return pause;
	return m->fuel < 0 ? COSY_PAUSE_FUEL : cosy_interpret(m);
}

static __always_inline enum cosy_stop cosy_compute(struct cosy_machine *m)
{
	enum cosy_stop stop;

	do {
		s64 pause = cosy_proceed(m);

		if (likely(pause == COSY_PAUSE_EXIT && !cosy_undoing(m)))
			return COSY_STOP_EXIT;
		if (pause == COSY_UNFINISHED && cosy_op_is_step(m->op))
			return COSY_STOP_STEP;
		stop = pause == COSY_PAUSE_JUMP ? COSY_STOP_NONE : cosy_attend(m, pause);
	} while (stop == COSY_STOP_NONE);
	return stop;
}

/* Runs until the program ends, its slice ends or a step cannot finish. No loan is left. */
static __always_inline enum cosy_stop cosy_execute(struct cosy_machine *m)
{
	enum cosy_stop stop = cosy_compute(m);

	if (m->lent) {
		/* An EXIT can still fail, and undo blocks would then look. */
		bool over = stop == COSY_STOP_FAILED || (stop == COSY_STOP_EXIT && !m->nr_undos);

		cosy_end_loan(m, over && !m->strands ? U32_MAX : 0);
	}
	return stop;
}

#endif
