/* SPDX-License-Identifier: GPL-2.0 */
/* Resuming many runs by one task work. */
#ifndef IOU_COSY_BATCH_H
#define IOU_COSY_BATCH_H

#include "run.h"

void cosy_join_batch(struct io_kiocb *req);

#endif
