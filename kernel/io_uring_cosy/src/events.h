/* SPDX-License-Identifier: GPL-2.0 */
/* What a run's owner does about cancels, deadlines and signals. */
#ifndef IOU_COSY_EVENTS_H
#define IOU_COSY_EVENTS_H

#include "run.h"

bool cosy_interrupt(struct cosy_run *run, enum cosy_reason reason, int error);
bool cosy_handle_events(struct cosy_run *run);
bool cosy_breathe(struct cosy_run *run);
void cosy_forward_signal(struct cosy_run *run, int signal);

#endif
