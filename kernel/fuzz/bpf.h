/* SPDX-License-Identifier: GPL-2.0 */
#ifndef COSY_FUZZ_BPF_H
#define COSY_FUZZ_BPF_H

#include "lower.h"

/* Sets code->compiled, which free() takes. @choices decide how it is lowered. */
void compile(struct cosy_code *code, u32 window_bytes, u64 choices);

#endif
