/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Lowering a decoded program to eBPF. No BPF verifier sees the result, so these
 * files keep its rules themselves:
 *
 * - The code does only what succeeds. Before an op has had any effect, it may
 *   decline it: the machine is then written back, and the interpreter goes on up
 *   to the next entry. Every trap is the interpreter's.
 * - At an entry nothing is assumed of any register, and the fuel is exact.
 * - Kernel addresses are only ever in COSY_MACHINE and the scratch registers, none
 *   of which is the home of a register of the program.
 * - A region is reached only through cosy_lower_access(). A bound on a register
 *   may save a check there, but never a mask: it need not hold under speculation.
 * - Every backward jump and every return tests the fuel.
 * - A constant is in the text only if its author can choose about two bytes of it,
 *   which is what BPF's blinding leaves in an offset.
 */
#ifndef IOU_COSY_LOWERING_H
#define IOU_COSY_LOWERING_H

#include "machine.h"

#define COSY_MACHINE		BPF_REG_6
#define COSY_TANK		BPF_REG_7	/* m->fuel, plus the bias */
#define COSY_POINTER		BPF_REG_0	/* or a second scratch register */
#define COSY_NO_HOME		COSY_POINTER

/* The text then fits in one of the packs that BPF keeps it in. */
#define COSY_MAX_BPF_INSNS	0x20000

#define COSY_AT(field)		((s16)offsetof(struct cosy_machine, field))

/* What is known of the place in front of an op */
struct cosy_place {
	u32	at;		/* in the eBPF */
	s32	depth;		/* of loops */
	s32	bias;
	u32	nr_ranges;	/* at the first jump to it */
	bool	entry;
	bool	jumped_to;	/* by the code so far */
	bool	head;		/* of a loop */
};

/* There are @len bytes at address a + b + @start, in the flat part of @region. */
struct cosy_range {
	u32	id;		/* counts up; 0 once it is no longer known */
	u8	a;
	u8	b;
	u8	region;
	u64	start;
	u64	len;
};

/* The one that COSY_POINTER points to, and the last few that were checked */
#define COSY_NR_RANGES		5

/* The caller sets the first four fields, and zeroes the rest. */
struct cosy_lowering {
	struct cosy_code	*code;
	struct cosy_place	*places;	/* zeroed, one for each op */
	bool			masks;		/* against speculation */
	bool			blinded;	/* by BPF, which needs BPF_REG_AX for that */

	u8			scratch;
	u8			mask;		/* one more, if @masks */
	u8			homes[COSY_SINK + 1];
	bool			far;		/* beyond the 16 bits of a conditional jump */
	u32			nr_hot;		/* the rare paths follow those of the ops */
	u32			nr_insns;

	/* The state of a pass. The first ones only measure. */
	struct bpf_insn		*insns;
	u32			at;
	u32			other_at;	/* in the paths that are not being written */
	u32			decline_at;
	u32			stop_at;
	u32			return_at;
	u32			dispatch_at;
	const struct cosy_op	*op;
	u32			stub_at;	/* that declines @op, or 0 */
	bool			reachable;
	s32			bias;
	struct cosy_range	ranges[COSY_NR_RANGES];
	u32			nr_ranges;
	u32			nr_checks;
	u64			bounds[COSY_SINK + 1];	/* no register is more, unsigned */
	u8			regions[COSY_SINK + 1];	/* a guess at where each points */
};

/* A register of the program plus a constant */
struct cosy_value {
	u8	reg;
	u64	imm;
};

#define COSY_REG(reg)		((struct cosy_value){ (reg), 0 })
#define COSY_CONST(imm)		((struct cosy_value){ 0, (imm) })

static inline u32 cosy_index(const struct cosy_lowering *l, const struct cosy_op *op)
{
	return op - l->code->ops;
}

static inline u64 cosy_bound_sum(u64 a, u64 b)
{
	return a + b < a ? U64_MAX : a + b;
}

static inline u64 cosy_bound(const struct cosy_lowering *l, struct cosy_value value)
{
	return cosy_bound_sum(l->bounds[value.reg], value.imm);
}

static inline bool cosy_is_access(const struct cosy_op *op)
{
	return op->code == DO_LOAD || op->code == DO_STORE;
}

/* The scratch register that @reg is not */
static inline u8 cosy_other(const struct cosy_lowering *l, u8 reg)
{
	return reg == l->scratch ? COSY_POINTER : l->scratch;
}

/* lower_plan.c */
void cosy_plan(struct cosy_lowering *l);
bool cosy_needs_handler(const struct cosy_op *op);

static inline void cosy_learn(struct cosy_lowering *l, u8 reg, u64 bound)
{
	l->bounds[reg] = min(l->bounds[reg], bound);
}

static inline u64 cosy_ones(unsigned int bits)
{
	return bits ? U64_MAX >> (64 - bits) : 0;
}

/* lower_alu.c */
void cosy_lower_alu(struct cosy_lowering *l, const struct cosy_op *op);

/* lower_access.c */
u8 cosy_guess_region(const struct cosy_lowering *l, const struct cosy_op *op);
void cosy_lower_access(struct cosy_lowering *l, const struct cosy_op *op);

#endif
