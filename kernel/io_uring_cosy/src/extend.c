// SPDX-License-Identifier: GPL-2.0
/*
 * A window that reaches beyond its registered buffer. The first access past what is
 * pinned stops the machine, with no effect. The window is then pinned anew at twice the
 * size, as a buffer that only this run knows, and the access is made again.
 */
#include <linux/mm.h>

#include "annex.h"
#include "buffer.h"
#include "extend.h"
#include "file_common.h"

#define COSY_LEAST_EXTENSION	SZ_64K

static struct cosy_pinned *cosy_extension_of(const struct io_cosy *cmd)
{
	return container_of(cmd->buffer, struct cosy_pinned, buffer);
}

static void cosy_move_window(struct cosy_machine *m, u8 *window, u32 len)
{
	unsigned int i;

	/* A machine that has stopped has no loan, so each view is just its backing. */
	for (i = 0; i < m->nr_views; i++) {
		struct cosy_view *view = &m->views[i];

		view->backing = window + (view->backing - m->base[COSY_REGION_WINDOW]);
		m->base[COSY_REGION_VIEW + i] = view->backing;
	}
	m->base[COSY_REGION_WINDOW] = window;
	m->flat[COSY_REGION_WINDOW] = len;
	/* No access may pair the new length with the old base. */
	barrier_nospec();
}

/* After COSY_STOP_EXTEND, where the run may block. Returns 0 or a negative errno. */
int cosy_extend(struct cosy_run *run)
{
	struct io_cosy *cmd = cosy_cmd(run->req);
	struct io_ring_ctx *ctx = run->req->ctx;
	struct cosy_machine *m = &run->m;
	struct cosy_pinned *new, *old = run->extended ? cosy_extension_of(cmd) : NULL;
	/* What other strands have in flight may use the old pins, which then stay paid for. */
	bool in_use = run->stranded && run->annex->nr_waiting;
	unsigned long paid = old && !in_use ? old->nr_charged : 0;
	u64 addr = cosy_user_address(run, m->base[COSY_REGION_WINDOW]);
	u32 len = max_t(u32, 2 * m->flat[COSY_REGION_WINDOW], COSY_LEAST_EXTENSION);

	if (current->mm != ctx->mm_account)
		return -EFAULT;
	len = min(len, cmd->reach);
	new = cosy_pin(addr, len);
	if (IS_ERR(new))
		return PTR_ERR(new);
	new->nr_charged = max(new->nr_charged, paid);
	if (cosy_charge_pins(ctx->user, ctx->mm_account, new->nr_charged - paid)) {
		cosy_unpin(new);
		return -ENOMEM;
	}
	cosy_move_window(m, new->buffer.map + offset_in_page(addr), len);
	m->extensible = len < cmd->reach;
	/* A run that may block already holds its reference to this. */
	new->registered = old ? old->registered : cmd->buffer;
	new->retired = !old || in_use ? old : old->retired;
	cmd->buffer = &new->buffer;
	run->extended = true;
	if (old && !in_use)
		cosy_unpin(old);
	return 0;
}

/* For a run that has ended. Its frame is in the registered buffer. */
void cosy_drop_extension(struct cosy_run *run)
{
	struct io_cosy *cmd = cosy_cmd(run->req);
	struct cosy_pinned *extension = cosy_extension_of(cmd);
	struct io_ring_ctx *ctx = run->req->ctx;

	cmd->buffer = extension->registered;
	run->extended = false;
	while (extension) {
		struct cosy_pinned *retired = extension->retired;

		cosy_uncharge_pins(ctx->user, ctx->mm_account, extension->nr_charged);
		cosy_unpin(extension);
		extension = retired;
	}
}
