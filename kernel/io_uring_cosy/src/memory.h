/* SPDX-License-Identifier: GPL-2.0 */
/*
 * From a run's addresses to memory. Whoever takes a pointer has checked the
 * range with cosy_range_ok(); the pointer is masked again against speculation.
 *
 * User space can write the window at any time, and the page cache under a view
 * that SEND_ZC has unlocked. A value that is checked and then used must be copied
 * out first.
 */
#ifndef IOU_COSY_MEMORY_H
#define IOU_COSY_MEMORY_H

#include "machine.h"

#define COSY_REGION_BITS	((u64)(COSY_NR_REGIONS - 1) << COSY_REGION_SHIFT)

static inline unsigned int cosy_region(u64 addr)
{
	return (addr >> COSY_REGION_SHIFT) & (COSY_NR_REGIONS - 1);
}

/* Stray high bits stay, so that the offset fails every check. */
static inline u64 cosy_offset(u64 addr)
{
	return addr & ~COSY_REGION_BITS;
}

/* The view that @addr names, or NULL */
static inline struct cosy_view *cosy_view_at(const struct cosy_machine *m, u64 addr)
{
	unsigned int index = cosy_region(addr) - COSY_REGION_VIEW;

	if (index >= m->nr_views)
		return NULL;
	return &m->views[array_index_nospec(index, m->nr_views)];
}

/* Shared memory is never empty, and has the place of a view that is not set up. */
static inline bool cosy_is_shared(const struct cosy_machine *m, unsigned int region)
{
	return region >= COSY_REGION_VIEW + m->nr_views && m->flat[region];
}

static inline bool cosy_fits(u64 offset, u64 len, u64 size)
{
	return offset <= size && len <= size - offset;
}

static inline bool cosy_is_flat(const struct cosy_machine *m, u64 addr, u64 len)
{
	return cosy_fits(cosy_offset(addr), len, m->flat[cosy_region(addr)]);
}

static inline bool cosy_range_ok(const struct cosy_machine *m, u64 addr, u64 len)
{
	const struct cosy_view *view;

	if (likely(cosy_is_flat(m, addr, len)) || !len)
		return true;
	view = cosy_view_at(m, addr);
	return view && cosy_fits(cosy_offset(addr), len, view->size);
}

static inline bool cosy_writable(const struct cosy_machine *m, u64 addr, u64 len)
{
	return cosy_range_ok(m, addr, len) &&
	       (cosy_region(addr) != COSY_REGION_DATA || !len);
}

/*
 * Whether a range is valid and in one piece, and then where. *@len is from 1 to
 * 2^32, and is made 0 under a wrong guess at the answer.
 */
static __always_inline bool cosy_whole(const struct cosy_machine *m, u64 addr, u64 *len,
				       u8 **bytes)
{
	unsigned int region = cosy_region(addr);
	u64 offset = cosy_offset(addr), flat = m->flat[region], mask;
	/* The offset has bits 32 to 34 clear, so this cannot wrap. */
	u64 last = offset + (u32)(*len - 1);

	if (unlikely(last >= flat))
		return false;
	mask = array_index_mask_nospec(last, flat);
	*len = ((u32)(*len - 1) + 1ULL) & mask;
	*bytes = m->base[region] + (offset & mask);
	return true;
}

/* Where an access of a fixed size lands on a wrong guess, if its region is not set up */
extern u8 cosy_nowhere[256];

static __always_inline void cosy_clear_views(struct cosy_machine *m)
{
	unsigned int region;

#pragma GCC unroll 8
	for (region = COSY_REGION_VIEW; region < COSY_NR_REGIONS; region++) {
		m->base[region] = cosy_nowhere;
		m->flat[region] = 0;
	}
	m->nr_views = 0;
}

/* For a new machine. One that has ended, and has cleared its views, need only recover. */
static inline void cosy_machine_clear(struct cosy_machine *m)
{
	cosy_clear_views(m);
	m->lent = 0;
	m->strands = NULL;
	cosy_machine_recover(m);
}

const u8 *cosy_peek_view(const struct cosy_machine *m, u64 addr, u64 *len);

/* Returns the bytes at @addr, and cuts *@len down to those that are contiguous. */
static inline const u8 *cosy_peek(const struct cosy_machine *m, u64 addr, u64 *len)
{
	unsigned int region = cosy_region(addr);
	u64 offset = cosy_offset(addr), flat = m->flat[region];

	if (unlikely(offset >= flat))
		return cosy_peek_view(m, addr, len);
	offset = array_index_nospec(offset, flat);
	*len = min(*len, flat - offset);
	return m->base[region] + offset;
}

/* m->views is allocated, and has one left. */
static __always_inline void cosy_add_view(struct cosy_machine *m, u8 *backing, u32 size)
{
	unsigned int index = array_index_nospec(m->nr_views, COSY_MAX_VIEWS);
	struct cosy_view *view = &m->views[index];

	view->backing = backing;
	view->size = size;
	view->lent_len = 0;
	view->strays = 0;
	view->watched = false;
	view->nr_pages = 0;
	view->lender = NULL;
	m->base[COSY_REGION_VIEW + index] = backing;
	m->flat[COSY_REGION_VIEW + index] = size;
	m->nr_views = index + 1;
}

/* In ->strays: the view has been scanned, and is expected to be again. */
#define COSY_SCANNED		U32_MAX

void cosy_end_loan(struct cosy_machine *m, u32 from);
void cosy_view_bind(struct cosy_machine *m, unsigned int index, u32 offset, u32 size);
void cosy_end_loan_for(struct cosy_machine *m, const struct cosy_args *step);
const u8 *cosy_first_piece(const struct cosy_machine *m, u64 addr, u64 *len);
u8 *cosy_poke_checked(struct cosy_machine *m, u64 addr, u64 len);
void cosy_copy_out(const struct cosy_machine *m, void *to, u64 addr, u64 len);
bool cosy_load(struct cosy_machine *m, u64 addr, u8 type, u8 mode, u64 *value);
bool cosy_store(struct cosy_machine *m, u64 addr, u8 type, u8 mode, u64 value);
int cosy_compare(const u8 *left, const u8 *right, size_t len);
u8 *cosy_atomic_at(struct cosy_machine *m, u64 addr, unsigned int size);

/* Returns where to write at @addr, which has passed cosy_writable(). */
static inline u8 *cosy_poke(struct cosy_machine *m, u64 addr)
{
	unsigned int region = cosy_region(addr);

	if (region && region == m->lent)
		cosy_end_loan(m, 0);
	/* An empty range may have any offset, which this makes 0. */
	return m->base[region] + array_index_nospec(cosy_offset(addr), (u64)m->flat[region]);
}

/* Reads a value whose bytes are known to be there. */
static __always_inline u64 cosy_get(const u8 *at, u8 type, u8 mode)
{
	bool big = mode & COSY_MODE_BIG_ENDIAN;

	switch (type & COSY_U64) {
	case COSY_U8:
		return cosy_fit(*at, type);
	case COSY_U16:
		return cosy_fit(big ? get_unaligned_be16(at) : get_unaligned_le16(at), type);
	case COSY_U32:
		return cosy_fit(big ? get_unaligned_be32(at) : get_unaligned_le32(at), type);
	default:
		return big ? get_unaligned_be64(at) : get_unaligned_le64(at);
	}
}

#endif
