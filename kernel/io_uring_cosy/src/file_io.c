// SPDX-License-Identifier: GPL-2.0
/*
 * One read or write of a file, in whichever way its kind and the run's context
 * allow. A file that moves its position other than by the count, as O_APPEND
 * does, has that folded into io->pos, to which the caller adds the count.
 */
#include <linux/fs_nowait.h>
#include <linux/net.h>
#include <linux/uio.h>

#include "file_common.h"

/* overlayfs does not say so, but hands IOCB_NOWAIT on to the layer that it reads. */
static inline bool cosy_honours_nowait(struct file *file, bool write)
{
	return likely(file->f_mode & FMODE_NOWAIT) ||
	       (!write && d_local_layer(file->f_path.dentry, D_REAL_DATA));
}

/*
 * Whether the call can be tried without blocking, and be made again if that is cut
 * short. A buffered write cannot even where the file system offers it: that stops
 * at any folio that would block. Nor can an append, which would land twice.
 */
static __always_inline bool cosy_may_try(const struct cosy_io *io, bool write)
{
	int flags = io->file->f_iocb_flags;

	return cosy_honours_nowait(io->file, write) && cosy_has_iter(io->file, write) &&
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
	if (direct && io->len && !cosy_has_parts(io) && cosy_region(io->addr) != COSY_REGION_DATA)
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
	cosy_notify(file, write, ret);
	return ret;
}

s64 cosy_file_read(struct cosy_run *run, struct cosy_io *io)
{
	return cosy_file_io(run, io, false);
}

s64 cosy_file_write(struct cosy_run *run, struct cosy_io *io)
{
	return cosy_file_io(run, io, true);
}
