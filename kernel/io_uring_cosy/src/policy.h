/* SPDX-License-Identifier: GPL-2.0 */
/* A ring's restrictions and BPF filters, as they apply to steps. */
#ifndef IOU_COSY_POLICY_H
#define IOU_COSY_POLICY_H

#include "filter.h"

bool cosy_permits(struct io_kiocb *req, u8 opcode);
int cosy_check_program(struct io_kiocb *req, const struct cosy_program *program);

/* Whether a head must go through cosy_check_program() */
static inline bool cosy_policed(const struct io_kiocb *req)
{
	return unlikely(cosy_restricted(req->ctx)) || cosy_filtered(req);
}

#endif
