/* SPDX-License-Identifier: GPL-2.0 */
/* A place in the wait queues of a file, for a run or for a strand. */
#ifndef IOU_COSY_POLL_H
#define IOU_COSY_POLL_H

#include <linux/poll.h>

#include "run.h"

/*
 * A file can poll as ready and still refuse the step, as a socket with something
 * in its error queue does. It is then tried on each wake-up, and this often.
 */
#define COSY_MAX_FALSE_ALARMS	8
#define COSY_FALSE_ALARM_NS	(10 * NSEC_PER_MSEC)

struct cosy_poll_table {
	struct poll_table_struct	table;
	struct cosy_polls		*polls;
	wait_queue_func_t		wake;
	void				*owner;		/* the entries' ->private */
	struct wait_queue_head		*first;
	int				error;
	bool				exclusive;
};

void cosy_poll_queue(struct file *file, struct wait_queue_head *head,
		     struct poll_table_struct *table);
void cosy_polls_remove(struct cosy_polls *polls);

static inline void cosy_polls_init(struct cosy_polls *polls)
{
	polls->first.head = NULL;
	polls->second = NULL;
}

/*
 * Returns 1 if the wait is over already, 0 if it is not, or a negative errno. In
 * each case cosy_polls_remove() must follow.
 */
static __always_inline int cosy_poll_file(struct cosy_poll_table *pt, struct file *file,
					  __poll_t events, u8 *false_alarms, ktime_t *wake_at)
{
	__poll_t ready;

	init_poll_funcptr(&pt->table, cosy_poll_queue);
	pt->table._key = events;
	ready = vfs_poll(file, &pt->table) & events;
	if (pt->error)
		return ready ? 1 : pt->error;
	if (ready && *false_alarms < COSY_MAX_FALSE_ALARMS) {
		++*false_alarms;
		return 1;
	}
	if (unlikely(ready))
		*wake_at = min(*wake_at, ktime_get() + COSY_FALSE_ALARM_NS);
	return 0;
}

static inline bool cosy_poll_matches(void *key, __poll_t events)
{
	return !key_to_poll(key) || (key_to_poll(key) & (events | POLLFREE));
}

/* Ends a wake function that has told the owner, for the @first time in this wait or not. */
static inline int cosy_end_poll_wake(struct wait_queue_entry *wait, void *key, bool first)
{
	__poll_t mask = key_to_poll(key);

	if (unlikely(mask & POLLFREE)) {
		list_del_init(&wait->entry);
		/* Last: whoever sees this may free the owner without the queue's lock. */
		smp_store_release(&container_of(wait, struct cosy_poll, wait)->head, NULL);
	}
	/* Only data is for one waiter alone. */
	return first && (mask & (EPOLLIN | EPOLLERR | EPOLLHUP)) == EPOLLIN;
}

#endif
