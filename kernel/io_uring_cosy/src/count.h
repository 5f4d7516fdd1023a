/* SPDX-License-Identifier: GPL-2.0 */
/* What is counted of a run besides its steps. */
#ifndef IOU_COSY_COUNT_H
#define IOU_COSY_COUNT_H

#include "run.h"

void cosy_count_move(struct cosy_run *run);

#endif
