/* SPDX-License-Identifier: GPL-2.0 */
/* The mutexes that a run holds. */
#ifndef IOU_COSY_MUTEX_H
#define IOU_COSY_MUTEX_H

#include "run.h"

void cosy_release_locks(struct cosy_run *run);

#endif
