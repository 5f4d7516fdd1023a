/* SPDX-License-Identifier: GPL-2.0 */
/* Keeping track of runs, so that a cancel finds them. */
#ifndef IOU_COSY_CANCEL_H
#define IOU_COSY_CANCEL_H

#include "run.h"

void cosy_hold_context(struct io_kiocb *req);
void cosy_track(struct io_kiocb *req);
void cosy_let_go(struct io_kiocb *req);

#endif
