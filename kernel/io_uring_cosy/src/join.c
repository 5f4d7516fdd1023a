// SPDX-License-Identifier: GPL-2.0
/* The step that waits for a strand. */
#include "step.h"
#include "strand.h"

s64 cosy_step_join(struct cosy_run *run, const struct cosy_args *step)
{
	s64 ret = cosy_join(&run->m);

	if (ret != COSY_UNFINISHED)
		return ret;
	ret = cosy_time_wait(run, step);
	return ret == COSY_UNFINISHED ? cosy_need(run, COSY_NEED_JOIN) : ret;
}
