/* SPDX-License-Identifier: GPL-2.0 */
/* Making runs, and the spare ones that a ring keeps. */
#ifndef IOU_COSY_SPARE_H
#define IOU_COSY_SPARE_H

#include "run.h"

void cosy_run_init(struct cosy_run *run);
struct cosy_run *cosy_run_create(void);
void cosy_run_destroy(struct cosy_run *run);

/* KASAN can only watch what goes back to the allocator. */
#define COSY_MAX_FREE_RUNS	(IS_ENABLED(CONFIG_KASAN) ? 0 : 128)

/* A spare run has a clear machine, and no file, page or armed timer. */
static inline struct cosy_run *cosy_run_alloc(struct io_cosy_ring *ring)
{
	struct cosy_run *run = ring->free_runs;

	if (unlikely(!run))
		return cosy_run_create();
	ring->free_runs = run->next_free;
	ring->nr_free_runs--;
	return run;
}

static inline void cosy_run_free(struct io_cosy_ring *ring, struct cosy_run *run)
{
	if (unlikely(ring->nr_free_runs == COSY_MAX_FREE_RUNS)) {
		cosy_run_destroy(run);
		return;
	}
	run->next_free = ring->free_runs;
	ring->free_runs = run;
	ring->nr_free_runs++;
}

#endif
