// SPDX-License-Identifier: GPL-2.0
/* Registered buffers, and other pinned memory, as one range of kernel addresses. */
#include <linux/vmalloc.h>

#include "run.h"
#include "../memmap.h"

/* The buffer's pages are pinned for as long as @imu lives, and so is this map. */
static u8 *cosy_map_buffer(struct io_mapped_ubuf *imu)
{
	unsigned int i, nr = 0, skip = offset_in_page(imu->ubuf);
	unsigned int nr_pages = DIV_ROUND_UP(skip + imu->len, PAGE_SIZE);
	struct page **pages;
	u8 *map;

	if (imu->nr_bvecs == 1)
		return bvec_virt(&imu->bvec[0]);
	pages = kvmalloc_array(nr_pages, sizeof(*pages), GFP_KERNEL_ACCOUNT);
	if (!pages)
		return NULL;
	for (i = 0; i < imu->nr_bvecs; i++) {
		const struct bio_vec *bvec = &imu->bvec[i];
		unsigned int page = bvec->bv_offset / PAGE_SIZE;

		while (page * PAGE_SIZE < bvec->bv_offset + bvec->bv_len && nr < nr_pages)
			pages[nr++] = nth_page(bvec->bv_page, page++);
	}
	map = WARN_ON_ONCE(nr != nr_pages) ? NULL : vmap(pages, nr, VM_MAP, PAGE_KERNEL);
	kvfree(pages);
	return map ? map + skip : NULL;
}

static void cosy_unmap_buffer(u8 *map)
{
	if (is_vmalloc_addr(map))
		vunmap(PTR_ALIGN_DOWN(map, PAGE_SIZE));
}

void io_cosy_unmap(struct io_mapped_ubuf *imu)
{
	cosy_unmap_buffer(imu->cosy_map);
}

/*
 * A huge page is charged once however many buffers share it, but each buffer has
 * its own page tables. Those of a buffer that paid for all its pages are 0.2%.
 */
static unsigned long cosy_unpaid_tables(const struct io_mapped_ubuf *imu)
{
	if (imu->nr_bvecs == 1 || imu->acct_pages >= imu->len >> PAGE_SHIFT)
		return 0;
	return DIV_ROUND_UP(imu->len, PMD_SIZE);
}

/* Rings that cloned the buffer share @imu, but not a lock. */
u8 *cosy_install_map(struct io_ring_ctx *ctx, struct io_mapped_ubuf *imu)
{
	unsigned long tables = cosy_unpaid_tables(imu);
	u8 *map;

	if (io_account_mem(ctx, tables))
		return NULL;
	map = cosy_map_buffer(imu);
	if (map && !cmpxchg(&imu->cosy_map, NULL, map)) {
		imu->acct_pages += tables;
		return map;
	}
	cosy_unmap_buffer(map);
	io_unaccount_mem(ctx, tables);
	return READ_ONCE(imu->cosy_map);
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

/* Returns the pages, mapped and not yet paid for, or an ERR_PTR(). */
struct cosy_pinned *cosy_pin(u64 addr, u32 len)
{
	struct cosy_pinned *pinned;
	struct page **pages;
	int nr;

	pages = io_pin_pages(addr, len, &nr);
	if (IS_ERR(pages))
		return ERR_CAST(pages);
	pinned = kvzalloc(struct_size(pinned, imu.bvec, nr), COSY_GFP);
	if (pinned) {
		struct io_mapped_ubuf *imu = &pinned->imu;

		imu->ubuf = addr & PAGE_MASK;
		imu->len = nr * PAGE_SIZE;
		imu->nr_bvecs = nr;
		imu->folio_shift = PAGE_SHIFT;
		cosy_fill_buffer(imu, pages);
		imu->cosy_map = cosy_map_buffer(imu);
	} else {
		unpin_user_pages(pages, nr);
	}
	kvfree(pages);
	if (pinned && pinned->imu.cosy_map)
		return pinned;
	if (pinned)
		cosy_unpin(pinned);
	return ERR_PTR(-ENOMEM);
}

void cosy_unpin(struct cosy_pinned *pinned)
{
	struct io_mapped_ubuf *imu = &pinned->imu;
	unsigned int i;

	io_cosy_unmap(imu);
	for (i = 0; i < imu->nr_bvecs; i++)
		unpin_user_page(imu->bvec[i].bv_page);
	kvfree(pinned);
}
