/* SPDX-License-Identifier: GPL-2.0 */
#ifndef COSY_FUZZ_SCHEDULE_H
#define COSY_FUZZ_SCHEDULE_H

#include "attend.h"
#include "strand.h"

void schedule_begin(u32 room);
bool schedule_end(struct cosy_machine *m);
u32 new_slice(u32 fuel);
void count_work(const struct cosy_machine *m);
s64 suspend(struct cosy_machine *m, const struct cosy_args *step, enum cosy_strand_state state);
bool resumes(struct cosy_machine *m);
bool take_turns(struct cosy_machine *m, enum cosy_stop stop);
bool unwind(struct cosy_machine *m);

#endif
