// SPDX-License-Identifier: GPL-2.0
/* Joining and leaving wait queues. */
#include "poll.h"

static void cosy_poll_add(const struct cosy_poll_table *pt, struct cosy_poll *poll,
			  struct wait_queue_head *head)
{
	init_waitqueue_func_entry(&poll->wait, pt->wake);
	poll->wait.private = pt->owner;
	poll->head = head;
	if (pt->exclusive)
		add_wait_queue_exclusive(head, &poll->wait);
	else
		add_wait_queue(head, &poll->wait);
}

/* A few files, such as terminals, have a second queue. None has a third. */
void cosy_poll_queue(struct file *file, struct wait_queue_head *head,
		     struct poll_table_struct *table)
{
	struct cosy_poll_table *pt = container_of(table, struct cosy_poll_table, table);
	struct cosy_polls *polls = pt->polls;

	if (likely(!pt->first)) {
		pt->first = head;
		cosy_poll_add(pt, &polls->first, head);
	} else if (head == pt->first) {
		return;
	} else if (!polls->second) {
		polls->second = kmalloc(sizeof(*polls->second), GFP_ATOMIC | __GFP_ACCOUNT);
		if (polls->second)
			cosy_poll_add(pt, polls->second, head);
		else
			pt->error = -ENOMEM;
	} else if (head != READ_ONCE(polls->second->head)) {
		pt->error = -EINVAL;
	}
}

static __always_inline void cosy_poll_remove(struct cosy_poll *poll)
{
	struct wait_queue_head *head;

	/* Whoever calls wake_up_pollfree() frees the queue after a grace period. */
	guard(rcu)();
	/* Pairs with the release in cosy_end_poll_wake(). */
	head = smp_load_acquire(&poll->head);
	if (!head)
		return;
	spin_lock_irq(&head->lock);
	list_del_init(&poll->wait.entry);
	spin_unlock_irq(&head->lock);
}

void cosy_polls_remove(struct cosy_polls *polls)
{
	cosy_poll_remove(&polls->first);
	if (unlikely(polls->second)) {
		cosy_poll_remove(polls->second);
		kfree(polls->second);
	}
}
