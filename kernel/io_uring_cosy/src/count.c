// SPDX-License-Identifier: GPL-2.0
/*
 * The counts of a run that has COSY_RUN_COUNTED. They lie in front of its frame, where
 * user space and the program can change them, so nothing is ever decided by them.
 */
#include "count.h"
#include "loan.h"

/* Record 0 is the run's, and the steps' follow. */
static struct cosy_count *cosy_record(struct cosy_machine *m, u32 index)
{
	struct cosy_count *end = (void *)cosy_cmd(cosy_run_of(m)->req)->frame;
	u32 nr = m->code->nr_steps + 1, counted = m->counted;

	/* Only a counted run has the room. Under a wrong guess at that, this is the frame. */
	OPTIMIZER_HIDE_VAR(counted);
	return end - ((nr - array_index_nospec(index, nr)) & -counted);
}

static void cosy_count(u64 *count)
{
	WRITE_ONCE(*count, READ_ONCE(*count) + 1);
}

/* Follows each attempt at the step @op, and returns its @result. */
s64 cosy_count_step(struct cosy_machine *m, const struct cosy_op *op, s64 result)
{
	struct cosy_count *record = cosy_record(m, op->step + 1);
	u8 need = cosy_run_of(m)->need;

	if (m->began_wait || (result == COSY_UNFINISHED && need == COSY_NEED_DIRECT))
		cosy_count(&record->waits);
	m->began_wait = false;
	if (result == COSY_UNFINISHED && need == COSY_NEED_WORKER)
		cosy_count(&record->moves);
	if (result >= -COSY_MAX_ERRNO)
		cosy_count(&record->ended);
	if (result <= 0)
		return result;
	cosy_count(&record->positive);
	/* A read that borrows nothing has ended the last loan. */
	if (op->code == DO_READ && m->lent) {
		cosy_count(&record->loans);
		cosy_watch_loan(m, &record->copied_loans);
	}
	return result;
}

/* Goes before the run, or an errand of it, is queued for a worker. */
void cosy_count_move(struct cosy_run *run)
{
	atomic_long_inc(&cosy_ring(run)->nr_moves);
	if (unlikely(run->m.counted))
		cosy_count(&cosy_record(&run->m, 0)->moves);
}
