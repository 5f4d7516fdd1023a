// SPDX-License-Identifier: GPL-2.0
/* Reads that are a copy from one cached page. */
#include <linux/fsnotify.h>

#include "page_cache.h"
#include "step.h"

/* For a read that has passed rw_verify_area(). Returns the count, or COSY_NOT_CACHED. */
s64 cosy_cached_read(struct cosy_run *run, struct cosy_io *io)
{
	struct file *file = io->file;
	loff_t size = i_size_read(file_inode(file));
	u64 count = io->pos < size ? min_t(u64, io->len, size - io->pos) : 0;
	unsigned int skip = offset_in_page(io->pos);
	struct cosy_page page;

	if (unlikely((file->f_iocb_flags & IOCB_DIRECT) || !io->len) ||
	    skip + count > PAGE_SIZE || !cosy_is_up(file))
		return COSY_NOT_CACHED;
	if (count) {
		if (!cosy_get_pages(file, io->pos, count, &page, 1))
			return COSY_NOT_CACHED;
		memcpy(cosy_poke(&run->m, io->addr), page.data + skip, count);
		folio_put(page.owner);
	}
	cosy_accessed(file);
	run->m.fuel -= COSY_BYTES_FUEL(count);
	return count;
}

/* A read, with a short way from an offset */
s64 cosy_step_read(struct cosy_run *run, const struct cosy_args *step)
{
	unsigned long slot = cosy_slot(run, cosy_field(run, step, FD));
	u64 addr = cosy_field(run, step, ADDR), len = cosy_field(run, step, LEN);
	loff_t pos = cosy_field(run, step, OFF);
	struct file *file = cosy_slot_file(slot);
	struct cosy_page page;
	u8 *to;

	if (unlikely(run->direct_done))
		return cosy_end_direct_read(run, step);
	if (unlikely(!cosy_has_short_way(slot)))
		return cosy_uncached_read(run, step, file);
	/* The position's offset is -1. */
	if (run->m.done || addr >> COSY_REGION_SHIFT || len - 1 >= PAGE_SIZE ||
	    !cosy_whole(&run->m, addr, &len, &to) || !cosy_get_block(file, pos, len, &page))
		return cosy_read(run, step);
	if (unlikely(!cosy_may_read(file))) {
		folio_put(page.owner);
		return cosy_read(run, step);
	}
	len = array_index_nospec(len, PAGE_SIZE - offset_in_page(pos) + 1);
	memcpy(to, page.data + offset_in_page(pos), len);
	folio_put(page.owner);
	cosy_accessed(file);
	fsnotify_access(file);
	run->m.fuel -= COSY_BYTES_FUEL(len);
	return len;
}
