// SPDX-License-Identifier: GPL-2.0
/* Steps that make hard and symbolic links, and read the latter. */
#include <linux/security.h>

#include "file_io.h"
#include "name.h"

static long cosy_do_link(void *arg)
{
	struct cosy_lookup *lookup = arg;

	return do_linkat(lookup->dfds[0], lookup->names[0], lookup->dfds[1], lookup->names[1],
			 lookup->step->op_flags);
}

s64 cosy_step_link(struct cosy_run *run, const struct cosy_args *step)
{
	return cosy_with_two_names(run, step, cosy_field(run, step, LEN), cosy_do_link);
}

static long cosy_do_symlink(void *arg)
{
	struct cosy_lookup *lookup = arg;

	return do_symlinkat(lookup->names[0], lookup->dfds[1], lookup->names[1]);
}

s64 cosy_step_symlink(struct cosy_run *run, const struct cosy_args *step)
{
	return cosy_with_two_names(run, step, cosy_field(run, step, FD), cosy_do_symlink);
}

/* A link with its own ->readlink, as in /proc, is read only into user memory. */
static int cosy_read_odd_link(const struct path *path, u8 *to, int len)
{
	unsigned long map;
	int ret;

	ret = security_inode_readlink(path->dentry);
	if (ret)
		return ret;
	touch_atime(path);
	map = cosy_map_user(len);
	if (IS_ERR_VALUE(map))
		return map;
	ret = min(vfs_readlink(path->dentry, (char __user *)map, len), len);
	if (ret > 0 && copy_from_user(to, (char __user *)map, ret))
		ret = -EFAULT;
	vm_munmap(map, len);
	return ret;
}

static int cosy_read_link(const struct path *path, u8 *to, int len)
{
	DEFINE_DELAYED_CALL(done);
	const char *text = vfs_get_link(path->dentry, &done);

	if (IS_ERR(text))
		return PTR_ERR(text);
	len = strnlen(text, len);
	memcpy(to, text, len);
	do_delayed_call(&done);
	touch_atime(path);
	return len;
}

static long cosy_do_readlink(void *arg)
{
	struct cosy_lookup *lookup = arg;
	struct cosy_run *run = lookup->run;
	u8 *to = cosy_poke(&run->m, cosy_field(run, lookup->step, OFF));
	int ret, len = cosy_field(run, lookup->step, LEN);
	unsigned int flags = LOOKUP_EMPTY;
	struct path path;

retry:
	ret = filename_lookup(lookup->dfds[0], lookup->names[0], flags, &path, NULL);
	if (ret)
		return ret;
	if (d_backing_inode(path.dentry)->i_op->readlink)
		ret = cosy_read_odd_link(&path, to, len);
	else if (d_is_symlink(path.dentry))
		ret = cosy_read_link(&path, to, len);
	else
		ret = lookup->names[0]->name[0] ? -EINVAL : -ENOENT;
	path_put(&path);
	if (retry_estale(ret, flags)) {
		flags |= LOOKUP_REVAL;
		goto retry;
	}
	return ret;
}

s64 cosy_step_readlink(struct cosy_run *run, const struct cosy_args *step)
{
	u64 len = cosy_field(run, step, LEN);
	struct cosy_lookup lookup;
	s64 ret;

	/* No region is longer than an int can say. */
	if (!cosy_writable(&run->m, cosy_field(run, step, OFF), len))
		return COSY_BAD_ADDRESS;
	ret = cosy_begin_lookup(&lookup, run, step, true);
	if (ret)
		return ret;
	ret = len ? with_held_dirs(lookup.dirs, cosy_do_readlink, &lookup) : -EINVAL;
	putname(lookup.names[0]);
	return ret;
}
