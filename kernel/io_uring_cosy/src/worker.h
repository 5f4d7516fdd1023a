/* SPDX-License-Identifier: GPL-2.0 */
/* The wait for an io-wq worker. */
#ifndef IOU_COSY_WORKER_H
#define IOU_COSY_WORKER_H

#include "run.h"

int cosy_queue_for_worker(struct cosy_run *run);

#endif
