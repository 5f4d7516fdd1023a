/* SPDX-License-Identifier: GPL-2.0 */
/* What a run does when its machine has stopped; see pause.c. */
#ifndef IOU_COSY_PAUSE_H
#define IOU_COSY_PAUSE_H

#include "run.h"

enum cosy_outcome cosy_wait(struct cosy_run *run);
enum cosy_outcome cosy_outgrown(struct cosy_run *run);
bool cosy_next_slice(struct cosy_run *run, unsigned int *slices);
enum cosy_outcome cosy_unfinished_step(struct cosy_run *run);

#endif
