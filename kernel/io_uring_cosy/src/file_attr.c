// SPDX-License-Identifier: GPL-2.0
/* Steps that set a file's mode and times. */
#include "name.h"

static long cosy_do_chmod(void *arg)
{
	struct cosy_lookup *lookup = arg;
	unsigned int flags = LOOKUP_FOLLOW;
	struct path path;
	int ret;

retry:
	ret = filename_lookup(lookup->dfds[0], lookup->names[0], flags, &path, NULL);
	if (ret)
		return ret;
	ret = chmod_common(&path, cosy_field(lookup->run, lookup->step, LEN));
	path_put(&path);
	if (retry_estale(ret, flags)) {
		flags |= LOOKUP_REVAL;
		goto retry;
	}
	return ret;
}

s64 cosy_step_chmod(struct cosy_run *run, const struct cosy_args *step)
{
	struct cosy_lookup lookup;
	s64 ret;

	ret = cosy_begin_lookup(&lookup, run, step, false);
	if (ret)
		return ret;
	ret = with_held_dirs(lookup.dirs, cosy_do_chmod, &lookup);
	putname(lookup.names[0]);
	return ret;
}

s64 cosy_step_fchmod(struct cosy_run *run, const struct cosy_args *step)
{
	struct file *file = cosy_step_file(run, step);

	return file ? vfs_fchmod(file, cosy_field(run, step, LEN)) : -EBADF;
}

s64 cosy_step_futimens(struct cosy_run *run, const struct cosy_args *step)
{
	unsigned long slot = cosy_slot(run, cosy_field(run, step, FD));
	u64 addr = cosy_field(run, step, ADDR);
	struct timespec64 times[2];

	BUILD_BUG_ON(sizeof(*times) != sizeof(struct __kernel_timespec));
	if (!cosy_range_ok(&run->m, addr, sizeof(times)))
		return COSY_BAD_ADDRESS;
	if (!slot)
		return -EBADF;
	cosy_copy_out(&run->m, times, addr, sizeof(times));
	/* From here on only the copy is read. */
	barrier();
	if (times[0].tv_nsec == UTIME_OMIT && times[1].tv_nsec == UTIME_OMIT)
		return 0;
	return slot & COSY_SLOT_PATH ? -EBADF : vfs_utimes(&cosy_slot_file(slot)->f_path, times);
}
