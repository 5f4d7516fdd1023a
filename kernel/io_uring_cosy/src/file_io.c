// SPDX-License-Identifier: GPL-2.0
/*
 * One read or write of a file, in whichever way its kind and the run's context
 * allow. A file that moves its position other than by the count, as O_APPEND
 * does, has that folded into io->pos, to which the caller adds the count.
 */
#include <linux/net.h>
#include <linux/poll.h>
#include <linux/security.h>
#include <linux/uio.h>

#include "file_io.h"

static bool cosy_has_iter(const struct file *file, bool write)
{
	return write ? !!file->f_op->write_iter : !!file->f_op->read_iter;
}

static loff_t *cosy_ppos(struct cosy_io *io)
{
	return io->file->f_mode & FMODE_STREAM ? NULL : &io->pos;
}

/*
 * For files that have only ->read or ->write, which take a user address.
 * Constants have none, so they pass through the frame, a little at a time.
 */
static s64 cosy_user_io(struct cosy_run *run, struct cosy_io *io, bool write)
{
	struct io_cosy *cmd = cosy_cmd(run->req);
	struct file *file = io->file;
	u64 len = io->len, user = len ? cosy_user_address(run, io->addr) : cmd->window;
	loff_t pos = io->pos, *ppos = cosy_ppos(io) ? &pos : NULL;
	s64 ret;

	if (current->mm != run->req->ctx->mm_account)
		return -EFAULT;
	if (!user) {
		len = min_t(u64, len, sizeof_field(struct cosy_frame, values));
		cosy_copy_out(&run->m, cosy_frame(run)->values, io->addr, len);
		user = cmd->window + cmd->frame;
	}
	ret = write ? file->f_op->write(file, u64_to_user_ptr(user), len, ppos) :
		      file->f_op->read(file, u64_to_user_ptr(user), len, ppos);
	if (ret >= 0)
		io->pos = pos - ret;
	return ret;
}

/* A synchronous read or write through ->read_iter or ->write_iter */
static __always_inline s64 cosy_iter_io(struct cosy_run *run, struct cosy_io *io,
					bool write, bool nowait)
{
	struct kvec pieces[COSY_MAX_PIECES] __uninitialized;
	struct iov_iter iter __uninitialized;
	struct kiocb kiocb __uninitialized;
	s64 ret;

	init_sync_kiocb(&kiocb, io->file);
	kiocb.ki_pos = cosy_ppos(io) ? io->pos : 0;
	if (nowait)
		kiocb.ki_flags |= IOCB_NOWAIT;
	if (write) {
		/* An append must stay one write. */
		if (unlikely(kiocb.ki_flags & IOCB_APPEND) && io->len > SZ_64K - PAGE_SIZE)
			cosy_flatten(&run->m, io->addr, io->len);
		cosy_source(run, io, &iter, pieces);
	} else {
		pieces[0].iov_base = cosy_destination(run, io);
		pieces[0].iov_len = io->len;
		cosy_iter(&iter, ITER_DEST, pieces, 1, io->len);
	}
	ret = cosy_call_iter(&kiocb, &iter, write);
	if (!write)
		cosy_filled(run, io, ret);
	if (ret >= 0)
		io->pos = kiocb.ki_pos - ret;
	/* Only the pieces ran out, if all that was offered went. */
	io->more = write && !iov_iter_count(&iter);
	return ret;
}

/* Pipes, terminals and other devices */
static s64 cosy_stream_io(struct cosy_run *run, struct cosy_io *io, bool write)
{
	__poll_t events = write ? EPOLLOUT | EPOLLWRNORM : EPOLLIN | EPOLLRDNORM;
	struct poll_table_struct table = { ._key = events };
	struct file *file = io->file;
	bool is_fifo = S_ISFIFO(file_inode(file)->i_mode);
	bool has_iter = cosy_has_iter(file, write);
	bool nowait = has_iter && (file->f_mode & FMODE_NOWAIT);
	s64 ret;

	/* Wait without a thread if possible. Some devices never poll as writable. */
	if (!nowait && io->len && (!write || is_fifo) &&
	    !(vfs_poll(file, &table) & (events | EPOLLERR | EPOLLHUP)))
		return cosy_wait_for(run, io->step, file, events);
	if (!cosy_may_block(run) && (!nowait || (!is_fifo && io->len > COSY_INLINE_BYTES)))
		return cosy_need(run, COSY_NEED_WORKER);
	/* A FIFO may sleep for its lock, but honours IOCB_NOWAIT for the rest. */
	if (is_fifo)
		nowait = true;
	else if (!file_can_poll(file) && cosy_may_block(run))
		nowait = false;

	ret = has_iter ? cosy_iter_io(run, io, write, nowait) : cosy_user_io(run, io, write);
	if (ret != -EAGAIN)
		return ret;
	if (file_can_poll(file))
		return cosy_wait_for(run, io->step, file, events);
	return cosy_may_block(run) ? ret : cosy_need(run, COSY_NEED_WORKER);
}

/* Regular files and block devices */
static __always_inline s64 cosy_storage_io(struct cosy_run *run, struct cosy_io *io,
					   bool write)
{
	struct file *file = io->file;
	bool direct = file->f_iocb_flags & IOCB_DIRECT, nowait = !cosy_may_block(run);
	s64 ret;

	if (nowait && (!(file->f_mode & FMODE_NOWAIT) || !cosy_has_iter(file, write) ||
		       io->len > COSY_INLINE_BYTES ||
		       (write && !direct && !(file->f_op->fop_flags & FOP_BUFFER_WASYNC))))
		return cosy_need(run, COSY_NEED_WORKER);
	if (write && run->m.nr_views)
		cosy_views_protect(run, file, io->pos, io->len);

	if (unlikely(!cosy_has_iter(file, write)))
		return cosy_user_io(run, io, write);
	if (direct && io->len && cosy_region(io->addr) != COSY_REGION_DATA)
		ret = cosy_direct_io(run, io, write);
	else if (direct && nowait)
		ret = -EAGAIN;
	else
		ret = cosy_iter_io(run, io, write, nowait);
	if (!nowait)
		return ret;
	if (ret == -EAGAIN || ret == -EOPNOTSUPP)
		return cosy_need(run, COSY_NEED_WORKER);
	io->more = cosy_cut_short(io, write, ret);
	return ret;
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
 * A write, with a short way for the commonest: from memory in one piece, to an
 * offset in a regular file's cache, by a thread that may block.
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
	    len - 1 >= COSY_MAX_WINDOW || (loff_t)(pos + len) < 0)
		return cosy_write(run, step);
	if (run->m.nr_views)
		cosy_views_protect(run, file, pos, len);
	if (!cosy_whole(&run->m, cosy_field(run, step, ADDR), &len, (u8 **)&from.iov_base))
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
	cosy_iter(&iter, ITER_SOURCE, &from, 1, len);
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
