// SPDX-License-Identifier: GPL-2.0
/* Steps that make, connect and end sockets, and the timeouts that sockets have. */
#include <linux/audit.h>
#include <linux/fs_nowait.h>
#include <linux/namei.h>
#include <linux/tcp.h>
#include <linux/un.h>

#include "attempt.h"
#include "close.h"
#include "filter.h"
#include "net.h"

/* Nothing wakes a Unix socket that found its listener's queue full. */
#define COSY_CONNECT_RETRY_NS	NSEC_PER_MSEC

/**
 * cosy_limit_wait - have a socket's own timeout end the wait that a step has set up
 * @run: the run
 * @step: its step
 * @sock: the socket
 * @timeout: in jiffies
 * @sending: whether that is SO_SNDTIMEO
 *
 * A step stands for one syscall, or under COSY_STEP_ALL for one after another, each
 * with the whole timeout. Progress ends a syscall unless it is a send that goes on. TCP
 * gives such a send one timeout in all, and other protocols one for each wait.
 *
 * Return: COSY_UNFINISHED, or -EAGAIN if the time is up.
 */
s64 cosy_limit_wait(struct cosy_run *run, const struct cosy_args *step, struct socket *sock,
		    long timeout, bool sending)
{
	struct io_cosy *cmd = cosy_cmd(run->req);
	bool goes_on = sending && cosy_goes_on(step, sock), first = !cmd->expiry;
	bool moved = run->m.done != (first ? 0 : cmd->done_at_wait);
	bool anew = first || (moved && !(goes_on && sk_is_tcp(sock->sk)));

	cmd->done_at_wait = run->m.done;
	run->sent_some = (moved && goes_on) || (run->sent_some && !first);
	if (!anew && ktime_get() >= cmd->expiry) {
		if (!run->sent_some || !(step->step_flags & COSY_STEP_ALL))
			return -EAGAIN;
		run->sent_some = false;
		anew = true;
	}
	if (anew)
		cmd->expiry = cosy_from_now(min_t(u64, timeout, KTIME_MAX / TICK_NSEC) * TICK_NSEC);
	run->wake_at = min(run->wake_at, cmd->expiry);
	return COSY_UNFINISHED;
}

/* Reserves the step's slot, unless replacing its file needs a worker. */
static s64 cosy_socket_slot(struct cosy_run *run, const struct cosy_args *step)
{
	if (cosy_close_blocks(run, step->slot - 1ULL))
		return cosy_need(run, COSY_NEED_WORKER);
	return cosy_reserve_slot(run, step->slot, 0);
}

s64 cosy_step_socket(struct cosy_run *run, const struct cosy_args *step)
{
	int family = cosy_field(run, step, FD), type = cosy_field(run, step, OFF);
	int protocol = cosy_field(run, step, LEN);
	s64 index;

	if (cosy_filtered(run->req) && cosy_filter_socket(run->req, family, type, protocol))
		return -EACCES;
	index = cosy_socket_slot(run, step);
	if (index < 0)
		return index;
	return cosy_fill_slot(run, index, __sys_socket_file(family, type, protocol));
}

/* Whether a Unix socket's path has to be read from a disk or a server. @peer ends in zeros. */
bool cosy_peer_is_far(const struct sockaddr_storage *peer, size_t len)
{
	const char *name = ((const struct sockaddr_un *)peer)->sun_path;
	struct path path;
	bool far;
	int ret;

	if (peer->ss_family != AF_UNIX || len > sizeof(struct sockaddr_un) || !name[0])
		return false;
	ret = kern_path(name, LOOKUP_FOLLOW | LOOKUP_CACHED | LOOKUP_LOCAL, &path);
	if (ret)
		return ret == -EAGAIN;
	far = !sb_is_local(path.dentry->d_sb);
	path_put(&path);
	return far;
}

static s64 cosy_wait_to_connect(struct cosy_run *run, const struct cosy_args *step,
				struct socket *sock, bool in_progress)
{
	s64 ret = cosy_wait_on_socket(run, step, sock, COSY_WRITABLE);

	if (in_progress)
		return ret == -EAGAIN && !cosy_undoing(&run->m) ? -EINPROGRESS : ret;
	run->wait_file = NULL;
	run->wake_at = min(run->wake_at, ktime_get() + COSY_CONNECT_RETRY_NS);
	return ret;
}

s64 cosy_step_connect(struct cosy_run *run, const struct cosy_args *step)
{
	u64 addr = cosy_field(run, step, ADDR), len = cosy_field(run, step, OFF);
	struct file *file = cosy_step_file(run, step);
	struct sockaddr_storage peer = { };
	bool waited = run->m.carried;
	s64 ret;

	if (!cosy_range_ok(&run->m, addr, len))
		return COSY_BAD_ADDRESS;
	if (!file)
		return -EBADF;
	if (len > sizeof(peer))
		return -EINVAL;
	cosy_copy_out(&run->m, &peer, addr, len);
	if (cosy_filtered(run->req) && cosy_filter_connect(run->req, &peer, len))
		return -EACCES;
	if (!cosy_may_block(run) && cosy_peer_is_far(&peer, len))
		return cosy_need(run, COSY_NEED_WORKER);
	ret = audit_sockaddr(len, &peer) ?: __sys_connect_file(file, &peer, len, O_NONBLOCK);
	if (ret == -EINPROGRESS || ret == -EALREADY ||
	    (ret == -EAGAIN && peer.ss_family == AF_UNIX))
		return cosy_wait_to_connect(run, step, sock_from_file(file), ret != -EAGAIN);
	/* Some protocols tell in this way that the earlier attempt has ended. */
	if (waited && (ret == -EISCONN || ret == -EBADFD))
		return sock_error(sock_from_file(file)->sk);
	return ret;
}

static int cosy_store_peer(struct cosy_run *run, struct file *file, u64 addr)
{
	struct socket *sock = sock_from_file(file);
	struct sockaddr_storage peer;
	int len = READ_ONCE(sock->ops)->getname(sock, (struct sockaddr *)&peer, 2);

	if (len < 0)
		return -ECONNABORTED;
	memcpy_and_pad(cosy_poke(&run->m, addr), sizeof(peer), &peer, len, 0);
	return 0;
}

/* do_accept() makes a socket and a file before it looks, so look first. */
static bool cosy_nothing_to_accept(struct file *file, struct socket *sock)
{
	struct poll_table_struct table = { ._key = COSY_READABLE };

	return READ_ONCE(sock->sk->sk_state) == TCP_LISTEN && sk_is_tcp(sock->sk) &&
	       !vfs_poll(file, &table);
}

s64 cosy_step_accept(struct cosy_run *run, const struct cosy_args *step)
{
	struct proto_accept_arg arg = { .flags = O_NONBLOCK };
	struct file *file = cosy_step_file(run, step), *accepted;
	u64 addr = cosy_field(run, step, ADDR);
	s64 index, ret;

	if (addr && !cosy_writable(&run->m, addr, sizeof(struct sockaddr_storage)))
		return COSY_BAD_ADDRESS;
	if (!file)
		return -EBADF;
	if (!sock_from_file(file))
		return -ENOTSOCK;
	index = cosy_socket_slot(run, step);
	if (index < 0)
		return index;
	if (!cosy_begin_attempt(run)) {
		cosy_unreserve_slot(run);
		return cosy_need(run, COSY_NEED_CHECK);
	}
	accepted = cosy_nothing_to_accept(file, sock_from_file(file)) ?
		   ERR_PTR(-EAGAIN) : do_accept(file, &arg, NULL, NULL, 0);
	cosy_end_attempt(run);
	if (!IS_ERR(accepted) && addr && cosy_store_peer(run, accepted, addr)) {
		fput(accepted);
		accepted = ERR_PTR(-ECONNABORTED);
	}
	ret = cosy_fill_slot(run, index, accepted);
	if (ret != -EAGAIN)
		return ret;
	if (cosy_is_shut(sock_from_file(file)))
		return -EINVAL;
	return cosy_wait_on_socket(run, step, sock_from_file(file), COSY_READABLE);
}

s64 cosy_step_sock(struct cosy_run *run, const struct cosy_args *step, struct socket **sock)
{
	struct file *file = cosy_step_file(run, step);

	if (!file)
		return -EBADF;
	*sock = sock_from_file(file);
	return *sock ? 0 : -ENOTSOCK;
}

s64 cosy_step_shutdown(struct cosy_run *run, const struct cosy_args *step)
{
	struct socket *sock;

	return cosy_step_sock(run, step, &sock) ?:
	       __sys_shutdown_sock(sock, cosy_field(run, step, LEN));
}

s64 cosy_step_nodelay(struct cosy_run *run, const struct cosy_args *step)
{
	int on = !!cosy_field(run, step, LEN);
	struct socket *sock;

	return cosy_step_sock(run, step, &sock) ?:
	       do_sock_setsockopt(sock, false, SOL_TCP, TCP_NODELAY, KERNEL_SOCKPTR(&on),
				  sizeof(on));
}

s64 cosy_step_socket_timeout(struct cosy_run *run, const struct cosy_args *step)
{
	u64 ns = cosy_field(run, step, OFF);
	int name = cosy_field(run, step, LEN) ? SO_SNDTIMEO_NEW : SO_RCVTIMEO_NEW;
	struct __kernel_sock_timeval time = {
		.tv_sec		= ns / NSEC_PER_SEC,
		/* No timeout that is set may round to none. */
		.tv_usec	= ns && ns < NSEC_PER_USEC ? 1 : ns % NSEC_PER_SEC / NSEC_PER_USEC,
	};
	struct socket *sock;

	return cosy_step_sock(run, step, &sock) ?:
	       do_sock_setsockopt(sock, false, SOL_SOCKET, name, KERNEL_SOCKPTR(&time),
				  sizeof(time));
}
