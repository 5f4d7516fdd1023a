// SPDX-License-Identifier: GPL-2.0
/* Steps that look up a path. */
#include <linux/audit.h>
#include <linux/fs_nowait.h>
#include <uapi/linux/openat2.h>

#include "close.h"
#include "filter.h"
#include "name.h"

#define COSY_STATX_FLAGS	(AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_EMPTY_PATH | \
				 AT_STATX_SYNC_TYPE)

/* A dentry with one of these needs its file system's help, or leads elsewhere. */
#define COSY_UNUSUAL_DENTRY	(DCACHE_OP_HASH | DCACHE_OP_COMPARE | DCACHE_OP_REVALIDATE | \
				 DCACHE_OP_WEAK_REVALIDATE | DCACHE_MANAGED_DENTRY)

static s64 cosy_get_open_how(struct cosy_run *run, const struct cosy_args *step,
			     struct open_how *how)
{
	u64 addr = cosy_field(run, step, OFF);

	if (step->opcode == IORING_OP_OPENAT)
		*how = build_open_how(step->op_flags, cosy_field(run, step, LEN));
	else if (cosy_range_ok(&run->m, addr, OPEN_HOW_SIZE_VER0))
		cosy_copy_out(&run->m, how, addr, OPEN_HOW_SIZE_VER0);
	else
		return COSY_BAD_ADDRESS;
	/* From here on only the copy is read. */
	barrier();
	if (!(how->flags & O_PATH))
		how->flags |= O_LARGEFILE;
	return 0;
}

/*
 * Inline, only cached names of local files are tried, and O_NONBLOCK keeps a lease from
 * holding that up. A FIFO or a device is not touched until the step may wait for it.
 */
static s64 cosy_open(struct cosy_run *run, const struct cosy_args *step, const char *name,
		     const struct open_how *how)
{
	bool nowait = !cosy_may_block(run), patient = cosy_may_stall(run);
	struct open_flags open __uninitialized;
	struct cosy_start start;
	struct file *file;
	int index, ret;

	ret = build_open_flags(how, &open);
	if (ret)
		return ret;
	if (cosy_close_blocks(run, step->slot - 1ULL))
		return cosy_need(run, COSY_NEED_WORKER);
	if (nowait) {
		if (how->flags & (O_TRUNC | O_CREAT | __O_TMPFILE))
			return cosy_need(run, COSY_NEED_WORKER);
		open.lookup_flags |= LOOKUP_CACHED | LOOKUP_LOCAL;
		open.open_flag |= O_NONBLOCK;
	}
	if (!patient)
		open.lookup_flags |= LOOKUP_NO_SPECIAL;
	index = cosy_reserve_slot(run, step->slot, 0);
	if (index < 0)
		return index;
	start = cosy_start_at(run, cosy_field(run, step, FD));
	file = file_open_from(start.dfd, start.dir, name, &open);
	if (nowait && !IS_ERR(file) && !(how->flags & O_NONBLOCK))
		file->f_flags &= ~O_NONBLOCK;

	ret = cosy_fill_slot(run, index, file);
	if (ret == -EAGAIN && !patient)
		return cosy_need(run, COSY_NEED_WORKER);
	return ret;
}

s64 cosy_step_open(struct cosy_run *run, const struct cosy_args *step)
{
	struct cosy_text name __uninitialized;
	struct open_how how __uninitialized;
	s64 ret;

	BUILD_BUG_ON(sizeof(how) != OPEN_HOW_SIZE_VER0);
	ret = cosy_get_open_how(run, step, &how) ?:
	      cosy_get_text(&name, &run->m, cosy_field(run, step, ADDR),
			    cosy_field(run, step, ADDR3), how.flags & O_EMPTYPATH);
	if (ret)
		return ret;
	if (cosy_filtered(run->req))
		ret = cosy_filter_open(run->req, step->opcode, &how);
	ret = ret ?: cosy_open(run, step, name.bytes, &how);
	cosy_put_text(&name);
	return ret;
}

static s64 cosy_stat_name(struct cosy_run *run, const struct cosy_args *step, struct filename *name)
{
	unsigned int flags = (step->op_flags & AT_SYMLINK_NOFOLLOW ? 0 : LOOKUP_FOLLOW) |
			     (step->op_flags & AT_NO_AUTOMOUNT ? 0 : LOOKUP_AUTOMOUNT);
	struct path path;
	s64 ret;

	if (!cosy_may_block(run))
		flags |= LOOKUP_CACHED | LOOKUP_LOCAL;
retry:
	ret = cosy_lookup(run, step, name, flags, &path);
	if (ret == -EAGAIN && !cosy_may_block(run))
		return cosy_need(run, COSY_NEED_WORKER);
	if (ret)
		return ret;
	ret = cosy_store_statx(run, &path, cosy_field(run, step, LEN), step->op_flags,
			       cosy_field(run, step, OFF));
	path_put(&path);
	if (retry_estale(ret, flags)) {
		flags |= LOOKUP_REVAL;
		goto retry;
	}
	return ret;
}

/**
 * cosy_get_entry - take an entry from a directory's part of the dcache
 * @dir: the directory
 * @name: any path. It may change meanwhile, since it is only compared with entries.
 * @len: its length
 * @follow: whether a symlink would be followed
 *
 * No entry is "." or "..", or has a slash or a NUL. With filename_lookup() in its
 * place, a listing with sizes takes a third more instructions.
 *
 * Return: a reference to what a path walk would find on @dir's mount, or NULL to
 * leave the lookup, and every error, to the walk.
 */
static __always_inline struct dentry *cosy_get_entry(const struct file *dir, const char *name,
						     u32 len, bool follow)
{
	struct dentry *parent = dir->f_path.dentry, *child;
	struct qstr key = QSTR_INIT(name, len);
	unsigned int flags;
	int denied;

	if (!d_can_lookup(parent) || (READ_ONCE(parent->d_flags) & COSY_UNUSUAL_DENTRY))
		return NULL;
	rcu_read_lock();
	denied = inode_permission(file_mnt_idmap(dir), d_inode(parent), MAY_EXEC | MAY_NOT_BLOCK);
	rcu_read_unlock();
	if (denied)
		return NULL;
	key.hash = full_name_hash(parent, name, len);
	child = __d_lookup(parent, &key);
	if (!child)
		return NULL;
	/* Pairs with __d_set_inode_and_type(), so that a positive child has its inode. */
	flags = smp_load_acquire(&child->d_flags);
	if (likely(!(flags & COSY_UNUSUAL_DENTRY) && !d_flags_negative(flags) &&
		   !(follow && d_is_symlink(child))))
		return child;
	dput(child);
	return NULL;
}

static bool cosy_statx_flags_ok(struct cosy_run *run, const struct cosy_args *step)
{
	return !(step->op_flags & ~COSY_STATX_FLAGS) &&
	       !(cosy_field(run, step, LEN) & STATX__RESERVED) &&
	       (step->op_flags & AT_STATX_SYNC_TYPE) != AT_STATX_SYNC_TYPE;
}

static noinline s64 cosy_stat_path(struct cosy_run *run, const struct cosy_args *step)
{
	struct filename *name;
	s64 ret;

	ret = cosy_get_name(&name, run, step, step->op_flags & AT_EMPTY_PATH);
	if (ret)
		return ret;
	ret = cosy_statx_flags_ok(run, step) ? cosy_stat_name(run, step, name) : -EINVAL;
	putname(name);
	return ret;
}

s64 cosy_step_statx(struct cosy_run *run, const struct cosy_args *step)
{
	const struct file *dir = cosy_slot_file(cosy_slot(run, cosy_field(run, step, FD)));
	u64 len = cosy_field(run, step, ADDR3) - 1, to = cosy_field(run, step, OFF);
	struct path path;
	u8 *name;
	s64 ret;

	if (!cosy_writable(&run->m, to, sizeof(struct statx)))
		return COSY_BAD_ADDRESS;
	/* Audit wants the name, which only a walk gives it. */
	if (!dir || len - 1 >= NAME_MAX || !audit_dummy_context() ||
	    !cosy_statx_flags_ok(run, step) ||
	    !cosy_whole(&run->m, cosy_field(run, step, ADDR), &len, &name))
		return cosy_stat_path(run, step);
	/* The directory keeps the mount. */
	path.mnt = dir->f_path.mnt;
	path.dentry = cosy_get_entry(dir, name, len, !(step->op_flags & AT_SYMLINK_NOFOLLOW));
	if (!path.dentry)
		return cosy_stat_path(run, step);
	ret = cosy_store_statx(run, &path, cosy_field(run, step, LEN), step->op_flags, to);
	dput(path.dentry);
	return unlikely(ret == -ESTALE) ? cosy_stat_path(run, step) : ret;
}

s64 cosy_step_rename(struct cosy_run *run, const struct cosy_args *step)
{
	struct cosy_start from = cosy_start_at(run, cosy_field(run, step, FD));
	struct cosy_start to = cosy_start_at(run, cosy_field(run, step, LEN));
	struct cosy_names names;
	s64 ret;

	ret = cosy_get_names(&names, run, step);
	if (ret)
		return ret;
	ret = renameat2_from(from.dfd, from.dir, names.from, to.dfd, to.dir, names.to,
			     step->op_flags);
	cosy_put_names(&names);
	return ret;
}

s64 cosy_step_unlink(struct cosy_run *run, const struct cosy_args *step)
{
	struct cosy_start start = cosy_start_at(run, cosy_field(run, step, FD));
	struct filename *name;
	s64 ret;

	ret = cosy_get_name(&name, run, step, false);
	if (ret)
		return ret;
	if (step->op_flags & AT_REMOVEDIR)
		ret = rmdir_from(start.dfd, start.dir, name);
	else
		ret = unlinkat_from(start.dfd, start.dir, name);
	cosy_put_used_name(name);
	return ret;
}

s64 cosy_step_mkdir(struct cosy_run *run, const struct cosy_args *step)
{
	struct cosy_start start = cosy_start_at(run, cosy_field(run, step, FD));
	struct filename *name;
	s64 ret;

	ret = cosy_get_name(&name, run, step, false);
	if (ret)
		return ret;
	ret = mkdirat_from(start.dfd, start.dir, name, cosy_field(run, step, LEN));
	cosy_put_used_name(name);
	return ret;
}
