// SPDX-License-Identifier: GPL-2.0
/*
 * Stands in for BPF's JIT: runs the lowering's output, and aborts at whatever the
 * processor would not catch. Code with masks is also run down the wrong side of its
 * branches, where it must stay within its regions all the same.
 */
#include "bpf.h"
#include "memory.h"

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
	struct bpf_insn	insns[];
};

struct processor {
	const struct bpf_prog	*prog;
	struct cosy_machine	*m;
	u64			regs[BPF_REG_AX + 1];
	u32			at;
	bool			guessing;
};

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

void compile(struct cosy_code *code, u32 window_bytes, u64 choices)
{
	struct cosy_lowering l = { .code = code };
	struct bpf_prog *prog;
	u32 len;

	seed = choices;
	guesses_left = 24;
	code->window_len = get_random_u32() % 4 ? window_bytes : get_random_u32() % window_bytes;
	l.places = calloc(code->nr_ops, sizeof(*l.places));
	l.masks = get_random_u32() % 2;
	l.blinded = !(get_random_u32() % 4);
	l.far = !(get_random_u32() % 8);
	len = cosy_measure_lowering(&l);
	prog = malloc(sizeof(*prog) + len * sizeof(*prog->insns));
	*prog = (struct bpf_prog){ len, l.masks, l.blinded };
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
	unsigned int i;

	if (stores ? is_state(m, at, size) : within(at, size, m, sizeof(*m)))
		return (void *)at;
	for (i = 0; i < COSY_NR_REGIONS; i++) {
		bool fixed = i == COSY_REGION_DATA || (i && i == m->lent);

		if (!within(at, size, m->base[i], m->flat[i]))
			continue;
		if (stores && p->guessing)
			return NULL;
		if (!stores || !fixed)
			return (void *)at;
	}
	expect(p, p->guessing && at < NULL_BYTES, "an access escapes");
	return NULL;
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
			return 0;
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
		expect(p, op == BPF_JSGE, "an unknown test");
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
	       "a call is not to the op's handler");
	p->regs[BPF_REG_0] = handler(p->m, op);
	for (i = BPF_REG_1; i <= BPF_REG_5; i++)
		p->regs[i] = POISON;
	p->regs[BPF_REG_AX] = POISON;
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
	const struct bpf_insn *insn = &p->prog->insns[p->at++];
	u8 class = BPF_CLASS(insn->code), size = "\4\2\1\10"[BPF_SIZE(insn->code) >> 3];
	u64 *dst, source;
	void *at;

	expect(p, p->at - 1 < p->prog->len, "a jump leaves the code");
	expect(p, max(insn->dst_reg, insn->src_reg) < BPF_REG_10 + 2 * !p->prog->blinded &&
	       insn->dst_reg != BPF_REG_10 && insn->src_reg != BPF_REG_10, "a forbidden register");
	dst = &p->regs[insn->dst_reg];
	source = BPF_SRC(insn->code) == BPF_X ? p->regs[insn->src_reg] : insn->imm;
	switch (class) {
	case BPF_LD:
		expect(p, insn->code == (BPF_LD | BPF_DW | BPF_IMM), "half an instruction");
		*dst = (u32)insn->imm | (u64)insn[1].imm << 32;
		p->at++;
		return true;
	case BPF_LDX:
		at = reach(p, insn->src_reg, insn, false);
		*dst = at ? cosy_get(at, __ffs64(size), 0) : 0;
		if (BPF_MODE(insn->code) == BPF_MEMSX)
			*dst = extend(*dst, 8 * size);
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
	p.regs[BPF_REG_2] = offset;
	while (advance(&p))
		;
	return p.regs[BPF_REG_0];
}
