/* SPDX-License-Identifier: GPL-2.0 */
/* Starting, ending and switching strands. */
#ifndef IOU_COSY_STRAND_H
#define IOU_COSY_STRAND_H

#include "strand_set.h"

bool cosy_strands_begin(struct cosy_machine *m, struct cosy_strands *set);
void cosy_strands_end(struct cosy_machine *m);
void cosy_strand_load(struct cosy_machine *m, struct cosy_strand *strand);
struct cosy_strand *cosy_strand_next(struct cosy_machine *m);
bool cosy_strand_return(struct cosy_machine *m);
s64 cosy_join(struct cosy_machine *m);
void cosy_strands_unwind(struct cosy_machine *m);
bool cosy_load_undos(struct cosy_machine *m);

#endif
