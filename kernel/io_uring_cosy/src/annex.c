// SPDX-License-Identifier: GPL-2.0
/* A run's annex: its memory, that of its strands, and their plug. */
#include "annex.h"

/* KASAN can only watch what goes back to the allocator. */
#define COSY_MAX_SPARE_STRANDS	(IS_ENABLED(CONFIG_KASAN) ? 0 : 16)

static struct kmem_cache *cosy_waiter_cache __ro_after_init;

/* Returns the annex, which from now on is released with the run, or NULL. */
struct cosy_annex *cosy_annex(struct cosy_run *run)
{
	struct cosy_annex *annex = run->annex;

	if (unlikely(!annex)) {
		annex = kzalloc(sizeof(*annex), COSY_GFP);
		if (!annex)
			return NULL;
		annex->locks = annex->inline_locks;
		annex->max_locks = COSY_INLINE_LOCKS;
		timerqueue_init_head(&annex->timers);
		run->annex = annex;
	}
	run->annexed = true;
	return annex;
}

/* Holds direct I/O back until every strand that is ready has had its turn. */
void cosy_plug_strands(struct cosy_run *run)
{
	struct cosy_annex *annex = run->annex;
	unsigned int nr = min_t(u32, annex->strands.nr_busy - annex->nr_waiting, COSY_PLUG_IOS);

	if (!current->plug) {
		blk_start_plug_nr_ios(&annex->plug, nr);
		annex->plugged = true;
	}
}

struct cosy_strand *cosy_strand_alloc(struct cosy_machine *m)
{
	struct cosy_run *run = cosy_run_of(m);
	struct cosy_annex *annex = run->annex;
	struct cosy_waiter *waiter;

	if (annex->spares) {
		waiter = cosy_waiter_of(annex->spares);
		annex->spares = waiter->strand.next;
		annex->nr_spares--;
	} else {
		waiter = kmem_cache_alloc(cosy_waiter_cache, COSY_GFP);
		if (!waiter)
			return NULL;
		waiter->run = run;
		timerqueue_init(&waiter->timer);
	}
	waiter->need = COSY_NEED_JOIN;
	waiter->woken = false;
	return &waiter->strand;
}

void cosy_strand_free(struct cosy_machine *m, struct cosy_strand *strand)
{
	struct cosy_annex *annex = cosy_run_of(m)->annex;

	if (annex->nr_spares == COSY_MAX_SPARE_STRANDS) {
		kmem_cache_free(cosy_waiter_cache, cosy_waiter_of(strand));
		return;
	}
	strand->next = annex->spares;
	annex->spares = strand;
	annex->nr_spares++;
}

void cosy_annex_free(struct cosy_annex *annex)
{
	while (annex && annex->spares) {
		struct cosy_waiter *waiter = cosy_waiter_of(annex->spares);

		annex->spares = waiter->strand.next;
		kmem_cache_free(cosy_waiter_cache, waiter);
	}
	kfree(annex);
}

static int __init cosy_annex_init(void)
{
	BUILD_BUG_ON(sizeof(struct cosy_waiter) > 512);
	cosy_waiter_cache = KMEM_CACHE(cosy_waiter, SLAB_PANIC | SLAB_ACCOUNT);
	return 0;
}
device_initcall(cosy_annex_init);
