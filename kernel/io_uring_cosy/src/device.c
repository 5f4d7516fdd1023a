// SPDX-License-Identifier: GPL-2.0
/* Reads and writes of pipes, terminals and other devices, and those that need a user address. */
#include <linux/fs.h>
#include <linux/major.h>
#include <linux/pipe_fs_i.h>
#include <linux/poll.h>

#include "attempt.h"
#include "events.h"
#include "file_common.h"

#define COSY_STREAM_READABLE	(EPOLLIN | EPOLLRDNORM)
#define COSY_STREAM_WRITABLE	(EPOLLOUT | EPOLLWRNORM)

/* Calls the method that read(2) or write(2) would. */
static s64 cosy_call_with_user(struct cosy_io *io, void __user *bytes, bool write)
{
	loff_t pos = io->pos, *ppos = cosy_ppos(io) ? &pos : NULL;
	const struct file_operations *ops = io->file->f_op;
	struct iov_iter iter;
	s64 ret;

	if (write ? !ops->write : !ops->read)
		return import_ubuf(write ? ITER_SOURCE : ITER_DEST, bytes, io->len, &iter) ?:
		       cosy_sync_io(io, &iter, write, false);
	if (write) {
		file_start_write(io->file);
		ret = ops->write(io->file, bytes, io->len, ppos);
		file_end_write(io->file);
	} else {
		ret = ops->read(io->file, bytes, io->len, ppos);
	}
	if (ret >= 0)
		io->pos = pos - ret;
	return ret;
}

/* Constants have no user address, so they get one for the length of the call. */
static s64 cosy_write_constants(struct cosy_run *run, struct cosy_io *io)
{
	unsigned long user = cosy_map_user(io->len);
	s64 ret = -EFAULT;

	if (IS_ERR_VALUE(user))
		return user;
	if (!copy_to_user((void __user *)user, cosy_poke(&run->m, io->addr), io->len))
		ret = cosy_call_with_user(io, (void __user *)user, true);
	vm_munmap(user, io->len);
	return ret;
}

/* One call for all that is left of the parts, or as in readv(2) one for each. */
static s64 cosy_call_for_parts(struct cosy_io *io, struct iov_iter parts, u8 __user *user,
			       bool write)
{
	struct cosy_io one = *io;
	s64 ret, done = 0;

	if (cosy_has_iter(io->file, write))
		return import_ubuf(write ? ITER_SOURCE : ITER_DEST, user, io->len, &parts) ?:
		       cosy_sync_io(io, &parts, write, false);
	do {
		one.len = iov_iter_single_seg_count(&parts);
		ret = cosy_call_with_user(&one, user + done, write);
		if (ret < 0)
			break;
		ret = min_t(u64, ret, one.len);
		done += ret;
		one.pos += ret;
		iov_iter_advance(&parts, ret);
	} while (ret == one.len && done < io->len);
	io->pos = one.pos - done;
	return done ?: ret;
}

/* Copies the first @len bytes of @parts, of which none is empty, to or from @user. */
static bool cosy_bounce(struct iov_iter parts, u8 __user *user, size_t len, bool to_user)
{
	while (len) {
		size_t piece = min(len, iov_iter_single_seg_count(&parts));
		u8 *bytes = parts.kvec->iov_base + parts.iov_offset;

		if (to_user ? copy_to_user(user, bytes, piece) : copy_from_user(bytes, user, piece))
			return false;
		iov_iter_advance(&parts, piece);
		user += piece;
		len -= piece;
	}
	return true;
}

/* Parts may lie in any region, so they go through memory of their own. */
static s64 cosy_user_parts(struct cosy_run *run, struct cosy_io *io, bool write)
{
	unsigned long map = cosy_map_user(io->len);
	u8 __user *user = (u8 __user *)map;
	struct iov_iter parts;
	struct kvec unused;
	s64 ret = -EFAULT;

	if (IS_ERR_VALUE(map))
		return map;
	cosy_io_iter(run, io, write, &parts, &unused);
	if (!write || cosy_bounce(parts, user, io->len, true))
		ret = cosy_call_for_parts(io, parts, user, write);
	if (!write && ret > 0 && !cosy_bounce(parts, user, min_t(u64, ret, io->len), false))
		ret = -EFAULT;
	vm_munmap(map, io->len);
	return ret;
}

/* For a file that takes only user memory, on a thread that may block */
s64 cosy_user_io(struct cosy_run *run, struct cosy_io *io, bool write)
{
	const u8 *at = run->m.base[COSY_REGION_WINDOW];

	if (current->mm != run->req->ctx->mm_account)
		return -EFAULT;
	if (cosy_has_parts(io))
		return cosy_user_parts(run, io, write);
	if (io->len && cosy_region(io->addr) == COSY_REGION_DATA)
		return cosy_write_constants(run, io);
	if (io->len)
		at = cosy_poke(&run->m, io->addr);
	return cosy_call_with_user(io, u64_to_user_ptr(cosy_user_address(run, at)), write);
}

/*
 * A driver's ->read_iter may refuse kernel memory, as FUSE's does, or serve only
 * readv(2), as ALSA's does. One that is made for splicing does neither.
 */
static bool cosy_takes_kernel_memory(const struct file *file, bool write)
{
	return cosy_has_iter(file, write) &&
	       (!S_ISCHR(file_inode(file)->i_mode) ||
		file->f_op->splice_write == iter_file_splice_write);
}

/*
 * Whether a read that would sleep should wait for a poll instead. A device's poll
 * is not to be trusted for that: a microphone starts with the first read, and a
 * terminal's read can end with nothing. But an undo block must not wait at all.
 */
static bool cosy_polls_first(struct cosy_run *run, const struct cosy_io *io)
{
	return io->len && (!S_ISCHR(file_inode(io->file)->i_mode) || cosy_undoing(&run->m));
}

/* Whether the syscall would go on after a count that waiting, or task work, has cut short */
static bool cosy_stream_goes_on(struct file *file, bool write)
{
	if (write)
		return !(file->f_flags & O_NONBLOCK);
	/* /dev/zero and its like have no end, and no messages. */
	return S_ISCHR(file_inode(file)->i_mode) && imajor(file_inode(file)) == MEM_MAJOR &&
	       (file->f_mode & FMODE_NOWAIT);
}

/* A call that gives -EAGAIN where it would wait for a peer */
static s64 cosy_try_stream(struct cosy_run *run, struct cosy_io *io, bool write)
{
	bool is_fifo = S_ISFIFO(file_inode(io->file)->i_mode);
	struct pipe_inode_info *pipe;
	s64 ret;

	/* A FIFO may sleep for its lock, but honours IOCB_NOWAIT for the rest. */
	if (!cosy_may_block(run) &&
	    (is_fifo ? !(io->file->f_mode & FMODE_NOWAIT) : io->len > COSY_INLINE_BYTES))
		return cosy_need(run, COSY_NEED_WORKER);
	/* A cancel waits for the attempt, so a splice() that has the lock is waited for first. */
	pipe = is_fifo && cosy_may_block(run) ? get_pipe_info(io->file, false) : NULL;
	if (pipe && mutex_is_locked(&pipe->mutex)) {
		pipe_lock(pipe);
		pipe_unlock(pipe);
	}
	if (is_fifo && !cosy_begin_attempt(run))
		return cosy_need(run, COSY_NEED_CHECK);
	ret = cosy_kernel_io(run, io, write, file_can_poll(io->file) || !cosy_may_block(run));
	cosy_end_attempt(run);
	if (is_fifo && write && ret < (s64)io->len)
		cosy_forward_signal(run, SIGPIPE);
	io->more = cosy_stream_goes_on(io->file, write);
	return ret;
}

/* A call that may sleep for a peer, until a signal or the step's timeout */
static s64 cosy_stall_on_stream(struct cosy_run *run, struct cosy_io *io, bool write)
{
	struct poll_table_struct table = { ._key = COSY_STREAM_READABLE };
	s64 ret;

	if (!write && cosy_polls_first(run, io) &&
	    !(vfs_poll(io->file, &table) & (COSY_STREAM_READABLE | EPOLLERR | EPOLLHUP)))
		return -EAGAIN;
	if (!cosy_may_stall(run))
		return cosy_need(run, COSY_NEED_WORKER);
	ret = cosy_time_sleep(run, io->step);
	if (ret)
		return ret;
	/* A cancel ends the sleep, and waits until the call has seen that. */
	if (!cosy_begin_attempt(run))
		return cosy_need(run, COSY_NEED_CHECK);
	ret = cosy_takes_kernel_memory(io->file, write) ? cosy_kernel_io(run, io, write, false) :
							  cosy_user_io(run, io, write);
	cosy_end_attempt(run);
	io->more = signal_pending(current) && cosy_stream_goes_on(io->file, write);
	return ret;
}

s64 cosy_stream_io(struct cosy_run *run, struct cosy_io *io, bool write)
{
	struct file *file = io->file;
	s64 ret;

	if (S_ISFIFO(file_inode(file)->i_mode) ||
	    (cosy_has_iter(file, write) && (file->f_mode & FMODE_NOWAIT)))
		ret = cosy_try_stream(run, io, write);
	else
		ret = cosy_stall_on_stream(run, io, write);
	if (ret != -EAGAIN)
		return ret;
	if (file_can_poll(file))
		return cosy_wait_for(run, io->step, file,
				     write ? COSY_STREAM_WRITABLE : COSY_STREAM_READABLE);
	return cosy_may_block(run) ? ret : cosy_need(run, COSY_NEED_WORKER);
}
