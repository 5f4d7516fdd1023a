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

/* Whether opening a cached file, and getting its attributes, needs only memory */
static inline bool sb_is_local(const struct super_block *sb)
{
	return sb->s_magic == EXT4_SUPER_MAGIC || sb->s_magic == XFS_SUPER_MAGIC ||
	       sb->s_magic == BTRFS_SUPER_MAGIC || sb->s_magic == TMPFS_MAGIC;
}

/* Asked before an open has had any effect */
static inline bool open_would_wait(const struct dentry *dentry, unsigned int flags)
{
	if (likely(!(flags & (LOOKUP_LOCAL | LOOKUP_NO_SPECIAL))))
		return false;
	if ((flags & LOOKUP_NO_SPECIAL) && d_is_special(dentry))
		return true;
	return (flags & LOOKUP_LOCAL) &&
	       (!sb_is_local(dentry->d_sb) ||
		fsnotify_sb_has_priority_watchers(dentry->d_sb, FSNOTIFY_PRIO_CONTENT));
}

#endif
