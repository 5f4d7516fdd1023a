/* SPDX-License-Identifier: GPL-2.0 */
/* For lookups and opens by a thread that has other work to do */
#ifndef _LINUX_FS_NOWAIT_H
#define _LINUX_FS_NOWAIT_H

#include <linux/fs.h>
#include <linux/fsnotify.h>
#include <linux/magic.h>

/* Fail with -EAGAIN rather than ask a server or a listener. Goes with LOOKUP_CACHED. */
#define LOOKUP_LOCAL		0x40000000
/* Fail with -EAGAIN rather than open a FIFO or a device. */
#define LOOKUP_NO_SPECIAL	0x20000000

static inline bool sb_is_overlay(const struct super_block *sb)
{
	return sb->s_magic == OVERLAYFS_SUPER_MAGIC;
}

/* Whether opening a cached file, and getting its attributes, needs only memory */
static inline bool sb_is_local(const struct super_block *sb)
{
	return sb->s_magic == EXT4_SUPER_MAGIC || sb->s_magic == XFS_SUPER_MAGIC ||
	       sb->s_magic == BTRFS_SUPER_MAGIC || sb->s_magic == TMPFS_MAGIC;
}

/* Whether a listener may have to permit an open or a read, or to fetch the bytes */
static inline bool sb_has_listener(struct super_block *sb)
{
	return fsnotify_sb_has_priority_watchers(sb, FSNOTIFY_PRIO_CONTENT);
}

/*
 * What a regular file of overlayfs stands for, if that is local and has no listener, or
 * else NULL. Its dentry asks for revalidation if that of any of its layers does. For
 * D_REAL_DATA the file must be open, since the first such call may look the data up.
 */
static inline struct inode *d_local_layer(struct dentry *dentry, enum d_real_type type)
{
	struct dentry *real;

	if (!sb_is_overlay(dentry->d_sb) ||
	    (READ_ONCE(dentry->d_flags) & (DCACHE_OP_REVALIDATE | DCACHE_OP_WEAK_REVALIDATE)))
		return NULL;
	real = d_real(dentry, type);
	return sb_is_local(real->d_sb) && !sb_has_listener(real->d_sb) ? d_inode(real) : NULL;
}

static inline bool d_is_local(struct dentry *dentry)
{
	return sb_is_local(dentry->d_sb) || d_local_layer(dentry, D_REAL_METADATA);
}

/* Asked before an open has had any effect */
static inline bool open_would_wait(struct dentry *dentry, unsigned int flags, int acc_mode)
{
	struct super_block *sb = dentry->d_sb;

	if (likely(!(flags & (LOOKUP_LOCAL | LOOKUP_NO_SPECIAL))))
		return false;
	if ((flags & LOOKUP_NO_SPECIAL) && d_is_special(dentry))
		return true;
	if (!(flags & LOOKUP_LOCAL))
		return false;
	if (sb_has_listener(sb))
		return true;
	/* These two lock a directory to open it, and may read it. */
	if (sb->s_magic == XFS_SUPER_MAGIC || sb->s_magic == BTRFS_SUPER_MAGIC)
		return d_is_dir(dentry);
	/* To write, overlayfs may have to copy the file up. */
	return !sb_is_local(sb) && ((acc_mode & MAY_WRITE) || !d_is_local(dentry));
}

#endif
