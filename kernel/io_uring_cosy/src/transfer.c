// SPDX-License-Identifier: GPL-2.0
/* Steps that move bytes: their ranges, positions, short counts and repeats. */
#include <linux/net.h>
#include <linux/uio.h>

#include "attempt.h"
#include "file_common.h"

/*
 * Takes ->f_pos_lock where a syscall would. Returns 1 if it did, 0 if there is
 * no need, or COSY_UNFINISHED.
 */
int cosy_lock_position(struct cosy_run *run, struct file *file)
{
	if (!(file->f_mode & FMODE_ATOMIC_POS) ||
	    (file_count(file) == 1 && !file->f_op->iterate_shared))
		return 0;
	if (cosy_may_block(run))
		mutex_lock(&file->f_pos_lock);
	else if (!mutex_trylock(&file->f_pos_lock))
		return cosy_need(run, COSY_NEED_WORKER);
	return 1;
}

typedef s64 cosy_attempt_fn(struct cosy_run *run, struct cosy_io *io);

/* @io starts as the whole range, of which m.done bytes have moved. */
static __always_inline s64 cosy_repeat(struct cosy_run *run, struct cosy_io *io,
				       cosy_attempt_fn *attempt, int error_if_none)
{
	bool all = io->step->step_flags & COSY_STEP_ALL;
	struct cosy_machine *m = &run->m;
	s64 ret;

	io->addr += m->done;
	io->len -= m->done;
	for (;;) {
		io->more = false;
		ret = attempt(run, io);
		if (unlikely(ret <= 0))
			break;
		/* A file that claims more than it was asked for is not believed. */
		ret = min_t(u64, ret, io->len);
		m->done += ret;
		io->pos += ret;
		if (likely(ret == io->len) || !(all || io->more))
			return m->done;
		run->false_alarms = 0;
		io->addr += ret;
		io->len -= ret;
		m->fuel -= m->step_fuel;
		if (m->fuel < 0 || (READ_ONCE(run->events) & run->stop_on))
			return cosy_need(run, COSY_NEED_CHECK);
	}
	if (!ret)
		return all && io->len ? error_if_none : m->done;
	/* cosy_step() goes on with a call that was interrupted. */
	if (all || !m->done || ret == COSY_UNFINISHED ||
	    (io_fixup_restart_res(ret) == -EINTR && signal_pending(current)))
		return ret;
	return m->done;
}

static __always_inline s64 cosy_begin(struct cosy_run *run, const struct cosy_args *step,
				      struct cosy_io *io, bool write)
{
	unsigned long slot = cosy_slot(run, cosy_field(run, step, FD));

	io->step = step;
	io->addr = cosy_field(run, step, ADDR);
	io->len = cosy_field(run, step, LEN);
	io->pos = 0;
	io->extras = NULL;
	io->file = cosy_slot_file(slot);
	if (unlikely(!(write ? cosy_range_ok : cosy_writable)(&run->m, io->addr, io->len)))
		return COSY_BAD_ADDRESS;
	return unlikely(!io->file || (slot & COSY_SLOT_PATH)) ? -EBADF : 0;
}

/* @ret is what came of checking @io's range and slot. */
static __always_inline s64 cosy_transfer(struct cosy_run *run, struct cosy_io *io, s64 ret,
					 cosy_attempt_fn *attempt, bool write)
{
	int locked, error_if_none = write ? -COSY_ERROR_WRITE_ZERO : -COSY_ERROR_END_OF_FILE;
	const struct cosy_args *step = io->step;
	struct file *file = io->file;
	u64 done;

	if (!(step->step_flags & COSY_STEP_POSITION)) {
		io->pos = cosy_field(run, step, OFF);
		if (unlikely(io->pos < 0) && ret != COSY_BAD_ADDRESS)
			return -EINVAL;
		if (ret)
			return ret;
		if (unlikely(!(file->f_mode & (write ? FMODE_PWRITE : FMODE_PREAD))))
			return -ESPIPE;
		io->pos += run->m.done;
		return cosy_repeat(run, io, attempt, error_if_none);
	}
	if (ret)
		return ret;
	if (file->f_mode & FMODE_STREAM)
		return cosy_repeat(run, io, attempt, error_if_none);

	locked = cosy_lock_position(run, file);
	if (unlikely(locked < 0))
		return locked;
	io->pos = file->f_pos;
	done = run->m.done;
	ret = cosy_repeat(run, io, attempt, error_if_none);
	/* What a canceled run has read of a file is left for the next reader. */
	if (write || !cosy_is_storage(file) || cosy_begin_attempt(run)) {
		file->f_pos = io->pos;
		cosy_end_attempt(run);
	} else {
		run->m.done = done;
		ret = cosy_need(run, COSY_NEED_CHECK);
	}
	if (locked)
		mutex_unlock(&file->f_pos_lock);
	return ret;
}

static __always_inline s64 cosy_read_or_write(struct cosy_run *run,
					      const struct cosy_args *step, bool write)
{
	struct cosy_io io __uninitialized;
	s64 ret = cosy_begin(run, step, &io, write);

	return cosy_transfer(run, &io, ret, write ? cosy_file_write : cosy_file_read, write);
}

static noinline s64 cosy_read_file(struct cosy_run *run, const struct cosy_args *step)
{
	return cosy_read_or_write(run, step, false);
}

s64 cosy_read(struct cosy_run *run, const struct cosy_args *step)
{
	unsigned long slot = cosy_slot(run, cosy_field(run, step, FD));
	s64 ret = COSY_NOT_CACHED;

	if (unlikely(run->m.done))
		return cosy_read_file(run, step);
	/* Direct I/O that has brought all the bytes leaves nothing to do. */
	if (run->direct_done && run->direct_result > 0 &&
	    run->direct_result == cosy_field(run, step, LEN)) {
		run->direct_done = false;
		return run->direct_result;
	}
	if (cosy_reads_cache(slot, COSY_SLOT_CACHED))
		ret = cosy_copy_cached(run, step, cosy_slot_file(slot));
	else if (cosy_reads_cache(slot, COSY_SLOT_GUARDED))
		ret = cosy_copy_guarded(run, step, cosy_slot_file(slot));
	return ret != COSY_NOT_CACHED ? ret : cosy_read_file(run, step);
}

s64 cosy_write(struct cosy_run *run, const struct cosy_args *step)
{
	return cosy_read_or_write(run, step, true);
}

s64 cosy_recv(struct cosy_run *run, const struct cosy_args *step)
{
	struct cosy_io io __uninitialized;

	return cosy_begin(run, step, &io, false) ?:
	       cosy_repeat(run, &io, cosy_socket_recv, -COSY_ERROR_END_OF_FILE);
}

s64 cosy_send(struct cosy_run *run, const struct cosy_args *step)
{
	struct cosy_io io __uninitialized;

	return cosy_begin(run, step, &io, true) ?:
	       cosy_repeat(run, &io, cosy_socket_send, -COSY_ERROR_WRITE_ZERO);
}

/* Unlike read() and write(), readv() and writev() of nothing do not reach the file. */
static s64 cosy_attempt_parts(struct cosy_run *run, struct cosy_io *io)
{
	bool write = io->step->opcode == IORING_OP_WRITEV;

	if (io->len)
		return write ? cosy_file_write(run, io) : cosy_file_read(run, io);
	if (!(io->file->f_mode & (write ? FMODE_WRITE : FMODE_READ)))
		return -EBADF;
	return io->file->f_mode & (write ? FMODE_CAN_WRITE : FMODE_CAN_READ) ? 0 : -EINVAL;
}

/* @extras has checked parts, of @len bytes in all. That is at least m.done. */
s64 cosy_move_parts(struct cosy_run *run, const struct cosy_args *step,
		    struct cosy_extras *extras, u64 len, bool write)
{
	struct cosy_io io = {
		.step = step, .file = cosy_step_file(run, step), .len = len, .extras = extras,
	};

	return cosy_transfer(run, &io, io.file ? 0 : -EBADF, cosy_attempt_parts, write);
}

/* A send to the peer in @extras, or a receive that puts it there */
s64 cosy_move_message(struct cosy_run *run, const struct cosy_args *step,
		      struct cosy_extras *extras, bool send)
{
	struct cosy_io io;
	s64 ret = cosy_begin(run, step, &io, send);

	io.extras = extras;
	return ret ?: cosy_repeat(run, &io, send ? cosy_socket_send : cosy_socket_recv, 0);
}
