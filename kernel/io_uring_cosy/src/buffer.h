/* SPDX-License-Identifier: GPL-2.0 */
/* The memory that runs work in. */
#ifndef IOU_COSY_BUFFER_H
#define IOU_COSY_BUFFER_H

#include <linux/hash.h>

#include "run.h"

struct cosy_registered {
	struct cosy_buffer	buffer;
	struct hlist_node	node;
	void			*entry;		/* see cosy_buffer_entry() */
	unsigned long		nr_runs;	/* each with a reference to @entry */
};

/* A user's pages, pinned and mapped as those of a registered buffer are */
struct cosy_pinned {
	struct cosy_buffer	buffer;
	unsigned long		nr_charged;	/* pages */
	struct cosy_buffer	*registered;	/* these two are for extend.c */
	struct cosy_pinned	*retired;
	struct io_mapped_ubuf	imu;
};

/* buffer.c */
bool cosy_map_buffer(struct cosy_buffer *buffer, struct io_mapped_ubuf *imu);
void cosy_unmap_buffer(struct cosy_buffer *buffer);
struct cosy_pinned *cosy_pin(u64 addr, u32 len);
void cosy_unpin(struct cosy_pinned *pinned);
int cosy_charge_pins(struct user_struct *user, struct mm_struct *mm, unsigned long nr_pages);
void cosy_uncharge_pins(struct user_struct *user, struct mm_struct *mm, unsigned long nr_pages);

/* registered.c */
struct cosy_registered *cosy_map_registered(struct io_cosy_ring *ring, void *entry);
void cosy_unmap_registered(struct cosy_registered *registered);

static inline struct hlist_head *cosy_buffer_bucket(struct io_cosy_ring *ring, const void *entry)
{
	return &ring->buffers[hash_32((unsigned long)entry, COSY_BUFFER_BITS)];
}

static inline struct cosy_registered *cosy_find_registered(struct io_cosy_ring *ring,
							   const void *entry)
{
	struct cosy_registered *registered;

	hlist_for_each_entry(registered, cosy_buffer_bucket(ring, entry), node)
		if (likely(registered->entry == entry))
			break;
	return registered;
}

static inline struct cosy_registered *cosy_registered_of(struct io_kiocb *req)
{
	return container_of(cosy_cmd(req)->buffer, struct cosy_registered, buffer);
}

static inline void cosy_hold_buffer(struct io_kiocb *req)
{
	struct cosy_registered *registered = cosy_registered_of(req);

	registered->nr_runs++;
	cosy_ref_entry(req, registered->entry);
}

static inline void cosy_drop_buffer(struct io_kiocb *req)
{
	struct cosy_registered *registered = cosy_registered_of(req);
	void *entry = registered->entry;

	if (!--registered->nr_runs && unlikely(hlist_unhashed(&registered->node)))
		cosy_unmap_registered(registered);
	cosy_unref_entry(req->ctx, entry);
}

#endif
