/* SPDX-License-Identifier: GPL-2.0 */
/* Programs, and the references to them. */
#ifndef IOU_COSY_PROGRAM_H
#define IOU_COSY_PROGRAM_H

#include "spare.h"

void cosy_program_free(struct cosy_program *program);
struct cosy_program *cosy_program_new(const union cosy_sqe *sqes, u32 nr,
				      u32 *bad, u32 *reason);
int cosy_program_fd(struct cosy_program *program);
extern const struct file_operations cosy_program_fops;

static inline void cosy_program_put(struct cosy_program *program)
{
	if (refcount_dec_and_test(&program->refs))
		cosy_program_free(program);
}

/* Frees a run that has got the program with @code. */
static inline void cosy_run_discard(struct io_cosy_ring *ring, struct cosy_run *run,
				    const struct cosy_code *code)
{
	if (likely(run->stock < COSY_NR_STOCKS))
		ring->stocks[run->stock].nr_runs--;
	else
		cosy_program_put(container_of(code, struct cosy_program, code));
	cosy_run_free(ring, run);
}

#endif
