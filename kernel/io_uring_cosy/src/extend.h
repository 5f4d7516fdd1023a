/* SPDX-License-Identifier: GPL-2.0 */
/* Pinning more of a run's window. */
#ifndef IOU_COSY_EXTEND_H
#define IOU_COSY_EXTEND_H

#include "run.h"

int cosy_extend(struct cosy_run *run);
void cosy_drop_extension(struct cosy_run *run);

#endif
