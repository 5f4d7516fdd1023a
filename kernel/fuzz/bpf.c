// SPDX-License-Identifier: GPL-2.0
/*
 * Stands in for BPF's JIT: runs the lowering's output, and aborts at whatever the
 * processor would not catch, or at a register above the bound that was claimed for it.
 * Code with masks is also run down the wrong side of its branches, with loads that
 * miss a store, and must stay within its regions all the same.
 */
#include "bpf.h"
#include "interpret.h"

#include <stdio.h>
#include <stdlib.h>

#define POISON		0xdeadbeefdeadbeefULL
/* How many instructions a wrong guess lasts for */
#define SHADOW		48
/* Where a pointer that was masked to NULL can lead */
#define NULL_BYTES	0x10000

struct bpf_prog {
	u32		len;
	bool		masks;
	bool		blinded;
	u8		homes[COSY_SINK + 1];
	struct bpf_insn	insns[];
};

struct processor {
	const struct bpf_prog	*prog;
	struct cosy_machine	*m;
	u64			regs[BPF_REG_AX + 1];
	/* What each points into: a region + 1, MACHINE, or 0 */
	u8			origins[BPF_REG_AX + 1];
	u32			at;
	bool			guessing;
};

#define MACHINE		(COSY_NR_REGIONS + 1)

/* The bounds in front of some instructions. Only one program is compiled at a time. */
static struct claim {
	u32	at;
	u64	bounds[COSY_MAX_REGS];
} claims[1024];
static u32 nr_claims;
static u16 claim_at[COSY_MAX_BPF_INSNS];

static u64 seed;
static unsigned int guesses_left;

u32 get_random_u32(void)
{
	seed = seed * 6364136223846793005ULL + 1442695040888963407ULL;
	return seed >> 32;
}

static void expect(const struct processor *p, bool holds, const char *what)
{
	u32 i;

	if (holds)
		return;
	for (i = 0; i < p->prog->len; i++) {
		const struct bpf_insn *insn = &p->prog->insns[i];

		fprintf(stderr, "%4u: %02x r%u r%u %d %d\n", i, insn->code, insn->dst_reg,
			insn->src_reg, insn->off, insn->imm);
	}
	fprintf(stderr, "eBPF %u%s: %s\n", p->at - 1, p->guessing ? ", on a wrong guess" : "",
		what);
	abort();
}

void cosy_before_lowering(const struct cosy_lowering *l)
{
	if (!l->insns || nr_claims == sizeof(claims) / sizeof(*claims))
		return;
	claims[nr_claims].at = l->at;
	memcpy(claims[nr_claims].bounds, l->bounds, sizeof(claims->bounds));
	claim_at[l->at] = nr_claims++;
}

static void check_claim(const struct processor *p)
{
	const struct claim *claim = &claims[claim_at[p->at]];
	unsigned int reg;

	if (p->guessing || claim_at[p->at] >= nr_claims || claim->at != p->at)
		return;
	for (reg = 1; reg < p->m->code->nr_regs; reg++) {
		u8 home = p->prog->homes[reg];

		expect(p, (home == COSY_NO_HOME ? p->m->regs[reg] : p->regs[home]) <=
			  claim->bounds[reg], "leaves a register above its bound");
		expect(p, home == COSY_NO_HOME || !p->origins[home], "leaves an address at home");
	}
}

void compile(struct cosy_code *code, u32 window_bytes, u64 choices)
{
	struct cosy_lowering l = { .code = code };
	struct bpf_prog *prog;
	u32 len;

	seed = choices;
	guesses_left = 24;
	nr_claims = 0;
	code->window_len = get_random_u32() % 4 ? window_bytes : get_random_u32() % window_bytes;
	l.places = calloc(code->nr_ops, sizeof(*l.places));
	l.masks = get_random_u32() % 2;
	l.blinded = !(get_random_u32() % 4);
	l.far = !(get_random_u32() % 8);
	len = cosy_measure_lowering(&l);
	prog = malloc(sizeof(*prog) + len * sizeof(*prog->insns));
	*prog = (struct bpf_prog){ len, l.masks, l.blinded };
	memcpy(prog->homes, l.homes, sizeof(l.homes));
	if (!cosy_lower(&l, prog->insns))
		abort();
	code->compiled = prog;
	cosy_open_entries(&l);
	free(l.places);
}

static bool within(u64 at, u64 size, const void *start, u64 len)
{
	return at - (u64)start <= len && size <= len - (at - (u64)start);
}

/* Of the machine, a store reaches only what the lowering is meant to change. */
static bool is_state(const struct cosy_machine *m, u64 at, u64 size)
{
	return within(at, size, &m->regs[1], sizeof(m->regs) - sizeof(*m->regs)) ||
	       within(at, size, &m->fuel, sizeof(m->fuel)) ||
	       within(at, size, &m->op, sizeof(m->op)) ||
	       within(at, size, &m->nr_calls, sizeof(m->nr_calls)) ||
	       within(at, size, m->calls, sizeof(m->calls));
}

/* Returns where an access goes, or NULL if it is a guess that comes to nothing. */
static void *reach(struct processor *p, u8 reg, const struct bpf_insn *insn, bool stores)
{
	u64 at = p->regs[reg] + insn->off, size = "\4\2\1\10"[BPF_SIZE(insn->code) >> 3];
	struct cosy_machine *m = p->m;
	unsigned int region = p->origins[reg] - 1;
	bool is_data = region == COSY_REGION_DATA;
	u64 slack = p->guessing && is_data ? COSY_DATA_SLACK : 0;

	if (p->guessing && at < NULL_BYTES)
		return NULL;
	if (p->origins[reg] == MACHINE) {
		expect(p, stores ? is_state(m, at, size) : within(at, size, m, sizeof(*m)),
		       "an access escapes the machine");
		return (void *)at;
	}
	expect(p, region < COSY_NR_REGIONS, "an access has no region");
	expect(p, within(at, size, m->base[region], m->flat[region] + slack),
	       "an access escapes its region");
	if (stores && p->guessing)
		return NULL;
	expect(p, !stores || (!is_data && (!region || region != m->lent)), "a forbidden store");
	return (void *)at;
}

static void load(struct processor *p, const struct bpf_insn *insn, u64 size)
{
	const void *at = reach(p, insn->src_reg, insn, false);
	u64 value = at ? cosy_get(at, __ffs64(size), 0) : 0;
	struct cosy_machine *m = p->m;

	if (p->guessing && within((u64)at, size, m->regs, sizeof(m->regs)) && get_random_u32() % 2)
		value = POISON >> get_random_u32() % 64;
	p->regs[insn->dst_reg] = BPF_MODE(insn->code) == BPF_MEMSX ?
				 cosy_fit(value, COSY_I8 + __ffs64(size)) : value;
	p->origins[insn->dst_reg] = within((u64)at, size, m->base, sizeof(m->base)) ?
				    (u8 *const *)at - m->base + 1 : 0;
}

static u64 extend(u64 value, unsigned int bits)
{
	return (s64)(value << (64 - bits)) >> (64 - bits);
}

static u64 compute(struct processor *p, const struct bpf_insn *insn, u64 a, u64 b)
{
	unsigned int width = BPF_CLASS(insn->code) == BPF_ALU ? 32 : 64;
	u8 op = BPF_OP(insn->code);

	if (op == BPF_DIV || op == BPF_MOD) {
		bool faults = !b || (insn->off && b == ~0ULL);

		expect(p, width == 64 && (p->guessing || !faults), "a division faults");
		if (faults)
			return POISON;
		if (insn->off)
			return op == BPF_DIV ? (s64)a / (s64)b : (s64)a % (s64)b;
		return op == BPF_DIV ? a / b : a % b;
	}
	if (op == BPF_LSH || op == BPF_RSH || op == BPF_ARSH) {
		expect(p, p->guessing || b < width, "a shift is too long");
		b %= width;
	}
	switch (op) {
	case BPF_MOV:
		return insn->off ? extend(b, insn->off) : b;
	case BPF_ADD:
		return a + b;
	case BPF_SUB:
		return a - b;
	case BPF_MUL:
		return a * b;
	case BPF_AND:
		return a & b;
	case BPF_OR:
		return a | b;
	case BPF_XOR:
		return a ^ b;
	case BPF_LSH:
		return a << b;
	case BPF_RSH:
		return (width == 32 ? (u32)a : a) >> b;
	default:
		expect(p, op == BPF_ARSH, "unknown arithmetic");
		return (s64)extend(a, width) >> b;
	}
}

static bool test(struct processor *p, u8 op, u64 a, u64 b)
{
	switch (op) {
	case BPF_JEQ:
		return a == b;
	case BPF_JNE:
		return a != b;
	case BPF_JLT:
		return a < b;
	case BPF_JLE:
		return a <= b;
	case BPF_JGT:
		return a > b;
	case BPF_JGE:
		return a >= b;
	case BPF_JSLT:
		return (s64)a < (s64)b;
	case BPF_JSLE:
		return (s64)a <= (s64)b;
	case BPF_JSGT:
		return (s64)a > (s64)b;
	default:
		expect(p, op == BPF_JSGE, "an unknown condition");
		return (s64)a >= (s64)b;
	}
}

static bool advance(struct processor *p);

/* Goes to @at for a while, and takes everything back. */
static void guess(const struct processor *real, u32 at)
{
	struct cosy_machine saved = *real->m;
	struct processor p = *real;
	int left = SHADOW;

	p.at = at;
	p.guessing = true;
	while (left-- && advance(&p))
		;
	*real->m = saved;
}

static void call(struct processor *p, const struct bpf_insn *insn)
{
	cosy_handler_fn *handler = (void *)((char *)cosy_enter + insn->imm);
	const struct cosy_op *op = (const void *)p->regs[BPF_REG_2];
	unsigned int i;

	expect(p, p->regs[BPF_REG_1] == (u64)p->m && handler == cosy_handlers[op->code],
	       "not the op's handler");
	p->regs[BPF_REG_0] = handler(p->m, op);
	for (i = BPF_REG_1; i <= BPF_REG_5; i++)
		p->regs[i] = POISON;
	p->regs[BPF_REG_AX] = POISON;
	memset(p->origins, 0, BPF_REG_5 + 1);
	p->origins[BPF_REG_AX] = 0;
}

static bool jump(struct processor *p, const struct bpf_insn *insn, u64 a, u64 b)
{
	u8 op = BPF_OP(insn->code);
	bool taken;

	if (op == BPF_EXIT || (op == BPF_CALL && p->guessing))
		return false;
	if (op == BPF_CALL) {
		call(p, insn);
		return true;
	}
	taken = op == BPF_JA || test(p, op, a, b);
	if (op != BPF_JA && p->prog->masks && !(get_random_u32() % 4)) {
		if (p->guessing) {
			taken = !taken;
		} else if (guesses_left) {
			guesses_left--;
			guess(p, p->at + (taken ? 0 : insn->off));
		}
	}
	p->at += taken ? insn->off : 0;
	return true;
}

/* Runs one instruction. Returns false at the end. */
static bool advance(struct processor *p)
{
	const struct bpf_insn *insn = &p->prog->insns[p->at];
	u8 class = BPF_CLASS(insn->code), size = "\4\2\1\10"[BPF_SIZE(insn->code) >> 3];
	u64 *dst, source;
	void *at;

	expect(p, p->at < p->prog->len, "a jump leaves the code");
	check_claim(p);
	p->at++;
	expect(p, max(insn->dst_reg, insn->src_reg) < BPF_REG_10 + 2 * !p->prog->blinded &&
	       insn->dst_reg != BPF_REG_10 && insn->src_reg != BPF_REG_10, "a forbidden register");
	dst = &p->regs[insn->dst_reg];
	source = BPF_SRC(insn->code) == BPF_X ? p->regs[insn->src_reg] : insn->imm;
	switch (class) {
	case BPF_LD:
		expect(p, insn->code == (BPF_LD | BPF_DW | BPF_IMM), "half an instruction");
		*dst = (u32)insn->imm | (u64)insn[1].imm << 32;
		p->origins[insn->dst_reg] = 0;
		p->at++;
		return true;
	case BPF_LDX:
		load(p, insn, size);
		return true;
	case BPF_ST:
	case BPF_STX:
		source = class == BPF_ST ? insn->imm : p->regs[insn->src_reg];
		at = reach(p, insn->dst_reg, insn, true);
		if (at)
			memcpy(at, &source, size);
		return true;
	case BPF_JMP32:
		expect(p, BPF_OP(insn->code) == BPF_JA, "an unknown jump");
		p->at += insn->imm;
		return true;
	case BPF_JMP:
		return jump(p, insn, *dst, source);
	}
	if (BPF_OP(insn->code) == BPF_MOV)
		p->origins[insn->dst_reg] = 0;
	if (BPF_SRC(insn->code) == BPF_X && BPF_OP(insn->code) != BPF_END)
		p->origins[insn->dst_reg] |= p->origins[insn->src_reg];
	if (insn->code == (BPF_ALU | BPF_END | BPF_TO_BE))
		*dst = swab64(*dst) >> (64 - insn->imm);
	else
		*dst = compute(p, insn, *dst, source) & (class == BPF_ALU ? U32_MAX : U64_MAX);
	return true;
}

s32 cosy_enter(const struct bpf_prog *compiled, void *machine, long offset)
{
	struct processor p = { compiled, machine };
	unsigned int i;

	for (i = 0; i <= BPF_REG_AX; i++)
		p.regs[i] = POISON;
	p.regs[BPF_REG_1] = (u64)machine;
	p.origins[BPF_REG_1] = MACHINE;
	p.regs[BPF_REG_2] = offset;
	while (advance(&p))
		;
	return p.regs[BPF_REG_0];
}
