/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A run, and the program that it runs.
 *
 * One context owns a run at a time: whoever is in ->issue, or the submitting
 * thread outside it. A parked run has no owner, and the first event that it waits
 * for queues the task work that issues it again. Everyone else may only call
 * cosy_signal() and cosy_recall(), and the owner shuts them out before it frees the
 * run: wakers by the wait queue's lock, the timer by hrtimer_cancel(), cancels by
 * ->uring_lock, and direct I/O by waiting for it.
 */
#ifndef IOU_COSY_RUN_H
#define IOU_COSY_RUN_H

#include <linux/blkdev.h>
#include <linux/fdtable.h>
#include <linux/fs.h>
#include <linux/hrtimer.h>
#include <linux/io_uring.h>

#include "memory.h"
#include "ring_state.h"
#include "strand_set.h"

#define COSY_GFP	(GFP_KERNEL_ACCOUNT | __GFP_NOWARN)

struct cosy_program {
	refcount_t		refs;
	u32			nr_paid;	/* pages of compiled code */
	struct user_struct	*payer;		/* or NULL */
	DECLARE_BITMAP(steps, IO_NR_OPS);	/* the opcodes of those that it has */
	struct cosy_code	code;
};

/* How much a run does between two looks at the world, and under ->uring_lock */
#define COSY_SLICE_FUEL		0x10000

enum cosy_context {
	COSY_INLINE,		/* under ->uring_lock, where nothing may block */
	COSY_WORKER,
	COSY_CALLER,		/* a blocking run */
	COSY_STAND_IN,		/* the submitting thread, for want of a worker */
};

/* Why a step returned COSY_UNFINISHED */
enum cosy_need {
	COSY_NEED_CHECK,	/* of events, signals and fuel */
	COSY_NEED_WORKER,
	COSY_NEED_WAIT,		/* for @wait_file if set, or until @wake_at */
	COSY_NEED_DIRECT,
	COSY_NEED_FUTEX,	/* for @futex, which is queued, or until @wake_at */
	COSY_NEED_JOIN,
	COSY_NEED_DRAIN,	/* of a failed run, for what its strands have in flight */
};

enum cosy_outcome {
	COSY_ENDED,
	COSY_PARKED,		/* and no longer the caller's */
	COSY_MOVES,		/* to the end of the workers' queue */
	COSY_GOES_ON,
	COSY_SPAWNS,
};

/* Events */
#define COSY_EV_READY		BIT(0)
#define COSY_EV_DIRECT		BIT(1)
#define COSY_EV_TIMER		BIT(2)
#define COSY_EV_CANCEL		BIT(3)	/* these two are never cleared */
#define COSY_EV_DYING		BIT(4)
#define COSY_EV_TURN		BIT(5)	/* the strand is to give way at its next step */

/* A flag for cosy_signal() beside those of task work; see batch.c */
#define COSY_TW_BATCH		BIT(31)

struct cosy_poll {
	struct wait_queue_entry	wait;
	struct wait_queue_head	*head;
};

struct cosy_polls {
	struct cosy_poll	first;
	struct cosy_poll	*second;
};

/* Pinned pages as one range of kernel addresses */
struct cosy_buffer {
	struct io_mapped_ubuf	*imu;
	u8			*map;
	struct page		**pages;	/* or NULL; see cosy_map_buffer() */
};

#define COSY_INLINE_SLOTS	4

struct cosy_run {
	struct cosy_machine	m;
	struct io_kiocb		*req;
	struct cosy_annex	*annex;		/* or NULL */

	/* Files, with COSY_SLOT_* in their low bits */
	unsigned long		*slots;
	unsigned long		inline_slots[COSY_INLINE_SLOTS];
	u16			nr_slots;
	u16			used_slots;	/* none from here on has been filled */

	union {
		u16		state;		/* to clear them all */
		struct {
			u8	started:1;
			u8	ended:1;	/* and waits for a worker to close its files */
			u8	waiting:1;	/* @need has left something to undo */
			u8	timed:1;
			u8	exclusive:1;	/* may have taken @wait_file's one wake-up */
			u8	direct_done:1;	/* @direct_result is unclaimed */
			u8	direct_refused:1;
			u8	drained:1;	/* the last receive emptied its socket */
			u8	moving:1;	/* is issued only to be queued for a worker */
			u8	personality:1;
			u8	extended:1;	/* @buffer is in a struct cosy_pinned */
			u8	annexed:1;	/* @annex is in use */
			u8	stranded:1;	/* its strands take turns */
			u8	patient:1;	/* one may block, for want of a worker */
			u8	errand:1;	/* it is a step of another run; see errand.c */
			u8	sent_some:1;	/* since the request's @expiry was set */
		};
	};
	u8			context;
	u8			need;
	u8			stop_on;	/* events that stop the machine */
	u8			false_alarms;	/* polls that were ready for nothing */
	u8			stock;		/* of its program, or COSY_NR_STOCKS */
	u8			attempting;	/* see cosy_begin_attempt() */

	/* Guards the five fields after it; @events and @queued may be peeked at without it */
	spinlock_t		lock;
	struct task_struct	*task;		/* the owner, if it can sleep */
	u8			events;
	u8			wake_on;
	bool			parked;
	bool			queued;		/* for a worker */

	__poll_t		wait_events;
	union {
		struct file	*wait_file;
		u32 __user	*wait_word;	/* if @wait_events is 0 */
	};
	struct hrtimer		timer;
	union {
		ktime_t		wake_at;
		long		direct_result;
	};
	union {
		struct cosy_polls	polls;
		struct cosy_futex	*futex;
		struct kiocb		kiocb;
		struct callback_head	stand_in;
		struct cosy_run		*next_free;
	};
	u32			nr_steps;
	u32			nr_lent;	/* reads that borrowed pages */
};

/* The rest of a run lives in its request, to keep the two under 1 KiB. */
struct io_cosy {
	struct file		*file;		/* always NULL */
	struct cosy_run		*run;		/* NULL once released */
	struct cosy_buffer	*buffer;	/* held once REQ_F_INFLIGHT is set */
	ktime_t			deadline;	/* relative until the run starts */
	struct cosy_frame	*frame;
	union {
		struct {
			u16		nr_values;
			u16		nr_files;
			u16		nr_shared;
			u16		run_flags;
		};
		struct io_kiocb	*next_blocking;	/* once it has started */
	};

	/* Of a socket's own timeout; 0 until the step has waited with one */
	ktime_t			expiry;
	u32			done_at_wait;	/* m.done, if there is an @expiry */
	u32			reach;		/* the window may grow to this length */
};

static inline struct io_cosy *cosy_cmd(struct io_kiocb *req)
{
	return io_kiocb_to_cmd(req, struct io_cosy);
}

static inline struct cosy_run *cosy_run_of(struct cosy_machine *m)
{
	return container_of(m, struct cosy_run, m);
}

static inline struct io_cosy_ring *cosy_ring(const struct cosy_run *run)
{
	return run->req->ctx->cosy;
}

/* Whether the run was canceled or met its deadline, and now has one for its undo blocks */
static inline bool cosy_hurried(const struct cosy_run *run)
{
	return !(run->stop_on & COSY_EV_CANCEL);
}

/* The events that cosy_handle_events() is for */
static inline u8 cosy_alerts(const struct cosy_run *run)
{
	return run->stop_on & ~COSY_EV_TURN;
}

static inline bool cosy_alerted(const struct cosy_run *run)
{
	return READ_ONCE(run->events) & cosy_alerts(run);
}

/* Whether a step that blocked would hold up other strands, and so is to be an errand */
static inline bool cosy_holds_up(const struct cosy_run *run)
{
	return cosy_crowded(&run->m) && !run->patient;
}

/* Whether a step may sleep for a peer, which a blocking run may only do alone in its ring */
static inline bool cosy_may_stall(const struct cosy_run *run)
{
	if (run->context == COSY_INLINE || cosy_holds_up(run))
		return false;
	return run->context != COSY_CALLER || READ_ONCE(cosy_ring(run)->nr_tracked) == 1;
}

static inline ktime_t cosy_from_now(u64 ns)
{
	return ktime_add_safe(ktime_get(), min_t(u64, ns, KTIME_MAX));
}

#endif
