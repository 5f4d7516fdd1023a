/* SPDX-License-Identifier: GPL-2.0 */
/* What the handlers of the intrinsics share. */
#ifndef IOU_COSY_INTRINSIC_H
#define IOU_COSY_INTRINSIC_H

#include "memory.h"

#define A	cosy_arg(m, cosy_args_of(m, op), COSY_A)
#define B	cosy_arg(m, cosy_args_of(m, op), COSY_B)
#define C	cosy_arg(m, cosy_args_of(m, op), COSY_C)
#define D	cosy_arg(m, cosy_args_of(m, op), COSY_D)
#define DST	(&m->regs[op->dst])

/* Returns a range's first piece and cuts *@len down to it, or NULL for a bad range. */
static __always_inline const u8 *cosy_source(const struct cosy_machine *m, u64 addr, u64 *len)
{
	const u8 *bytes;
	u64 piece = *len;

	if (likely(piece - 1 < COSY_MAX_WINDOW && cosy_whole(m, addr, len, (u8 **)&bytes)))
		return bytes;
	bytes = cosy_first_piece(m, addr, &piece);
	*len = piece;
	return bytes;
}

/* Returns a range to write to, which is in one piece, or NULL for a bad one. */
static __always_inline u8 *cosy_destination(struct cosy_machine *m, u64 addr, u64 len)
{
	u64 window = m->flat[COSY_REGION_WINDOW];

	if (likely(addr < window && len <= window - addr))
		return m->base[COSY_REGION_WINDOW] + array_index_nospec(addr, window);
	return cosy_poke_checked(m, addr, len);
}

#endif
