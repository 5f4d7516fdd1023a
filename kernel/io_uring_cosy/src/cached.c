// SPDX-License-Identifier: GPL-2.0
/* Cached reads that copy, and those that take more than a look at one page. */
#include "attempt.h"
#include "cached.h"
#include "loan.h"

static __always_inline s64 cosy_lend_many(const struct cosy_cached read, loff_t pos, u64 count)
{
	unsigned int nr = DIV_ROUND_UP(offset_in_page(pos) + count, PAGE_SIZE), got;
	struct cosy_page *pages = cosy_spare_pages(&read.run->m, read.view, nr);

	if (!pages)
		return COSY_NOT_CACHED;
	got = cosy_get_pages(cosy_mapping(read), pos >> PAGE_SHIFT, pages, nr);
	if (got < nr || cosy_clip(read, pos, count) != count) {
		cosy_put_pages(pages, got);
		return COSY_NOT_CACHED;
	}
	cosy_lend_pages(read, pos, count, pages, nr);
	return count;
}

static __always_inline s64 cosy_read_at(const struct cosy_cached read, loff_t pos)
{
	s64 count = pos < 0 ? COSY_NOT_CACHED : cosy_clip(read, pos, read.len);

	if (count <= 0) {
		if (!count && (!read.lends || !read.view->lender))
			file_accessed(read.file);
		return count;
	}
	if (count <= PAGE_SIZE - offset_in_page(pos))
		return cosy_read_page(read, pos, count);
	if (!read.lends || count > COSY_VIEW_BYTES)
		return COSY_NOT_CACHED;
	return cosy_lend_many(read, pos, count);
}

/* Of any length, also from the file's position and at its end */
static __always_inline s64 cosy_read_anyhow(const struct cosy_cached read)
{
	bool streams = read.step->step_flags & COSY_STEP_POSITION;
	struct file *file = read.file;
	bool shared = streams && file_count(file) > 1;
	loff_t pos;
	s64 count;

	if (shared && !mutex_trylock(&file->f_pos_lock))
		return COSY_NOT_CACHED;
	pos = streams ? file->f_pos : cosy_field(read.run, read.step, OFF);
	count = cosy_read_at(read, pos);
	if (streams && count > 0) {
		/* What a canceled run has read is left for the next reader. */
		if (cosy_begin_attempt(read.run))
			file->f_pos = pos + count;
		else
			count = COSY_NOT_CACHED;
		cosy_end_attempt(read.run);
	}
	if (shared)
		mutex_unlock(&file->f_pos_lock);
	return count;
}

/* Two copies, so that a file which is not guarded pays nothing for those that are */

noinline s64 cosy_anyhow_plain(const struct cosy_cached *from)
{
	struct cosy_cached read = *from;

	read.guarded = false;
	return cosy_read_anyhow(read);
}

noinline s64 cosy_anyhow_guarded(const struct cosy_cached *read)
{
	return cosy_read_anyhow(*read);
}

/* Whether a read into other memory than a view may be a copy from a page, and then where to */
static __always_inline bool cosy_may_copy(struct cosy_cached *read)
{
	u64 addr = cosy_field(read->run, read->step, ADDR);

	read->len = cosy_field(read->run, read->step, LEN);
	return read->len - 1 < COSY_MAX_WINDOW && cosy_region(addr) != COSY_REGION_DATA &&
	       cosy_whole(&read->run->m, addr, &read->len, &read->to) &&
	       cosy_may_read(read->run, read->file);
}

/* These two are for a read that has not begun, of a file that has passed cosy_reads_cache(). */

s64 cosy_copy_cached(struct cosy_run *run, const struct cosy_args *step, struct file *file)
{
	struct cosy_cached read = { run, step, file };

	return cosy_may_copy(&read) ? cosy_cached_read(read) : COSY_NOT_CACHED;
}

s64 cosy_copy_guarded(struct cosy_run *run, const struct cosy_args *step, struct file *file)
{
	struct cosy_cached read = { run, step, file, .guarded = true, file_inode(file) };

	/* The checks of overlayfs cost a whole read. */
	if (sb_is_overlay(read.inode->i_sb) || !cosy_may_copy(&read))
		return COSY_NOT_CACHED;
	return cosy_guarded_read(read);
}
