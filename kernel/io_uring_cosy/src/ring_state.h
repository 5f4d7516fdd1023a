/* SPDX-License-Identifier: GPL-2.0 */
/* What a ring keeps for its runs. */
#ifndef IOU_COSY_RING_STATE_H
#define IOU_COSY_RING_STATE_H

#include "chain.h"
#include "compat.h"

#define COSY_CANCEL_BITS	9
#define COSY_BUFFER_BITS	8

/*
 * A program's file, which a ring holds on behalf of its runs, so that rings which share
 * a program write to no common cache line. It is kept until another program needs the
 * place, or the ring is freed.
 */
struct cosy_stock {
	struct file		*file;
	unsigned long		nr_runs;
};

#define COSY_NR_STOCKS		8

/* The most requests that a plug allocates ahead */
#define COSY_PLUG_IOS		32U

struct io_cosy_ring {
	/* Under ->uring_lock */
	struct cosy_stock	stocks[COSY_NR_STOCKS];		/* by program fd */
	struct cosy_run		*free_runs;
	unsigned int		nr_free_runs;
	struct io_kiocb		**blocking_tail;
	const struct cred	*allowed_cred;
	int			allowed_mode;
	int			allowed_group;
	u64			nr_ended;
	u64			nr_failed;
	u64			nr_steps;
	u64			nr_lent;
	unsigned int		nr_tracked;
	const struct cred	*retired_cred;	/* see cosy_adopt_creds() */
	struct cosy_chain	chain;
	struct io_restriction	first_filters;	/* see cosy_hold_filters() */

	/* Guards the three fields after it */
	spinlock_t		batch_lock;
	unsigned int		batch_len;
	struct task_struct	*batch_task;	/* or NULL if no batch is open */
	struct llist_head	batch;		/* all but its first run */

	/* Recalls the runs whose deadline has passed in the workers' queue */
	struct work_struct	recall;
	struct io_ring_ctx	*ctx;

	atomic_long_t		nr_parks;
	atomic_long_t		nr_moves;
	atomic_t		nr_files;	/* that runs opened and hold */

	/* Runs that have left ->uring_lock, by user_data */
	struct hlist_head	tracked[1U << COSY_CANCEL_BITS];
	struct hlist_head	buffers[1U << COSY_BUFFER_BITS];
};

#endif
