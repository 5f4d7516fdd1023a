// SPDX-License-Identifier: GPL-2.0
/* One attempt to receive or to send. */
#include "attempt.h"
#include "net.h"

/* Enough for 64 KiB of a view, wherever in a page that starts */
#define COSY_MAX_PIECES		17

static __always_inline s64 cosy_socket_result(struct cosy_run *run, const struct cosy_args *step,
					      struct socket *sock, s64 ret, __poll_t events)
{
	if (ret > 0)
		run->m.fuel -= COSY_BYTES_FUEL(ret);
	if (ret != -EAGAIN || (step->op_flags & MSG_DONTWAIT))
		return ret;
	return cosy_wait_on_socket(run, step, sock, events);
}

/*
 * After a short receive the next one probably finds nothing, and a poll learns
 * that for a tenth of the price. This only ever puts the receive off until after
 * a wait, which ends at once if the guess was wrong.
 */
static inline bool cosy_poll_first(struct cosy_run *run, const struct cosy_args *step,
				   struct socket *sock)
{
	bool drained = run->drained;

	run->drained = false;
	return drained && sk_is_tcp(sock->sk) && sock->sk->sk_state == TCP_ESTABLISHED &&
	       READ_ONCE(sock->sk->sk_rcvlowat) == 1 && !cosy_undoing(&run->m) &&
	       !(step->op_flags & MSG_DONTWAIT);
}

/* A syscall that has moved some bytes returns their count, and leaves an error for the next. */
static bool cosy_ends_short(const struct cosy_run *run, const struct cosy_args *step,
			    const struct socket *sock)
{
	return run->m.done && !(step->step_flags & COSY_STEP_ALL) && READ_ONCE(sock->sk->sk_err);
}

s64 cosy_socket_recv(struct cosy_run *run, struct cosy_io *io)
{
	struct socket *sock = sock_from_file(io->file);
	const struct cosy_args *step = io->step;
	struct msghdr msg __uninitialized;
	struct kvec to __uninitialized;
	bool shut;
	s64 ret;

	if (unlikely(!sock))
		return -ENOTSOCK;
	if (cosy_ends_short(run, step, sock))
		return 0;
	/* Unlike read(), recv() waits even so, and takes a message. */
	if (unlikely(!io->len) && step->opcode != COSY_OP_RECV_FROM &&
	    (step->opcode != IORING_OP_RECV || (step->step_flags & COSY_STEP_ALL)))
		return 0;
	if (cosy_poll_first(run, step, sock))
		return cosy_wait_on_socket(run, step, sock, COSY_READABLE);
	cosy_zero(&msg, sizeof(msg));
	cosy_io_iter(run, io, false, &msg.msg_iter, &to);
	if (unlikely(io->extras))
		msg.msg_name = io->extras->peer;
	/*
	 * Datagram sockets report their end only to those who would sleep. It is
	 * read first, since data and the end may both arrive after the attempt.
	 */
	shut = cosy_is_shut(sock);
	if (!cosy_begin_attempt(run))
		return cosy_need(run, COSY_NEED_CHECK);
	ret = sock_recvmsg(sock, &msg, step->op_flags | MSG_DONTWAIT);
	cosy_end_attempt(run);
	if (unlikely(io->extras) && ret >= 0)
		io->extras->peer_len = msg.msg_namelen;
	/* At urgent data TCP gives -EAGAIN for a signal or task work, and more may follow. */
	if (ret == -EAGAIN && shut && !(step->op_flags & MSG_DONTWAIT))
		return sk_is_tcp(sock->sk) && signal_pending(current) ? -EINTR : 0;
	run->drained = ret > 0 && ret < io->len;
	io->more = ret > 0 && run->m.done + ret < READ_ONCE(sock->sk->sk_rcvlowat) &&
		   sock->type == SOCK_STREAM && cosy_goes_on(step, sock) &&
		   !(step->op_flags & MSG_PEEK);
	return cosy_socket_result(run, step, sock, ret, COSY_READABLE);
}

/*
 * Describes the lent pages at the start of @io's range, if there are any. The
 * window never goes by reference, since it is reused while the socket has it.
 */
static bool cosy_source_pages(struct cosy_run *run, struct cosy_io *io, struct iov_iter *iter,
			      struct bio_vec *pages)
{
	struct cosy_view *view = cosy_view_at(&run->m, io->addr);
	u64 offset = cosy_offset(io->addr), done = 0, len;
	unsigned int nr = 0;

	if (!view || offset >= view->lent_len || !io->len)
		return false;
	len = min(io->len, view->lent_len - offset);
	do {
		u64 piece = len - done;
		const u8 *bytes = cosy_peek(&run->m, io->addr + done, &piece);

		/* The next page may be another folio's. */
		piece = min_t(u64, piece, PAGE_SIZE - offset_in_page(bytes));
		bvec_set_virt(&pages[nr], (void *)bytes, piece);
		done += piece;
	} while (++nr < COSY_MAX_PIECES && done < len);
	iov_iter_bvec(iter, ITER_SOURCE, pages, nr, done);
	return true;
}

s64 cosy_socket_send(struct cosy_run *run, struct cosy_io *io)
{
	struct socket *sock = sock_from_file(io->file);
	struct bio_vec pages[COSY_MAX_PIECES] __uninitialized;
	struct msghdr msg __uninitialized;
	struct kvec bytes __uninitialized;
	s64 ret;

	if (unlikely(!sock))
		return -ENOTSOCK;
	if (cosy_ends_short(run, io->step, sock))
		return 0;
	cosy_zero(&msg, sizeof(msg));
	msg.msg_flags = io->step->op_flags | MSG_DONTWAIT | MSG_NOSIGNAL;
	/* A message must go in one piece. */
	if (io->step->opcode == IORING_OP_SEND_ZC && sock->type == SOCK_STREAM &&
	    cosy_source_pages(run, io, &msg.msg_iter, pages)) {
		msg.msg_flags |= MSG_SPLICE_PAGES;
	} else {
		cosy_io_iter(run, io, true, &msg.msg_iter, &bytes);
	}
	if (unlikely(io->extras)) {
		msg.msg_name = io->extras->peer;
		msg.msg_namelen = io->extras->peer_len;
	}
	io->more = cosy_goes_on(io->step, sock);
	if (!cosy_begin_attempt(run))
		return cosy_need(run, COSY_NEED_CHECK);
	ret = sock_sendmsg(sock, &msg);
	cosy_end_attempt(run);
	return cosy_socket_result(run, io->step, sock, ret, COSY_WRITABLE);
}
