// SPDX-License-Identifier: GPL-2.0
/* Compiling a loaded program with BPF's JIT, and who pays for the result. */
#include <linux/bpf.h>
#include <linux/sched/user.h>

#include "access.h"
#include "jit.h"
#include "lower.h"

/* BPF's blinding takes quadratic time, and does not reschedule. */
#define COSY_MAX_BLINDED_INSNS	0x2000

/* BPF keeps the instructions and charges them to the cgroup. The text counts as pinned. */
static bool cosy_charge(struct cosy_program *program)
{
	u32 pages = DIV_ROUND_UP(program->code.compiled->jited_len, PAGE_SIZE);

	if (ns_capable_noaudit(&init_user_ns, CAP_IPC_LOCK))
		return true;
	if (__io_account_mem(current_user(), pages))
		return false;
	program->payer = get_current_user();
	program->nr_paid = pages;
	return true;
}

void cosy_discard_compiled(struct cosy_program *program)
{
	if (program->code.compiled)
		bpf_prog_free(program->code.compiled);
	program->code.compiled = NULL;
	if (program->payer) {
		__io_unaccount_mem(program->payer, program->nr_paid);
		free_uid(program->payer);
	}
	program->payer = NULL;
}

static enum cosy_execution cosy_try_compile(struct cosy_program *program, struct cosy_lowering *l)
{
	u32 nr = cosy_measure_lowering(l);
	struct bpf_prog *prog;
	int err = 0;

	if (nr > (l->blinded ? COSY_MAX_BLINDED_INSNS : COSY_MAX_BPF_INSNS))
		return COSY_INTERPRETED_TOO_LARGE;
	/*
	 * It keeps the type of a classic filter. For a user without privileges, the JIT
	 * then clears the branch history on the way out, and the predictors for reused text.
	 */
	prog = bpf_prog_alloc(bpf_prog_size(nr), __GFP_ACCOUNT | __GFP_NOWARN);
	if (!prog)
		return COSY_INTERPRETED_NO_MEMORY;
	program->code.compiled = prog;
	if (WARN_ON_ONCE(!cosy_lower(l, prog->insnsi)))
		return COSY_INTERPRETED_JIT_FAILED;
	prog->len = nr;
	/* The sysctl may have changed, and the code is made for one answer. */
	prog->blinding_requested = l->blinded;
	prog = bpf_prog_select_runtime(prog, &err);
	program->code.compiled = prog;
	/* A JIT that fails leaves BPF's interpreter, and no error. */
	if (err || !prog->jited)
		return COSY_INTERPRETED_JIT_FAILED;
	if (!cosy_charge(program))
		return COSY_INTERPRETED_NO_MEMORY;
	cosy_open_entries(l);
	return COSY_COMPILED;
}

/* bpf_jit_blinding_enabled(), before there is a program to ask about */
static bool cosy_must_blind(void)
{
#ifdef CONFIG_BPF_JIT
	int harden = READ_ONCE(bpf_jit_harden);

	return harden > 1 || (harden && !bpf_capable());
#else
	return false;
#endif
}

/* As in BPF, a program is trusted not to attack by speculation if its loader may read memory. */
static bool cosy_must_mask(void)
{
	return !ns_capable_noaudit(&init_user_ns, CAP_PERFMON) &&
	       !ns_capable_noaudit(&init_user_ns, CAP_SYS_ADMIN);
}

/* For a program that nobody else has seen yet. It can be run whatever this returns. */
enum cosy_execution cosy_compile(struct cosy_program *program)
{
	enum cosy_execution execution = COSY_INTERPRETED_NO_MEMORY;
	struct cosy_lowering *l;

	/* The lowering has been checked against these two. */
	if (!(IS_ENABLED(CONFIG_X86_64) || IS_ENABLED(CONFIG_ARM64)) || !ebpf_jit_enabled())
		return COSY_INTERPRETED_NO_JIT;
	if (!READ_ONCE(sysctl_io_uring_cosy_jit))
		return COSY_INTERPRETED_DISABLED;
	l = kzalloc(sizeof(*l), COSY_GFP);
	if (!l)
		return execution;
	l->code = &program->code;
	l->masks = cosy_must_mask();
	l->blinded = cosy_must_blind();
	l->places = kvcalloc(l->code->nr_ops, sizeof(*l->places), COSY_GFP);
	if (l->places)
		execution = cosy_try_compile(program, l);
	if (execution != COSY_COMPILED)
		cosy_discard_compiled(program);
	kvfree(l->places);
	kfree(l);
	return execution;
}
