// SPDX-License-Identifier: GPL-2.0
/* Registered buffers, and other pinned memory, as one range of kernel addresses. */
#include <linux/vmalloc.h>

#include "buffer.h"
#include "../memmap.h"

/*
 * @imu must outlive the map. Page tables of the kernel are charged to nobody, so the list of
 * pages, which is as large and is charged to the cgroup, is kept for as long as they are.
 */
bool cosy_map_buffer(struct cosy_buffer *buffer, struct io_mapped_ubuf *imu)
{
	unsigned long nr_pages = DIV_ROUND_UP(offset_in_page(imu->ubuf) + imu->len, PAGE_SIZE);
	unsigned int i, nr = 0;
	struct page **pages;
	u8 *map;

	if (imu->nr_bvecs == 1) {
		*buffer = (struct cosy_buffer){ imu, bvec_virt(&imu->bvec[0]) };
		return true;
	}
	pages = kvmalloc_array(nr_pages, sizeof(*pages), COSY_GFP);
	if (!pages)
		return false;
	for (i = 0; i < imu->nr_bvecs; i++) {
		const struct bio_vec *bvec = &imu->bvec[i];
		struct folio *folio = page_folio(bvec->bv_page);
		unsigned long first = folio_page_idx(folio, bvec->bv_page);
		unsigned long page = bvec->bv_offset / PAGE_SIZE;

		while (page * PAGE_SIZE < bvec->bv_offset + bvec->bv_len && nr < nr_pages)
			pages[nr++] = folio_page(folio, first + page++);
	}
	map = WARN_ON_ONCE(nr != nr_pages) ? NULL : vmap(pages, nr, VM_MAP, PAGE_KERNEL);
	if (map)
		*buffer = (struct cosy_buffer){ imu, map + offset_in_page(imu->ubuf), pages };
	else
		kvfree(pages);
	return map;
}

void cosy_unmap_buffer(struct cosy_buffer *buffer)
{
	if (!buffer->pages)
		return;
	vunmap(PTR_ALIGN_DOWN(buffer->map, PAGE_SIZE));
	kvfree(buffer->pages);
}

/* @user is NULL if there is no limit. Returns 0 or -ENOMEM. */
int cosy_charge_pins(struct user_struct *user, struct mm_struct *mm, unsigned long nr_pages)
{
	if (user && __io_account_mem(user, nr_pages))
		return -ENOMEM;
	atomic64_add(nr_pages, &mm->pinned_vm);
	return 0;
}

void cosy_uncharge_pins(struct user_struct *user, struct mm_struct *mm, unsigned long nr_pages)
{
	if (user)
		__io_unaccount_mem(user, nr_pages);
	atomic64_sub(nr_pages, &mm->pinned_vm);
}

/*
 * Returns the charge, which counts all of a huge page, since a pin keeps all of it. A folio
 * that is mapped again and again takes pins and page tables each time, so it is at least
 * the length.
 */
static unsigned long cosy_fill_buffer(struct io_mapped_ubuf *imu, struct page **pages)
{
	const struct folio *last = NULL;
	unsigned long charge = 0;
	unsigned int i;

	for (i = 0; i < imu->nr_bvecs; i++) {
		struct folio *folio = page_folio(pages[i]);

		bvec_set_page(&imu->bvec[i], pages[i], PAGE_SIZE, 0);
		if (folio != last)
			charge += folio_nr_pages(folio);
		last = folio;
	}
	return max_t(unsigned long, charge, imu->nr_bvecs);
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
		pinned->nr_charged = cosy_fill_buffer(imu, pages);
	} else {
		unpin_user_pages(pages, nr);
	}
	kvfree(pages);
	if (pinned && cosy_map_buffer(&pinned->buffer, &pinned->imu))
		return pinned;
	if (pinned)
		cosy_unpin(pinned);
	return ERR_PTR(-ENOMEM);
}

void cosy_unpin(struct cosy_pinned *pinned)
{
	struct io_mapped_ubuf *imu = &pinned->imu;
	unsigned int i;

	cosy_unmap_buffer(&pinned->buffer);
	for (i = 0; i < imu->nr_bvecs; i++)
		unpin_user_page(imu->bvec[i].bv_page);
	kvfree(pinned);
}
