/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Steps. One returns its result, a negative errno, COSY_BAD_ADDRESS, or
 * COSY_UNFINISHED to be run again from the start once its need is met. What it
 * has already moved is then in m.done. COSY_BAD_ADDRESS must come before any effect,
 * since the step is run again if the window can grow.
 */
#ifndef IOU_COSY_STEP_H
#define IOU_COSY_STEP_H

#include <linux/socket.h>
#include <linux/uio.h>

#include "slots.h"

#define cosy_field(run, step, name)	cosy_arg(&(run)->m, step, COSY_FIELD_##name)

static inline s64 cosy_need(struct cosy_run *run, enum cosy_need need)
{
	run->need = need;
	return COSY_UNFINISHED;
}

static inline bool cosy_may_block(const struct cosy_run *run)
{
	return run->context != COSY_INLINE && !cosy_holds_up(run);
}

static inline struct file *cosy_step_file(const struct cosy_run *run,
					  const struct cosy_args *step)
{
	return cosy_file(run, cosy_field(run, step, FD));
}

typedef s64 cosy_step_fn(struct cosy_run *run, const struct cosy_args *step);

/* What a transfer may have besides one range of bytes */
struct cosy_extras {
	struct kvec		*parts;		/* if set, an address is an offset in these */
	unsigned int		nr_parts;
	struct sockaddr_storage	*peer;		/* or NULL */
	int			peer_len;
};

/* One attempt to move bytes between a run's memory and a file */
struct cosy_io {
	const struct cosy_args	*step;
	struct file		*file;
	u64			addr;
	u64			len;
	loff_t			pos;
	struct cosy_extras	*extras;	/* or NULL */
	bool			more;		/* a short count is not the last word */
};

static inline bool cosy_has_parts(const struct cosy_io *io)
{
	return unlikely(io->extras) && io->extras->parts;
}

/* Makes @iter cover what is left of @io. In a step, a range is always in one piece. */
static __always_inline void cosy_io_iter(struct cosy_run *run, const struct cosy_io *io, bool write,
					 struct iov_iter *iter, struct kvec *room)
{
	unsigned int direction = write ? ITER_SOURCE : ITER_DEST;

	if (cosy_has_parts(io)) {
		iov_iter_kvec(iter, direction, io->extras->parts, io->extras->nr_parts,
			      io->addr + io->len);
		iov_iter_advance(iter, io->addr);
		return;
	}
	*room = (struct kvec){ cosy_poke(&run->m, io->addr), io->len };
	iov_iter_kvec(iter, direction, room, 1, io->len);
}

/* memset() of a few words, for which GCC would start a string instruction */
static __always_inline void cosy_zero(void *to, size_t len)
{
	const size_t piece = 4 * sizeof(u64);
	size_t at;

#pragma GCC unroll 8
	for (at = 0; at < len; at += piece) {
		memset(to + at, 0, min(piece, len - at));
		barrier();
	}
}

/* step_table.c */
s64 cosy_take_step(struct cosy_machine *m, const struct cosy_args *step);

/* step.c */
s64 cosy_time_wait(struct cosy_run *run, const struct cosy_args *step);
s64 cosy_time_sleep(struct cosy_run *run, const struct cosy_args *step);
s64 cosy_wait_for(struct cosy_run *run, const struct cosy_args *step,
		  struct file *file, __poll_t events);
cosy_step_fn cosy_step_sleep, cosy_step_poll;

/* transfer.c, which calls cached.c, file_io.c and net_io.c */
int cosy_lock_position(struct cosy_run *run, struct file *file);
s64 cosy_read(struct cosy_run *run, const struct cosy_args *step);
s64 cosy_write(struct cosy_run *run, const struct cosy_args *step);
s64 cosy_recv(struct cosy_run *run, const struct cosy_args *step);
s64 cosy_send(struct cosy_run *run, const struct cosy_args *step);
s64 cosy_move_parts(struct cosy_run *run, const struct cosy_args *step,
		    struct cosy_extras *extras, u64 len, bool write);
s64 cosy_move_message(struct cosy_run *run, const struct cosy_args *step,
		      struct cosy_extras *extras, bool send);

/* vectored.c */
s64 cosy_step_vectored(struct cosy_run *run, const struct cosy_args *step);

/* cached.c */
s64 cosy_copy_cached(struct cosy_run *run, const struct cosy_args *step, struct file *file);
s64 cosy_copy_guarded(struct cosy_run *run, const struct cosy_args *step, struct file *file);

/* file_io.c */
s64 cosy_file_read(struct cosy_run *run, struct cosy_io *io);
s64 cosy_file_write(struct cosy_run *run, struct cosy_io *io);

/* device.c */
s64 cosy_user_io(struct cosy_run *run, struct cosy_io *io, bool write);
s64 cosy_stream_io(struct cosy_run *run, struct cosy_io *io, bool write);

/* direct.c */
s64 cosy_direct_io(struct cosy_run *run, struct cosy_io *io, bool write);
s64 cosy_claim_direct(struct cosy_run *run, struct cosy_io *io, bool write);

/* file.c */
s64 cosy_store_statx(struct cosy_run *run, const struct path *path, u32 mask,
		     unsigned int flags, u64 addr);
s64 cosy_step_fstat(struct cosy_run *run, const struct cosy_args *step);
s64 cosy_step_seek(struct cosy_run *run, const struct cosy_args *step);
s64 cosy_step_getdents(struct cosy_run *run, const struct cosy_args *step);
s64 cosy_step_fsync(struct cosy_run *run, const struct cosy_args *step);
s64 cosy_step_ftruncate(struct cosy_run *run, const struct cosy_args *step);
s64 cosy_step_fallocate(struct cosy_run *run, const struct cosy_args *step);
s64 cosy_step_fadvise(struct cosy_run *run, const struct cosy_args *step);
s64 cosy_step_copy_range(struct cosy_run *run, const struct cosy_args *step);
s64 cosy_step_pipe(struct cosy_run *run, const struct cosy_args *step);

/* join.c, mutex.c */
cosy_step_fn cosy_step_join, cosy_step_lock, cosy_step_unlock, cosy_step_wait, cosy_step_wake;

/* close.c */
s64 cosy_step_close(struct cosy_run *run, const struct cosy_args *step);

/* path.c */
s64 cosy_step_open(struct cosy_run *run, const struct cosy_args *step);
s64 cosy_step_statx(struct cosy_run *run, const struct cosy_args *step);
s64 cosy_step_rename(struct cosy_run *run, const struct cosy_args *step);
s64 cosy_step_unlink(struct cosy_run *run, const struct cosy_args *step);
s64 cosy_step_mkdir(struct cosy_run *run, const struct cosy_args *step);

/* link.c */
s64 cosy_step_link(struct cosy_run *run, const struct cosy_args *step);
s64 cosy_step_symlink(struct cosy_run *run, const struct cosy_args *step);
s64 cosy_step_readlink(struct cosy_run *run, const struct cosy_args *step);

/* file_attr.c */
s64 cosy_step_chmod(struct cosy_run *run, const struct cosy_args *step);
s64 cosy_step_fchmod(struct cosy_run *run, const struct cosy_args *step);
s64 cosy_step_futimens(struct cosy_run *run, const struct cosy_args *step);

/* file_lock.c */
s64 cosy_step_flock(struct cosy_run *run, const struct cosy_args *step);

/* net_address.c */
s64 cosy_step_bind(struct cosy_run *run, const struct cosy_args *step);
s64 cosy_step_listen(struct cosy_run *run, const struct cosy_args *step);
s64 cosy_step_reuse_address(struct cosy_run *run, const struct cosy_args *step);
s64 cosy_step_socket_name(struct cosy_run *run, const struct cosy_args *step);
s64 cosy_step_recv_from(struct cosy_run *run, const struct cosy_args *step);
s64 cosy_step_send_to(struct cosy_run *run, const struct cosy_args *step);

/* net_io.c */
s64 cosy_socket_recv(struct cosy_run *run, struct cosy_io *io);
s64 cosy_socket_send(struct cosy_run *run, struct cosy_io *io);

/* net.c */
s64 cosy_step_socket(struct cosy_run *run, const struct cosy_args *step);
s64 cosy_step_connect(struct cosy_run *run, const struct cosy_args *step);
s64 cosy_step_accept(struct cosy_run *run, const struct cosy_args *step);
s64 cosy_step_shutdown(struct cosy_run *run, const struct cosy_args *step);
s64 cosy_step_nodelay(struct cosy_run *run, const struct cosy_args *step);
s64 cosy_step_socket_timeout(struct cosy_run *run, const struct cosy_args *step);

#endif
