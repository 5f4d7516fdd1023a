/* SPDX-License-Identifier: GPL-2.0 */
/* Writing eBPF, and keeping track of what it leaves in the registers. */
#ifndef IOU_COSY_LOWER_EMIT_H
#define IOU_COSY_LOWER_EMIT_H

#include "lowering.h"

void cosy_forget_ranges(struct cosy_lowering *l, u32 after);
void cosy_emit(struct cosy_lowering *l, u8 code, u8 dst, u8 src, s16 off, s32 imm);
void cosy_emit_wide(struct cosy_lowering *l, u8 dst, u64 imm);
void cosy_emit_goto(struct cosy_lowering *l, u32 to);
void cosy_emit_if(struct cosy_lowering *l, u8 code, u8 dst, u8 src, s32 imm, u32 to);
u8 cosy_opposite(u8 test);
u8 cosy_test_of(u8 cond, u8 type);
void cosy_swap_paths(struct cosy_lowering *l);
u32 cosy_new_stub(struct cosy_lowering *l, const struct bpf_insn *undo);
u32 cosy_stub(struct cosy_lowering *l);
struct cosy_value cosy_operand(struct cosy_lowering *l, u8 reg, u64 imm);
void cosy_fetch(struct cosy_lowering *l, u8 to, struct cosy_value value);
u8 cosy_in_reg(struct cosy_lowering *l, struct cosy_value value, u8 scratch);
struct bpf_insn cosy_with_source(struct cosy_lowering *l, u8 code, u8 dst,
				 struct cosy_value value);
void cosy_apply(struct cosy_lowering *l, u8 code, u8 to, struct cosy_value value);
void cosy_jump_if(struct cosy_lowering *l, u8 test, u8 left, struct cosy_value right, u32 to);
u32 cosy_skip_if(struct cosy_lowering *l, u8 test, u8 left, struct cosy_value right);
void cosy_end_skip(struct cosy_lowering *l, u32 skip);
void cosy_assign(struct cosy_lowering *l, u8 dst, u8 from, u64 bound);

#define cosy_emit_reg(l, op, dst, src)	cosy_emit(l, BPF_ALU64 | (op) | BPF_X, dst, src, 0, 0)
#define cosy_emit_imm(l, op, dst, imm)	cosy_emit(l, BPF_ALU64 | (op) | BPF_K, dst, 0, 0, imm)
#define cosy_emit_get(l, size, dst, at) \
	cosy_emit(l, BPF_LDX | BPF_MEM | (size), dst, COSY_MACHINE, at, 0)
#define cosy_emit_put(l, size, at, src) \
	cosy_emit(l, BPF_STX | BPF_MEM | (size), COSY_MACHINE, src, at, 0)

static inline s16 cosy_reg_at(u8 reg)
{
	return COSY_AT(regs) + reg * sizeof(u64);
}

static inline void cosy_decline_if(struct cosy_lowering *l, u8 test, u8 left,
				   struct cosy_value right)
{
	cosy_jump_if(l, test, left, right, cosy_stub(l));
}

#endif
