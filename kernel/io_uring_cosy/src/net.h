/* SPDX-License-Identifier: GPL-2.0 */
/* What the steps on sockets share. None of them sleeps for the peer, in any context. */
#ifndef IOU_COSY_NET_H
#define IOU_COSY_NET_H

#include <net/sock.h>

#include "step.h"

#define COSY_READABLE		(EPOLLIN | EPOLLRDNORM)
#define COSY_WRITABLE		(EPOLLOUT | EPOLLWRNORM)

static inline bool cosy_is_shut(const struct socket *sock)
{
	return READ_ONCE(sock->sk->sk_shutdown) & RCV_SHUTDOWN;
}

/* net.c */
s64 cosy_limit_wait(struct cosy_run *run, const struct cosy_args *step, struct socket *sock,
		    long timeout, bool sending);
bool cosy_peer_is_far(const struct sockaddr_storage *peer, size_t len);
s64 cosy_step_sock(struct cosy_run *run, const struct cosy_args *step, struct socket **sock);

/* cosy_wait_for(), which the socket's own timeout ends with -EAGAIN */
static __always_inline s64 cosy_wait_on_socket(struct cosy_run *run, const struct cosy_args *step,
					       struct socket *sock, __poll_t events)
{
	bool sending = events == COSY_WRITABLE;
	long timeout = sending ? READ_ONCE(sock->sk->sk_sndtimeo) :
				 READ_ONCE(sock->sk->sk_rcvtimeo);
	s64 ret = cosy_wait_for(run, step, sock->file, events);

	if (likely(timeout == MAX_SCHEDULE_TIMEOUT) || ret != COSY_UNFINISHED)
		return ret;
	return cosy_limit_wait(run, step, sock, timeout, sending);
}

/* Whether the syscall would wait for the rest, once some bytes have moved */
static inline bool cosy_goes_on(const struct cosy_args *step, const struct socket *sock)
{
	return !(READ_ONCE(sock->file->f_flags) & O_NONBLOCK) && !(step->op_flags & MSG_DONTWAIT);
}

#endif
