// SPDX-License-Identifier: GPL-2.0
/* Steps that look up a path. */
#include <linux/fs_nowait.h>
#include <uapi/linux/openat2.h>

#include "name.h"

#define COSY_STATX_FLAGS	(AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_EMPTY_PATH | \
				 AT_STATX_SYNC_TYPE)

/* Flags that neither create anything nor change how a path is looked up */
#define COSY_PLAIN_OPEN_FLAGS	(O_ACCMODE | O_CLOEXEC | O_DIRECT | O_LARGEFILE | O_NOATIME | \
				 O_NOCTTY | O_NONBLOCK)

static s64 cosy_get_open_how(struct cosy_run *run, const struct cosy_args *step,
			     struct open_how *how)
{
	u64 addr = cosy_field(run, step, OFF), len = OPEN_HOW_SIZE_VER0;
	u8 *bytes;

	if (step->opcode == IORING_OP_OPENAT && !(step->op_flags & ~COSY_PLAIN_OPEN_FLAGS))
		*how = (struct open_how){ .flags = step->op_flags };
	else if (step->opcode == IORING_OP_OPENAT)
		*how = build_open_how(step->op_flags, cosy_field(run, step, LEN));
	else if (cosy_whole(&run->m, addr, &len, &bytes))
		memcpy(how, bytes, OPEN_HOW_SIZE_VER0);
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

/* build_open_flags(), which has little to do for the commonest requests */
static int cosy_open_flags(const struct open_how *how, struct open_flags *open)
{
	if ((how->flags & ~COSY_PLAIN_OPEN_FLAGS) || how->mode ||
	    (how->resolve & ~(RESOLVE_BENEATH | RESOLVE_NO_MAGICLINKS)))
		return build_open_flags(how, open);
	*open = (struct open_flags){
		.open_flag	= how->flags & ~O_CLOEXEC,
		.acc_mode	= ACC_MODE(how->flags),
		.intent		= LOOKUP_OPEN,
		.lookup_flags	= LOOKUP_FOLLOW,
	};
	if (how->resolve & RESOLVE_BENEATH)
		open->lookup_flags |= LOOKUP_BENEATH;
	if (how->resolve & RESOLVE_NO_MAGICLINKS)
		open->lookup_flags |= LOOKUP_NO_MAGICLINKS;
	return 0;
}

/*
 * Inline, only cached names of local files are tried, and O_NONBLOCK keeps a lease from
 * holding that up. A FIFO or a device is not touched until the step may wait for it.
 */
static s64 cosy_open(struct cosy_lookup *lookup, const struct open_how *how)
{
	struct cosy_run *run = lookup->run;
	bool nowait = !cosy_may_block(run), patient = cosy_may_stall(run);
	struct open_flags open __uninitialized;
	struct file *file;
	int index, ret;

	ret = cosy_open_flags(how, &open);
	if (ret)
		return ret;
	if (cosy_close_blocks(run, lookup->step->slot - 1ULL))
		return cosy_need(run, COSY_NEED_WORKER);
	if (nowait) {
		if (how->flags & (O_TRUNC | O_CREAT | __O_TMPFILE))
			return cosy_need(run, COSY_NEED_WORKER);
		open.lookup_flags |= LOOKUP_CACHED | LOOKUP_LOCAL;
		open.open_flag |= O_NONBLOCK;
	}
	if (!patient)
		open.lookup_flags |= LOOKUP_NO_SPECIAL;
	index = cosy_reserve_slot(run, lookup->step->slot, 0);
	if (index < 0)
		return index;
	if (lookup->dfds[0] == AT_FDCWD)
		file = do_filp_open(AT_FDCWD, lookup->names[0], &open);
	else
		file = do_filp_open_held(lookup->dirs[0], lookup->names[0], &open);
	if (nowait && !IS_ERR(file) && !(how->flags & O_NONBLOCK))
		file->f_flags &= ~O_NONBLOCK;

	ret = cosy_fill_slot(run, index, file);
	if (ret == -EAGAIN && !patient)
		return cosy_need(run, COSY_NEED_WORKER);
	return ret;
}

s64 cosy_step_open(struct cosy_run *run, const struct cosy_args *step)
{
	struct cosy_short_name room __uninitialized;
	struct cosy_lookup lookup __uninitialized;
	struct open_how how __uninitialized;
	s64 ret;

	BUILD_BUG_ON(sizeof(how) != OPEN_HOW_SIZE_VER0);
	ret = cosy_get_open_how(run, step, &how) ?:
	      cosy_begin_short_lookup(&lookup, &room, run, step, false);
	if (ret)
		return ret;
	ret = cosy_open(&lookup, &how);
	cosy_end_lookup(&lookup, &room);
	return ret;
}

static long cosy_do_statx(void *arg)
{
	struct cosy_lookup *lookup = arg;
	const struct cosy_args *step = lookup->step;
	unsigned int flags = getname_statx_lookup_flags(step->op_flags);
	struct cosy_run *run = lookup->run;
	struct path path;
	s64 ret;

	if (!cosy_may_block(run))
		flags |= LOOKUP_CACHED | LOOKUP_LOCAL;
retry:
	ret = filename_lookup(lookup->dfds[0], lookup->names[0], flags, &path, NULL);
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

static __always_inline s64 cosy_statx(struct cosy_lookup *lookup,
				      const struct cosy_short_name *room)
{
	const struct cosy_args *step = lookup->step;
	const struct file *dir = lookup->dirs[0];
	struct cosy_run *run = lookup->run;
	struct path path = { };
	s64 ret;

	if (lookup->names[0] == &room->name && dir)
		path.dentry = cosy_cached_child(dir, (const char *)room->text, room->len,
						!(step->op_flags & AT_SYMLINK_NOFOLLOW));
	if (path.dentry) {
		/* The directory keeps the mount. */
		path.mnt = dir->f_path.mnt;
		ret = cosy_store_statx(run, &path, cosy_field(run, step, LEN), step->op_flags,
				       cosy_field(run, step, OFF));
		dput(path.dentry);
		if (likely(ret != -ESTALE))
			return ret;
	}
	return with_held_dirs(lookup->dirs, cosy_do_statx, lookup);
}

s64 cosy_step_statx(struct cosy_run *run, const struct cosy_args *step)
{
	struct cosy_short_name room __uninitialized;
	struct cosy_lookup lookup __uninitialized;
	s64 ret;

	if (!cosy_writable(&run->m, cosy_field(run, step, OFF), sizeof(struct statx)))
		return COSY_BAD_ADDRESS;
	ret = cosy_begin_short_lookup(&lookup, &room, run, step, step->op_flags & AT_EMPTY_PATH);
	if (ret)
		return ret;
	if ((step->op_flags & ~COSY_STATX_FLAGS) ||
	    (cosy_field(run, step, LEN) & STATX__RESERVED) ||
	    (step->op_flags & AT_STATX_SYNC_TYPE) == AT_STATX_SYNC_TYPE)
		ret = -EINVAL;
	else
		ret = cosy_statx(&lookup, &room);
	cosy_end_lookup(&lookup, &room);
	return ret;
}

/* The VFS calls below put the names that they are given. */

static long cosy_do_rename(void *arg)
{
	struct cosy_lookup *lookup = arg;

	return do_renameat2(lookup->dfds[0], lookup->names[0], lookup->dfds[1], lookup->names[1],
			    lookup->step->op_flags);
}

s64 cosy_step_rename(struct cosy_run *run, const struct cosy_args *step)
{
	u64 to = cosy_field(run, step, OFF), counted = cosy_field(run, step, ADDR4), len;
	struct cosy_lookup lookup;
	s64 ret;

	if (!cosy_path_ok(&run->m, to, counted, &len))
		return COSY_BAD_ADDRESS;
	ret = cosy_begin_lookup(&lookup, run, step, false);
	if (ret)
		return ret;
	ret = cosy_get_name(&lookup, 1, cosy_field(run, step, LEN), to, counted, false);
	if (!ret)
		return with_held_dirs(lookup.dirs, cosy_do_rename, &lookup);
	putname(lookup.names[0]);
	return ret;
}

static long cosy_do_unlink(void *arg)
{
	struct cosy_lookup *lookup = arg;

	if (lookup->step->op_flags & AT_REMOVEDIR)
		return do_rmdir(lookup->dfds[0], lookup->names[0]);
	return do_unlinkat(lookup->dfds[0], lookup->names[0]);
}

s64 cosy_step_unlink(struct cosy_run *run, const struct cosy_args *step)
{
	struct cosy_lookup lookup;

	return cosy_begin_lookup(&lookup, run, step, false) ?:
	       with_held_dirs(lookup.dirs, cosy_do_unlink, &lookup);
}

static long cosy_do_mkdir(void *arg)
{
	struct cosy_lookup *lookup = arg;

	return do_mkdirat(lookup->dfds[0], lookup->names[0],
			  cosy_field(lookup->run, lookup->step, LEN));
}

s64 cosy_step_mkdir(struct cosy_run *run, const struct cosy_args *step)
{
	struct cosy_lookup lookup;

	return cosy_begin_lookup(&lookup, run, step, false) ?:
	       with_held_dirs(lookup.dirs, cosy_do_mkdir, &lookup);
}
