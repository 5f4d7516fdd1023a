// SPDX-License-Identifier: GPL-2.0
/*
 * Runs whose direct I/O has completed are resumed by one task work, under one plug, so
 * that the device gets the next step of all of them at once.
 */
#include "batch.h"

static void cosy_resume_batch(cosy_tw_req_t first, io_tw_token_t tw)
{
	struct io_cosy_ring *ring = cosy_req_of(first)->ctx->cosy;
	struct llist_node *others;
	struct io_kiocb *req, *next;
	struct blk_plug plug;
	unsigned int nr;

	spin_lock_irq(&ring->batch_lock);
	others = __llist_del_all(&ring->batch);
	nr = ring->batch_len;
	ring->batch_task = NULL;
	spin_unlock_irq(&ring->batch_lock);

	blk_start_plug_nr_ios(&plug, min(nr, COSY_PLUG_IOS));
	io_req_task_submit(first, tw);
	llist_for_each_entry_safe(req, next, llist_reverse_order(others), io_task_work.node) {
		io_req_task_submit(cosy_tw_req(req), tw);
		cond_resched();
	}
	blk_finish_plug(&plug);
}

/* For a run that was parked, from any context. A batch is of one submitter's runs. */
void cosy_join_batch(struct io_kiocb *req)
{
	struct io_cosy_ring *ring = req->ctx->cosy;
	io_req_tw_func_t resume = NULL;
	unsigned long flags;

	spin_lock_irqsave(&ring->batch_lock, flags);
	if (ring->batch_task == cosy_submitter(req)) {
		__llist_add(&req->io_task_work.node, &ring->batch);
		ring->batch_len++;
	} else if (ring->batch_task) {
		resume = io_req_task_submit;
	} else {
		ring->batch_task = cosy_submitter(req);
		ring->batch_len = 1;
		resume = cosy_resume_batch;
	}
	spin_unlock_irqrestore(&ring->batch_lock, flags);

	if (resume) {
		req->io_task_work.func = resume;
		io_req_task_work_add(req);
	}
}
