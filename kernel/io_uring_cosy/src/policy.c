// SPDX-License-Identifier: GPL-2.0
/*
 * What a ring allows. As with a link of requests, a program that holds a forbidden step is
 * refused whole when it is submitted, so an allowed one pays nothing as it runs.
 */
#include "policy.h"

/* Whether restrictions and filters may name @opcode, although it is no stock one */
bool io_cosy_is_op(unsigned int opcode)
{
	return io_cosy_is_head(opcode) || (opcode < IO_NR_OPS && cosy_is_step(opcode));
}

bool cosy_permits(struct io_kiocb *req, u8 opcode)
{
	if (cosy_restricted(req->ctx) && !test_bit(opcode, req->ctx->restrictions.sqe_op))
		return false;
	return !cosy_filtered(req) || cosy_filters_pass(req, opcode);
}

/* Returns 0, or -EACCES with the first step of a forbidden kind in the frame. */
int cosy_check_program(struct io_kiocb *req, const struct cosy_program *program)
{
	struct cosy_frame *frame = cosy_cmd(req)->frame;
	const struct cosy_code *code = &program->code;
	const struct cosy_op *op = code->ops;
	unsigned int opcode;

	/* io_uring runs the head's own filter later, when the run would have to be undone. */
	if (!cosy_permits(req, IORING_OP_COSY_RUN))
		return -EACCES;
	for_each_set_bit(opcode, program->steps, IO_NR_OPS)
		if (!cosy_permits(req, opcode))
			break;
	if (opcode == IO_NR_OPS)
		return 0;

	while (!cosy_op_is_step(op) || cosy_args_in(code, op)->opcode != opcode)
		op++;
	WRITE_ONCE(frame->insn, op->origin);
	WRITE_ONCE(frame->reason, COSY_REASON_STEP);
	WRITE_ONCE(frame->detail, 0);
	return -EACCES;
}
