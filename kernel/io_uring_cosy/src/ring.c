// SPDX-License-Identifier: GPL-2.0
/* What a ring keeps once it has met a compound: spare runs and counters. */
#include <linux/seq_file.h>

#include "annex.h"
#include "policy.h"

static struct kmem_cache *cosy_run_cache __ro_after_init;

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
	init_waitqueue_head(&ring->rest_queue);
	hrtimer_setup(&ring->rest_timer, cosy_rest_over, CLOCK_MONOTONIC, HRTIMER_MODE_ABS);
	spin_lock_init(&ring->batch_lock);
	INIT_WORK(&ring->recall, cosy_recall_late);
	ring->ctx = ctx;
	cosy_hold_filters(ring);
	/* io_cosy_cancel() tests this without the lock. */
	WRITE_ONCE(ctx->cosy, ring);
	return ring;
}

/* @run is zeroed. */
void cosy_run_init(struct cosy_run *run)
{
	run->slots = run->inline_slots;
	run->nr_slots = COSY_INLINE_SLOTS;
	cosy_machine_clear(&run->m);
	cosy_park_init(run);
}

struct cosy_run *cosy_run_create(void)
{
	struct cosy_run *run = kmem_cache_zalloc(cosy_run_cache, GFP_KERNEL);

	if (run)
		cosy_run_init(run);
	return run;
}

void cosy_run_destroy(struct cosy_run *run)
{
	cosy_views_free(&run->m);
	cosy_annex_free(run->annex);
	kmem_cache_free(cosy_run_cache, run);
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
	hrtimer_cancel(&ring->rest_timer);
	while (ring->free_runs)
		cosy_run_destroy(cosy_run_alloc(ring));
	put_cred(ring->allowed_cred);
	put_cred(ring->retired_cred);
	kfree(ring);
}

/* Called with ->uring_lock. Steps and shared reads count when their run ends. */
void io_cosy_show_fdinfo(struct io_ring_ctx *ctx, struct seq_file *m)
{
	struct io_cosy_ring *ring = ctx->cosy;

	if (!ring)
		return;
	seq_printf(m, "CosyActive:\t%u\n", ring->nr_tracked);
	seq_printf(m, "CosyEnded:\t%llu\n", ring->nr_ended);
	seq_printf(m, "CosyFailed:\t%llu\n", ring->nr_failed);
	seq_printf(m, "CosySteps:\t%llu\n", ring->nr_steps);
	seq_printf(m, "CosySharedReads:\t%llu\n", ring->nr_shared);
	seq_printf(m, "CosyParks:\t%lu\n", atomic_long_read(&ring->nr_parks));
	seq_printf(m, "CosyWorkerMoves:\t%lu\n", atomic_long_read(&ring->nr_moves));
	seq_printf(m, "CosyFiles:\t%d\n", atomic_read(&ring->nr_files));
}

static int __init cosy_init(void)
{
	BUILD_BUG_ON(sizeof(union cosy_sqe) != sizeof(struct io_uring_sqe));
	BUILD_BUG_ON(sizeof(struct cosy_head) != sizeof(struct io_uring_sqe));
	BUILD_BUG_ON(!is_power_of_2(COSY_NR_REGIONS) || !is_power_of_2(COSY_MAX_REGS));

	cosy_run_cache = KMEM_CACHE(cosy_run, SLAB_PANIC | SLAB_ACCOUNT);
	return 0;
}
device_initcall(cosy_init);
