// SPDX-License-Identifier: GPL-2.0
/* Steps that look up a path. */
#include <linux/audit.h>
#include <linux/namei.h>
#include <uapi/linux/openat2.h>

#include "step.h"
#include "../../fs/internal.h"

#define COSY_STATX_FLAGS	(AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_EMPTY_PATH | \
				 AT_STATX_SYNC_TYPE)

/* A step's lookups. Its directories are in slots, so the VFS gets them by AT_HELD(). */
struct cosy_lookup {
	struct cosy_run		*run;
	const struct cosy_args	*step;
	struct file		*dirs[2];
	int			dfds[2];
	struct filename		*names[2];
	struct open_flags	open;
	struct file		*opened;
};

/* Sets *@len to the length of the NUL-terminated path at @addr. */
static s64 cosy_measure_path(const struct cosy_machine *m, u64 addr, u64 *len)
{
	for (*len = 0; *len < PATH_MAX;) {
		u64 piece = PATH_MAX - *len, end;
		const u8 *bytes;

		if (!cosy_range_ok(m, addr + *len, 1))
			return COSY_BAD_ADDRESS;
		bytes = cosy_peek(m, addr + *len, &piece);
		end = cosy_scan_words(bytes, piece, 0, 0, 0);
		*len += end;
		if (end < piece)
			break;
	}
	return 0;
}

/* Checks a path's range and sets *@len. @counted is its length + 1, or 0. */
static bool cosy_path_ok(const struct cosy_machine *m, u64 addr, u64 counted, u64 *len)
{
	*len = counted - 1;
	return counted ? cosy_range_ok(m, addr, *len) : !cosy_measure_path(m, addr, len);
}

/* Returns a copy of a checked path, or an ERR_PTR(). */
static struct filename *cosy_copy_name(const struct cosy_machine *m, u64 addr, u64 len)
{
	bool fits = len < PATH_MAX - offsetof(struct filename, iname);
	struct filename *name;
	char *text;

	if (len >= PATH_MAX)
		return ERR_PTR(-ENAMETOOLONG);
	name = __getname();
	if (!name)
		return ERR_PTR(-ENOMEM);
	text = fits ? (char *)name->iname : (char *)name;
	cosy_copy_out(m, text, addr, len);
	text[len] = '\0';
	if (cosy_scan_words(text, len, 0, 0, 0) < len) {
		__putname(name);
		return ERR_PTR(-EINVAL);
	}
	if (unlikely(!fits)) {
		name = getname_kernel(text);
		__putname(text);
		return name;
	}
	/* What getname_kernel() does, without measuring and copying again */
	name->name = text;
	name->uptr = NULL;
	name->aname = NULL;
	atomic_set(&name->refcnt, 1);
	audit_getname(name);
	return name;
}

/* Fills entry @i of @lookup. */
static s64 cosy_get_name(struct cosy_lookup *lookup, unsigned int i, u64 dir, u64 addr,
			 u64 counted, bool may_be_empty)
{
	const struct cosy_machine *m = &lookup->run->m;
	u64 len;

	if (!cosy_path_ok(m, addr, counted, &len))
		return COSY_BAD_ADDRESS;
	if (!len && !may_be_empty)
		return -ENOENT;
	lookup->dfds[i] = (s64)dir == AT_FDCWD ? AT_FDCWD : AT_HELD(i);
	lookup->dirs[i] = cosy_slot_file(cosy_slot(lookup->run, dir));
	lookup->names[i] = cosy_copy_name(m, addr, len);
	return PTR_ERR_OR_ZERO(lookup->names[i]);
}

static s64 cosy_begin_lookup(struct cosy_lookup *lookup, struct cosy_run *run,
			     const struct cosy_args *step, bool may_be_empty)
{
	lookup->run = run;
	lookup->step = step;
	lookup->dirs[1] = NULL;
	return cosy_get_name(lookup, 0, cosy_field(run, step, FD), cosy_field(run, step, ADDR),
			     cosy_field(run, step, ADDR3), may_be_empty);
}

static long cosy_do_open(void *arg)
{
	struct cosy_lookup *lookup = arg;

	lookup->opened = do_filp_open(lookup->dfds[0], lookup->names[0], &lookup->open);
	return 0;
}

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
	if (!(how->flags & O_PATH))
		how->flags |= O_LARGEFILE;
	return 0;
}

/*
 * Inline, only cached names are tried, with O_NONBLOCK. A FIFO then opens for
 * reading without a writer, and its first read does the waiting.
 */
static s64 cosy_open(struct cosy_lookup *lookup, const struct open_how *how)
{
	struct cosy_run *run = lookup->run;
	bool nowait = !cosy_may_block(run);
	int index, ret;

	ret = build_open_flags(how, &lookup->open);
	if (ret)
		return ret;
	if (nowait) {
		if ((how->flags & (O_TRUNC | O_CREAT | __O_TMPFILE)) ||
		    cosy_close_blocks(run, lookup->step->slot - 1ULL))
			return cosy_need(run, COSY_NEED_WORKER);
		lookup->open.lookup_flags |= LOOKUP_CACHED;
		lookup->open.open_flag |= O_NONBLOCK;
	}
	index = cosy_reserve_slot(run, lookup->step->slot, 0);
	if (index < 0)
		return index;
	if (lookup->dfds[0] == AT_FDCWD)
		cosy_do_open(lookup);
	else
		with_held_dirs(lookup->dirs, cosy_do_open, lookup);
	if (nowait && !IS_ERR(lookup->opened) && !(how->flags & O_NONBLOCK))
		lookup->opened->f_flags &= ~O_NONBLOCK;

	ret = cosy_fill_slot(run, index, lookup->opened);
	if (nowait && (ret == -EAGAIN || ret == -ENXIO))
		return cosy_need(run, COSY_NEED_WORKER);
	return ret;
}

s64 cosy_step_open(struct cosy_run *run, const struct cosy_args *step)
{
	struct cosy_lookup lookup;
	struct open_how how;
	s64 ret;

	BUILD_BUG_ON(sizeof(how) != OPEN_HOW_SIZE_VER0);
	ret = cosy_get_open_how(run, step, &how) ?: cosy_begin_lookup(&lookup, run, step, false);
	if (ret)
		return ret;
	ret = cosy_open(&lookup, &how);
	putname(lookup.names[0]);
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
		flags |= LOOKUP_CACHED;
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

s64 cosy_step_statx(struct cosy_run *run, const struct cosy_args *step)
{
	struct cosy_lookup lookup;
	s64 ret;

	if (!cosy_writable(&run->m, cosy_field(run, step, OFF), sizeof(struct statx)))
		return COSY_BAD_ADDRESS;
	ret = cosy_begin_lookup(&lookup, run, step, step->op_flags & AT_EMPTY_PATH);
	if (ret)
		return ret;
	if ((step->op_flags & ~COSY_STATX_FLAGS) ||
	    (cosy_field(run, step, LEN) & STATX__RESERVED) ||
	    (step->op_flags & AT_STATX_SYNC_TYPE) == AT_STATX_SYNC_TYPE)
		ret = -EINVAL;
	else
		ret = with_held_dirs(lookup.dirs, cosy_do_statx, &lookup);
	putname(lookup.names[0]);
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
