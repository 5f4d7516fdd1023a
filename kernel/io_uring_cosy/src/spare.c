// SPDX-License-Identifier: GPL-2.0
/* The memory of runs. */
#include "annex.h"
#include "park.h"
#include "spare.h"
#include "view.h"

static struct kmem_cache *cosy_run_cache __ro_after_init;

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

static int __init cosy_init(void)
{
	BUILD_BUG_ON(sizeof(union cosy_sqe) != sizeof(struct io_uring_sqe));
	BUILD_BUG_ON(sizeof(struct cosy_head) != sizeof(struct io_uring_sqe));
	BUILD_BUG_ON(!is_power_of_2(COSY_NR_REGIONS) || !is_power_of_2(COSY_MAX_REGS));

	cosy_run_cache = KMEM_CACHE(cosy_run, SLAB_PANIC | SLAB_ACCOUNT);
	return 0;
}
device_initcall(cosy_init);
