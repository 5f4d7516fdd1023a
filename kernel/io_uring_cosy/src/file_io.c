// SPDX-License-Identifier: GPL-2.0
/*
 * One read or write of a file, in whichever way its kind and the run's context
 * allow. A file that moves its position other than by the count, as O_APPEND
 * does, has that folded into io->pos, to which the caller adds the count.
 */
#include <linux/net.h>
#include <linux/security.h>
#include <linux/uio.h>

#include "file_io.h"

/*
 * Whether the call can be tried without blocking, and be made again if that is cut
 * short. A buffered write cannot even where the file system offers it: that stops
 * at any folio that would block. Nor can an append, which would land twice.
 */
static __always_inline bool cosy_may_try(const struct cosy_io *io, bool write)
{
	int flags = io->file->f_iocb_flags;

	return (io->file->f_mode & FMODE_NOWAIT) && cosy_has_iter(io->file, write) &&
	       io->len <= COSY_INLINE_BYTES &&
	       (!write || (flags & (IOCB_DIRECT | IOCB_APPEND)) == IOCB_DIRECT);
}

/* Regular files and block devices */
static __always_inline s64 cosy_storage_io(struct cosy_run *run, struct cosy_io *io,
					   bool write)
{
	bool direct = io->file->f_iocb_flags & IOCB_DIRECT, nowait = !cosy_may_block(run);
	s64 ret;

	if (nowait && !cosy_may_try(io, write))
		return cosy_need(run, COSY_NEED_WORKER);
	if (unlikely(!cosy_has_iter(io->file, write)))
		return cosy_user_io(run, io, write);
	if (direct && io->len && cosy_region(io->addr) != COSY_REGION_DATA)
		ret = cosy_direct_io(run, io, write);
	else if (direct && nowait)
		ret = -EAGAIN;
	else
		ret = cosy_kernel_io(run, io, write, nowait);
	return nowait && cosy_cut_short(io, write, ret) ? cosy_need(run, COSY_NEED_WORKER) : ret;
}

static __always_inline s64 cosy_file_io(struct cosy_run *run, struct cosy_io *io, bool write)
{
	struct file *file = io->file;
	s64 ret;

	if (unlikely(run->direct_done))
		return cosy_claim_direct(run, io, write);
	if (unlikely(!(file->f_mode & (write ? FMODE_WRITE : FMODE_READ))))
		return -EBADF;
	if (unlikely(!(file->f_mode & (write ? FMODE_CAN_WRITE : FMODE_CAN_READ))))
		return -EINVAL;
	ret = rw_verify_area(write ? WRITE : READ, file, cosy_ppos(io), io->len);
	if (unlikely(ret))
		return ret;

	ret = COSY_NOT_CACHED;
	if (!write && io->cached)
		ret = cosy_cached_read(run, io);
	if (ret == COSY_NOT_CACHED) {
		if (cosy_is_storage(file))
			ret = cosy_storage_io(run, io, write);
		else if (!sock_from_file(file))
			ret = cosy_stream_io(run, io, write);
		else if (write)
			ret = cosy_socket_send(run, io);
		else
			ret = cosy_socket_recv(run, io);
		if (ret > 0)
			run->m.fuel -= COSY_BYTES_FUEL(ret);
	}
	cosy_notify(file, write, ret);
	return ret;
}

/*
 * A write, with a short way for the commonest: to an offset in a regular file's
 * cache, by a thread that may block.
 */
s64 cosy_step_write(struct cosy_run *run, const struct cosy_args *step)
{
	const fmode_t needed = FMODE_WRITE | FMODE_CAN_WRITE | FMODE_PWRITE;
	struct file *file = cosy_slot_file(cosy_slot(run, cosy_field(run, step, FD)));
	u64 len = cosy_field(run, step, LEN);
	loff_t pos = cosy_field(run, step, OFF);
	struct iov_iter iter __uninitialized;
	struct kiocb kiocb __uninitialized;
	struct kvec from __uninitialized;
	s64 ret;

	/* The position's offset is -1, and O_PATH has none of the modes. */
	if (pos < 0 || !cosy_may_block(run) || run->m.done || run->direct_done || !file ||
	    (file->f_mode & needed) != needed || !S_ISREG(file_inode(file)->i_mode) ||
	    (file->f_iocb_flags & IOCB_DIRECT) || !file->f_op->write_iter ||
	    len - 1 >= COSY_MAX_WINDOW || (loff_t)(pos + len) < 0 ||
	    !cosy_whole(&run->m, cosy_field(run, step, ADDR), &len, (u8 **)&from.iov_base))
		return cosy_write(run, step);

	/* init_sync_kiocb(), without the I/O priority that only direct I/O has a use for */
	kiocb = (struct kiocb){
		.ki_filp	= file,
		.ki_pos		= pos,
		.ki_flags	= file->f_iocb_flags | IOCB_WRITE,
	};
	/* This is what is left of rw_verify_area(). */
	ret = security_file_permission(file, MAY_WRITE);
	if (unlikely(ret))
		return ret;
	from.iov_len = len;
	iov_iter_kvec(&iter, ITER_SOURCE, &from, 1, len);
	if (unlikely(!sb_start_write_trylock(file_inode(file)->i_sb)))
		sb_start_write(file_inode(file)->i_sb);
	ret = file->f_op->write_iter(&kiocb, &iter);
	sb_end_write(file_inode(file)->i_sb);
	if (likely(ret > 0)) {
		fsnotify_modify(file);
		run->m.fuel -= COSY_BYTES_FUEL(ret);
	}
	return cosy_after_short_way(run, step, ret, len, cosy_write);
}

s64 cosy_file_read(struct cosy_run *run, struct cosy_io *io)
{
	return cosy_file_io(run, io, false);
}

s64 cosy_file_write(struct cosy_run *run, struct cosy_io *io)
{
	return cosy_file_io(run, io, true);
}
