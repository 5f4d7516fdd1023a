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

#endif
