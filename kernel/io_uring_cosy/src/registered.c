// SPDX-License-Identifier: GPL-2.0
/*
 * The maps of a ring's registered buffers. One is made at a buffer's first run, and goes when
 * the buffer has left the ring and its last run has ended. All is under ->uring_lock.
 */
#include "registered.h"

/* For an entry of the ring's table that has no map. Returns an ERR_PTR() on failure. */
struct cosy_registered *cosy_map_registered(struct io_cosy_ring *ring, void *entry)
{
	struct io_mapped_ubuf *imu = cosy_user_pages(entry);
	struct cosy_registered *registered;

	if (!imu)
		return ERR_PTR(-EFAULT);
	registered = kzalloc(sizeof(*registered), COSY_GFP);
	if (!registered || !cosy_map_buffer(&registered->buffer, imu)) {
		kfree(registered);
		return ERR_PTR(-ENOMEM);
	}
	registered->entry = entry;
	hlist_add_head(&registered->node, cosy_buffer_bucket(ring, entry));
	return registered;
}

void cosy_unmap_registered(struct cosy_registered *registered)
{
	cosy_unmap_buffer(&registered->buffer);
	kfree(registered);
}

/* Comes before the ring lets go of @entry. */
void io_cosy_forget_buffer(struct io_ring_ctx *ctx, const void *entry)
{
	struct cosy_registered *registered;

	registered = ctx->cosy ? cosy_find_registered(ctx->cosy, entry) : NULL;
	if (!registered)
		return;
	lockdep_assert_held(&ctx->uring_lock);
	hlist_del_init(&registered->node);
	if (!registered->nr_runs)
		cosy_unmap_registered(registered);
}
