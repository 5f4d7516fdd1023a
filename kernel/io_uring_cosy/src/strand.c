// SPDX-License-Identifier: GPL-2.0
/* Starting, ending and switching strands. */
#include "memory.h"
#include "strand.h"

static struct cosy_strand *cosy_add_strand(struct cosy_machine *m, struct cosy_strands *set)
{
	struct cosy_strand *strand = cosy_strand_alloc(m);

	if (!strand)
		return NULL;
	strand->older = set->newest;
	strand->newer = NULL;
	strand->parent = set->loaded;
	strand->ended = NULL;
	strand->tag = 0;
	strand->nr_children = 0;
	strand->state = COSY_STRAND_READY;
	strand->stopped = false;
	if (set->newest)
		set->newest->newer = strand;
	set->newest = strand;
	set->nr_busy++;
	return strand;
}

static void cosy_remove_strand(struct cosy_machine *m, struct cosy_strand *strand)
{
	if (strand->older)
		strand->older->newer = strand->newer;
	if (strand->newer)
		strand->newer->older = strand->older;
	else
		m->strands->newest = strand->older;
	cosy_strand_free(m, strand);
}

/* After the COSY_STOP_STRAND of a first SPAWN, which is then made again. Fails for no memory. */
bool cosy_strands_begin(struct cosy_machine *m, struct cosy_strands *set)
{
	*set = (struct cosy_strands){ .has_turn = true };
	set->loaded = cosy_add_strand(m, set);
	m->strands = set->loaded ? set : NULL;
	return m->strands;
}

/* None may be waiting. */
void cosy_strands_end(struct cosy_machine *m)
{
	while (m->strands->newest)
		cosy_remove_strand(m, m->strands->newest);
	m->strands = NULL;
}

/* Registers go in blocks, since a loop over single ones costs more than the rest of a switch. */
#define COSY_REG_BLOCK	8
static_assert(COSY_MAX_REGS % COSY_REG_BLOCK == 0);

static __always_inline void cosy_copy_regs(u64 *to, const u64 *from, u32 nr)
{
	const u64 *end = from + nr;

	for (; from < end; from += COSY_REG_BLOCK, to += COSY_REG_BLOCK)
		memcpy(to, from, COSY_REG_BLOCK * sizeof(*to));
}

static void cosy_save(const struct cosy_machine *m, struct cosy_strand *strand)
{
	strand->done = m->done;
	strand->carried = m->carried;
	strand->op = m->op - m->code->ops;
	strand->nr_calls = m->nr_calls;
	strand->nr_undos = m->nr_undos;
	strand->fresh = false;
	if (m->nr_calls)
		memcpy(strand->calls, m->calls, sizeof(m->calls));
	if (m->nr_undos)
		memcpy(strand->undos, m->undos, sizeof(m->undos));
	cosy_copy_regs(strand->regs, &m->regs[1], m->code->nr_regs - 1);
}

static void cosy_restore(struct cosy_machine *m, const struct cosy_strand *strand)
{
	const struct cosy_op *op = &m->code->ops[strand->op];
	u64 *reg;

	/* As for a jump, or a strand that only jumps forward would earn fuel. */
	m->fuel += COSY_FUEL(op - m->op);
	m->op = op;
	m->done = strand->done;
	m->carried = strand->carried;
	m->nr_calls = strand->nr_calls;
	m->nr_undos = strand->nr_undos;
	if (m->nr_calls)
		memcpy(m->calls, strand->calls, sizeof(m->calls));
	if (m->nr_undos)
		memcpy(m->undos, strand->undos, sizeof(m->undos));
	if (!strand->fresh) {
		cosy_copy_regs(&m->regs[1], strand->regs, m->code->nr_regs - 1);
		return;
	}
	for (reg = &m->regs[1]; reg < &m->regs[m->code->nr_regs]; reg += COSY_REG_BLOCK)
		memset(reg, 0, COSY_REG_BLOCK * sizeof(*reg));
	m->regs[1] = strand->tag;
}

/* Gives @strand the turn. The machine has stopped. */
void cosy_strand_load(struct cosy_machine *m, struct cosy_strand *strand)
{
	struct cosy_strands *set = m->strands;

	set->has_turn = true;
	if (strand == set->loaded)
		return;
	if (set->loaded)
		cosy_save(m, set->loaded);
	cosy_restore(m, strand);
	set->loaded = strand;
	m->renewed = cosy_spent(m);
	cosy_refuel(m);
}

/* The same for the first of those that are ready */
struct cosy_strand *cosy_strand_next(struct cosy_machine *m)
{
	cosy_strand_load(m, cosy_dequeue(&m->strands->ready));
	return m->strands->loaded;
}

/* After the COSY_STOP_STRAND of a RETURN. Returns false for a trap of COSY_REASON_LIMIT. */
bool cosy_strand_return(struct cosy_machine *m)
{
	struct cosy_strands *set = m->strands;
	struct cosy_strand *strand = set->loaded, *parent = strand->parent;

	if (!parent || strand->nr_children)
		return false;
	strand->state = COSY_STRAND_ENDED;
	strand->nr_undos = 0;
	strand->next = strand;
	cosy_enqueue(&parent->ended, strand);
	if (parent->state == COSY_STRAND_JOINING)
		cosy_strand_ready(set, parent);
	set->nr_busy--;
	set->loaded = NULL;
	set->has_turn = false;
	return true;
}

/* Returns a tag, -ECHILD, or COSY_UNFINISHED for the strand to be suspended as joining. */
s64 cosy_join(struct cosy_machine *m)
{
	struct cosy_strand *self, *child;
	u32 tag;

	if (!m->strands || cosy_undoing(m))
		return -ECHILD;
	self = m->strands->loaded;
	if (!self->ended)
		return self->nr_children ? COSY_UNFINISHED : -ECHILD;
	child = cosy_dequeue(&self->ended);
	tag = child->tag;
	cosy_remove_strand(m, child);
	self->nr_children--;
	m->strands->nr_spawned--;
	return tag;
}

static s64 cosy_spawn(struct cosy_machine *m, const struct cosy_op *op, u32 tag)
{
	struct cosy_strands *set = m->strands;
	struct cosy_strand *child;

	if (!set)
		return COSY_PAUSE_STRAND;
	if (set->nr_spawned == COSY_MAX_STRANDS)
		return COSY_OVER_LIMIT;
	child = cosy_add_strand(m, set);
	if (!child)
		return COSY_TRAP(COSY_REASON_NO_MEMORY);
	child->tag = tag;
	child->done = 0;
	child->carried = 0;
	child->op = cosy_target(op) - m->code->ops;
	child->nr_calls = 0;
	child->nr_undos = 0;
	child->fresh = true;
	child->parent->nr_children++;
	set->nr_spawned++;
	cosy_strand_ready(set, child);
	return 0;
}

/* Returns how many strands it has looked at. */
static unsigned int cosy_stop(struct cosy_machine *m, u32 tag)
{
	struct cosy_strands *set = m->strands;
	struct cosy_strand *strand;

	if (!set)
		return 0;
	for (strand = set->newest; strand->parent; strand = strand->older) {
		if (strand->tag != tag || strand->stopped)
			continue;
		strand->stopped = true;
		if (strand->state == COSY_STRAND_JOINING)
			cosy_strand_ready(set, strand);
		else if (strand->state == COSY_STRAND_WAITING)
			cosy_strand_stop(m, strand);
	}
	return set->nr_spawned;
}

s64 cosy_do_strand(struct cosy_machine *m, const struct cosy_op *op)
{
	u32 tag = cosy_arg(m, cosy_args_of(m, op), COSY_A);
	s64 fuel = m->step_fuel, ret = 0;

	if (cosy_undoing(m))
		return cosy_settle(m, op, COSY_OVER_LIMIT);
	/* Both may sleep. */
	if (m->lent)
		cosy_end_loan(m, 0);
	if (op->sub == COSY_STRAND_SPAWN)
		ret = cosy_spawn(m, op, tag);
	else
		fuel = COSY_FUEL(cosy_stop(m, tag));
	/* It counts for the slice, and not for the budget. */
	m->fuel -= fuel;
	m->renewed += fuel;
	return cosy_settle(m, op, ret);
}

/* Gives the machine the newest strand that has undo blocks left, if there is one. */
bool cosy_load_undos(struct cosy_machine *m)
{
	struct cosy_strands *set = m->strands;

	while (set->newest && !set->newest->nr_undos)
		cosy_remove_strand(m, set->newest);
	if (!set->newest || set->dying)
		return false;
	cosy_restore(m, set->newest);
	set->newest->nr_undos = 0;
	/* Each block starts wherever it likes, so this is the most that is not paid for. */
	m->fuel -= COSY_FUEL(m->code->nr_ops) * m->nr_undos;
	m->renewed = cosy_spent(m);
	cosy_refuel(m);
	return true;
}

/* For a run that has failed, once no strand is waiting. cosy_next_undo() must follow. */
void cosy_strands_unwind(struct cosy_machine *m)
{
	struct cosy_strands *set = m->strands;

	if (set->loaded)
		cosy_save(m, set->loaded);
	set->loaded = NULL;
	set->ready = NULL;
	set->nr_busy = 0;
	set->unwinding = true;
	m->nr_undos = 0;
}
