/* SPDX-License-Identifier: GPL-2.0 */
/* The waits of strands. */
#ifndef IOU_COSY_WAITING_H
#define IOU_COSY_WAITING_H

#include "waiter.h"

int cosy_begin_waiting(struct cosy_run *run);
void cosy_begin_joining(struct cosy_run *run);
void cosy_hasten(struct cosy_waiter *waiter);
void cosy_collect(struct cosy_run *run);
s64 cosy_end_waiting(struct cosy_waiter *waiter);
void cosy_abandon(struct cosy_waiter *waiter);

#endif
