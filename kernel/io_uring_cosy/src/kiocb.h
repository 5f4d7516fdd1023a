/* SPDX-License-Identifier: GPL-2.0 */
/* Calling a file's ->read_iter or ->write_iter, and what goes around that. */
#ifndef IOU_COSY_KIOCB_H
#define IOU_COSY_KIOCB_H

#include <linux/fs.h>
#include <linux/fsnotify.h>

static inline void cosy_notify(struct file *file, bool write, s64 count)
{
	if (count > 0 && write)
		fsnotify_modify(file);
	else if (count > 0)
		fsnotify_access(file);
}

static inline bool cosy_start_write(struct kiocb *kiocb)
{
	struct super_block *sb = file_inode(kiocb->ki_filp)->i_sb;

	if (!S_ISREG(file_inode(kiocb->ki_filp)->i_mode))
		return true;
	if (!(kiocb->ki_flags & IOCB_NOWAIT))
		sb_start_write(sb);
	else if (!sb_start_write_trylock(sb))
		return false;
	/* kiocb_end_write() may be called from another context. */
	__sb_writers_release(sb, SB_FREEZE_WRITE);
	return true;
}

static inline void cosy_end_write(struct kiocb *kiocb)
{
	if (S_ISREG(file_inode(kiocb->ki_filp)->i_mode))
		kiocb_end_write(kiocb);
}

static __always_inline s64 cosy_call_iter(struct kiocb *kiocb, struct iov_iter *iter,
					  bool write)
{
	const struct file_operations *ops = kiocb->ki_filp->f_op;
	s64 ret;

	if (!write)
		return ops->read_iter(kiocb, iter);
	kiocb->ki_flags |= IOCB_WRITE;
	if (!cosy_start_write(kiocb))
		return -EAGAIN;
	ret = ops->write_iter(kiocb, iter);
	if (ret != -EIOCBQUEUED)
		cosy_end_write(kiocb);
	return ret;
}

#endif
