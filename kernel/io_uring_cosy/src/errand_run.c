// SPDX-License-Identifier: GPL-2.0
/* An errand while it is the worker's. */
#include "errand.h"
#include "events.h"
#include "park.h"
#include "step.h"

static struct cosy_errand *cosy_errand_of(struct cosy_run *run)
{
	return container_of(run, struct cosy_errand, run);
}

/* The errand may be gone when this returns, and its request soon after. */
static void cosy_end_errand(struct cosy_errand *errand, s64 result)
{
	struct cosy_run *run = &errand->run;
	struct io_kiocb *req = run->req;

	cosy_set_task(run, NULL);
	if (run->timed)
		hrtimer_cancel(&run->timer);
	errand->result = result;
	cosy_take_pending(&errand->pending, run);
	cosy_cmd(req)->run = NULL;
	cosy_wake_strand(errand->waiter, 0);
	io_req_queue_tw_complete(req, 0);
}

int cosy_issue_errand(struct cosy_run *run)
{
	struct cosy_errand *errand = cosy_errand_of(run);
	s64 ret;

	cosy_set_task(run, current);
	while ((ret = cosy_take_step(&run->m, &errand->step)) == COSY_UNFINISHED &&
	       run->need == COSY_NEED_CHECK && cosy_breathe(run) &&
	       !(cosy_take_events(run, COSY_EV_TIMER) & (COSY_EV_CANCEL | COSY_EV_DYING)))
		cosy_give_slice(&run->m, COSY_SLICE_FUEL);
	cosy_end_errand(errand, ret);
	return IOU_ISSUE_SKIP_COMPLETE;
}

/* It was recalled, io-wq could not start a worker, or io-wq is ending. */
void cosy_refuse_errand(struct cosy_run *run)
{
	cosy_errand_of(run)->unstarted = true;
	run->need = COSY_NEED_CHECK;
	cosy_end_errand(cosy_errand_of(run), COSY_UNFINISHED);
}
