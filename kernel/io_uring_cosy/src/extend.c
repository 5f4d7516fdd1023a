// SPDX-License-Identifier: GPL-2.0
/*
 * A window that reaches beyond its registered buffer. The first access past what is
 * pinned stops the machine, with no effect. The window is then pinned anew at twice the
 * size, as a buffer that only this run knows, and the access is made again.
 */
#include <linux/mm.h>

#include "file_io.h"
#include "../memmap.h"

#define COSY_LEAST_EXTENSION	SZ_64K

/* A run that may block already holds its reference to @registered. */
struct cosy_extension {
	struct io_mapped_ubuf	*registered;
	struct io_mapped_ubuf	imu;
};

static struct cosy_extension *cosy_extension_of(const struct io_cosy *cmd)
{
	return container_of(cmd->imu, struct cosy_extension, imu);
}

/*
 * Sets ->acct_pages, which counts all of a huge page, since a pin keeps all of it. A folio
 * that is mapped again and again takes pins and page tables each time, so it is at least
 * the length.
 */
static void cosy_fill_buffer(struct io_mapped_ubuf *imu, struct page **pages)
{
	const struct folio *last = NULL;
	unsigned int i;

	for (i = 0; i < imu->nr_bvecs; i++) {
		struct folio *folio = page_folio(pages[i]);

		bvec_set_page(&imu->bvec[i], pages[i], PAGE_SIZE, 0);
		if (folio != last)
			imu->acct_pages += folio_nr_pages(folio);
		last = folio;
	}
	imu->acct_pages = max_t(unsigned long, imu->acct_pages, imu->nr_bvecs);
}

static struct cosy_extension *cosy_pin(u64 addr, u32 len)
{
	struct cosy_extension *extension;
	struct page **pages;
	int nr;

	pages = io_pin_pages(addr, len, &nr);
	if (IS_ERR(pages))
		return ERR_CAST(pages);
	extension = kvzalloc(struct_size(extension, imu.bvec, nr), COSY_GFP);
	if (extension) {
		struct io_mapped_ubuf *imu = &extension->imu;

		imu->ubuf = addr & PAGE_MASK;
		imu->len = nr * PAGE_SIZE;
		imu->nr_bvecs = nr;
		imu->folio_shift = PAGE_SHIFT;
		cosy_fill_buffer(imu, pages);
	} else {
		unpin_user_pages(pages, nr);
	}
	kvfree(pages);
	return extension ?: ERR_PTR(-ENOMEM);
}

static void cosy_unpin(struct cosy_extension *extension)
{
	struct io_mapped_ubuf *imu = &extension->imu;
	unsigned int i;

	io_cosy_unmap(imu);
	for (i = 0; i < imu->nr_bvecs; i++)
		unpin_user_page(imu->bvec[i].bv_page);
	kvfree(extension);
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
	struct cosy_extension *new, *old = run->extended ? cosy_extension_of(cmd) : NULL;
	unsigned long paid = old ? old->imu.acct_pages : 0;
	u64 addr = cosy_user_address(run, m->base[COSY_REGION_WINDOW]);
	u32 len = max_t(u32, 2 * m->flat[COSY_REGION_WINDOW], COSY_LEAST_EXTENSION);

	if (current->mm != ctx->mm_account)
		return -EFAULT;
	len = min(len, cmd->reach);
	new = cosy_pin(addr, len);
	if (IS_ERR(new))
		return PTR_ERR(new);
	new->imu.acct_pages = max(new->imu.acct_pages, paid);
	new->imu.cosy_map = cosy_map_buffer(&new->imu);
	if (!new->imu.cosy_map || io_account_mem(ctx, new->imu.acct_pages - paid)) {
		cosy_unpin(new);
		return -ENOMEM;
	}
	cosy_move_window(m, new->imu.cosy_map + offset_in_page(addr), len);
	m->extensible = len < cmd->reach;
	new->registered = old ? old->registered : cmd->imu;
	cmd->imu = &new->imu;
	run->extended = true;
	if (old)
		cosy_unpin(old);
	return 0;
}

/* For a run that has ended. Its frame is in the registered buffer. */
void cosy_drop_extension(struct cosy_run *run)
{
	struct io_cosy *cmd = cosy_cmd(run->req);
	struct cosy_extension *extension = cosy_extension_of(cmd);

	cmd->imu = extension->registered;
	run->extended = false;
	io_unaccount_mem(run->req->ctx, extension->imu.acct_pages);
	cosy_unpin(extension);
}
