// SPDX-License-Identifier: GPL-2.0
/* A cancel or a deadline takes a run back out of the workers' queue. */
#include "recall.h"
#include "../io-wq.h"

static bool cosy_is_work(struct io_wq_work *work, void *wanted)
{
	return work == wanted;
}

/* Returns whether the run was in the workers' queue. */
bool cosy_recall(struct cosy_run *run)
{
	struct io_kiocb *req = run->req;
	struct io_wq *wq = cosy_submitter(req)->io_uring->io_wq;

	/* The thread keeps its io-wq until its runs have ended, for which they need the lock. */
	lockdep_assert_held(&req->ctx->uring_lock);
	return READ_ONCE(run->queued) && wq &&
	       io_wq_cancel_cb(wq, cosy_is_work, &req->work, false) == IO_WQ_CANCEL_OK;
}

/* From the timer. A queued run has no owner to set it again, or to see the deadline. */
void cosy_watch_deadline(struct cosy_run *run)
{
	struct io_ring_ctx *ctx = run->req->ctx;
	unsigned long flags;
	ktime_t deadline;

	spin_lock_irqsave(&run->lock, flags);
	deadline = run->queued ? cosy_cmd(run->req)->deadline : KTIME_MAX;
	if (ktime_get() >= deadline) {
		percpu_ref_get(&ctx->refs);
		if (!queue_work(system_dfl_wq, &ctx->cosy->recall))
			percpu_ref_put(&ctx->refs);
	} else if (deadline != KTIME_MAX) {
		hrtimer_start(&run->timer, deadline, HRTIMER_MODE_ABS);
	}
	spin_unlock_irqrestore(&run->lock, flags);
}

void cosy_recall_late(struct work_struct *work)
{
	struct io_cosy_ring *ring = container_of(work, struct io_cosy_ring, recall);
	struct io_ring_ctx *ctx = ring->ctx;
	struct io_kiocb *req;
	unsigned int i;
	ktime_t now;

	mutex_lock(&ctx->uring_lock);
	now = ktime_get();
	for (i = 0; i < ARRAY_SIZE(ring->tracked); i++)
		hlist_for_each_entry(req, &ring->tracked[i], hash_node)
			if (now >= READ_ONCE(cosy_cmd(req)->deadline))
				cosy_recall(cosy_cmd(req)->run);
	mutex_unlock(&ctx->uring_lock);
	percpu_ref_put(&ctx->refs);
}
