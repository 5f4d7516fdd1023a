/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A strand as the run sees it. A step works on the run's own fields. If it is left
 * unfinished they move here, and what it waits for wakes the strand, not just the run.
 */
#ifndef IOU_COSY_WAITER_H
#define IOU_COSY_WAITER_H

#include <linux/timerqueue.h>

#include "run.h"

/* What a step keeps in the run between two attempts, besides m.done and m.carried */
struct cosy_pending {
	union {
		struct file	*file;		/* a reference, or NULL */
		u32 __user	*word;
	};
	ktime_t			expiry;
	u32			done_at_wait;
	u16			events;
	u8			false_alarms;
	u8			exclusive:1;
	u8			sent_some:1;
	u8			direct_refused:1;
	u8			drained:1;
};

struct cosy_waiter {
	struct cosy_strand	strand;
	struct cosy_run		*run;
	struct cosy_pending	pending;	/* unless @need is COSY_NEED_JOIN */
	struct timerqueue_node	timer;
	union {
		struct cosy_polls	polls;
		struct kiocb		kiocb;
		struct cosy_futex	*futex;
		struct cosy_errand	*errand;
	};
	s32			direct_result;
	u8			need;		/* COSY_NEED_WORKER for an errand */
	bool			stoppable;
	bool			woken;		/* under the run's lock while it waits */
};

static inline struct cosy_waiter *cosy_waiter_of(struct cosy_strand *strand)
{
	return container_of(strand, struct cosy_waiter, strand);
}

/* Takes no reference, and leaves @run as between two steps. */
static inline void cosy_take_pending(struct cosy_pending *pending, struct cosy_run *run)
{
	struct io_cosy *cmd = cosy_cmd(run->req);

	*pending = (struct cosy_pending){
		.file = run->wait_file,
		.expiry = cmd->expiry,
		.done_at_wait = cmd->done_at_wait,
		.events = (__force u16)run->wait_events,
		.false_alarms = run->false_alarms,
		.exclusive = run->exclusive,
		.sent_some = run->sent_some,
		.direct_refused = run->direct_refused,
		.drained = run->drained,
	};
	run->exclusive = false;
	run->direct_refused = false;
	run->drained = false;
}

static inline void cosy_give_pending(struct cosy_run *run, const struct cosy_pending *pending)
{
	struct io_cosy *cmd = cosy_cmd(run->req);

	run->wait_file = pending->file;
	cmd->expiry = pending->expiry;
	cmd->done_at_wait = pending->done_at_wait;
	run->wait_events = (__force __poll_t)pending->events;
	run->false_alarms = pending->false_alarms;
	run->exclusive = pending->exclusive;
	run->sent_some = pending->sent_some;
	run->direct_refused = pending->direct_refused;
	run->drained = pending->drained;
}

/* From cosy_end_waiting() and cosy_take_errand(): the step is to be made again. */
#define COSY_AGAIN	COSY_NOT_CACHED

#endif
