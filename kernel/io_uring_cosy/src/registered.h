/* SPDX-License-Identifier: GPL-2.0 */
/* The maps of a ring's registered buffers, and a run's hold on one. */
#ifndef IOU_COSY_REGISTERED_H
#define IOU_COSY_REGISTERED_H

#include <linux/hash.h>

#include "buffer.h"

struct cosy_registered {
	struct cosy_buffer	buffer;
	struct hlist_node	node;
	void			*entry;		/* see cosy_buffer_entry() */
	unsigned long		nr_runs;	/* each with a reference to @entry */
};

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
