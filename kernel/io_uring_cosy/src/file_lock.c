// SPDX-License-Identifier: GPL-2.0
/*
 * flock(2). Nothing but a sleeping thread can wait for such a lock. Waiters that each
 * kept a worker could leave none for the run that holds it, so they try at intervals.
 */
#include <linux/filelock.h>
#include <linux/security.h>

#include "step.h"

/* A pause is this part of the wait so far, within these bounds. */
#define COSY_FLOCK_PAUSE_PART	8
#define COSY_FLOCK_MIN_PAUSE_NS	(100 * NSEC_PER_USEC)
#define COSY_FLOCK_MAX_PAUSE_NS	(20 * NSEC_PER_MSEC)

static int cosy_flock(struct file *file, int type, bool sleep)
{
	struct file_lock lock;
	int ret;

	locks_init_lock(&lock);
	lock.c.flc_file = file;
	lock.c.flc_owner = file;
	lock.c.flc_pid = current->tgid;
	lock.c.flc_flags = FL_FLOCK | (sleep ? FL_SLEEP : 0);
	lock.c.flc_type = type;
	lock.fl_end = OFFSET_MAX;
	ret = security_file_lock(file, type);
	if (ret)
		return ret;
	if (file->f_op->flock)
		ret = file->f_op->flock(file, sleep ? F_SETLKW : F_SETLK, &lock);
	else
		ret = locks_lock_file_wait(file, &lock);
	locks_release_private(&lock);
	return ret;
}

/* m.carried is when the step first waited. */
static s64 cosy_pause_for_flock(struct cosy_run *run, u64 timeout_ns)
{
	ktime_t now = ktime_get();
	u64 waited, pause;

	if (!run->m.carried)
		run->m.carried = now;
	waited = now - run->m.carried;
	if (timeout_ns && waited >= timeout_ns)
		return -ETIMEDOUT;
	pause = clamp_t(u64, waited / COSY_FLOCK_PAUSE_PART, COSY_FLOCK_MIN_PAUSE_NS,
			COSY_FLOCK_MAX_PAUSE_NS);
	run->wait_file = NULL;
	run->wake_at = now + (timeout_ns ? min(pause, timeout_ns - waited) : pause);
	return cosy_need(run, COSY_NEED_WAIT);
}

s64 cosy_step_flock(struct cosy_run *run, const struct cosy_args *step)
{
	u64 operation = cosy_field(run, step, LEN), timeout_ns = cosy_field(run, step, TIMEOUT);
	int type = operation & LOCK_UN ? F_UNLCK : operation & LOCK_EX ? F_WRLCK : F_RDLCK;
	bool waits = !(operation & LOCK_NB) && !cosy_undoing(&run->m), sleeps;
	struct file *file = cosy_step_file(run, step);
	int ret;

	if (!file || (type != F_UNLCK && !(file->f_mode & (FMODE_READ | FMODE_WRITE))))
		return -EBADF;
	/* A file system's own ->flock may ask a server. */
	if (file->f_op->flock && !cosy_may_block(run))
		return cosy_need(run, COSY_NEED_WORKER);
	sleeps = waits && !timeout_ns && run->context == COSY_CALLER && cosy_may_stall(run);
	ret = cosy_flock(file, type, sleeps);
	return ret == -EAGAIN && waits ? cosy_pause_for_flock(run, timeout_ns) : ret;
}
