/* SPDX-License-Identifier: GPL-2.0 */
/* A run's place in a futex's queue. */
#ifndef IOU_COSY_FUTEX_H
#define IOU_COSY_FUTEX_H

#include "waiter.h"
#include "../../kernel/futex/futex.h"

#define COSY_FUTEX_FLAGS	FLAGS_SIZE_32

struct cosy_futex {
	struct futex_q		q;
	struct cosy_run		*run;
	struct cosy_waiter	*waiter;	/* or NULL */
};

void cosy_futex_wake(const struct cosy_run *run, u32 __user *futex, int nr);
void cosy_futex_remove(struct cosy_futex *futex);

#endif
