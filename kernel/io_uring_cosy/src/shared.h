/* SPDX-License-Identifier: GPL-2.0 */
/* Memory that runs and threads share. */
#ifndef IOU_COSY_SHARED_H
#define IOU_COSY_SHARED_H

#include "run.h"

int cosy_register_share(struct io_ring_ctx *ctx, struct cosy_share __user *arg);
int cosy_bind_shared(struct cosy_run *run, const s32 *fds, unsigned int nr);
const struct cosy_buffer *cosy_annexed_buffer_at(const struct cosy_run *run, const u8 *at);

#endif
