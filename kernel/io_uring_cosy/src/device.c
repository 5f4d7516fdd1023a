// SPDX-License-Identifier: GPL-2.0
/* Reads and writes of pipes, terminals and other devices, and those that need a user address. */
#include <linux/major.h>
#include <linux/mman.h>
#include <linux/poll.h>

#include "file_io.h"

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
	unsigned long user = vm_mmap(NULL, 0, io->len, PROT_READ | PROT_WRITE,
				     MAP_PRIVATE | MAP_ANONYMOUS, 0);
	s64 ret = -EFAULT;

	if (IS_ERR_VALUE(user))
		return user;
	if (!copy_to_user((void __user *)user, cosy_poke(&run->m, io->addr), io->len))
		ret = cosy_call_with_user(io, (void __user *)user, true);
	vm_munmap(user, io->len);
	return ret;
}

/* For a file that takes only user memory, on a thread that may block */
s64 cosy_user_io(struct cosy_run *run, struct cosy_io *io, bool write)
{
	u64 user = cosy_cmd(run->req)->window;

	if (current->mm != run->req->ctx->mm_account)
		return -EFAULT;
	if (io->len && cosy_region(io->addr) == COSY_REGION_DATA)
		return cosy_write_constants(run, io);
	if (io->len)
		user = cosy_user_address(run, io->addr);
	return cosy_call_with_user(io, u64_to_user_ptr(user), write);
}

/*
 * A driver's ->read_iter may refuse kernel memory, as FUSE's does, or serve only
 * readv(2), as ALSA's does. Those made for io_uring or for splicing do neither.
 */
static bool cosy_takes_kernel_memory(const struct file *file, bool write)
{
	return cosy_has_iter(file, write) &&
	       (!S_ISCHR(file_inode(file)->i_mode) || (file->f_mode & FMODE_NOWAIT) ||
		file->f_op->splice_write == iter_file_splice_write);
}

/*
 * Whether a read that would sleep should wait for a poll instead. A device's poll
 * is not to be trusted for that: a microphone starts with the first read, and a
 * terminal's read can end with nothing. It serves only where the wait has a limit.
 */
static bool cosy_polls_first(struct cosy_run *run, const struct cosy_io *io)
{
	return io->len && (!S_ISCHR(file_inode(io->file)->i_mode) || cosy_undoing(&run->m) ||
			   cosy_field(run, io->step, TIMEOUT));
}

/* Whether the syscall would have gone on after a short count */
static bool cosy_goes_on(struct file *file, bool write, bool nowait)
{
	if (!nowait && !signal_pending(current))
		return false;
	if (write)
		return !(file->f_flags & O_NONBLOCK);
	/* /dev/zero and its like have no end, and no messages. */
	return S_ISCHR(file_inode(file)->i_mode) && imajor(file_inode(file)) == MEM_MAJOR &&
	       (file->f_mode & FMODE_NOWAIT);
}

s64 cosy_stream_io(struct cosy_run *run, struct cosy_io *io, bool write)
{
	__poll_t events = write ? EPOLLOUT | EPOLLWRNORM : EPOLLIN | EPOLLRDNORM;
	struct poll_table_struct table = { ._key = events };
	struct file *file = io->file;
	bool is_fifo = S_ISFIFO(file_inode(file)->i_mode);
	bool in_kernel = cosy_takes_kernel_memory(file, write);
	bool nowait = in_kernel && (file->f_mode & FMODE_NOWAIT);
	s64 ret;

	if (!nowait && !write && !is_fifo && cosy_polls_first(run, io) &&
	    !(vfs_poll(file, &table) & (events | EPOLLERR | EPOLLHUP)))
		return cosy_wait_for(run, io->step, file, events);
	if (!cosy_may_block(run) && (!nowait || (!is_fifo && io->len > COSY_INLINE_BYTES)))
		return cosy_need(run, COSY_NEED_WORKER);
	/* A FIFO may sleep for its lock, but honours IOCB_NOWAIT for the rest. */
	if (is_fifo)
		nowait = true;
	else if (!file_can_poll(file) && cosy_may_block(run))
		nowait = false;

	ret = in_kernel ? cosy_kernel_io(run, io, write, nowait) : cosy_user_io(run, io, write);
	if (ret != -EAGAIN) {
		io->more = cosy_goes_on(file, write, nowait);
		return ret;
	}
	if (file_can_poll(file))
		return cosy_wait_for(run, io->step, file, events);
	return cosy_may_block(run) ? ret : cosy_need(run, COSY_NEED_WORKER);
}
