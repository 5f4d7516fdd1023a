/* SPDX-License-Identifier: GPL-2.0 */
/* A run with strands. */
#ifndef IOU_COSY_TURNS_H
#define IOU_COSY_TURNS_H

#include "run.h"

enum cosy_outcome cosy_take_turns(struct cosy_run *run);
void cosy_drain_now(struct cosy_run *run);

#endif
