// SPDX-License-Identifier: GPL-2.0
/*
 * A step that would block, made by a worker while the other strands go on.
 *
 * To the step an errand is a run of its own, with a request that posts no CQE. It has
 * the files that the step names, and borrows the memory of the strand's run, which
 * cannot end before it is back. It is the worker's until it wakes the strand.
 */
#include <linux/sched/signal.h>

#include "annex.h"
#include "attempt.h"
#include "close.h"
#include "count.h"
#include "errand.h"
#include "park.h"
#include "recall.h"
#include "spare.h"
#include "step.h"
#include "../io-wq.h"

static void cosy_lend_file(struct cosy_errand *errand, struct cosy_run *run, unsigned int field,
			   unsigned int index)
{
	u64 *named = &errand->step.imm[field];
	unsigned long slot = cosy_slot(run, *named);

	if (slot && errand->step.opcode == IORING_OP_CLOSE) {
		run->slots[array_index_nospec(*named, (u64)run->nr_slots)] = 0;
	} else if (slot) {
		get_file(cosy_slot_file(slot));
		slot &= ~COSY_SLOT_OPENED;
	}
	errand->run.slots[index] = slot;
	if (*named != (u64)AT_FDCWD)
		*named = index;
}

static void cosy_brief(struct cosy_errand *errand, struct cosy_run *run)
{
	const struct cosy_args *step = cosy_args_of(&run->m, run->m.op);
	struct cosy_machine *m = &errand->run.m;
	unsigned int i;

	cosy_machine_init(m, run->m.code, NULL, 0, 0, COSY_SLICE_FUEL);
	memcpy(m->base, run->m.base, sizeof(m->base));
	memcpy(m->flat, run->m.flat, sizeof(m->flat));
	m->op = run->m.op;
	m->done = run->m.done;
	m->carried = run->m.carried;
	m->extensible = run->m.extensible;
	errand->run.annex = run->annex;
	errand->run.annexed = true;
	errand->run.personality = run->personality;

	errand->step = *step;
	errand->step.slot = COSY_ERRAND_NEW + 1;
	for (i = 0; i < COSY_NR_ARGS; i++) {
		errand->step.imm[i] = cosy_arg(&run->m, step, i);
		errand->step.reg[i] = 0;
	}
	if (step->opcode != IORING_OP_SOCKET)
		cosy_lend_file(errand, run, COSY_FIELD_FD, COSY_ERRAND_FILE);
	if (cosy_has_two_dirs(step->opcode))
		cosy_lend_file(errand, run, COSY_FIELD_LEN, COSY_ERRAND_OTHER);
	else if (step->opcode == COSY_OP_COPY_RANGE)
		cosy_lend_file(errand, run, COSY_FIELD_FD_IN, COSY_ERRAND_OTHER);
}

/* What io_init_req() and io_prep_async_work() do for a request that has an SQE */
static void cosy_init_request(struct io_kiocb *req, const struct io_kiocb *parent)
{
	req->opcode = IORING_OP_COSY_RUN;
	req->flags = REQ_F_CQE_SKIP | REQ_F_CREDS;
	req->cqe.user_data = parent->cqe.user_data;
	req->file = NULL;
	req->cancel_seq_set = false;
	req->creds = get_current_cred();
	cosy_copy_submitter(req, parent);
	percpu_counter_add(&get_task_struct(cosy_submitter(req))->io_uring->inflight, 1);
	req->work.list.next = NULL;
	atomic_set(&req->work.flags, IO_WQ_WORK_UNBOUND | IO_WQ_WORK_CONCURRENT);
}

static unsigned int cosy_issue_flags(const struct cosy_run *run)
{
	return run->context == COSY_INLINE ? 0 : IO_URING_F_UNLOCKED;
}

static bool cosy_dispatch_errand(struct cosy_errand *errand, struct cosy_run *run)
{
	struct io_wq *wq = cosy_submitter(run->req)->io_uring->io_wq;
	struct cosy_pending pending;
	const struct cred *creds;
	struct io_kiocb *req;

	if (!wq || !io_alloc_req(run->req->ctx, &req))
		return false;
	cosy_init_request(req, run->req);
	*cosy_cmd(req) = (struct io_cosy){
		.run = &errand->run,
		.buffer = cosy_cmd(run->req)->buffer,
		.deadline = KTIME_MAX,
	};
	errand->run.req = req;
	errand->run.queued = true;
	cosy_brief(errand, run);
	cosy_take_pending(&pending, run);
	cosy_give_pending(&errand->run, &pending);
	cosy_count_move(run);
	/* A new worker would keep the credentials that are in force, as a personality's. */
	creds = override_creds(current_real_cred());
	io_wq_enqueue(wq, &req->work);
	revert_creds(creds);
	return true;
}

/* For the step at which the strand is. If this returns true, the strand will be woken. */
bool cosy_send_errand(struct cosy_waiter *waiter)
{
	struct cosy_run *run = waiter->run;
	struct cosy_errand *errand;
	bool sent;

	/* With this limit io-wq neither tries to start a worker nor gives up. */
	errand = rlimit(RLIMIT_NPROC) ? kzalloc(sizeof(*errand), COSY_GFP) : NULL;
	if (!errand)
		return false;
	cosy_run_init(&errand->run);
	errand->run.started = true;
	errand->run.errand = true;
	errand->run.context = COSY_WORKER;
	errand->run.stop_on = COSY_EV_TIMER | COSY_EV_CANCEL | COSY_EV_DYING;
	errand->waiter = waiter;
	waiter->errand = errand;

	io_ring_submit_lock(run->req->ctx, cosy_issue_flags(run));
	sent = cosy_dispatch_errand(errand, run);
	io_ring_submit_unlock(run->req->ctx, cosy_issue_flags(run));
	if (!sent)
		kfree(errand);
	return sent;
}

void cosy_recall_errand(struct cosy_waiter *waiter)
{
	struct cosy_run *run = waiter->run, *away = &waiter->errand->run;

	waiter->errand->recalled = true;
	cosy_signal(away, COSY_EV_CANCEL, 0);
	/* While it is queued it has its request, and the lock keeps that from being freed. */
	io_ring_submit_lock(run->req->ctx, cosy_issue_flags(run));
	if (READ_ONCE(away->queued))
		cosy_recall(away);
	io_ring_submit_unlock(run->req->ctx, cosy_issue_flags(run));
}

/* For a run that a cancel has just resumed, and that cannot go on without ->uring_lock */
void cosy_cancel_errands(struct cosy_run *run)
{
	struct cosy_strand *strand;

	for (strand = run->annex->strands.newest; strand; strand = strand->older) {
		struct cosy_waiter *waiter = cosy_waiter_of(strand);

		if (strand->state != COSY_STRAND_WAITING || waiter->need != COSY_NEED_WORKER)
			continue;
		cosy_signal(&waiter->errand->run, COSY_EV_CANCEL, 0);
		cosy_await_attempt(&waiter->errand->run);
	}
}

/* Takes a file out of one of the errand's slots, with the reference. */
static struct file *cosy_reclaim(struct cosy_errand *errand, unsigned int index)
{
	unsigned long slot = errand->run.slots[index];

	errand->run.slots[index] = 0;
	if (slot & COSY_SLOT_OPENED)
		cosy_unreserve_slot(errand->waiter->run);
	return cosy_slot_file(slot);
}

bool cosy_errand_succeeded(const struct cosy_waiter *waiter)
{
	return waiter->need == COSY_NEED_WORKER && waiter->errand->result >= 0;
}

/* For an errand that is back */
void cosy_drop_errand(struct cosy_waiter *waiter)
{
	unsigned int i;

	for (i = 0; i < COSY_INLINE_SLOTS; i++)
		if (waiter->errand->run.slots[i])
			fput(cosy_reclaim(waiter->errand, i));
	kfree(waiter->errand);
}

/* Gives the run the file that the step has made, and returns the step's result. */
static s64 cosy_adopt_file(struct cosy_run *run, struct file *file, unsigned int wanted)
{
	int index = cosy_reserve_slot(run, wanted, 0);

	if (index < 0) {
		fput(file);
		return index;
	}
	if (cosy_close_blocks(run, index))
		cosy_close_later(run, index);
	return cosy_fill_slot(run, index, file);
}

/* Returns COSY_AGAIN, or COSY_UNFINISHED if the step has asked to wait. */
static s64 cosy_take_unfinished(struct cosy_errand *errand, struct cosy_run *run,
				const struct cosy_args *step)
{
	u64 index = cosy_field(run, step, FD);

	run->patient = errand->unstarted && !errand->recalled;
	if (step->opcode == IORING_OP_CLOSE && errand->run.slots[COSY_ERRAND_FILE]) {
		/* If the slot has been filled again, the file is closed with the errand. */
		if (cosy_slot(run, index))
			return 0;
		index = array_index_nospec(index, (u64)run->nr_slots);
		swap(run->slots[index], errand->run.slots[COSY_ERRAND_FILE]);
	}
	if (errand->run.need != COSY_NEED_WAIT || cosy_stopped(&run->m, step))
		return COSY_AGAIN;
	if (errand->pending.file && errand->pending.file != cosy_step_file(run, step))
		return -EBADF;
	cosy_give_pending(run, &errand->pending);
	run->wake_at = errand->run.wake_at;
	run->m.began_wait = errand->run.m.began_wait;
	return cosy_need(run, COSY_NEED_WAIT);
}

/* For an errand that is back, once its strand has the turn. Returns as cosy_end_waiting(). */
s64 cosy_take_errand(struct cosy_waiter *waiter)
{
	struct cosy_errand *errand = waiter->errand;
	struct cosy_run *run = waiter->run;
	struct cosy_machine *m = &run->m;
	const struct cosy_args *step = cosy_args_of(m, m->op);
	s64 ret = errand->result;

	m->done = errand->run.m.done;
	m->carried = errand->run.m.carried;
	run->nr_steps += errand->run.nr_steps;
	if (ret == COSY_UNFINISHED)
		ret = cosy_take_unfinished(errand, run, step);
	else if (ret == COSY_BAD_ADDRESS && errand->run.m.flat[0] != m->flat[0])
		ret = COSY_AGAIN;
	else if (errand->run.slots[COSY_ERRAND_NEW])
		ret = cosy_adopt_file(run, cosy_reclaim(errand, COSY_ERRAND_NEW), step->slot);
	cosy_drop_errand(waiter);
	return ret;
}
