/* SPDX-License-Identifier: GPL-2.0 */
/* Making a ring's state, when it first meets a compound. */
#ifndef IOU_COSY_RING_H
#define IOU_COSY_RING_H

#include "ring_state.h"

struct io_cosy_ring *cosy_ring_get(struct io_ring_ctx *ctx);

#endif
