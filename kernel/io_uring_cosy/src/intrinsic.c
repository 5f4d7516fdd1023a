// SPDX-License-Identifier: GPL-2.0
/*
 * Bulk work on memory. A long intrinsic goes piece by piece, pays for each, and
 * stops when the fuel is out. It is then run again, and goes on from m->done.
 */
#include "memory.h"

#define COSY_PIECE_BYTES	0x10000

/* Pays for @bytes that are now done. Returns false if it is time to stop. */
static bool cosy_progress(struct cosy_machine *m, u64 bytes, u64 len)
{
	m->done += bytes;
	m->fuel -= COSY_BYTES_FUEL(bytes);
	return m->fuel >= 0 || m->done == len;
}

static u64 cosy_next_piece(const struct cosy_machine *m, u64 len)
{
	return min_t(u64, len - m->done, COSY_PIECE_BYTES);
}

static s64 cosy_copy(struct cosy_machine *m, u64 addr, u64 len, u64 source)
{
	u64 piece = len;
	bool backward;
	const u8 *from;
	u8 *to;

	if (!cosy_writable(m, addr, len) || !cosy_range_ok(m, source, len))
		return COSY_BAD_ADDRESS;
	if (!len)
		return 0;
	to = cosy_poke(m, addr);
	from = cosy_peek(m, source, &piece);
	backward = piece == len && (unsigned long)to - (unsigned long)from < len;

	while (m->done < len) {
		u64 at = m->done;

		piece = cosy_next_piece(m, len);
		if (backward)
			at = len - m->done - piece;
		from = cosy_peek(m, source + at, &piece);
		memmove(to + at, from, piece);
		if (!cosy_progress(m, piece, len))
			return COSY_UNFINISHED;
	}
	return 0;
}

static s64 cosy_fill(struct cosy_machine *m, u64 addr, u64 len, u8 byte)
{
	u8 *to;

	if (!cosy_writable(m, addr, len))
		return COSY_BAD_ADDRESS;
	if (!len)
		return 0;
	/* What is about to be overwritten need not be copied. */
	if (m->lent && addr == (u64)m->lent << COSY_REGION_SHIFT)
		cosy_end_loan(m, len);
	to = cosy_poke(m, addr);

	while (m->done < len) {
		u64 piece = cosy_next_piece(m, len);

		memset(to + m->done, byte, piece);
		if (!cosy_progress(m, piece, len))
			return COSY_UNFINISHED;
	}
	return 0;
}

static s64 cosy_order(struct cosy_machine *m, u64 left, u64 left_len,
		      u64 right, u64 right_len, u64 *result)
{
	u64 len = min(left_len, right_len);
	int order = 0;

	if (!cosy_range_ok(m, left, left_len) || !cosy_range_ok(m, right, right_len))
		return COSY_BAD_ADDRESS;
	while (!order && m->done < len) {
		u64 piece = min_t(u64, len - m->done, PAGE_SIZE);
		const u8 *l = cosy_peek(m, left + m->done, &piece);
		const u8 *r = cosy_peek(m, right + m->done, &piece);

		order = cosy_compare(l, r, piece);
		if (!cosy_progress(m, piece, len) && !order)
			return COSY_UNFINISHED;
	}
	*result = order ?: (left_len > right_len) - (left_len < right_len);
	return 0;
}

static s64 cosy_checksum(struct cosy_machine *m, u64 addr, u64 len, u32 seed, u64 *result)
{
	u32 crc = m->done ? m->carried : ~seed;

	if (!cosy_range_ok(m, addr, len))
		return COSY_BAD_ADDRESS;
	while (m->done < len) {
		u64 piece = cosy_next_piece(m, len);
		const u8 *bytes = cosy_peek(m, addr + m->done, &piece);

		crc = cosy_crc32c(crc, bytes, piece);
		m->carried = crc;
		if (!cosy_progress(m, piece, len))
			return COSY_UNFINISHED;
	}
	*result = ~crc;
	return 0;
}

struct cosy_keys {
	const u8	*flat;		/* NULL if they lie in several pieces */
	u64		addr;
	u64		count;
	u64		stride;
};

/* A constant @flat lets the compiler drop its test from the loop. */
static __always_inline u64 cosy_bisect(const struct cosy_machine *m,
				       const struct cosy_keys *keys, bool flat,
				       u8 type, u8 mode, u64 bound)
{
	u64 low = 0, high = keys->count, key = 0;

	while (low < high) {
		u64 middle = (low + high) / 2;

		if (flat)
			key = cosy_get(keys->flat + middle * keys->stride, type, mode);
		else
			cosy_load(m, keys->addr + middle * keys->stride, type, mode, &key);
		if (cosy_is_signed(type) ? (s64)key < (s64)bound : key < bound)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static s64 cosy_search(struct cosy_machine *m, const struct cosy_op *op,
		       struct cosy_keys *keys, u64 bound, u64 *result)
{
	u8 order = op->mode & COSY_MODE_BIG_ENDIAN;
	u64 len = 0, contiguous;

	if ((keys->count | keys->stride) >> 32)
		return COSY_BAD_ADDRESS;
	if (keys->count)
		len = (keys->count - 1) * keys->stride + cosy_size_of(op->type);
	if (!cosy_range_ok(m, keys->addr, len))
		return COSY_BAD_ADDRESS;
	m->fuel -= COSY_FUEL(fls64(keys->count));
	if (op->mode & COSY_MODE_INCLUSIVE) {
		if (bound == ~0ULL >> cosy_is_signed(op->type)) {
			*result = keys->count;
			return 0;
		}
		bound++;
	}

	contiguous = len;
	keys->flat = cosy_peek(m, keys->addr, &contiguous);
	if (contiguous < len) {
		*result = cosy_bisect(m, keys, false, op->type, order, bound);
		return 0;
	}
	keys->count &= array_index_mask_nospec(len - 1, contiguous);
	*result = cosy_bisect(m, keys, true, op->type, order, bound);
	return 0;
}

static s64 cosy_find_text(struct cosy_machine *m, u64 addr, u64 len,
			  u64 needle, u64 needle_len, u64 *result)
{
	if (needle_len > COSY_MAX_TEXT)
		return COSY_OVER_LIMIT;
	if (!cosy_range_ok(m, needle, needle_len))
		return COSY_BAD_ADDRESS;
	return cosy_find(m, addr, len, cosy_flatten(m, needle, needle_len),
			 needle_len, result);
}

static s64 cosy_format_at(struct cosy_machine *m, u64 addr, u64 room, u64 value,
			  u8 type, u64 *result)
{
	u8 text[COSY_MAX_DECIMAL], *end = text + sizeof(text);
	size_t len;

	if (!cosy_writable(m, addr, room))
		return COSY_BAD_ADDRESS;
	len = cosy_format(end, cosy_fit(value, type), type);
	if (len <= room)
		memcpy(cosy_poke(m, addr), end - len, len);
	*result = len <= room ? len : ~0ULL;
	return 0;
}

static s64 cosy_parse_at(struct cosy_machine *m, u64 addr, u64 len, u8 type, u64 *result)
{
	if (len > COSY_MAX_TEXT)
		return COSY_OVER_LIMIT;
	if (!cosy_range_ok(m, addr, len))
		return COSY_BAD_ADDRESS;
	m->fuel -= COSY_BYTES_FUEL(len);
	return cosy_parse(cosy_flatten(m, addr, len), len, type, result) ? 0 : COSY_TAKE_JUMP;
}

/* Returns 0, having set the op's dst, or one of the COSY_UNFINISHED family. */
s64 cosy_intrinsic(struct cosy_machine *m, const struct cosy_op *op)
{
	const struct cosy_args *args = cosy_args_of(m, op);
	u64 a = cosy_arg(m, args, COSY_A), b = cosy_arg(m, args, COSY_B);
	u64 c = cosy_arg(m, args, COSY_C), d = cosy_arg(m, args, COSY_D);
	struct cosy_keys keys = { .addr = a, .count = b, .stride = c };
	u64 *dst = &m->regs[op->dst];
	u8 byte = c;

	switch (op->sub) {
	case COSY_INTRINSIC_COPY:
		return cosy_copy(m, a, b, c);
	case COSY_INTRINSIC_FILL:
		return cosy_fill(m, a, b, byte);
	case COSY_INTRINSIC_COMPARE:
		return cosy_order(m, a, b, c, d, dst);
	case COSY_INTRINSIC_FIND_BYTE:
		return cosy_find(m, a, b, &byte, 1, dst);
	case COSY_INTRINSIC_FIND:
		return cosy_find_text(m, a, b, c, d, dst);
	case COSY_INTRINSIC_SEARCH:
		return cosy_search(m, op, &keys, d, dst);
	case COSY_INTRINSIC_CRC32C:
		return cosy_checksum(m, a, b, c, dst);
	case COSY_INTRINSIC_FORMAT:
		return cosy_format_at(m, a, b, c, op->type, dst);
	default:
		return cosy_parse_at(m, a, b, op->type, dst);
	}
}
