// SPDX-License-Identifier: GPL-2.0
/* Atomic operations. In the window, which is one run's, they are plain ones. */
#include "intrinsic.h"

/* Returns where an integer that can be changed atomically is, or NULL for a bad address. */
u8 *cosy_atomic_at(struct cosy_machine *m, u64 addr, unsigned int size)
{
	unsigned int region = cosy_region(addr);

	if (region != COSY_REGION_WINDOW && (!cosy_is_shared(m, region) || addr % size))
		return NULL;
	return cosy_is_flat(m, addr, size) ? cosy_poke(m, addr) : NULL;
}

/* The acquire pairs with any release in user space, and with cosy_replace(). */
#define cosy_acquire(type, at)	smp_load_acquire((const type *)(at))

static u64 cosy_fetch_shared(const u8 *at, u8 type)
{
	switch (type & COSY_U64) {
	case COSY_U8:
		return cosy_acquire(u8, at);
	case COSY_U16:
		return cosy_acquire(u16, at);
	case COSY_U32:
		return cosy_acquire(u32, at);
	default:
		return cosy_acquire(u64, at);
	}
}

static bool cosy_replace(u8 *at, u8 type, u64 old, u64 new)
{
	switch (type & COSY_U64) {
	case COSY_U8:
		return cmpxchg(at, (u8)old, (u8)new) == (u8)old;
	case COSY_U16:
		return cmpxchg((u16 *)at, (u16)old, (u16)new) == (u16)old;
	case COSY_U32:
		return cmpxchg((u32 *)at, (u32)old, (u32)new) == (u32)old;
	default:
		return cmpxchg((u64 *)at, old, new) == old;
	}
}

static u64 cosy_combine(u8 mode, u64 old, u64 value)
{
	switch (mode) {
	case COSY_ATOMIC_ADD:
		return old + value;
	case COSY_ATOMIC_AND:
		return old & value;
	case COSY_ATOMIC_OR:
		return old | value;
	case COSY_ATOMIC_XOR:
		return old ^ value;
	default:
		return value;
	}
}

s64 cosy_do_atomic(struct cosy_machine *m, const struct cosy_op *op)
{
	u64 addr = A, old, new;
	bool shared = cosy_region(addr) != COSY_REGION_WINDOW;
	u8 *at = cosy_atomic_at(m, addr, cosy_size_of(op->type));

	if (unlikely(!at))
		return cosy_settle(m, op, COSY_BAD_ADDRESS);
	old = shared ? cosy_fit(cosy_fetch_shared(at, op->type), op->type) :
		       cosy_get(at, op->type, 0);
	new = cosy_combine(op->mode, old, B);
	if (op->mode == COSY_ATOMIC_LOAD ||
	    (op->mode == COSY_ATOMIC_EXCHANGE && old != cosy_fit(C, op->type))) {
		/* Nothing is stored. */
	} else if (!shared) {
		cosy_store(m, addr, op->type, 0, new);
	} else if (!cosy_replace(at, op->type, old, new)) {
		/* It is made again, and pays, so that others cannot keep it here for ever. */
		m->fuel -= m->step_fuel;
		m->renewed += m->step_fuel;
		return cosy_settle(m, op, COSY_UNFINISHED);
	}
	*DST = old;
	return cosy_settle(m, op, 0);
}
