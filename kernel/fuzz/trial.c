// SPDX-License-Identifier: GPL-2.0
/*
 * Stands in for the run around the machine. Its one file is an array, which a
 * read copies or lends to a view. Each piece of memory is an allocation of its
 * own and of the exact size, so that ASan sees every overrun and stale page.
 */
#include "bpf.h"
#include "interpret.h"
#include "machine_read.h"
#include "scan.h"
#include "schedule.h"

#include <stdlib.h>

struct cosy_trial {
	const union cosy_sqe	*sqes;
	u8			*window;
	u8			*file;
	u8			*shared[COSY_MAX_SHARED];
	u64			values[COSY_MAX_VALUES];	/* arguments, then results */
	u64			budget;
	u64			patience;	/* fuel after which the run is killed */
	u64			choices;	/* of what must not change the result */
	u64			turns;		/* two bits for each step: enum way */
	u64			detail;
	u64			bound;
	u64			digest;		/* of the registers and the fuel at each stop */
	u32			shared_bytes[COSY_MAX_SHARED];
	u32			strand_room;	/* how many there is memory for */
	u32			nr_sqes;
	u32			nr_values;
	u32			window_bytes;
	u32			file_bytes;
	u32			file_room;
	u32			max_steps;	/* this one and later ones are canceled */
	u32			insn;
	u32			reason;
	int			error;
	bool			file_open;
	bool			compile;
	bool			undo_cut_off;	/* by their budget or by @patience */
};

/* What a step does first, in a run with strands */
enum way {
	GOES_ON,
	GIVES_WAY = 2,
	WAITS,
};

static struct cosy_trial *trial;
static u64 position;
static u32 nr_steps;

static unsigned int choose(unsigned int among)
{
	trial->choices = trial->choices * 6364136223846793005ULL + 1;
	return (trial->choices >> 33) % among;
}

bool cosy_vector_begin(size_t len)
{
	return choose(2);
}

void cosy_vector_end(void)
{
}

/* The vector unit may read all that it is offered, so this touches the last byte. */
size_t cosy_scan_vector(const u8 *bytes, size_t len, u8 first, u8 second, size_t gap)
{
	if (len)
		(void)*(const volatile u8 *)&bytes[len + gap - 1];
	return cosy_scan_words(bytes, len, first, second, gap);
}

__attribute__((no_sanitize("coverage")))
u32 cosy_crc32c(u32 crc, const u8 *bytes, size_t len)
{
	int bit;

	while (len--)
		for (crc ^= *bytes++, bit = 0; bit < 8; bit++)
			crc = crc >> 1 ^ (-(crc & 1) & 0x82f63b78);
	return crc;
}

/* No trial is counted. */

s64 cosy_count_step(struct cosy_machine *m, const struct cosy_op *op, s64 result)
{
	__builtin_trap();
}

void cosy_view_copied(struct cosy_machine *m, struct cosy_view *view)
{
	__builtin_trap();
}

bool cosy_views_alloc(struct cosy_machine *m)
{
	m->views = calloc(COSY_MAX_VIEWS, sizeof(*m->views));
	return m->views;
}

void cosy_view_unlock(struct cosy_view *view)
{
	view->lender = NULL;
}

void cosy_view_put_pages(struct cosy_view *view)
{
	cosy_view_unlock(view);
	while (view->nr_pages)
		free(view->pages[--view->nr_pages].owner);
	free(view->pages);
}

/* A page that is still locked where the kernel may sleep is a deadlock. */
static void expect_no_lock(const struct cosy_machine *m)
{
	unsigned int i;

	for (i = 0; i < m->nr_views; i++)
		if (m->views[i].lender)
			abort();
}

/* Makes @view show @count bytes of the file at @pos, and leaves its backing stale. */
static void lend(struct cosy_machine *m, struct cosy_view *view, u64 pos, u64 count)
{
	unsigned int region = COSY_REGION_VIEW + (view - m->views);
	u64 at = pos - pos % PAGE_SIZE;

	if (m->lent)
		cosy_end_loan(m, m->lent == region ? count : 0);
	m->lent = region;
	view->lender = trial;
	view->lent_len = count;
	view->skip = pos - at;
	view->pages = calloc((view->skip + count - 1) / PAGE_SIZE + 1, sizeof(*view->pages));
	for (; at < pos + count; at += PAGE_SIZE) {
		u8 *page = malloc(PAGE_SIZE);

		memcpy(page, trial->file + at, min(trial->file_bytes - at, PAGE_SIZE));
		view->pages[view->nr_pages++] = (struct cosy_page){ page, page };
	}
	m->base[region] = (u8 *)view->pages[0].data + view->skip;
	m->flat[region] = min(count, PAGE_SIZE - view->skip);
}

static u64 readable(u64 len, u64 pos)
{
	return pos < trial->file_bytes ? min(len, trial->file_bytes - pos) : 0;
}

static u64 read_file(struct cosy_machine *m, u64 addr, u64 len, u64 pos)
{
	u64 count = readable(len, pos);

	if (count)
		memcpy(cosy_poke(m, addr), trial->file + pos, count);
	return count;
}

static u64 write_file(struct cosy_machine *m, u64 addr, u64 len, u64 pos)
{
	if (!len || !cosy_fits(pos, len, trial->file_room))
		return 0;
	if (pos > trial->file_bytes)
		memset(trial->file + trial->file_bytes, 0, pos - trial->file_bytes);
	cosy_copy_out(m, trial->file + pos, addr, len);
	trial->file_bytes = max(trial->file_bytes, pos + len);
	return len;
}

static enum way way_of(const struct cosy_machine *m, u32 step)
{
	enum way way = trial->turns >> 2 * step % 64 & 3;

	return m->strands && !cosy_undoing(m) && way >= GIVES_WAY ? way : GOES_ON;
}

/* Counts each attempt at a step. Returns 0 if it is to be done now. */
static s64 begin_step(struct cosy_machine *m, const struct cosy_args *step)
{
	count_work(m);
	if (++nr_steps >= trial->max_steps)
		return COSY_UNFINISHED;
	if (cosy_stopped(m, step))
		return -COSY_ERROR_STOPPED;
	switch (way_of(m, nr_steps)) {
	case GIVES_WAY:
		return suspend(m, step, COSY_STRAND_READY);
	case WAITS:
		return suspend(m, step, COSY_STRAND_WAITING);
	default:
		return 0;
	}
}

static s64 join(struct cosy_machine *m, const struct cosy_args *step)
{
	s64 ret = begin_step(m, step);

	if (ret)
		return ret;
	ret = cosy_join(m);
	return ret == COSY_UNFINISHED ? suspend(m, step, COSY_STRAND_JOINING) : ret;
}

static s64 cosy_step(struct cosy_machine *m, const struct cosy_args *step)
{
	bool reads = step->opcode == IORING_OP_READ || step->opcode == IORING_OP_READ_FIXED;
	bool writes = step->opcode == IORING_OP_WRITE || step->opcode == IORING_OP_WRITE_FIXED;
	bool streams = step->step_flags & COSY_STEP_POSITION;
	u64 addr = cosy_arg(m, step, COSY_FIELD_ADDR), len = cosy_arg(m, step, COSY_FIELD_LEN);
	s64 pos = streams ? position : cosy_arg(m, step, COSY_FIELD_OFF);
	bool again = resumes(m);
	s64 ret;

	expect_no_lock(m);
	if (step->opcode == COSY_OP_JOIN)
		return join(m, step);
	/* The other steps are not modelled, and the oracle does not compare their runs. */
	if (!reads && !writes && step->opcode != IORING_OP_CLOSE)
		return -EOPNOTSUPP;
	/* Another strand may have bound the view anew, but only in a run without a file. */
	if (!(reads ? cosy_writable : cosy_range_ok)(m, addr, len) && (!again || trial->file_open))
		return COSY_BAD_ADDRESS;
	if (pos < 0)
		return -EINVAL;
	ret = begin_step(m, step);
	if (ret)
		return ret;
	if (cosy_arg(m, step, COSY_FIELD_FD) || !trial->file_open)
		return -EBADF;
	if (!reads && !writes) {
		trial->file_open = false;
		return 0;
	}
	m->done = (reads ? read_file : write_file)(m, addr, len, pos);
	if (streams)
		position += m->done;
	return m->done < len && (step->step_flags & COSY_STEP_ALL) ?
	       -COSY_ERROR_END_OF_FILE : m->done;
}

static s64 cosy_lend(struct cosy_machine *m, unsigned int index, const struct cosy_args *step)
{
	bool streams = step->step_flags & COSY_STEP_POSITION;
	s64 pos = streams ? position : cosy_arg(m, step, COSY_FIELD_OFF);
	u64 len = cosy_arg(m, step, COSY_FIELD_LEN), count = readable(len, pos);

	if (index >= m->nr_views || len > m->views[index].size || !count ||
	    (count < len && (step->step_flags & COSY_STEP_ALL)) ||
	    cosy_arg(m, step, COSY_FIELD_FD) || !trial->file_open ||
	    nr_steps + 1 >= trial->max_steps || way_of(m, nr_steps + 1) || !choose(8))
		return COSY_NOT_CACHED;
	resumes(m);
	nr_steps++;
	lend(m, &m->views[index], pos, count);
	if (streams)
		position += count;
	return count;
}

s64 cosy_do_step(struct cosy_machine *m, const struct cosy_op *op)
{
	return cosy_handle_step(m, op, cosy_step);
}

s64 cosy_do_read(struct cosy_machine *m, const struct cosy_op *op)
{
	return cosy_handle_read(m, op, cosy_lend);
}

u64 cosy_clock(u32 clock)
{
	return 0;
}

/* The oracle's memory is not ASan's. */
static void *watched_copy(const void *bytes, size_t len)
{
	return memcpy(malloc(len), bytes, len);
}

/* Returns NULL for a refusal. */
static struct cosy_code *load(void)
{
	union cosy_sqe *sqes = watched_copy(trial->sqes, trial->nr_sqes * sizeof(*sqes));
	u32 *op_of = malloc((trial->nr_sqes + 1) * sizeof(*op_of));
	struct cosy_code *code = NULL;
	struct cosy_shape shape;

	trial->reason = cosy_verify(sqes, trial->nr_sqes, op_of, &shape, &trial->insn);
	if (!trial->reason) {
		code = calloc(1, cosy_code_size(&shape));
		cosy_decode(sqes, trial->nr_sqes, op_of, &shape, code);
		if (trial->compile)
			compile(code, trial->window_bytes, trial->choices);
	}
	free(op_of);
	free(sqes);
	return code;
}

static void digest(const struct cosy_machine *m)
{
	unsigned int i;

	trial->digest = trial->digest * 31 + cosy_spent(m);
	trial->digest = trial->digest * 31 + m->op->origin;
	for (i = 0; i < m->code->nr_regs; i++)
		trial->digest = ror64(trial->digest, 7) * 31 + m->regs[i];
}

/* Goes in slices of every size, so that intrinsics stop and go on anywhere. */
static bool next_slice(struct cosy_machine *m)
{
	if (cosy_spent(m) > COSY_FUEL(trial->patience)) {
		trial->undo_cut_off = cosy_undoing(m);
		cosy_drop_undos(m);
		cosy_abort(m, COSY_REASON_DEADLINE, -ETIME, 0);
		return false;
	}
	cosy_give_slice(m, new_slice(1 << choose(12)));
	return true;
}

static void execute(struct cosy_machine *m)
{
	bool goes_on;

	do {
		enum cosy_stop stop = cosy_execute(m);

		expect_no_lock(m);
		digest(m);
		if (stop == COSY_STOP_SLICE) {
			if (!next_slice(m))
				return;
			goes_on = true;
		} else if (stop == COSY_STOP_STEP && nr_steps >= trial->max_steps) {
			goes_on = cosy_abort(m, COSY_REASON_CANCELED, -ECANCELED, 0) || unwind(m);
		} else {
			goes_on = take_turns(m, stop) || unwind(m);
		}
	} while (goes_on);
}

void cosy_try(struct cosy_trial *new_trial)
{
	struct cosy_machine *m;
	struct cosy_code *code;
	u8 *window, *shared[COSY_MAX_SHARED];
	unsigned int i;

	trial = new_trial;
	position = 0;
	nr_steps = 0;
	code = load();
	if (!code)
		return;

	/* Runs are reused, so whatever the kernel does not set is left over. */
	m = memset(malloc(sizeof(*m)), 0xa5, sizeof(*m));
	m->views = NULL;
	window = watched_copy(trial->window, trial->window_bytes);
	cosy_machine_clear(m);
	cosy_machine_init(m, code, window, trial->window_bytes, trial->budget,
			  new_slice(1 << choose(12)));
	for (i = 0; i < COSY_MAX_SHARED && trial->shared_bytes[i]; i++) {
		shared[i] = watched_copy(trial->shared[i], trial->shared_bytes[i]);
		m->base[COSY_REGION_SHARED - i] = shared[i];
		m->flat[COSY_REGION_SHARED - i] = trial->shared_bytes[i];
	}
	memset(m->regs, 0, code->nr_regs * sizeof(*m->regs));
	memcpy(m->regs + 1, trial->values, trial->nr_values * sizeof(*m->regs));
	schedule_begin(trial->strand_room);
	execute(m);
	trial->undo_cut_off |= schedule_end(m);

	while (i--) {
		memcpy(trial->shared[i], shared[i], trial->shared_bytes[i]);
		free(shared[i]);
	}
	memcpy(trial->window, window, trial->window_bytes);
	trial->nr_values = m->reason ? 0 : m->op->sub;
	memcpy(trial->values, m->regs + 1, trial->nr_values * sizeof(*m->regs));
	trial->insn = m->origin;
	trial->reason = m->reason;
	trial->error = m->error;
	trial->detail = m->reason ? m->detail : 0;
	trial->bound = m->reason == COSY_REASON_BAD_INDEX ? m->bound : 0;
	free(m->views);
	free(m);
	free(window);
	free(code->compiled);
	free(code);
}
