// SPDX-License-Identifier: GPL-2.0
/* Programs: making one from SQEs, its fd, and the register calls. */
#include <linux/anon_inodes.h>
#include <linux/file.h>

#include "annex.h"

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
static int cosy_program_fd(struct cosy_program *program)
{
	int ret = anon_inode_getfd("[io_uring_cosy]", &cosy_program_fops, program,
				   O_RDONLY | O_CLOEXEC);

	if (ret < 0)
		cosy_program_put(program);
	return ret;
}

static struct cosy_program *cosy_program_from_user(struct cosy_load *load)
{
	struct cosy_program *program = ERR_PTR(-EFAULT);
	union cosy_sqe *sqes;

	if (!load->nr_insns || load->nr_insns > COSY_MAX_INSNS) {
		load->reason = COSY_REASON_BAD_LENGTH;
		return ERR_PTR(-EINVAL);
	}
	sqes = kvmalloc_array(load->nr_insns, sizeof(*sqes), COSY_GFP);
	if (!sqes)
		return ERR_PTR(-ENOMEM);
	if (!copy_from_user(sqes, u64_to_user_ptr(load->insns), load->nr_insns * sizeof(*sqes)))
		program = cosy_program_new(sqes, load->nr_insns, &load->insn, &load->reason);
	kvfree(sqes);
	return program;
}

static int cosy_register_load(struct cosy_load __user *arg)
{
	struct cosy_program *program;
	struct cosy_load load;

	if (copy_from_user(&load, arg, sizeof(load)))
		return -EFAULT;
	if (load.magic != COSY_MAGIC || load.window_len > COSY_MAX_WINDOW)
		return -EINVAL;
	load.insn = 0;
	load.reason = COSY_REASON_NONE;
	load.execution = 0;
	program = cosy_program_from_user(&load);
	if (IS_ERR(program))
		return copy_to_user(arg, &load, sizeof(load)) ? -EFAULT : PTR_ERR(program);

	program->code.window_len = load.window_len;
	load.execution = cosy_compile(program);
	if (!copy_to_user(arg, &load, sizeof(load)))
		return cosy_program_fd(program);
	cosy_program_put(program);
	return -EFAULT;
}

static int cosy_register_info(struct cosy_info __user *arg)
{
	struct cosy_info info;

	if (copy_from_user(&info, arg, sizeof(info)))
		return -EFAULT;
	if (info.magic != COSY_MAGIC || info.version ||
	    memchr_inv(info.resv, 0, sizeof(info.resv)))
		return -EINVAL;
	info.magic = ~COSY_MAGIC;
	info.version = COSY_ABI_VERSION;
	return copy_to_user(arg, &info, sizeof(info)) ? -EFAULT : 0;
}

/* Without the magic, a call is refused where and as a stock kernel refuses it. */
bool io_cosy_is_register(unsigned int opcode, const void __user *arg, unsigned int nr_args)
{
	u32 magic;

	BUILD_BUG_ON(offsetof(struct cosy_info, magic) || offsetof(struct cosy_load, magic) ||
		     offsetof(struct cosy_share, magic));
	return io_cosy_is_register_op(opcode) && nr_args == 1 &&
	       !get_user(magic, (const u32 __user *)arg) && magic == COSY_MAGIC;
}

int io_cosy_register(struct io_ring_ctx *ctx, unsigned int opcode, void __user *arg)
{
	struct io_cosy_ring *ring;

	if (!io_cosy_is_register_op(opcode))
		return -EINVAL;
	ring = cosy_ring_get(ctx);
	if (!ring)
		return -ENOMEM;
	if (!cosy_allowed(ring))
		return -EPERM;
	if (opcode == IORING_REGISTER_COSY_INFO)
		return cosy_register_info(arg);
	if (opcode == IORING_REGISTER_COSY_SHARE)
		return cosy_register_share(ctx, arg);
	return cosy_register_load(arg);
}
