// SPDX-License-Identifier: GPL-2.0
/* Making, showing and freeing the state of a ring that has met a compound. */
#include <linux/seq_file.h>

#include "filter.h"
#include "recall.h"
#include "ring.h"
#include "spare.h"

/* Returns NULL if there is no memory. */
struct io_cosy_ring *cosy_ring_get(struct io_ring_ctx *ctx)
{
	struct io_cosy_ring *ring = ctx->cosy;

	lockdep_assert_held(&ctx->uring_lock);
	if (likely(ring))
		return ring;
	ring = kzalloc(sizeof(*ring), GFP_KERNEL_ACCOUNT);
	if (!ring)
		return NULL;
	spin_lock_init(&ring->batch_lock);
	INIT_WORK(&ring->recall, cosy_recall_late);
	ring->ctx = ctx;
	cosy_hold_filters(ring);
	/* io_cosy_cancel() tests this without the lock. */
	WRITE_ONCE(ctx->cosy, ring);
	return ring;
}

/* Comes after the ring has let go of its buffers. */
void io_cosy_free_ring(struct io_ring_ctx *ctx)
{
	struct io_cosy_ring *ring = ctx->cosy;
	unsigned int i;

	if (ctx->cosy_creator)
		put_task_struct(ctx->cosy_creator);
	if (!ring)
		return;
	WARN_ON_ONCE(ring->nr_tracked || ring->batch_task || atomic_read(&ring->nr_files));
	cosy_drop_chain(&ring->chain);
	cosy_drop_filters(ring);
	for (i = 0; i < COSY_NR_STOCKS; i++)
		if (ring->stocks[i].file)
			fput(ring->stocks[i].file);
	while (ring->free_runs)
		cosy_run_destroy(cosy_run_alloc(ring));
	put_cred(ring->allowed_cred);
	put_cred(ring->retired_cred);
	kfree(ring);
}

/* Called with ->uring_lock. Steps and lent reads count when their run ends. */
void io_cosy_show_fdinfo(struct io_ring_ctx *ctx, struct seq_file *m)
{
	struct io_cosy_ring *ring = ctx->cosy;

	if (!ring)
		return;
	seq_printf(m, "CosyActive:\t%u\n", ring->nr_tracked);
	seq_printf(m, "CosyEnded:\t%llu\n", ring->nr_ended);
	seq_printf(m, "CosyFailed:\t%llu\n", ring->nr_failed);
	seq_printf(m, "CosySteps:\t%llu\n", ring->nr_steps);
	seq_printf(m, "CosySharedReads:\t%llu\n", ring->nr_lent);
	seq_printf(m, "CosyParks:\t%lu\n", atomic_long_read(&ring->nr_parks));
	seq_printf(m, "CosyWorkerMoves:\t%lu\n", atomic_long_read(&ring->nr_moves));
	seq_printf(m, "CosyFiles:\t%d\n", atomic_read(&ring->nr_files));
}
