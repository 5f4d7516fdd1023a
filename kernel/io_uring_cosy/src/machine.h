/* SPDX-License-Identifier: GPL-2.0 */
/* The part of a run that computes: registers, memory, fuel and undo blocks. */
#ifndef IOU_COSY_MACHINE_H
#define IOU_COSY_MACHINE_H

#include "code.h"

#define COSY_NR_REGIONS		(COSY_REGION_VIEW + COSY_MAX_VIEWS)
#define COSY_MAX_ERRNO		4095

/*
 * Fuel is counted in bytes of ops, and every jump adds its distance to it. What
 * is spent is then the number of ops that ran, short by at most the length of
 * the program, at the price of one addition for each jump.
 */
#define COSY_FUEL(n)		((s64)(n) * (s64)sizeof(struct cosy_op))
#define COSY_BYTES_FUEL(bytes)	((s64)(bytes) * (COSY_FUEL(1) / COSY_BYTES_PER_FUEL))
#define COSY_STEP_FUEL		128

/* What an op gives, besides a result or a negative errno */
#define COSY_UNFINISHED		(-COSY_MAX_ERRNO - 1)	/* run it again later */
#define COSY_TAKE_JUMP		(-COSY_MAX_ERRNO - 2)
#define COSY_NOT_CACHED		(-COSY_MAX_ERRNO - 3)	/* the read must go the long way */
#define COSY_TRAP(reason)	(-COSY_MAX_ERRNO - 4 - (s64)(reason))
#define COSY_BAD_ADDRESS	COSY_TRAP(COSY_REASON_BAD_ADDRESS)
#define COSY_OVER_LIMIT		COSY_TRAP(COSY_REASON_LIMIT)

/* A page of the page cache, and the reference that keeps it, unless the page before has that */
struct cosy_page {
	const u8	*data;
	void		*owner;
};

/*
 * The first @lent_len of a view's @size bytes are in @pages, from @skip bytes into
 * the first one. The others are at their place in @backing.
 *
 * Pages are a loan. They are locked, which holds their file's writers off, so the
 * loan ends before the run does anything but compute or read on in that file. One
 * view at a time has one.
 */
struct cosy_view {
	u8			*backing;
	u32			size;
	u32			lent_len;
	u32			skip;
	u32			nr_pages;
	struct cosy_page	*pages;
	u32			strays;		/* see cosy_stray() */
	u32			watched;	/* see cosy_watch_loan() */

	/* The rest belongs to view.c and loan.c. */
	struct cosy_page	page;		/* the first of @pages */
	const void		*lender;	/* the file, while @pages are locked */
};

enum cosy_stop {
	COSY_STOP_EXIT,		/* success; @op is the EXIT */
	COSY_STOP_FAILED,	/* and no undo block is left, or none may begin yet */
	COSY_STOP_SLICE,
	COSY_STOP_STEP,		/* a step returned COSY_UNFINISHED */
	COSY_STOP_EXTEND,	/* @op may have gone past what is pinned of the window */
	COSY_STOP_STRAND,	/* @op is the first SPAWN, or the RETURN that ends a strand */
	COSY_STOP_NONE,		/* only from cosy_attend() */
};

struct cosy_strands;

struct cosy_machine {
	u64			regs[COSY_SINK + 1];

	/* How much of each region is contiguous from its start, and where */
	u8			*base[COSY_NR_REGIONS];
	u32			flat[COSY_NR_REGIONS];
	struct cosy_view	*views;		/* COSY_MAX_VIEWS, or NULL */
	u8			nr_views;	/* those after it are not set up */

	u8			nr_calls;
	u8			nr_undos;
	u8			reason;		/* of the first failure */
	u32			step_fuel;

	const struct cosy_code	*code;
	const struct cosy_op	*op;		/* the next to run */

	/*
	 * The run has spent @limit - @fuel. It has @budget from @renewed on, and
	 * its slice lasts until @slice_end.
	 */
	s64			fuel;
	s64			limit;
	s64			renewed;
	s64			budget;
	s64			slice_end;

	/* Of an unfinished op; zero between ops */
	u64			done;
	s64			carried;	/* a step's expiry, a checksum */

	u16			calls[COSY_MAX_CALLS];	/* indices of ops */
	u16			undos[COSY_MAX_UNDOS];

	s16			error;
	u8			lent;		/* the region that has a loan, or 0 */
	bool			extensible:1;	/* the window may still grow */
	bool			counted:1;	/* see count.c */
	bool			began_wait:1;	/* the step's first, which is not yet counted */
	u32			origin;
	u64			detail;
	u64			bound;		/* operand B of a BAD_INDEX */
	struct cosy_strands	*strands;	/* NULL until the first SPAWN */
};

static inline u64 cosy_fit(u64 value, u8 type)
{
	unsigned int spare = 64 - 8 * cosy_size_of(type);

	value <<= spare;
	return cosy_is_signed(type) ? (u64)((s64)value >> spare) : value >> spare;
}

static inline bool cosy_less(u64 a, u64 b, u8 type)
{
	return cosy_is_signed(type) ? (s64)a < (s64)b : a < b;
}

/* @cond is an enum cosy_cond. */
static inline bool cosy_meets(u8 cond, u64 a, u64 b, u8 type)
{
	/* For each, a bit for the outcomes that meet it: less, equal and greater */
	static const u8 outcomes[8] = {
		[COSY_COND_EQ] = 2, [COSY_COND_NE] = 5, [COSY_COND_LT] = 1,
		[COSY_COND_LE] = 3, [COSY_COND_GT] = 4, [COSY_COND_GE] = 6,
	};

	return outcomes[cond % 8] & (a == b ? 2 : cosy_less(a, b, type) ? 1 : 4);
}

static inline const struct cosy_args *cosy_args_of(const struct cosy_machine *m,
						   const struct cosy_op *op)
{
	return cosy_args_in(m->code, op);
}

static inline u64 cosy_arg(const struct cosy_machine *m,
			   const struct cosy_args *args, unsigned int which)
{
	return m->regs[args->reg[which]] + args->imm[which];
}

static inline s64 cosy_spent(const struct cosy_machine *m)
{
	return m->limit - m->fuel;
}

/* Only undo blocks run after a failure. */
static inline bool cosy_undoing(const struct cosy_machine *m)
{
	return m->reason != COSY_REASON_NONE;
}

/* Whether an op that has given @result is made again, once more of the window is pinned */
static inline bool cosy_outgrows(const struct cosy_machine *m, s64 result)
{
	return result == COSY_BAD_ADDRESS && m->extensible;
}

/* Keeps sums of fuel far from overflow; it lasts for years. */
#define COSY_MAX_BUDGET		BIT_ULL(56)

/* Forgets a failure. */
static inline void cosy_machine_recover(struct cosy_machine *m)
{
	m->done = 0;
	m->carried = 0;
	m->error = 0;
	m->origin = 0;
}

/* Readies a clear machine, with a first slice. The registers are the caller's to set. */
static inline void cosy_machine_init(struct cosy_machine *m, const struct cosy_code *code,
				     u8 *window, u32 len, u64 budget, u32 slice_fuel)
{
	m->base[COSY_REGION_WINDOW] = window;
	m->flat[COSY_REGION_WINDOW] = len;
	m->extensible = false;
	m->counted = false;
	m->began_wait = false;
	m->base[COSY_REGION_DATA] = (u8 *)code->data;
	m->flat[COSY_REGION_DATA] = code->data_len;
	m->nr_views = 0;
	m->nr_calls = 0;
	m->nr_undos = 0;
	m->reason = COSY_REASON_NONE;
	m->step_fuel = COSY_FUEL(COSY_STEP_FUEL);
	m->code = code;
	m->op = code->ops;
	m->renewed = 0;
	m->budget = COSY_FUEL(min_t(u64, budget ?: ~0ULL, COSY_MAX_BUDGET));
	m->slice_end = COSY_FUEL(slice_fuel);
	m->limit = min(m->slice_end, m->budget);
	m->fuel = m->limit;
}

/*
 * Lets the inner loop go on until the slice or the budget ends. An I/O step only
 * ever moves the budget's end further away, so it need not call this.
 */
static inline void cosy_refuel(struct cosy_machine *m)
{
	s64 spent = cosy_spent(m);

	m->limit = min(m->slice_end, m->renewed + m->budget);
	m->fuel = m->limit - spent;
}

static inline void cosy_give_slice(struct cosy_machine *m, u32 fuel)
{
	m->slice_end = cosy_spent(m) + COSY_FUEL(fuel);
	cosy_refuel(m);
}

/* Why the interpreter or compiled code has returned, unless the op at m->op has failed */
enum cosy_pause {
	COSY_PAUSE_NONE,
	COSY_PAUSE_EXIT,
	COSY_PAUSE_FUEL,
	COSY_PAUSE_JUMP,	/* only to go on at m->op */
	COSY_PAUSE_STRAND,
	COSY_PAUSE_DECLINED,	/* compiled code leaves m->op to the interpreter */
};

/*
 * Does one op, for the interpreter and for compiled code. Returns 0 to go on with the
 * next. Otherwise it has set m->op, and returns an enum cosy_pause or the op's failure.
 */
typedef s64 cosy_handler_fn(struct cosy_machine *m, const struct cosy_op *op);

/* Ends the handler of an op that spends fuel, and has given 0 or a failure. */
static __always_inline s64 cosy_settle(struct cosy_machine *m, const struct cosy_op *op, s64 ret)
{
	if (unlikely(ret)) {
		m->op = op;
		return ret;
	}
	m->done = 0;
	m->carried = 0;
	if (likely(m->fuel >= 0))
		return 0;
	m->op = op + 1;
	return COSY_PAUSE_FUEL;
}

/* alu.c */
enum cosy_reason cosy_alu(const struct cosy_op *op, u64 a, u64 b, u64 *result);

/* intrinsic.c */
cosy_handler_fn cosy_do_copy, cosy_do_fill, cosy_do_compare, cosy_do_find_byte, cosy_do_find;
cosy_handler_fn cosy_do_crc32c, cosy_do_format, cosy_do_parse;

/* atomic.c, strand.c */
cosy_handler_fn cosy_do_atomic, cosy_do_strand;

/* search.c */
cosy_handler_fn cosy_do_search;

/* find.c */
s64 cosy_find(struct cosy_machine *m, u64 addr, u64 len, const u8 *needle,
	      size_t needle_len, u64 *found);

/* decimal.c */
#define COSY_MAX_DECIMAL	20
u64 cosy_format(u8 *to, u64 room, u64 value, u8 type);
bool cosy_parse(const u8 *text, size_t len, u8 type, u64 *value);

/* What the machine asks of the run around it */
cosy_handler_fn cosy_do_step, cosy_do_read;
u64 cosy_clock(u32 clock);
bool cosy_views_alloc(struct cosy_machine *m);
void cosy_view_unlock(struct cosy_view *view);
void cosy_view_put_pages(struct cosy_view *view);
void cosy_view_copied(struct cosy_machine *m, struct cosy_view *view);
s64 cosy_count_step(struct cosy_machine *m, const struct cosy_op *op, s64 result);

/* And of the processor */
bool cosy_vector_begin(size_t len);
void cosy_vector_end(void);
size_t cosy_scan_vector(const u8 *bytes, size_t len, u8 first, u8 second, size_t gap);
u32 cosy_crc32c(u32 crc, const u8 *bytes, size_t len);

#endif
