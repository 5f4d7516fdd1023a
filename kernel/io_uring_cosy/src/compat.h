/* SPDX-License-Identifier: GPL-2.0 */
/* What 6.12 lacks or spells differently. The other files are written for 7.3. */
#ifndef IOU_COSY_COMPAT_H
#define IOU_COSY_COMPAT_H

#include <linux/fs.h>
#include <linux/nospec.h>
#include <linux/version.h>

#include "../io_uring.h"
#include "../rsrc.h"

#if LINUX_VERSION_MAJOR >= 7

#define cosy_submitter(req)		((req)->tctx->task)
#define cosy_restricted(ctx)		((ctx)->int_flags & IO_RING_F_OP_RESTRICTED)
#define cosy_under_bpf_loop(ctx)	((ctx)->loop_step)

static inline bool cosy_end_drains(struct io_ring_ctx *ctx) { return false; }

#define cosy_tw_req_t			struct io_tw_req
#define cosy_tw_req(req)		((struct io_tw_req){ req })
#define cosy_req_of(tw_req)		((tw_req).req)

/* What the ring's table has for a buffer, or NULL */
#define cosy_buffer_entry(ctx, index)	io_rsrc_node_lookup(&(ctx)->buf_table, index)

static inline void cosy_unref_entry(struct io_ring_ctx *ctx, struct io_rsrc_node *node) { }

/* io_uring drops this after the CQE, and where it may post the buffer's tag. */
static inline void cosy_ref_entry(struct io_kiocb *req, struct io_rsrc_node *node)
{
	node->refs++;
	req->buf_node = node;
	req->flags |= REQ_F_BUF_NODE;
}

static inline struct io_mapped_ubuf *cosy_user_pages(struct io_rsrc_node *node)
{
	return node->buf->flags & IO_REGBUF_F_KBUF ? NULL : node->buf;
}

static inline void cosy_copy_submitter(struct io_kiocb *req, const struct io_kiocb *from)
{
	req->ctx = from->ctx;
	req->tctx = from->tctx;
	req->async_data = NULL;
}

/* Ends an override early. io_uring's own revert_creds() may still follow. */
#define cosy_end_override()		revert_creds(current_real_cred())

#define cosy_futex_wake_up(address, flags, nr) \
	futex_wake(address, flags, NULL, nr, FUTEX_BITSET_MATCH_ANY)
/* A private hash that came later would not take over the waiter. */
#define cosy_futex_queue(address, value, flags, q) \
	(futex_hash_allocate_default() ?: futex_wait_setup(address, value, flags, q, NULL, NULL))

/* Drops a reference to a file, unless it is the last. */
#define cosy_put_shared(file)	atomic_long_add_unless(&(file)->f_ref.refcnt, -1, FILE_REF_ONEREF)
/* Whether fanotify has to permit a read, or to fetch its bytes */
#define cosy_read_asks_listener(file)	FMODE_FSNOTIFY_HSM((file)->f_mode)
/* After a call that changes a directory. On 6.12 those put their names themselves. */
#define cosy_put_used_name(name)	putname(name)

#else

#define IOU_COMPLETE			IOU_OK
#define crc32c				__crc32c_le
#define io_local_work_pending(ctx)	(!llist_empty(&(ctx)->work_llist))
#define io_tw_token_t			struct io_tw_state *

static inline void hrtimer_setup(struct hrtimer *timer,
				 enum hrtimer_restart (*function)(struct hrtimer *),
				 clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}

#define cosy_submitter(req)		((req)->task)
#define cosy_restricted(ctx)		((ctx)->restricted)

static inline bool cosy_under_bpf_loop(const struct io_ring_ctx *ctx) { return false; }

/* A drain counts one CQE for each SQE, which a chain upsets. Returns whether one is waiting. */
static inline bool cosy_end_drains(struct io_ring_ctx *ctx)
{
	bool draining;

	spin_lock(&ctx->completion_lock);
	draining = ctx->drain_next || !list_empty(&ctx->defer_list);
	/* The chain's refusal must not pass for one of the CQEs that it waits for. */
	ctx->cq_extra += draining;
	spin_unlock(&ctx->completion_lock);
	ctx->drain_next = false;
	ctx->drain_disabled = true;
	return draining;
}

#define cosy_tw_req_t			struct io_kiocb *
#define cosy_tw_req(req)		(req)
#define cosy_req_of(tw_req)		(tw_req)

/* Not a resource node: those retire in order, so a long run would hold up every update. */
static inline struct io_mapped_ubuf *cosy_buffer_entry(struct io_ring_ctx *ctx, unsigned int index)
{
	if (unlikely(index >= ctx->nr_user_bufs))
		return NULL;
	return ctx->user_bufs[array_index_nospec(index, ctx->nr_user_bufs)];
}

static inline void cosy_ref_entry(struct io_kiocb *req, struct io_mapped_ubuf *imu)
{
	refcount_inc(&imu->refs);
}

static inline void cosy_unref_entry(struct io_ring_ctx *ctx, struct io_mapped_ubuf *imu)
{
	if (!refcount_dec_not_one(&imu->refs))
		io_buffer_unmap(ctx, &imu);
}

static inline struct io_mapped_ubuf *cosy_user_pages(struct io_mapped_ubuf *imu)
{
	return imu->nr_bvecs ? imu : NULL;
}

static inline void cosy_copy_submitter(struct io_kiocb *req, const struct io_kiocb *from)
{
	req->task = from->task;
	req->rsrc_node = NULL;
}

/* An override has a reference of its own. */
#define cosy_end_override()		((void)0)

#define cosy_futex_wake_up(address, flags, nr) \
	futex_wake(address, flags, nr, FUTEX_BITSET_MATCH_ANY)
#define cosy_futex_queue(address, value, flags, q) ({				\
	struct futex_hash_bucket *__bucket;					\
	struct futex_q *__q = (q);						\
	int __ret = futex_wait_setup(address, value, flags, __q, &__bucket);	\
										\
	if (!__ret) {								\
		__acquire(&__bucket->lock);					\
		futex_queue(__q, __bucket, NULL);				\
	}									\
	__ret;									\
})

#define cosy_put_shared(file)		atomic_long_add_unless(&(file)->f_count, -1, 1)
#define cosy_read_asks_listener(file)	FMODE_FSNOTIFY_PERM((file)->f_mode)
#define cosy_put_used_name(name)	((void)(name))
#define fput_close_sync			__fput_sync
#define FTRUNCATE_LFS			0
#define O_EMPTYPATH			0

#endif
#endif
