/* SPDX-License-Identifier: GPL-2.0 */
/* What I/O on files and devices has in common. */
#ifndef IOU_COSY_FILE_COMMON_H
#define IOU_COSY_FILE_COMMON_H

#include <linux/mman.h>

#include "kiocb.h"
#include "shared.h"
#include "step.h"

/* A longer copy does not hold ->uring_lock. */
#define COSY_INLINE_BYTES	SZ_4M

static inline bool cosy_is_storage(const struct file *file)
{
	return S_ISREG(file_inode(file)->i_mode) || S_ISBLK(file_inode(file)->i_mode);
}

static inline bool cosy_has_iter(const struct file *file, bool write)
{
	return write ? !!file->f_op->write_iter : !!file->f_op->read_iter;
}

static inline loff_t *cosy_ppos(struct cosy_io *io)
{
	return io->file->f_mode & FMODE_STREAM ? NULL : &io->pos;
}

/* A synchronous call of ->read_iter or ->write_iter */
static __always_inline s64 cosy_sync_io(struct cosy_io *io, struct iov_iter *iter, bool write,
					bool nowait)
{
	struct kiocb kiocb __uninitialized;
	s64 ret;

	init_sync_kiocb(&kiocb, io->file);
	kiocb.ki_pos = cosy_ppos(io) ? io->pos : 0;
	if (nowait)
		kiocb.ki_flags |= IOCB_NOWAIT;
	ret = cosy_call_iter(&kiocb, iter, write);
	if (ret >= 0)
		io->pos = kiocb.ki_pos - ret;
	return ret;
}

/* The same on the run's memory */
static __always_inline s64 cosy_kernel_io(struct cosy_run *run, struct cosy_io *io, bool write,
					  bool nowait)
{
	struct iov_iter iter __uninitialized;
	struct kvec bytes __uninitialized;

	cosy_io_iter(run, io, write, &iter, &bytes);
	return cosy_sync_io(io, &iter, write, nowait);
}

/* User memory for the length of a call that takes no other. vm_munmap() must follow. */
static inline unsigned long cosy_map_user(size_t len)
{
	return vm_mmap(NULL, 0, len, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, 0);
}

/* The buffer that holds @at, which is a byte of the window or of shared memory */
static inline const struct cosy_buffer *cosy_buffer_at(const struct cosy_run *run, const u8 *at)
{
	if (unlikely(run->annexed))
		return cosy_annexed_buffer_at(run, at);
	return cosy_cmd(run->req)->buffer;
}

/* Where user space has that byte */
static inline u64 cosy_user_address(const struct cosy_run *run, const u8 *at)
{
	const struct cosy_buffer *buffer = cosy_buffer_at(run, at);

	return buffer->imu->ubuf + (at - buffer->map);
}

/*
 * Whether a short count may only mean that the file would not wait for the rest.
 * Going on from there would let others come between the parts, so such an attempt
 * counts for nothing, and a thread that may block makes the whole call again.
 */
static inline bool cosy_cut_short(const struct cosy_io *io, bool write, s64 count)
{
	if (count < 0)
		return count == -EAGAIN || count == -EOPNOTSUPP;
	return count < io->len &&
	       (write || io->pos + count < i_size_read(io->file->f_mapping->host));
}

#endif
