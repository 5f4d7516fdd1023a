/* SPDX-License-Identifier: GPL-2.0 */
/* Taking a run back out of the workers' queue. */
#ifndef IOU_COSY_RECALL_H
#define IOU_COSY_RECALL_H

#include "run.h"

bool cosy_recall(struct cosy_run *run);
void cosy_watch_deadline(struct cosy_run *run);
void cosy_recall_late(struct work_struct *work);

#endif
