// SPDX-License-Identifier: GPL-2.0
/* The slow paths of memory access: a view that is made of lent pages. */
#include "memory.h"

u8 cosy_nowhere[256];

const u8 *cosy_peek_view(const struct cosy_machine *m, u64 addr, u64 *len)
{
	const struct cosy_view *view = cosy_view_at(m, addr);
	u64 offset = cosy_offset(addr), within;

	/* Only an empty range gets here without a view. */
	if (!view || offset >= view->size) {
		*len = 0;
		return m->base[COSY_REGION_WINDOW];
	}
	offset = array_index_nospec(offset, view->size);
	if (offset >= view->lent_len) {
		*len = min(*len, view->size - offset);
		return view->backing + offset;
	}
	offset = array_index_nospec(offset, view->lent_len);
	*len = min(*len, view->lent_len - offset);
	offset += view->skip;
	within = offset % PAGE_SIZE;
	*len = min_t(u64, *len, PAGE_SIZE - within);
	return view->pages[offset / PAGE_SIZE].data + within;
}

/* Gives the lent pages back, after copying what they show from byte @from on. */
void cosy_end_loan(struct cosy_machine *m, u32 from)
{
	unsigned int region = m->lent;
	struct cosy_view *view = &m->views[region - COSY_REGION_VIEW];

	if (from < view->lent_len) {
		cosy_copy_out(m, view->backing + from,
			      ((u64)region << COSY_REGION_SHIFT) + from,
			      view->lent_len - from);
		if (unlikely(view->watched))
			cosy_view_copied(m, view);
	}
	cosy_view_put_pages(view);
	view->lent_len = 0;
	m->base[region] = view->backing;
	m->flat[region] = view->size;
	m->lent = 0;
}

/*
 * A step may sleep, or take a lock whose holder waits for a lent page. Only a
 * SEND_ZC of the view finds the pages still there, and unlocked.
 */
void cosy_end_loan_for(struct cosy_machine *m, const struct cosy_args *step)
{
	if (step->opcode == IORING_OP_SEND_ZC &&
	    cosy_region(cosy_arg(m, step, COSY_FIELD_ADDR)) == m->lent)
		cosy_view_unlock(&m->views[m->lent - COSY_REGION_VIEW]);
	else
		cosy_end_loan(m, 0);
}

/* The range is inside the window, and m->views is allocated. */
void cosy_view_bind(struct cosy_machine *m, unsigned int index, u32 offset, u32 size)
{
	u8 *window = m->base[COSY_REGION_WINDOW];
	u8 *backing = window + array_index_nospec(offset, m->flat[COSY_REGION_WINDOW]);
	struct cosy_view *view = &m->views[index];

	if (index >= m->nr_views) {
		while (unlikely(m->nr_views < index))
			cosy_add_view(m, window, 0);
		cosy_add_view(m, backing, size);
		return;
	}
	view->backing = backing;
	view->size = size;
	view->lent_len = 0;
	m->base[COSY_REGION_VIEW + index] = backing;
	m->flat[COSY_REGION_VIEW + index] = size;
	if (view->nr_pages) {
		m->lent = 0;
		cosy_view_put_pages(view);
	}
}

/* cosy_peek() for a range that is still to be checked. Returns NULL for a bad one. */
const u8 *cosy_first_piece(const struct cosy_machine *m, u64 addr, u64 *len)
{
	return cosy_range_ok(m, addr, *len) ? cosy_peek(m, addr, len) : NULL;
}

/* The same for cosy_poke() */
u8 *cosy_poke_checked(struct cosy_machine *m, u64 addr, u64 len)
{
	if (!len)
		return cosy_nowhere;
	return cosy_writable(m, addr, len) ? cosy_poke(m, addr) : NULL;
}

void cosy_copy_out(const struct cosy_machine *m, void *to, u64 addr, u64 len)
{
	u64 done, piece;

	for (done = 0; done < len; done += piece) {
		const u8 *from;

		piece = len - done;
		from = cosy_peek(m, addr + done, &piece);
		if (piece == PAGE_SIZE && PAGE_ALIGNED(from) && PAGE_ALIGNED(to + done))
			copy_page(to + done, (void *)from);
		else
			memcpy(to + done, from, piece);
	}
}

/* A load that leaves compiled code costs about as much as copying so many bytes. */
#define COSY_STRAY_BYTES	512

/*
 * Counts a load from a loan, beyond its first piece. A few are cheaper than a copy,
 * and many dearer, so the copy is made when they have cost as much.
 */
static void cosy_stray(struct cosy_machine *m, struct cosy_view *view)
{
	if (view->strays < view->lent_len / COSY_STRAY_BYTES) {
		view->strays++;
		return;
	}
	view->strays = COSY_SCANNED;
	cosy_end_loan(m, 0);
}

bool cosy_load(struct cosy_machine *m, u64 addr, u8 type, u8 mode, u64 *value)
{
	u64 size = cosy_size_of(type), contiguous = size;
	u8 bytes[sizeof(u64)];
	const u8 *at;

	if (!cosy_range_ok(m, addr, size))
		return false;
	if (m->lent && !cosy_is_flat(m, addr, size))
		cosy_stray(m, &m->views[m->lent - COSY_REGION_VIEW]);
	at = cosy_peek(m, addr, &contiguous);
	if (contiguous < size) {
		cosy_copy_out(m, bytes, addr, size);
		at = bytes;
	}
	*value = cosy_get(at, type, mode);
	return true;
}

bool cosy_store(struct cosy_machine *m, u64 addr, u8 type, u8 mode, u64 value)
{
	unsigned int i, size = cosy_size_of(type);
	u8 *at;

	if (!cosy_writable(m, addr, size))
		return false;
	if (mode & COSY_MODE_BIG_ENDIAN)
		value = swab64(value) >> (64 - 8 * size);
	at = cosy_poke(m, addr);
	for (i = 0; i < size; i++, value >>= 8)
		at[i] = value;
	return true;
}

/* memcmp() that goes by words to the end, and returns -1, 0 or 1 */
int cosy_compare(const u8 *left, const u8 *right, size_t len)
{
	size_t i = 0;

	for (; i + sizeof(u64) <= len; i += sizeof(u64)) {
		u64 l = get_unaligned_le64(left + i), r = get_unaligned_le64(right + i);

		if (l != r)
			return swab64(l) < swab64(r) ? -1 : 1;
	}
	if (i + sizeof(u32) <= len && get_unaligned_le32(left + i) == get_unaligned_le32(right + i))
		i += sizeof(u32);
	for (; i < len; i++) {
		u8 l = left[i], r = right[i];

		if (l != r)
			return l < r ? -1 : 1;
	}
	return 0;
}
