// SPDX-License-Identifier: GPL-2.0
/* Names of any length, and the lookup that needs no walk. */
#include "name.h"

/* A dentry with one of these needs its file system's help, or leads elsewhere. */
#define COSY_UNUSUAL_DENTRY	(DCACHE_OP_HASH | DCACHE_OP_COMPARE | DCACHE_OP_REVALIDATE | \
				 DCACHE_OP_WEAK_REVALIDATE | DCACHE_MANAGED_DENTRY)

/* Sets *@len to the length of the NUL-terminated path at @addr. */
static s64 cosy_measure_path(const struct cosy_machine *m, u64 addr, u64 *len)
{
	for (*len = 0; *len < PATH_MAX;) {
		u64 piece = PATH_MAX - *len, end;
		const u8 *bytes;

		if (!cosy_range_ok(m, addr + *len, 1))
			return COSY_BAD_ADDRESS;
		bytes = cosy_peek(m, addr + *len, &piece);
		end = cosy_scan_byte(bytes, piece, 0);
		*len += end;
		if (end < piece)
			break;
	}
	return 0;
}

/* Checks a path's range and sets *@len. @counted is its length + 1, or 0. */
bool cosy_path_ok(const struct cosy_machine *m, u64 addr, u64 counted, u64 *len)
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
	if (cosy_scan_byte(text, len, 0) < len) {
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
s64 cosy_get_name(struct cosy_lookup *lookup, unsigned int i, u64 dir, u64 addr,
		  u64 counted, bool may_be_empty)
{
	const struct cosy_machine *m = &lookup->run->m;
	u64 len;

	if (!cosy_path_ok(m, addr, counted, &len))
		return COSY_BAD_ADDRESS;
	if (!len && !may_be_empty)
		return -ENOENT;
	cosy_set_dir(lookup, i, dir);
	lookup->names[i] = cosy_copy_name(m, addr, len);
	return PTR_ERR_OR_ZERO(lookup->names[i]);
}

s64 cosy_begin_lookup(struct cosy_lookup *lookup, struct cosy_run *run,
		      const struct cosy_args *step, bool may_be_empty)
{
	lookup->run = run;
	lookup->step = step;
	lookup->dirs[1] = NULL;
	return cosy_get_name(lookup, 0, cosy_field(run, step, FD), cosy_field(run, step, ADDR),
			     cosy_field(run, step, ADDR3), may_be_empty);
}

/**
 * cosy_cached_child - look up one plain name, as a listing does for each entry
 * @dir: the directory
 * @name: any path
 * @len: its length
 * @follow: whether a symlink would be followed
 *
 * "." and "..", and names with a slash, are in no directory's part of the dcache.
 *
 * Return: a reference to what a path walk would find on @dir's mount, or NULL to
 * leave the lookup, and every error, to the walk.
 */
struct dentry *cosy_cached_child(const struct file *dir, const char *name, u8 len,
				 bool follow)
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
