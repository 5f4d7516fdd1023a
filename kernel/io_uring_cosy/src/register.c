// SPDX-License-Identifier: GPL-2.0
/* The register calls: the handshake, loading a program, and sharing memory. */
#include "access.h"
#include "jit.h"
#include "program.h"
#include "ring.h"
#include "shared.h"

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
