// SPDX-License-Identifier: GPL-2.0
/* How a step waits, and the steps that only wait or ask. */
#include <linux/poll.h>
#include <linux/time_namespace.h>

#include "park.h"
#include "step.h"

/* The timeout runs from the step's first wait. */
static noinline s64 cosy_wait_timed(struct cosy_run *run, u64 timeout_ns)
{
	struct cosy_machine *m = &run->m;

	if (!m->carried)
		m->carried = cosy_from_now(timeout_ns);
	else if (ktime_get() >= m->carried)
		return -ETIMEDOUT;
	run->wake_at = m->carried;
	return cosy_need(run, COSY_NEED_WAIT);
}

/* Sets when a wait is to end. Returns COSY_UNFINISHED, or -ETIMEDOUT if that is past. */
static __always_inline s64 __cosy_time_wait(struct cosy_run *run, const struct cosy_args *step)
{
	u64 timeout_ns = cosy_field(run, step, TIMEOUT);

	run->m.began_wait = !run->m.carried;
	if (timeout_ns)
		return cosy_wait_timed(run, timeout_ns);
	run->m.carried = KTIME_MAX;
	run->wake_at = KTIME_MAX;
	return cosy_need(run, COSY_NEED_WAIT);
}

s64 cosy_time_wait(struct cosy_run *run, const struct cosy_args *step)
{
	return __cosy_time_wait(run, step);
}

/* What a step returns to wait until @file has one of @events, or its timeout. */
s64 cosy_wait_for(struct cosy_run *run, const struct cosy_args *step,
		  struct file *file, __poll_t events)
{
	struct cosy_machine *m = &run->m;

	if (cosy_undoing(m))
		return -EAGAIN;
	run->wait_file = file;
	run->wait_events = events | EPOLLERR | EPOLLHUP;
	/* A step that takes what it waits for; see cosy_pass_on_wake(). */
	run->exclusive = (events & EPOLLIN) && step->opcode != IORING_OP_POLL_ADD &&
			 (S_ISSOCK(file_inode(file)->i_mode) || S_ISFIFO(file_inode(file)->i_mode));
	if (!m->carried) {
		run->false_alarms = 0;
		cosy_cmd(run->req)->expiry = 0;
	}
	return __cosy_time_wait(run, step);
}

/*
 * Goes before a call that sleeps for a peer, for the step's timeout to interrupt it.
 * Returns 0 or -ETIMEDOUT.
 */
s64 cosy_time_sleep(struct cosy_run *run, const struct cosy_args *step)
{
	u64 timeout_ns = cosy_field(run, step, TIMEOUT);

	if (!timeout_ns)
		return 0;
	if (cosy_wait_timed(run, timeout_ns) != COSY_UNFINISHED)
		return -ETIMEDOUT;
	cosy_arm_timer(run, run->wake_at);
	return 0;
}

s64 cosy_step_sleep(struct cosy_run *run, const struct cosy_args *step)
{
	u64 sleep_ns = cosy_field(run, step, OFF), timeout_ns = cosy_field(run, step, TIMEOUT);
	bool times_out = timeout_ns && timeout_ns < sleep_ns;
	struct cosy_machine *m = &run->m;

	if (!sleep_ns)
		return 0;
	m->began_wait = !m->carried && !cosy_undoing(m);
	if (!m->carried)
		m->carried = cosy_from_now(times_out ? timeout_ns : sleep_ns);
	else if (ktime_get() >= m->carried)
		return times_out ? -ETIMEDOUT : 0;
	if (cosy_undoing(m))
		return -EAGAIN;
	run->wait_file = NULL;
	run->wake_at = m->carried;
	return cosy_need(run, COSY_NEED_WAIT);
}

s64 cosy_step_poll(struct cosy_run *run, const struct cosy_args *step)
{
	__poll_t events = demangle_poll(step->op_flags) | EPOLLERR | EPOLLHUP;
	struct poll_table_struct table = { ._key = events };
	struct file *file = cosy_step_file(run, step);
	__poll_t ready;

	if (!file)
		return -EBADF;
	ready = vfs_poll(file, &table) & events;
	return ready ? mangle_poll(ready) : cosy_wait_for(run, step, file, events);
}

u64 cosy_clock(u32 clock)
{
	struct timespec64 now;

	if (clock == CLOCK_REALTIME)
		return ktime_get_real_ns();
	if (clock == CLOCK_MONOTONIC) {
		ktime_get_ts64(&now);
		timens_add_monotonic(&now);
	} else {
		ktime_get_boottime_ts64(&now);
		timens_add_boottime(&now);
	}
	return timespec64_to_ns(&now);
}
