/* SPDX-License-Identifier: GPL-2.0 */
/* What happens between ops; see attend.c. */
#ifndef IOU_COSY_ATTEND_H
#define IOU_COSY_ATTEND_H

#include "machine.h"

bool cosy_next_undo(struct cosy_machine *m);
bool cosy_abort(struct cosy_machine *m, enum cosy_reason reason, int error, u64 detail);
bool cosy_trap(struct cosy_machine *m, enum cosy_reason reason);
enum cosy_stop cosy_attend(struct cosy_machine *m, s64 pause);

#endif
