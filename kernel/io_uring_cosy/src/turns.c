// SPDX-License-Identifier: GPL-2.0
/*
 * A run with strands. Its owner gives them turns, and the run parks only when none is
 * ready. After a failure it first waits for all that is in flight; the undo blocks
 * are then those of an ordinary run.
 */
#include "access.h"
#include "annex.h"
#include "errand.h"
#include "events.h"
#include "interpret.h"
#include "machine_step.h"
#include "park.h"
#include "pause.h"
#include "strand.h"
#include "turns.h"
#include "waiting.h"

/* See cosy_catch_up(). */
#define COSY_CATCH_UP_FUEL	0x1000

static enum cosy_outcome cosy_idle(struct cosy_run *run, enum cosy_need need)
{
	struct timerqueue_node *timer = timerqueue_getnext(&run->annex->timers);

	cosy_unplug_strands(run->annex);
	run->need = need;
	run->wait_file = NULL;
	run->wake_at = timer ? timer->expires : KTIME_MAX;
	return cosy_wait(run);
}

static void cosy_leave_turns(struct cosy_run *run)
{
	cosy_unplug_strands(run->annex);
	run->annex->outgrown = false;
	run->stranded = false;
	run->patient = false;
	run->stop_on &= ~COSY_EV_TURN;
}

/* Starts the turn of the strand that has just been loaded. */
static enum cosy_stop cosy_begin_turn(struct cosy_run *run)
{
	struct cosy_machine *m = &run->m;
	s64 ret = cosy_end_waiting(cosy_waiter(run));
	enum cosy_stop stop = COSY_STOP_NONE;

	if (ret == COSY_UNFINISHED) {
		if (unlikely(m->counted))
			cosy_count_step(m, m->op, ret);
		return COSY_STOP_STEP;
	}
	if (ret != COSY_AGAIN) {
		ret = cosy_end_step(m, m->op, ret);
		if (ret)
			stop = cosy_attend(m, ret);
		else
			m->op++;
	}
	return stop == COSY_STOP_NONE ? cosy_execute(m) : stop;
}

/*
 * A step has had its effect while the run failed. Its strand computes on up to the next,
 * as a lone one does after a cancel, and so gets to arm or disarm the undo block for it.
 */
static void cosy_catch_up(struct cosy_run *run, struct cosy_strand *strand)
{
	struct cosy_machine *m = &run->m;
	u64 detail = m->detail, bound = m->bound;
	u32 origin = m->origin;
	s16 error = m->error;
	u8 reason = m->reason;

	cosy_signal(run, COSY_EV_TURN, 0);
	cosy_strand_load(m, strand);
	cosy_give_slice(m, COSY_CATCH_UP_FUEL);
	m->reason = COSY_REASON_NONE;
	if (cosy_begin_turn(run) == COSY_STOP_STRAND)
		m->nr_undos = 0;
	m->reason = reason;
	m->error = error;
	m->origin = origin;
	m->detail = detail;
	m->bound = bound;
}

/* For a run that has failed. Returns whether nothing is in flight any more. */
static bool cosy_drain(struct cosy_run *run)
{
	struct cosy_annex *annex = run->annex;
	struct cosy_strand *strand;

	for (strand = annex->draining ? NULL : annex->strands.newest; strand;
	     strand = strand->older)
		if (strand->state == COSY_STRAND_WAITING)
			cosy_hasten(cosy_waiter_of(strand));
	cosy_collect(run);
	annex->draining = annex->nr_waiting;
	if (annex->draining)
		return false;
	cosy_pass_on_wake(run);
	run->direct_done = false;
	for (strand = annex->strands.newest; strand; strand = strand->older) {
		if (cosy_errand_succeeded(cosy_waiter_of(strand)) && !annex->strands.dying)
			cosy_catch_up(run, strand);
		else
			cosy_abandon(cosy_waiter_of(strand));
	}
	cosy_leave_turns(run);
	return true;
}

/* For a run that io_uring has failed, and so cannot park. Nothing in flight needs ->uring_lock. */
void cosy_drain_now(struct cosy_run *run)
{
	while (!cosy_drain(run))
		schedule_timeout_uninterruptible(1);
}

/* Returns false if the run must move. */
static bool cosy_end_turn(struct cosy_run *run)
{
	struct cosy_strands *set = run->m.strands;
	int ret;

	if (run->need == COSY_NEED_JOIN) {
		run->patient = false;
		cosy_begin_joining(run);
		return true;
	}
	if (run->need == COSY_NEED_CHECK) {
		bool over = READ_ONCE(run->events) & COSY_EV_TURN;

		cosy_collect(run);
		/* The result of direct I/O stays in the run until its step has claimed it. */
		if (!over || !set->ready || run->direct_done) {
			cosy_unplug_strands(run->annex);
			return cosy_breathe(run);
		}
	} else if (run->need == COSY_NEED_WORKER &&
		   (!cosy_holds_up(run) || cosy_creds_changed(run))) {
		return false;
	}
	ret = cosy_begin_waiting(run);
	run->patient = ret == -EAGAIN;
	if (unlikely(ret) && !run->patient)
		cosy_interrupt(run, COSY_REASON_STEP, ret);
	return !run->patient;
}

static void cosy_end_slice(struct cosy_run *run)
{
	cosy_unplug_strands(run->annex);
	cosy_collect(run);
	if (run->m.strands->ready)
		cosy_signal(run, COSY_EV_TURN, 0);
}

/* Returns COSY_GOES_ON after a failure, and at the EXIT of a strand that is alone. */
static enum cosy_outcome cosy_alternate(struct cosy_run *run)
{
	struct cosy_machine *m = &run->m;
	struct cosy_strands *set = m->strands;
	enum cosy_outcome outcome = COSY_GOES_ON;
	unsigned int slices = 0;
	enum cosy_stop stop;

	while (outcome == COSY_GOES_ON && !cosy_undoing(m)) {
		if (unlikely(cosy_alerted(run)) && !cosy_handle_events(run))
			break;
		if (!set->has_turn && !set->ready)
			cosy_collect(run);
		if (!set->has_turn && !set->ready) {
			outcome = cosy_idle(run, COSY_NEED_WAIT);
			continue;
		}
		if (unlikely(run->annex->outgrown)) {
			stop = COSY_STOP_EXTEND;
		} else if (set->has_turn) {
			stop = cosy_execute(m);
		} else {
			cosy_strand_next(m);
			stop = cosy_begin_turn(run);
		}
		switch (stop) {
		case COSY_STOP_EXIT:
			if (!set->nr_spawned)
				return COSY_GOES_ON;
			cosy_trap(m, COSY_REASON_LIMIT);
			break;
		case COSY_STOP_SLICE:
			cosy_end_slice(run);
			outcome = cosy_next_slice(run, &slices) ? COSY_GOES_ON : COSY_MOVES;
			break;
		case COSY_STOP_STEP:
			outcome = cosy_end_turn(run) ? COSY_GOES_ON : COSY_MOVES;
			break;
		case COSY_STOP_STRAND:
			run->patient = false;
			if (!cosy_strand_return(m))
				cosy_trap(m, COSY_REASON_LIMIT);
			break;
		case COSY_STOP_EXTEND:
			outcome = cosy_outgrown(run);
			/* Made again, the step might only send another errand. */
			run->annex->outgrown = outcome == COSY_MOVES;
			break;
		case COSY_STOP_FAILED:
		case COSY_STOP_NONE:
			break;
		}
	}
	return outcome == COSY_ENDED ? COSY_GOES_ON : outcome;
}

/**
 * cosy_take_turns - advance a run that has strands, or has come to its first SPAWN
 * @run: the run
 *
 * Return: COSY_GOES_ON if it is an ordinary run again.
 */
enum cosy_outcome cosy_take_turns(struct cosy_run *run)
{
	struct cosy_machine *m = &run->m;
	enum cosy_outcome outcome;

	if (!run->stranded) {
		if (!cosy_annex(run) || !cosy_strands_begin(m, &run->annex->strands))
			return cosy_interrupt(run, COSY_REASON_NO_MEMORY, -ENOMEM) ? COSY_GOES_ON :
										     COSY_ENDED;
		run->stranded = true;
		run->stop_on |= COSY_EV_TURN;
	}
	outcome = cosy_alternate(run);
	if (outcome == COSY_MOVES)
		cosy_unplug_strands(run->annex);
	if (outcome != COSY_GOES_ON)
		return outcome;
	if (!cosy_undoing(m)) {
		cosy_leave_turns(run);
		cosy_strands_end(m);
		return COSY_GOES_ON;
	}
	while (!cosy_drain(run))
		if (cosy_idle(run, COSY_NEED_DRAIN) == COSY_PARKED)
			return COSY_PARKED;
	cosy_strands_unwind(m);
	/* A cancel or the deadline has yet to hurry the undo blocks. */
	return cosy_next_undo(m) && cosy_handle_events(run) ? COSY_GOES_ON : COSY_ENDED;
}
