/* SPDX-License-Identifier: GPL-2.0 */
/*
 * All that the verifier, the machine and the lowering take from their
 * surroundings. They use no kernel service, so that a host can compile them for
 * sanitizers and fuzzing by supplying cosy_host.h.
 */
#ifndef IOU_COSY_ENV_H
#define IOU_COSY_ENV_H

#ifdef __KERNEL__
#include <linux/bitops.h>
#include <linux/errno.h>
#include <linux/fcntl.h>
#include <linux/filter.h>
#include <linux/minmax.h>
#include <linux/nospec.h>
#include <linux/overflow.h>
#include <linux/random.h>
#include <linux/sched/signal.h>
#include <linux/socket.h>
#include <linux/string.h>
#include <linux/swab.h>
#include <linux/time.h>
#include <linux/unaligned.h>
#include <asm/page.h>
#include <uapi/linux/io_uring.h>
#include <uapi/linux/io_uring_cosy.h>
#include <uapi/linux/poll.h>

static inline u64 cosy_getpid(void)
{
	/* A task's own namespace is the innermost of its pid, which it keeps alive. */
	struct pid *pid = task_tgid(current);

	return pid->numbers[pid->level].nr;
}

/* Comes before each op. A host takes the chance to note what is claimed of the registers. */
static inline void cosy_before_lowering(const void *lowering)
{
	cond_resched();
}

/*
 * Runs compiled code from the op at @offset on. It may sleep in a handler and uses
 * nothing of its CPU, so this is not bpf_prog_run().
 */
static __always_inline s32 cosy_enter(const struct bpf_prog *compiled, void *machine, long offset)
{
	return compiled->bpf_func(machine, (const void *)offset);
}
#else
#include <cosy_host.h>
#endif

#endif
