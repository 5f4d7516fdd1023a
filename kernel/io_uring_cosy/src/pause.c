// SPDX-License-Identifier: GPL-2.0
/* What a run does when its machine has stopped for a wait, more memory or a new slice. */
#include <linux/sched/signal.h>

#include "events.h"
#include "extend.h"
#include "park.h"
#include "pause.h"

/* After this many slices a worker is handed to whatever else waits for one. */
#define COSY_WORKER_SLICES	32

enum cosy_outcome cosy_wait(struct cosy_run *run)
{
	int ret = cosy_arm(run);

	/* The next blocking run of the submission may be what this one waits for. */
	if (!ret && run->context == COSY_CALLER && !task_sigpending(current) &&
	    !cosy_cmd(run->req)->next_blocking)
		cosy_sleep(run);
	else if (!ret && cosy_park(run))
		return COSY_PARKED;
	cosy_disarm(run);

	if (unlikely(ret < 0))
		return cosy_interrupt(run, COSY_REASON_STEP, ret) ? COSY_GOES_ON : COSY_ENDED;
	/* After a signal, the step's next wait parks. */
	cosy_breathe(run);
	return COSY_GOES_ON;
}

enum cosy_outcome cosy_unfinished_step(struct cosy_run *run)
{
	switch (run->need) {
	case COSY_NEED_CHECK:
		return cosy_breathe(run) ? COSY_GOES_ON : COSY_MOVES;
	case COSY_NEED_WORKER:
		return COSY_MOVES;
	default:
		return cosy_wait(run);
	}
}

enum cosy_outcome cosy_outgrown(struct cosy_run *run)
{
	int ret;

	if (run->context == COSY_INLINE)
		return COSY_MOVES;
	ret = cosy_extend(run);
	return !ret || cosy_interrupt(run, COSY_REASON_NO_MEMORY, ret) ? COSY_GOES_ON : COSY_ENDED;
}

/* Returns false if the run must move. @slices counts those since it came to this thread. */
bool cosy_next_slice(struct cosy_run *run, unsigned int *slices)
{
	if (run->context == COSY_INLINE || !cosy_breathe(run) ||
	    (run->context == COSY_WORKER && ++*slices == COSY_WORKER_SLICES))
		return false;
	cosy_give_slice(&run->m, COSY_SLICE_FUEL);
	return true;
}
