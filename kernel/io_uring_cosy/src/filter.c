// SPDX-License-Identifier: GPL-2.0
/*
 * io_uring's BPF filters. Those that see a request's arguments are run when the step is
 * made, and all others when its run is submitted.
 */
#include <linux/in.h>
#include <linux/in6.h>
#include <linux/net.h>
#include <net/ipv6.h>

#include "filter.h"
#include "../bpf_filter.h"

/* A filter that knows nothing of compounds must stop these steps too. */
static const u8 cosy_stock_twins[IO_NR_OPS] = {
	[COSY_OP_SLEEP]		 = IORING_OP_TIMEOUT,
	[COSY_OP_FSTAT]		 = IORING_OP_STATX,
	[COSY_OP_COPY_RANGE]	 = IORING_OP_SPLICE,
	[COSY_OP_PIPE]		 = IORING_OP_PIPE,
	[COSY_OP_RECV_FROM]	 = IORING_OP_RECVMSG,
	[COSY_OP_SEND_TO]	 = IORING_OP_SENDMSG,
	[COSY_OP_NODELAY]	 = IORING_OP_URING_CMD,
	[COSY_OP_SOCKET_TIMEOUT] = IORING_OP_URING_CMD,
	[COSY_OP_SOCKET_NAME]	 = IORING_OP_URING_CMD,
	[COSY_OP_REUSE_ADDRESS]	 = IORING_OP_URING_CMD,
	[COSY_OP_LOCK]		 = IORING_OP_FUTEX_WAIT,
	[COSY_OP_WAIT]		 = IORING_OP_FUTEX_WAIT,
	[COSY_OP_UNLOCK]	 = IORING_OP_FUTEX_WAKE,
	[COSY_OP_WAKE]		 = IORING_OP_FUTEX_WAKE,
};

/*
 * Steps read the ring's filters without ->uring_lock. Only a set that is shared is ever
 * replaced, and only once, so holding the first keeps all that they can find.
 */
void cosy_hold_filters(struct io_cosy_ring *ring)
{
	io_bpf_filter_clone(&ring->first_filters, &ring->ctx->restrictions);
}

void cosy_drop_filters(struct io_cosy_ring *ring)
{
	io_put_bpf_filters(&ring->first_filters);
}

/* @seen is zero but for the arguments. A step has its run's user data, and no flags. */
static int cosy_filter(struct io_kiocb *req, u8 opcode, struct io_uring_bpf_ctx *seen)
{
	/* Pairs with the release in __io_uring_register(). */
	struct io_bpf_filter __rcu **filters = smp_load_acquire(&req->ctx->bpf_filters);
	struct io_bpf_filter *filter;

	guard(rcu)();
	filter = rcu_dereference(filters[opcode]);
	if (!filter)
		return 0;
	seen->user_data = req->cqe.user_data;
	seen->opcode = opcode;
	if (io_cosy_is_head(opcode))
		seen->sqe_flags = (__force u64)req->flags & SQE_VALID_FLAGS;
	seen->pdu_size = io_issue_defs[opcode].filter_pdu_size;
	return io_bpf_filter_run(filter, seen);
}

static bool cosy_filtered_when_made(u8 opcode)
{
	return opcode == IORING_OP_OPENAT || opcode == IORING_OP_OPENAT2 ||
	       opcode == IORING_OP_SOCKET || opcode == IORING_OP_CONNECT;
}

bool cosy_filters_pass(struct io_kiocb *req, u8 opcode)
{
	struct io_uring_bpf_ctx seen;
	u8 twin = cosy_stock_twins[opcode];

	if (cosy_filtered_when_made(opcode))
		return true;
	/* A later kernel may show filters the arguments of more requests. */
	if (WARN_ON_ONCE(io_issue_defs[twin ?: opcode].filter_pdu_size))
		return false;
	memset(&seen, 0, sizeof(seen));
	return !cosy_filter(req, opcode, &seen) && !(twin && cosy_filter(req, twin, &seen));
}

int cosy_filter_open(struct io_kiocb *req, u8 opcode, const struct open_how *how)
{
	struct io_uring_bpf_ctx seen;

	memset(&seen, 0, sizeof(seen));
	seen.open.flags = how->flags | (how->flags & O_PATH ? 0 : O_LARGEFILE);
	seen.open.mode = how->mode;
	seen.open.resolve = how->resolve;
	return cosy_filter(req, opcode, &seen);
}

int cosy_filter_socket(struct io_kiocb *req, int family, int type, int protocol)
{
	struct io_uring_bpf_ctx seen;

	memset(&seen, 0, sizeof(seen));
	seen.socket.family = family;
	seen.socket.type = type & SOCK_TYPE_MASK;
	seen.socket.protocol = protocol;
	return cosy_filter(req, IORING_OP_SOCKET, &seen);
}

int cosy_filter_connect(struct io_kiocb *req, const struct sockaddr_storage *peer, int len)
{
	const struct sockaddr_in6 *v6 = (const void *)peer;
	const struct sockaddr_in *v4 = (const void *)peer;
	struct io_uring_bpf_ctx seen;

	memset(&seen, 0, sizeof(seen));
	if (len >= (int)sizeof(sa_family_t))
		seen.connect.family = peer->ss_family;
	if (seen.connect.family == AF_INET && len >= (int)sizeof(*v4)) {
		seen.connect.port = v4->sin_port;
		seen.connect.v4_addr = v4->sin_addr.s_addr;
	} else if (seen.connect.family == AF_INET6 && len >= SIN6_LEN_RFC2133) {
		seen.connect.port = v6->sin6_port;
		memcpy(seen.connect.v6_addr, &v6->sin6_addr, sizeof(v6->sin6_addr));
	}
	return cosy_filter(req, IORING_OP_CONNECT, &seen);
}
