// SPDX-License-Identifier: GPL-2.0
/* Steps that make hard and symbolic links, and read the latter. */
#include <linux/security.h>

#include "file_common.h"
#include "name.h"

s64 cosy_step_link(struct cosy_run *run, const struct cosy_args *step)
{
	struct cosy_start from = cosy_start_at(run, cosy_field(run, step, FD));
	struct cosy_start to = cosy_start_at(run, cosy_field(run, step, LEN));
	struct cosy_names names;
	s64 ret;

	ret = cosy_get_names(&names, run, step);
	if (ret)
		return ret;
	ret = linkat_from(from.dfd, from.dir, names.from, to.dfd, to.dir, names.to, step->op_flags);
	cosy_put_names(&names);
	return ret;
}

s64 cosy_step_symlink(struct cosy_run *run, const struct cosy_args *step)
{
	struct cosy_start start = cosy_start_at(run, cosy_field(run, step, FD));
	struct cosy_names names;
	s64 ret;

	ret = cosy_get_names(&names, run, step);
	if (ret)
		return ret;
	ret = symlinkat_from(names.from, start.dfd, start.dir, names.to);
	cosy_put_names(&names);
	return ret;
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

static int cosy_readlink(struct cosy_run *run, const struct cosy_args *step, struct filename *name)
{
	u8 *to = cosy_poke(&run->m, cosy_field(run, step, OFF));
	int ret, len = cosy_field(run, step, LEN);
	unsigned int flags = 0;
	struct path path;

retry:
	ret = cosy_lookup(run, step, name, flags, &path);
	if (ret)
		return ret;
	if (d_backing_inode(path.dentry)->i_op->readlink)
		ret = cosy_read_odd_link(&path, to, len);
	else if (d_is_symlink(path.dentry))
		ret = cosy_read_link(&path, to, len);
	else
		ret = name->name[0] ? -EINVAL : -ENOENT;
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
	struct filename *name;
	s64 ret;

	/* No region is longer than an int can say. */
	if (!cosy_writable(&run->m, cosy_field(run, step, OFF), len))
		return COSY_BAD_ADDRESS;
	ret = cosy_get_name(&name, run, step, true);
	if (ret)
		return ret;
	ret = len ? cosy_readlink(run, step, name) : -EINVAL;
	putname(name);
	return ret;
}
