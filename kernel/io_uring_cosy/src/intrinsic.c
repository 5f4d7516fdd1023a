// SPDX-License-Identifier: GPL-2.0
/*
 * Bulk work on memory. A long intrinsic goes piece by piece, pays for each, and
 * stops when the fuel is out. It is then run again, and goes on from m->done.
 */
#include "memory.h"

#define COSY_PIECE_BYTES	0x10000
#define COSY_SEARCH_FUEL	16

#define A	cosy_arg(m, cosy_args_of(m, op), COSY_A)
#define B	cosy_arg(m, cosy_args_of(m, op), COSY_B)
#define C	cosy_arg(m, cosy_args_of(m, op), COSY_C)
#define D	cosy_arg(m, cosy_args_of(m, op), COSY_D)
#define DST	(&m->regs[op->dst])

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
	const u8	*flat;
	u64		addr;
	u64		count;
	u64		stride;
};

/* There is a key. Constant arguments leave a loop of one load and no branch but its own. */
static __always_inline u64 cosy_bisect(struct cosy_machine *m, const struct cosy_keys *keys,
				       bool flat, u8 type, u8 order, u64 bound)
{
	u64 below = -1, high = keys->count, middle = high / 2, key = 0;

	do {
		bool before;

		if (flat)
			key = cosy_get(keys->flat + middle * keys->stride, type, order);
		else
			cosy_load(m, keys->addr + middle * keys->stride, type, order, &key);
		before = cosy_less(key, bound, type);
		below = before ? middle : below;
		high = before ? high : middle;
		middle = (below + 1 + high) / 2;
	} while (middle < high);
	return high;
}

static __always_inline u64 cosy_bisect_flat(const struct cosy_keys *keys, u8 type, u8 order,
					    u64 bound)
{
	if (type == COSY_U64)
		return cosy_bisect(NULL, keys, true, COSY_U64, order, bound);
	if (type == COSY_U32)
		return cosy_bisect(NULL, keys, true, COSY_U32, order, bound);
	return cosy_bisect(NULL, keys, true, type, order, bound);
}

/* Makes an inclusive bound an exclusive one. Returns false if no key can be above it. */
static __always_inline bool cosy_exclude(const struct cosy_op *op, u64 *bound)
{
	return !(op->mode & COSY_MODE_INCLUSIVE) || (*bound)++ != U64_MAX >> cosy_is_signed(op->type);
}

/* Takes the keys wherever they lie. */
static noinline s64 cosy_search_pieces(struct cosy_machine *m, const struct cosy_op *op)
{
	const struct cosy_keys keys = { NULL, A, B, C };
	u64 len = (keys.count - 1) * keys.stride + cosy_size_of(op->type), bound = D;

	if ((keys.count | keys.stride) >> 32 || (keys.count && !cosy_range_ok(m, keys.addr, len)))
		return cosy_settle(m, op, COSY_BAD_ADDRESS);
	if (!keys.count || !cosy_exclude(op, &bound))
		*DST = keys.count;
	else
		*DST = cosy_bisect(m, &keys, false, op->type, op->mode & COSY_MODE_BIG_ENDIAN,
				   bound);
	return cosy_settle(m, op, 0);
}

s64 cosy_do_search(struct cosy_machine *m, const struct cosy_op *op)
{
	u64 last = B - 1, stride = C, bound = D, len;
	struct cosy_keys keys;

	m->fuel -= COSY_FUEL(COSY_SEARCH_FUEL);
	len = (u16)last * (u64)(u16)stride + cosy_size_of(op->type);
	if (unlikely((last | stride) > U16_MAX || !cosy_whole(m, A, &len, (u8 **)&keys.flat) ||
		     !cosy_exclude(op, &bound)))
		return cosy_search_pieces(m, op);
	/* Under a wrong guess the length is 0, and so is the count. */
	keys.count = ((u16)last + 1) & (s64)-len >> 63;
	keys.stride = (u16)stride;
	if (op->mode & COSY_MODE_BIG_ENDIAN)
		*DST = cosy_bisect_flat(&keys, op->type, COSY_MODE_BIG_ENDIAN, bound);
	else
		*DST = cosy_bisect_flat(&keys, op->type, 0, bound);
	return cosy_settle(m, op, 0);
}

/* Most bytes are found too soon to repay the vector unit, so it starts after these. */
#define COSY_NEAR_BYTES		128

static s64 cosy_find_byte(struct cosy_machine *m, u64 addr, u64 len, u8 byte, u64 *result)
{
	u64 piece = min_t(u64, len, COSY_NEAR_BYTES), at;
	const u8 *bytes;

	if (!cosy_range_ok(m, addr, len))
		return COSY_BAD_ADDRESS;
	if (!m->done) {
		bytes = cosy_peek(m, addr, &piece);
		at = cosy_scan_byte(bytes, piece, byte);
		m->fuel -= COSY_BYTES_FUEL(at);
		if (at < piece || piece == len) {
			*result = at < piece ? at : ~0ULL;
			return 0;
		}
		m->done = piece;
	}
	return cosy_find(m, addr, len, &byte, 1, result);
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

s64 cosy_do_copy(struct cosy_machine *m, const struct cosy_op *op)
{
	return cosy_settle(m, op, cosy_copy(m, A, B, C));
}

s64 cosy_do_fill(struct cosy_machine *m, const struct cosy_op *op)
{
	return cosy_settle(m, op, cosy_fill(m, A, B, C));
}

s64 cosy_do_compare(struct cosy_machine *m, const struct cosy_op *op)
{
	return cosy_settle(m, op, cosy_order(m, A, B, C, D, DST));
}

s64 cosy_do_find_byte(struct cosy_machine *m, const struct cosy_op *op)
{
	return cosy_settle(m, op, cosy_find_byte(m, A, B, C, DST));
}

s64 cosy_do_find(struct cosy_machine *m, const struct cosy_op *op)
{
	return cosy_settle(m, op, cosy_find_text(m, A, B, C, D, DST));
}

s64 cosy_do_crc32c(struct cosy_machine *m, const struct cosy_op *op)
{
	return cosy_settle(m, op, cosy_checksum(m, A, B, C, DST));
}

s64 cosy_do_format(struct cosy_machine *m, const struct cosy_op *op)
{
	return cosy_settle(m, op, cosy_format_at(m, A, B, C, op->type, DST));
}

s64 cosy_do_parse(struct cosy_machine *m, const struct cosy_op *op)
{
	return cosy_settle(m, op, cosy_parse_at(m, A, B, op->type, DST));
}
