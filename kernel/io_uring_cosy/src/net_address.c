// SPDX-License-Identifier: GPL-2.0
/* Steps that give a socket its address or ask for it, and messages that carry one. */
#include <linux/audit.h>
#include <linux/security.h>

#include "net.h"

/* Copies the @len bytes at @addr to @address, which is zeros, and gets the step's socket. */
static s64 cosy_get_address(struct cosy_run *run, const struct cosy_args *step, u64 addr, u64 len,
			    struct sockaddr_storage *address, struct socket **sock)
{
	if (!cosy_range_ok(&run->m, addr, len))
		return COSY_BAD_ADDRESS;
	if (len > sizeof(*address))
		return -EINVAL;
	cosy_copy_out(&run->m, address, addr, array_index_nospec(len, sizeof(*address) + 1));
	/* From here on only the copy is read. */
	barrier();
	return cosy_step_sock(run, step, sock);
}

/* @addr has passed cosy_writable(). */
static void cosy_put_address(struct cosy_run *run, u64 addr, const struct sockaddr_storage *address,
			     int len)
{
	memcpy_and_pad(cosy_poke(&run->m, addr), sizeof(*address), address, len, 0);
}

s64 cosy_step_bind(struct cosy_run *run, const struct cosy_args *step)
{
	u64 len = cosy_field(run, step, OFF);
	struct sockaddr_storage address = { };
	struct socket *sock;
	s64 ret;

	ret = cosy_get_address(run, step, cosy_field(run, step, ADDR), len, &address, &sock);
	if (ret)
		return ret;
	/* Other families may make a file, or load a module. */
	if (!cosy_may_block(run) && !sk_is_inet(sock->sk))
		return cosy_need(run, COSY_NEED_WORKER);
	return audit_sockaddr(len, &address) ?: __sys_bind_socket(sock, &address, len);
}

s64 cosy_step_listen(struct cosy_run *run, const struct cosy_args *step)
{
	struct socket *sock;

	return cosy_step_sock(run, step, &sock) ?:
	       __sys_listen_socket(sock, cosy_field(run, step, LEN));
}

s64 cosy_step_reuse_address(struct cosy_run *run, const struct cosy_args *step)
{
	int on = !!cosy_field(run, step, LEN);
	struct socket *sock;

	return cosy_step_sock(run, step, &sock) ?:
	       do_sock_setsockopt(sock, false, SOL_SOCKET, SO_REUSEADDR, KERNEL_SOCKPTR(&on),
				  sizeof(on));
}

s64 cosy_step_socket_name(struct cosy_run *run, const struct cosy_args *step)
{
	bool of_peer = cosy_field(run, step, LEN);
	u64 addr = cosy_field(run, step, ADDR);
	struct sockaddr_storage address = { };
	struct socket *sock;
	s64 ret;

	if (!cosy_writable(&run->m, addr, sizeof(address)))
		return COSY_BAD_ADDRESS;
	ret = cosy_step_sock(run, step, &sock) ?:
	      (of_peer ? security_socket_getpeername(sock) : security_socket_getsockname(sock)) ?:
	      READ_ONCE(sock->ops)->getname(sock, (struct sockaddr *)&address, of_peer);
	if (ret >= 0)
		cosy_put_address(run, addr, &address, ret);
	return ret;
}

s64 cosy_step_recv_from(struct cosy_run *run, const struct cosy_args *step)
{
	u64 addr = cosy_field(run, step, OFF);
	struct sockaddr_storage peer = { };
	struct cosy_extras extras = { .peer = &peer };
	s64 ret;

	if (!cosy_writable(&run->m, addr, sizeof(peer)))
		return COSY_BAD_ADDRESS;
	ret = cosy_move_message(run, step, &extras, false);
	if (ret >= 0)
		cosy_put_address(run, addr, &peer, extras.peer_len);
	return ret;
}

s64 cosy_step_send_to(struct cosy_run *run, const struct cosy_args *step)
{
	u64 len = cosy_field(run, step, ADDR3);
	struct sockaddr_storage peer = { };
	struct cosy_extras extras = { .peer = len ? &peer : NULL, .peer_len = len };
	struct socket *sock;
	s64 ret;

	if (!cosy_range_ok(&run->m, cosy_field(run, step, ADDR), cosy_field(run, step, LEN)))
		return COSY_BAD_ADDRESS;
	ret = cosy_get_address(run, step, cosy_field(run, step, OFF), len, &peer, &sock);
	if (ret)
		return ret;
	if (!cosy_may_block(run) && cosy_peer_is_far(&peer, len))
		return cosy_need(run, COSY_NEED_WORKER);
	return audit_sockaddr(len, &peer) ?: cosy_move_message(run, step, &extras, true);
}
