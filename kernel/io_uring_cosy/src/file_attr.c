// SPDX-License-Identifier: GPL-2.0
/* Steps that set a file's mode and times. */
#include "name.h"

static int cosy_chmod(struct cosy_run *run, const struct cosy_args *step, struct filename *name)
{
	unsigned int flags = LOOKUP_FOLLOW;
	struct path path;
	int ret;

retry:
	ret = cosy_lookup(run, step, name, flags, &path);
	if (ret)
		return ret;
	ret = chmod_common(&path, cosy_field(run, step, LEN));
	path_put(&path);
	if (retry_estale(ret, flags)) {
		flags |= LOOKUP_REVAL;
		goto retry;
	}
	return ret;
}

s64 cosy_step_chmod(struct cosy_run *run, const struct cosy_args *step)
{
	struct filename *name;
	s64 ret;

	ret = cosy_get_name(&name, run, step, false);
	if (ret)
		return ret;
	ret = cosy_chmod(run, step, name);
	putname(name);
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
