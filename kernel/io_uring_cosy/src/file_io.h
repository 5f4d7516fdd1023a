/* SPDX-License-Identifier: GPL-2.0 */
/* What buffered and direct I/O have in common. */
#ifndef IOU_COSY_FILE_IO_H
#define IOU_COSY_FILE_IO_H

#include <linux/fsnotify.h>

#include "step.h"

/* A longer copy does not hold ->uring_lock. */
#define COSY_INLINE_BYTES	SZ_4M

static inline bool cosy_is_storage(const struct file *file)
{
	return S_ISREG(file_inode(file)->i_mode) || S_ISBLK(file_inode(file)->i_mode);
}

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

/* The user address of a checked range that is not empty, made flat, or 0 for constants */
static inline u64 cosy_user_address(struct cosy_run *run, u64 addr)
{
	if (cosy_region(addr) == COSY_REGION_DATA)
		return 0;
	return cosy_cmd(run->req)->window +
	       (cosy_poke(&run->m, addr) - run->m.base[COSY_REGION_WINDOW]);
}

/* Whether a short count may only mean that the file would not wait for the rest */
static inline bool cosy_cut_short(const struct cosy_io *io, bool write, s64 count)
{
	return count > 0 && count < io->len &&
	       (write || io->pos + count < i_size_read(io->file->f_mapping->host));
}

#endif
