/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The short way through the commonest intrinsics: little work, on memory that is
 * in one piece. Each returns the fuel that it has spent, or else 0, having changed
 * nothing, to leave the op to intrinsic.c.
 */
#ifndef IOU_COSY_INTRINSIC_SHORT_H
#define IOU_COSY_INTRINSIC_SHORT_H

#include "memory.h"

#define COSY_SHORT_BYTES	256
/* From here on a scan is better done by the vector unit. */
#define COSY_SHORT_SCAN_BYTES	128

static __always_inline s64 cosy_short_copy(struct cosy_machine *m, const struct cosy_op *op)
{
	const struct cosy_args *args = cosy_args_of(m, op);
	u64 addr = cosy_arg(m, args, COSY_A), len = cosy_arg(m, args, COSY_B);
	u8 *from, *to;

	if (!len)
		return COSY_FUEL(1);
	if (len > COSY_SHORT_BYTES || addr >> COSY_REGION_SHIFT ||
	    !cosy_whole(m, addr, &len, &to) ||
	    !cosy_whole(m, cosy_arg(m, args, COSY_C), &len, &from))
		return 0;
	memmove(to, from, len);
	return COSY_BYTES_FUEL(len);
}

static __always_inline s64 cosy_short_compare(struct cosy_machine *m, const struct cosy_op *op)
{
	const struct cosy_args *args = cosy_args_of(m, op);
	u64 len = cosy_arg(m, args, COSY_B);
	u8 *left, *right;

	if (len - 1 >= COSY_SHORT_BYTES || len != cosy_arg(m, args, COSY_D) ||
	    !cosy_whole(m, cosy_arg(m, args, COSY_A), &len, &left) ||
	    !cosy_whole(m, cosy_arg(m, args, COSY_C), &len, &right))
		return 0;
	m->regs[op->dst] = cosy_compare(left, right, len);
	return COSY_BYTES_FUEL(len);
}

/* The range may be long, as long as the byte is near its start. */
static __always_inline s64 cosy_short_find_byte(struct cosy_machine *m, const struct cosy_op *op)
{
	const struct cosy_args *args = cosy_args_of(m, op);
	u64 len = cosy_arg(m, args, COSY_B), tried, at;
	u8 *bytes;

	if (len - 1 >= COSY_MAX_WINDOW || !cosy_whole(m, cosy_arg(m, args, COSY_A), &len, &bytes))
		return 0;
	tried = min_t(u64, len, COSY_SHORT_SCAN_BYTES);
	at = cosy_scan_byte(bytes, tried, cosy_arg(m, args, COSY_C));
	if (at == tried && tried < len)
		return 0;
	m->regs[op->dst] = at < tried ? at : ~0ULL;
	return COSY_BYTES_FUEL(at + 1);
}

/* Gives up at the first place where the needle's ends match and its middle does not. */
static __always_inline s64 cosy_short_find(struct cosy_machine *m, const struct cosy_op *op)
{
	const struct cosy_args *args = cosy_args_of(m, op);
	u64 len = cosy_arg(m, args, COSY_B), needle_len = cosy_arg(m, args, COSY_D), places, at;
	u8 *bytes, *needle;

	if (len - 1 >= COSY_SHORT_BYTES || needle_len - 1 >= len ||
	    !cosy_whole(m, cosy_arg(m, args, COSY_A), &len, &bytes))
		return 0;
	needle_len = array_index_nospec(needle_len - 1, len) + 1;
	places = len - needle_len + 1;
	if (!cosy_whole(m, cosy_arg(m, args, COSY_C), &needle_len, &needle))
		return 0;
	at = cosy_scan_words(bytes, places, needle[0], needle[needle_len - 1], needle_len - 1);
	if (at < places && cosy_compare(bytes + at, needle, needle_len))
		return 0;
	m->regs[op->dst] = at < places ? at : ~0ULL;
	return COSY_BYTES_FUEL(at + 1);
}

/* Of unsigned little-endian keys of 64 bits. @fixed is for DO_SEARCH64_AT. */
static __always_inline s64 cosy_short_search(struct cosy_machine *m, const struct cosy_op *op,
					     bool fixed)
{
	const struct cosy_args *args = cosy_args_of(m, op);
	u64 addr = fixed ? 0 : cosy_arg(m, args, COSY_A);
	unsigned int region = fixed ? op->c % COSY_NR_REGIONS : cosy_region(addr);
	u64 offset = fixed ? op->mask : cosy_offset(addr);
	u64 stride = fixed ? (u16)args->imm[COSY_C] : cosy_arg(m, args, COSY_C);
	u64 high = m->regs[op->b] + op->imm - 1, below = -1, middle, last, mask;
	u64 bound = cosy_arg(m, args, COSY_D);
	const u8 *keys;

	if (unlikely((fixed ? high : high | stride) > U16_MAX))
		return 0;
	high = (u16)high;
	stride = (u16)stride;
	/* The offset has bits 32 to 34 clear, so this cannot wrap. */
	last = offset + high * stride + sizeof(u64) - 1;
	if (unlikely(last >= m->flat[region]))
		return 0;
	mask = array_index_mask_nospec(last, m->flat[region]);
	keys = m->base[region] + (offset & mask);
	high = (high + 1) & mask;
	if ((op->mode & COSY_MODE_INCLUSIVE) && unlikely(!++bound))
		return 0;
	/* No predictor can guess these comparisons, so they are not branches. */
	middle = high / 2;
	do {
		bool before = get_unaligned_le64(keys + middle * stride) < bound;

		below = before ? middle : below;
		high = before ? high : middle;
		middle = (below + 1 + high) / 2;
	} while (middle < high);
	m->regs[op->dst] = high;
	return COSY_FUEL(8);
}

/* Of an unsigned number of 64 bits, with room for any */
static __always_inline s64 cosy_short_format(struct cosy_machine *m, const struct cosy_op *op)
{
	const struct cosy_args *args = cosy_args_of(m, op);
	u64 addr = cosy_arg(m, args, COSY_A), room = cosy_arg(m, args, COSY_B);
	u64 value = cosy_arg(m, args, COSY_C), rest = value, len = 0;
	u8 *text;

	if (room - COSY_MAX_DECIMAL >= COSY_MAX_WINDOW || addr >> COSY_REGION_SHIFT ||
	    !cosy_whole(m, addr, &room, &text))
		return 0;
	do {
		len++;
		rest /= 10;
	} while (rest);
	m->regs[op->dst] = len;
	for (len = min(len, room); len; value /= 10)
		text[--len] = '0' + value % 10;
	return COSY_FUEL(1);
}

#endif
