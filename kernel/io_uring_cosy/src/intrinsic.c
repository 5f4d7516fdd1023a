// SPDX-License-Identifier: GPL-2.0
/*
 * Bulk work on memory. A handler does one piece of it and pays for that. If more is
 * left it is run again, fuel allowing, and goes on from m->done.
 */
#include "intrinsic.h"
#include "scan.h"

#define COSY_PIECE_BYTES	0x10000
/* Most bytes are found too soon to repay the vector unit, so it starts after these. */
#define COSY_NEAR_BYTES		128

static __always_inline s64 cosy_progress(struct cosy_machine *m, const struct cosy_op *op,
					 u64 piece, bool finished)
{
	m->fuel -= COSY_BYTES_FUEL(piece);
	if (likely(finished))
		return cosy_settle(m, op, 0);
	m->done += piece;
	return cosy_settle(m, op, COSY_UNFINISHED);
}

s64 cosy_do_copy(struct cosy_machine *m, const struct cosy_op *op)
{
	u64 len = B, piece = len, at = m->done;
	u8 *to = cosy_destination(m, A, len);
	const u8 *from = cosy_source(m, C, &piece);

	if (unlikely(!to || !from))
		return cosy_settle(m, op, COSY_BAD_ADDRESS);
	if (unlikely(piece < len)) {
		piece = min_t(u64, len - at, COSY_PIECE_BYTES);
		from = cosy_peek(m, C + at, &piece);
		to += at;
	} else if (unlikely(at || len > COSY_PIECE_BYTES)) {
		piece = min_t(u64, len - at, COSY_PIECE_BYTES);
		/* A copy to higher bytes of its own source goes from the end. */
		if ((unsigned long)to - (unsigned long)from < len)
			at = len - at - piece;
		from += at;
		to += at;
	}
	memmove(to, from, piece);
	return cosy_progress(m, op, piece, m->done + piece == len);
}

s64 cosy_do_fill(struct cosy_machine *m, const struct cosy_op *op)
{
	u64 addr = A, left = B - m->done, piece = min_t(u64, left, COSY_PIECE_BYTES);
	u8 *to;

	/* What is about to be overwritten need not be copied. */
	if (m->lent && addr == (u64)m->lent << COSY_REGION_SHIFT && cosy_range_ok(m, addr, left))
		cosy_end_loan(m, left);
	to = cosy_destination(m, addr + m->done, left);
	if (unlikely(!to))
		return cosy_settle(m, op, COSY_BAD_ADDRESS);
	memset(to, C, piece);
	return cosy_progress(m, op, piece, piece == left);
}

s64 cosy_do_compare(struct cosy_machine *m, const struct cosy_op *op)
{
	u64 a_left = B - m->done, b_left = D - m->done, a_piece = a_left, b_piece = b_left, piece;
	const u8 *a = cosy_source(m, A + m->done, &a_piece);
	const u8 *b = cosy_source(m, C + m->done, &b_piece);
	int order;

	if (unlikely(!a || !b))
		return cosy_settle(m, op, COSY_BAD_ADDRESS);
	piece = min_t(u64, min(a_piece, b_piece), PAGE_SIZE);
	order = cosy_compare(a, b, piece);
	if (!order && piece < min(a_left, b_left))
		return cosy_progress(m, op, piece, false);
	*DST = order ?: (a_left > b_left) - (a_left < b_left);
	return cosy_progress(m, op, piece, true);
}

s64 cosy_do_crc32c(struct cosy_machine *m, const struct cosy_op *op)
{
	u64 left = B - m->done, piece = left;
	const u8 *bytes = cosy_source(m, A + m->done, &piece);

	if (unlikely(!bytes))
		return cosy_settle(m, op, COSY_BAD_ADDRESS);
	piece = min_t(u64, piece, COSY_PIECE_BYTES);
	m->carried = cosy_crc32c(m->done ? m->carried : ~C, bytes, piece);
	if (piece == left)
		*DST = (u32)~m->carried;
	return cosy_progress(m, op, piece, piece == left);
}

static noinline s64 cosy_find_far_byte(struct cosy_machine *m, const struct cosy_op *op)
{
	u8 byte = C;

	return cosy_settle(m, op, cosy_find(m, A, B, &byte, 1, DST));
}

s64 cosy_do_find_byte(struct cosy_machine *m, const struct cosy_op *op)
{
	u64 len = B, piece = len, at;
	const u8 *bytes = cosy_source(m, A, &piece);

	if (unlikely(!bytes || m->done))
		return cosy_find_far_byte(m, op);
	piece = min_t(u64, piece, COSY_NEAR_BYTES);
	at = cosy_scan_byte(bytes, piece, C);
	if (at == piece && piece < len) {
		m->done = piece;
		return cosy_find_far_byte(m, op);
	}
	*DST = at < piece ? at : U64_MAX;
	return cosy_progress(m, op, at, true);
}

/* Returns a needle, or digits, in one piece. */
static __always_inline s64 cosy_get_text(struct cosy_machine *m, u64 addr, u64 len, const u8 **text)
{
	u64 piece = len;

	if (unlikely(len > COSY_MAX_TEXT))
		return COSY_OVER_LIMIT;
	*text = cosy_source(m, addr, &piece);
	if (unlikely(!*text))
		return COSY_BAD_ADDRESS;
	if (unlikely(piece < len))
		*text = cosy_poke(m, addr);
	return 0;
}

s64 cosy_do_find(struct cosy_machine *m, const struct cosy_op *op)
{
	const u8 *needle;
	u64 len = D;

	return cosy_settle(m, op, cosy_get_text(m, C, len, &needle) ?:
				  cosy_find(m, A, B, needle, len, DST));
}

s64 cosy_do_format(struct cosy_machine *m, const struct cosy_op *op)
{
	u64 room = B;
	u8 *to = cosy_destination(m, A, room);

	if (unlikely(!to))
		return cosy_settle(m, op, COSY_BAD_ADDRESS);
	*DST = cosy_format(to, room, cosy_fit(C, op->type), op->type);
	return cosy_progress(m, op, COSY_MAX_DECIMAL, true);
}

s64 cosy_do_parse(struct cosy_machine *m, const struct cosy_op *op)
{
	const u8 *text;
	u64 len = B;
	s64 ret = cosy_get_text(m, A, len, &text);

	if (unlikely(ret))
		return cosy_settle(m, op, ret);
	m->fuel -= COSY_BYTES_FUEL(len);
	return cosy_settle(m, op, cosy_parse(text, len, op->type, DST) ? 0 : COSY_TAKE_JUMP);
}
