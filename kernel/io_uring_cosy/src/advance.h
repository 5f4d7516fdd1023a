/* SPDX-License-Identifier: GPL-2.0 */
/* Advancing a run until it ends, parks or has to move. */
#ifndef IOU_COSY_ADVANCE_H
#define IOU_COSY_ADVANCE_H

#include "events.h"
#include "interpret.h"
#include "pause.h"
#include "slots.h"

enum cosy_outcome cosy_advance_strands(struct cosy_run *run);
enum cosy_outcome cosy_advance_unlocked(struct cosy_run *run, enum cosy_context context);
void cosy_move(struct cosy_run *run);
void cosy_advance_in_submitter(struct cosy_run *run, enum cosy_context context);

/* Hands over the results. Returns true if that failed and undo blocks follow. */
static __always_inline bool cosy_exit(struct cosy_run *run)
{
	struct cosy_frame *frame = cosy_cmd(run->req)->frame;
	struct cosy_machine *m = &run->m;
	unsigned long i, nr = m->op->sub;
	unsigned long files = m->regs[m->op->b] + m->op->imm;
	int ret;

	if (unlikely(files)) {
		files &= BIT(nr) - 1;
		ret = cosy_return_files(run, &m->regs[1], files);
		if (ret)
			return cosy_abort(m, COSY_REASON_BAD_FILE, ret, 0);
	}
	for (i = 0; i < nr; i++)
		WRITE_ONCE(frame->values[i], m->regs[i + 1]);
	m->detail = files;
	return false;
}

static __always_inline enum cosy_outcome cosy_advance_alone(struct cosy_run *run)
{
	enum cosy_outcome outcome = COSY_GOES_ON;
	unsigned int slices = 0;

	while (outcome == COSY_GOES_ON) {
		if (unlikely(READ_ONCE(run->events) & run->stop_on) && !cosy_handle_events(run))
			return COSY_ENDED;
		switch (cosy_execute(&run->m)) {
		case COSY_STOP_EXIT:
			if (likely(!cosy_exit(run)))
				return COSY_ENDED;
			break;
		case COSY_STOP_FAILED:
			return COSY_ENDED;
		case COSY_STOP_SLICE:
			if (!cosy_next_slice(run, &slices))
				return COSY_MOVES;
			break;
		case COSY_STOP_STRAND:
			return COSY_SPAWNS;
		case COSY_STOP_STEP:
			outcome = cosy_unfinished_step(run);
			break;
		case COSY_STOP_EXTEND:
			outcome = cosy_outgrown(run);
			break;
		case COSY_STOP_NONE:
			break;
		}
	}
	return outcome;
}

static __always_inline enum cosy_outcome cosy_advance(struct cosy_run *run, bool stranded)
{
	enum cosy_outcome outcome = unlikely(stranded) ? COSY_SPAWNS : cosy_advance_alone(run);

	return unlikely(outcome == COSY_SPAWNS) ? cosy_advance_strands(run) : outcome;
}

#endif
