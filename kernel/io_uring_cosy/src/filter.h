/* SPDX-License-Identifier: GPL-2.0 */
/* A ring's BPF filters, as they apply to steps. */
#ifndef IOU_COSY_FILTER_H
#define IOU_COSY_FILTER_H

#include <linux/socket.h>
#include <uapi/linux/openat2.h>

#include "run.h"

#ifdef CONFIG_IO_URING_BPF

void cosy_hold_filters(struct io_cosy_ring *ring);
void cosy_drop_filters(struct io_cosy_ring *ring);
bool cosy_filters_pass(struct io_kiocb *req, u8 opcode);

/* These return 0 or -EACCES, and are only for a ring that cosy_filtered() is true of. */
int cosy_filter_open(struct io_kiocb *req, u8 opcode, const struct open_how *how);
int cosy_filter_socket(struct io_kiocb *req, int family, int type, int protocol);
int cosy_filter_connect(struct io_kiocb *req, const struct sockaddr_storage *peer, int len);

static inline bool cosy_filtered(const struct io_kiocb *req)
{
	return unlikely(READ_ONCE(req->ctx->bpf_filters));
}

#else

static inline void cosy_hold_filters(struct io_cosy_ring *ring) { }
static inline void cosy_drop_filters(struct io_cosy_ring *ring) { }
static inline bool cosy_filters_pass(struct io_kiocb *req, u8 opcode) { return true; }
static inline bool cosy_filtered(const struct io_kiocb *req) { return false; }

static inline int cosy_filter_open(struct io_kiocb *req, u8 opcode, const struct open_how *how)
{
	return 0;
}

static inline int cosy_filter_socket(struct io_kiocb *req, int family, int type, int protocol)
{
	return 0;
}

static inline int cosy_filter_connect(struct io_kiocb *req, const struct sockaddr_storage *peer,
				      int len)
{
	return 0;
}

#endif

#endif
