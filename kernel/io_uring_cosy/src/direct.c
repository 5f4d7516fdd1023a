// SPDX-License-Identifier: GPL-2.0
/* O_DIRECT. A step that has started it is run again when it completes. */
#include "annex.h"
#include "file_common.h"
#include "park.h"

static void cosy_direct_complete(struct kiocb *kiocb, long result)
{
	struct cosy_run *run = container_of(kiocb, struct cosy_run, kiocb);

	if (kiocb->ki_flags & IOCB_WRITE)
		cosy_end_write(kiocb);
	run->direct_result = result;
	cosy_signal(run, COSY_EV_DIRECT, COSY_TW_BATCH);
}

static void cosy_strand_direct_complete(struct kiocb *kiocb, long result)
{
	struct cosy_waiter *waiter = container_of(kiocb, struct cosy_waiter, kiocb);

	if (kiocb->ki_flags & IOCB_WRITE)
		cosy_end_write(kiocb);
	waiter->direct_result = result;
	cosy_wake_strand(waiter, COSY_TW_BATCH);
}

/* For a range that lies in @imu, whose pieces are of one size, but for the first and the last */
static void cosy_pinned_iter(struct iov_iter *iter, bool write, const struct io_mapped_ubuf *imu,
			     u64 addr, size_t len)
{
	size_t skip = addr - imu->ubuf;
	u32 first = 0;

	if (skip >= imu->bvec[0].bv_len) {
		skip -= imu->bvec[0].bv_len;
		first = 1 + skip / imu->bvec[1].bv_len;
		first = array_index_nospec(first, imu->nr_bvecs);
		skip %= imu->bvec[1].bv_len;
	}
	/* The block layer has a shorter way for one piece. */
	iov_iter_bvec(iter, write ? ITER_SOURCE : ITER_DEST, &imu->bvec[first],
		      skip + len <= imu->bvec[first].bv_len ? 1 : imu->nr_bvecs - first, len);
	iter->iov_offset = skip;
}

/*
 * On the pinned pages of the buffer. It is asynchronous unless the thread is the caller's
 * or an errand's, ->f_pos_lock may be held, an attempt has been cut short, or it is an
 * append, which cannot be made again.
 */
s64 cosy_direct_io(struct cosy_run *run, struct cosy_io *io, bool write)
{
	bool sync = (run->context == COSY_CALLER && !cosy_holds_up(run)) ||
		    run->errand || run->direct_refused ||
		    (io->step->step_flags & COSY_STEP_POSITION) ||
		    (write && (io->file->f_iocb_flags & IOCB_APPEND));
	struct iov_iter iter __uninitialized;
	struct cosy_waiter *waiter = cosy_waiter(run);
	struct kiocb *kiocb = waiter ? &waiter->kiocb : &run->kiocb;
	u8 *at = cosy_poke(&run->m, io->addr);
	s64 ret;

	if (sync && !cosy_may_block(run))
		return -EAGAIN;
	run->direct_refused = false;
	init_sync_kiocb(kiocb, io->file);
	cosy_pinned_iter(&iter, write, cosy_buffer_at(run, at)->imu, cosy_user_address(run, at),
			 io->len);
	kiocb->ki_pos = io->pos;
	kiocb->ki_flags |= IOCB_ALLOC_CACHE;
	if (!sync)
		kiocb->ki_complete = waiter ? cosy_strand_direct_complete : cosy_direct_complete;
	if (!cosy_may_block(run)) {
		kiocb->ki_flags |= IOCB_NOWAIT;
		if (waiter)
			cosy_plug_strands(run);
	}
	ret = cosy_call_iter(kiocb, &iter, write);
	if (sync && ret >= 0)
		io->pos = kiocb->ki_pos - ret;
	return ret == -EIOCBQUEUED ? cosy_need(run, COSY_NEED_DIRECT) : ret;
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
