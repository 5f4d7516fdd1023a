/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A run, and what a ring keeps for its runs.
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

#include "chain.h"
#include "compat.h"
#include "memory.h"
#include "strand.h"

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
	u32			nr_shared;	/* reads that shared pages */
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

#define COSY_CANCEL_BITS	9
#define COSY_BUFFER_BITS	8

/* See cosy_rest(). Fuel underrates slow steps, so a tenth of a second is a streak too. */
#define COSY_STREAK_FUEL	0x80000
#define COSY_JIFFY_FUEL		(COSY_STREAK_FUEL * 10 / HZ)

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

/* A flag for cosy_signal() beside those of task work; see batch.c */
#define COSY_TW_BATCH		BIT(31)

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
	u64			nr_shared;
	unsigned int		nr_tracked;
	const struct cred	*retired_cred;	/* see cosy_adopt_creds() */
	struct cosy_chain	chain;
	struct io_restriction	first_filters;	/* see cosy_hold_filters() */

	/* Guards the three fields after it */
	spinlock_t		batch_lock;
	unsigned int		batch_len;
	struct task_struct	*batch_task;	/* or NULL if no batch is open */
	struct llist_head	batch;		/* all but its first run */

	/* Task work's use of the submitter; see cosy_rest() */
	s64			streak;
	unsigned long		switches;
	bool			resting;
	ktime_t			rest_limit;
	struct hrtimer		rest_timer;
	struct wait_queue_head	rest_queue;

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

/*
 * Goes before an attempt to move data that does not sleep for a peer. A cancel either
 * comes first, and this returns false, or waits for cosy_end_attempt(). Inline,
 * ->uring_lock does the same.
 */
static inline bool cosy_begin_attempt(struct cosy_run *run)
{
	if (run->context == COSY_INLINE)
		return true;
	/* Pairs with the barrier in cosy_await_attempt(). */
	smp_store_mb(run->attempting, true);
	if (likely(!(READ_ONCE(run->events) & run->stop_on & COSY_EV_CANCEL)))
		return true;
	WRITE_ONCE(run->attempting, false);
	return false;
}

static inline void cosy_end_attempt(struct cosy_run *run)
{
	/* Pairs with the acquire in cosy_await_attempt(). */
	smp_store_release(&run->attempting, false);
}

static inline ktime_t cosy_from_now(u64 ns)
{
	return ktime_add_safe(ktime_get(), min_t(u64, ns, KTIME_MAX));
}

/* access.c */
extern int sysctl_io_uring_cosy;
extern int sysctl_io_uring_cosy_group;
bool cosy_allow(struct io_cosy_ring *ring);
bool cosy_creator_allowed(struct io_ring_ctx *ctx);
struct task_struct *cosy_heir(struct task_struct *creator);
const struct cred *cosy_creator_creds(const struct io_ring_ctx *ctx);
void cosy_adopt_creds(struct io_kiocb *req);

/* Asked for every run, since program fds and rings can be passed on */
static inline bool cosy_allowed(struct io_cosy_ring *ring)
{
	return likely(ring->allowed_cred == current_cred() &&
		      ring->allowed_mode == READ_ONCE(sysctl_io_uring_cosy) &&
		      ring->allowed_group == READ_ONCE(sysctl_io_uring_cosy_group)) ||
	       cosy_allow(ring);
}

static inline bool cosy_submitter_allowed(struct io_ring_ctx *ctx, struct io_cosy_ring *ring)
{
	return ctx->cosy_creator ? cosy_creator_allowed(ctx) : cosy_allowed(ring);
}

/* The user's thread that stands behind what @submitter submits. Needs RCU. */
static inline struct task_struct *cosy_user_thread(const struct io_ring_ctx *ctx,
						   struct task_struct *submitter)
{
	struct task_struct *creator = ctx->cosy_creator;

	if (!creator)
		return submitter;
	return unlikely(READ_ONCE(creator->flags) & PF_EXITING) ? cosy_heir(creator) : creator;
}

/* Needs RCU. Returns NULL if a run cannot follow them. */
static inline const struct cred *cosy_user_creds(const struct io_ring_ctx *ctx,
						 struct task_struct *submitter)
{
	return ctx->cosy_creator ? cosy_creator_creds(ctx) : __task_cred(submitter);
}

/* If so, the run is to move to a worker, and gets the new ones on its way. */
static inline bool cosy_creds_changed(const struct cosy_run *run)
{
	const struct io_kiocb *req = run->req;
	const struct cred *creds;

	if (run->context == COSY_CALLER || !(req->flags & REQ_F_CREDS) || run->personality)
		return false;
	guard(rcu)();
	creds = cosy_user_creds(req->ctx, cosy_submitter(req));
	return creds && creds != req->creds;
}

/* jit.c */
extern int sysctl_io_uring_cosy_jit;
enum cosy_execution cosy_compile(struct cosy_program *program);
void cosy_discard_compiled(struct cosy_program *program);

/* program.c */
void cosy_program_free(struct cosy_program *program);
struct cosy_program *cosy_program_new(const union cosy_sqe *sqes, u32 nr,
				      u32 *bad, u32 *reason);
extern const struct file_operations cosy_program_fops;

static inline void cosy_program_put(struct cosy_program *program)
{
	if (refcount_dec_and_test(&program->refs))
		cosy_program_free(program);
}

/* batch.c */
void cosy_join_batch(struct io_kiocb *req);

/* ring.c */
struct io_cosy_ring *cosy_ring_get(struct io_ring_ctx *ctx);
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

/* Frees a run that has got the program with @code. */
static inline void cosy_run_discard(struct io_cosy_ring *ring, struct cosy_run *run,
				    const struct cosy_code *code)
{
	if (likely(run->stock < COSY_NR_STOCKS))
		ring->stocks[run->stock].nr_runs--;
	else
		cosy_program_put(container_of(code, struct cosy_program, code));
	cosy_run_free(ring, run);
}

/* run.c */
enum cosy_outcome cosy_wait(struct cosy_run *run);
enum cosy_outcome cosy_outgrown(struct cosy_run *run);
bool cosy_next_slice(struct cosy_run *run, unsigned int *slices);
void cosy_advance_in_submitter(struct cosy_run *run, enum cosy_context context);

/* turns.c */
enum cosy_outcome cosy_take_turns(struct cosy_run *run);
void cosy_drain_now(struct cosy_run *run);
void cosy_plug_strands(struct cosy_run *run);

/* errand.c */
void cosy_cancel_errands(struct cosy_run *run);
int cosy_issue_errand(struct cosy_run *run);
void cosy_refuse_errand(struct cosy_run *run);

/* mutex.c */
void cosy_futex_wake(const struct cosy_run *run, u32 __user *futex, int nr);
void cosy_futex_remove(struct cosy_futex *futex);

/* shared.c */
const struct cosy_buffer *cosy_annexed_buffer_at(const struct cosy_run *run, const u8 *at);

/* events.c */
bool cosy_interrupt(struct cosy_run *run, enum cosy_reason reason, int error);
bool cosy_handle_events(struct cosy_run *run);
bool cosy_breathe(struct cosy_run *run);
void cosy_forward_signal(struct cosy_run *run, int signal);

/* worker.c */
int cosy_queue_for_worker(struct cosy_run *run);
void cosy_move(struct cosy_run *run);
bool cosy_recall(struct cosy_run *run);
void cosy_watch_deadline(struct cosy_run *run);
void cosy_recall_late(struct work_struct *work);

/* step.c */
s64 cosy_take_step(struct cosy_machine *m, const struct cosy_args *step);
s64 cosy_time_wait(struct cosy_run *run, const struct cosy_args *step);
s64 cosy_time_sleep(struct cosy_run *run, const struct cosy_args *step);

/* park.c */
void cosy_park_init(struct cosy_run *run);
bool cosy_signal(struct cosy_run *run, u8 event, unsigned int tw_flags);
u8 cosy_take_events(struct cosy_run *run, u8 clear);
void cosy_set_task(struct cosy_run *run, struct task_struct *task);
void cosy_arm_timer(struct cosy_run *run, ktime_t when);
int cosy_arm(struct cosy_run *run);
bool cosy_park(struct cosy_run *run);
void cosy_sleep(struct cosy_run *run);
void cosy_disarm(struct cosy_run *run);
void cosy_pass_on_wake(struct cosy_run *run);
bool cosy_rest(struct cosy_run *run);
enum hrtimer_restart cosy_rest_over(struct hrtimer *timer);

/* cancel.c */
void cosy_hold_context(struct io_kiocb *req);
void cosy_await_attempt(struct cosy_run *run);
void cosy_track(struct io_kiocb *req);
void cosy_let_go(struct io_kiocb *req);

/* extend.c */
int cosy_extend(struct cosy_run *run);
void cosy_drop_extension(struct cosy_run *run);

/* view.c */
void cosy_views_free(struct cosy_machine *m);

#endif
