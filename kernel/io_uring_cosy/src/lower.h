/* SPDX-License-Identifier: GPL-2.0 */
/* Lowering a whole program; lowering.h has the rules. */
#ifndef IOU_COSY_LOWER_H
#define IOU_COSY_LOWER_H

#include "lowering.h"

u32 cosy_measure_lowering(struct cosy_lowering *l);
bool cosy_lower(struct cosy_lowering *l, struct bpf_insn *insns);
void cosy_open_entries(const struct cosy_lowering *l);

#endif
