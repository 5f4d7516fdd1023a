/* SPDX-License-Identifier: GPL-2.0 */
/* Events, and waiting for them. */
#ifndef IOU_COSY_PARK_H
#define IOU_COSY_PARK_H

#include "waiter.h"

void cosy_park_init(struct cosy_run *run);
bool cosy_signal(struct cosy_run *run, u8 event, unsigned int tw_flags);
bool cosy_wake_strand(struct cosy_waiter *waiter, unsigned int tw_flags);
u8 cosy_take_events(struct cosy_run *run, u8 clear);
void cosy_set_task(struct cosy_run *run, struct task_struct *task);
void cosy_arm_timer(struct cosy_run *run, ktime_t when);
int cosy_arm(struct cosy_run *run);
void cosy_arm_queue(struct cosy_run *run, struct wait_queue_head *queue);
bool cosy_park(struct cosy_run *run);
void cosy_sleep(struct cosy_run *run);
void cosy_disarm(struct cosy_run *run);
void cosy_pass_on_wake(struct cosy_run *run);

#endif
