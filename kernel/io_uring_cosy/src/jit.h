/* SPDX-License-Identifier: GPL-2.0 */
/* Compiling a loaded program with BPF's JIT. */
#ifndef IOU_COSY_JIT_H
#define IOU_COSY_JIT_H

#include "run.h"

enum cosy_execution cosy_compile(struct cosy_program *program);
void cosy_discard_compiled(struct cosy_program *program);

#endif
