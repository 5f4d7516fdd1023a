// SPDX-License-Identifier: GPL-2.0
/* Waking a futex, and leaving its queue. */
#include <linux/kthread.h>
#include <linux/sched/mm.h>

#include "futex.h"

void cosy_futex_wake(const struct cosy_run *run, u32 __user *futex, int nr)
{
	struct mm_struct *mm = run->req->ctx->mm_account;

	if (likely(current->mm == mm)) {
		cosy_futex_wake_up(futex, COSY_FUTEX_FLAGS, nr);
	} else if ((current->flags & PF_KTHREAD) && !current->mm && mmget_not_zero(mm)) {
		/* The submitter has gone, and a workqueue ends the run. */
		kthread_use_mm(mm);
		cosy_futex_wake_up(futex, COSY_FUTEX_FLAGS, nr);
		kthread_unuse_mm(mm);
		mmput_async(mm);
	}
}

void cosy_futex_remove(struct cosy_futex *futex)
{
	futex_unqueue(&futex->q);
	kfree(futex);
}
