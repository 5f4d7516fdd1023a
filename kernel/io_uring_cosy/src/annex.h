/* SPDX-License-Identifier: GPL-2.0 */
/* What only a run with strands, shared memory or mutexes needs. A spare run keeps it. */
#ifndef IOU_COSY_ANNEX_H
#define IOU_COSY_ANNEX_H

#include <linux/timerqueue.h>

#include "run.h"

#define COSY_INLINE_LOCKS	4

struct cosy_annex {
	struct file		*shared[COSY_MAX_SHARED];
	u8			nr_shared;

	/* The addresses of the mutexes that it holds, as the program knows them */
	u16			nr_locks;
	u16			max_locks;
	u64			*locks;
	u64			inline_locks[COSY_INLINE_LOCKS];

	struct cosy_strands	strands;
	struct cosy_strand	*woken;		/* the latest first; under the run's lock */
	struct cosy_strand	*spares;
	struct timerqueue_head	timers;
	u16			nr_spares;
	u16			nr_waiting;
	bool			draining;
	bool			outgrown;	/* it has moved to extend its window */
	bool			plugged;
	struct blk_plug		plug;
};

/* annex.c */
struct cosy_annex *cosy_annex(struct cosy_run *run);
void cosy_annex_release(struct cosy_run *run);
void cosy_annex_free(struct cosy_annex *annex);

/* shared.c */
int cosy_register_share(struct io_ring_ctx *ctx, struct cosy_share __user *arg);
int cosy_bind_shared(struct cosy_run *run, const s32 *fds, unsigned int nr);

/* mutex.c */
void cosy_release_locks(struct cosy_run *run);

#endif
