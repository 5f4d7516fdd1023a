// SPDX-License-Identifier: GPL-2.0
/* O_DIRECT. A step that has started it is run again when it completes. */
#include "file_io.h"

static void cosy_direct_complete(struct kiocb *kiocb, long result)
{
	struct cosy_run *run = container_of(kiocb, struct cosy_run, kiocb);

	if (kiocb->ki_flags & IOCB_WRITE)
		cosy_end_write(kiocb);
	run->direct_result = result;
	cosy_signal(run, COSY_EV_DIRECT, 0);
}

/* The owner has seen COSY_EV_DIRECT. The step finds the result when it runs again. */
void cosy_direct_done(struct cosy_run *run)
{
	cosy_notify(run->kiocb.ki_filp, run->kiocb.ki_flags & IOCB_WRITE, run->direct_result);
	run->direct_done = true;
}

/* On the pinned pages of the buffer, which has the @len bytes at @user */
static __always_inline s64 cosy_start_direct(struct cosy_run *run, struct file *file, u64 user,
					     u64 len, loff_t pos, bool write, bool sync)
{
	struct iov_iter iter __uninitialized;
	struct kiocb *kiocb = &run->kiocb;
	s64 ret;

	init_sync_kiocb(kiocb, file);
	ret = io_import_fixed(write ? ITER_SOURCE : ITER_DEST, &iter, cosy_cmd(run->req)->imu,
			      user, len);
	if (unlikely(ret))
		return ret;
	kiocb->ki_pos = pos;
	kiocb->ki_flags |= IOCB_ALLOC_CACHE;
	if (!sync)
		kiocb->ki_complete = cosy_direct_complete;
	if (!cosy_may_block(run)) {
		kiocb->ki_flags |= IOCB_NOWAIT;
		cosy_plug(run->req->ctx);
	}
	ret = cosy_call_iter(kiocb, &iter, write);
	return ret == -EIOCBQUEUED ? cosy_need(run, COSY_NEED_DIRECT) : ret;
}

/*
 * It is asynchronous unless the thread is the caller's, ->f_pos_lock may be held,
 * an attempt has been cut short, or it is an append, which cannot be made again.
 */
s64 cosy_direct_io(struct cosy_run *run, struct cosy_io *io, bool write)
{
	bool sync = run->context == COSY_CALLER || run->direct_refused ||
		    (io->step->step_flags & COSY_STEP_POSITION) ||
		    (write && (io->file->f_iocb_flags & IOCB_APPEND));
	s64 ret;

	if (sync && !cosy_may_block(run))
		return -EAGAIN;
	run->direct_refused = false;
	ret = cosy_start_direct(run, io->file, cosy_user_address(run, io->addr), io->len, io->pos,
				write, sync);
	if (sync && ret >= 0)
		io->pos = run->kiocb.ki_pos - ret;
	return ret;
}

s64 cosy_claim_direct(struct cosy_run *run, struct cosy_io *io, bool write)
{
	run->direct_done = false;
	if (cosy_cut_short(io, write, run->direct_result)) {
		run->direct_refused = true;
		return cosy_need(run, COSY_NEED_WORKER);
	}
	return run->direct_result;
}

/*
 * A read of a file that may not be served from the page cache, with a short way
 * for direct I/O that can start at once, from an offset.
 */
s64 cosy_uncached_read(struct cosy_run *run, const struct cosy_args *step, struct file *file)
{
	const fmode_t needed = FMODE_READ | FMODE_CAN_READ | FMODE_PREAD | FMODE_NOWAIT;
	u64 addr = cosy_field(run, step, ADDR), len = cosy_field(run, step, LEN), user;
	loff_t pos = cosy_field(run, step, OFF);
	s64 ret;
	u8 *to;

	/* The position's offset is -1, and O_PATH has none of the modes. */
	if (!file || !(file->f_iocb_flags & IOCB_DIRECT) || (file->f_mode & needed) != needed ||
	    !cosy_is_storage(file) || !file->f_op->read_iter || pos < 0 || cosy_may_block(run) ||
	    run->m.done || run->direct_refused || len - 1 >= COSY_INLINE_BYTES ||
	    cosy_region(addr) == COSY_REGION_DATA || !cosy_whole(&run->m, addr, &len, &to))
		return cosy_read(run, step);
	ret = rw_verify_area(READ, file, &pos, len);
	if (unlikely(ret))
		return ret;
	user = cosy_cmd(run->req)->window + (to - run->m.base[COSY_REGION_WINDOW]);
	ret = cosy_start_direct(run, file, user, len, pos, false, false);
	if (likely(ret == COSY_UNFINISHED))
		return ret;
	if (ret == -EAGAIN || ret == -EOPNOTSUPP)
		return cosy_need(run, COSY_NEED_WORKER);
	run->direct_result = ret;
	cosy_direct_done(run);
	return cosy_read(run, step);
}

/* A read whose direct I/O has completed, with a short way if that was all of it */
s64 cosy_end_direct_read(struct cosy_run *run, const struct cosy_args *step)
{
	if (unlikely(run->m.done || run->direct_result <= 0 ||
		     run->direct_result != cosy_field(run, step, LEN)))
		return cosy_read(run, step);
	run->direct_done = false;
	return run->direct_result;
}
