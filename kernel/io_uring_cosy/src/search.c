// SPDX-License-Identifier: GPL-2.0
/* Binary search of sorted keys. */
#include "intrinsic.h"

#define COSY_SEARCH_FUEL	16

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
	return !(op->mode & COSY_MODE_INCLUSIVE) ||
	       (*bound)++ != U64_MAX >> cosy_is_signed(op->type);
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
