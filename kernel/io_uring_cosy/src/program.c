// SPDX-License-Identifier: GPL-2.0
/* Programs: making one from SQEs, and its fd. */
#include <linux/anon_inodes.h>
#include <linux/file.h>

#include "jit.h"
#include "program.h"

static void cosy_list_steps(struct cosy_program *program)
{
	const struct cosy_code *code = &program->code;
	const struct cosy_op *op;

	for (op = code->ops; op < code->ops + code->nr_ops; op++)
		if (cosy_op_is_step(op))
			__set_bit(cosy_args_in(code, op)->opcode, program->steps);
}

/**
 * cosy_program_new - verify and decode a program
 * @sqes: a copy that user space cannot reach
 * @nr: from 1 to COSY_MAX_INSNS
 * @bad: on a refusal, the SQE at fault
 * @reason: on a refusal, why
 *
 * Return: the program, or ERR_PTR() of -EINVAL for a refusal or of -ENOMEM.
 */
struct cosy_program *cosy_program_new(const union cosy_sqe *sqes, u32 nr,
				      u32 *bad, u32 *reason)
{
	struct cosy_program *program = ERR_PTR(-EINVAL);
	struct cosy_shape shape;
	u32 *op_of;

	op_of = kvmalloc_array(nr + 1, sizeof(*op_of), COSY_GFP);
	if (!op_of)
		return ERR_PTR(-ENOMEM);
	*reason = cosy_verify(sqes, nr, op_of, &shape, bad);
	if (*reason)
		goto out;
	program = kvzalloc(offsetof(struct cosy_program, code) + cosy_code_size(&shape),
			   COSY_GFP);
	if (!program) {
		program = ERR_PTR(-ENOMEM);
		goto out;
	}
	refcount_set(&program->refs, 1);
	/* Nothing is decoded on a guess that it passed. */
	barrier_nospec();
	cosy_decode(sqes, nr, op_of, &shape, &program->code);
	cosy_list_steps(program);
out:
	kvfree(op_of);
	return program;
}

void cosy_program_free(struct cosy_program *program)
{
	cosy_discard_compiled(program);
	kvfree(program);
}

static int cosy_program_release(struct inode *inode, struct file *file)
{
	cosy_program_put(file->private_data);
	return 0;
}

const struct file_operations cosy_program_fops = {
	.release	= cosy_program_release,
};

bool io_cosy_is_program(int fd)
{
	CLASS(fd, f)(fd);
	return fd_file(f) && fd_file(f)->f_op == &cosy_program_fops;
}

/* Takes the reference to @program. */
int cosy_program_fd(struct cosy_program *program)
{
	int ret = anon_inode_getfd("[io_uring_cosy]", &cosy_program_fops, program,
				   O_RDONLY | O_CLOEXEC);

	if (ret < 0)
		cosy_program_put(program);
	return ret;
}
