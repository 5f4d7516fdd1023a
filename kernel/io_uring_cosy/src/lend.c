// SPDX-License-Identifier: GPL-2.0
/* The handler of a read to a view, which borrows cached pages if it can. */
#include <trace/events/io_uring_cosy.h>

#include "cached.h"
#include "machine_read.h"

/*
 * overlayfs checks its layer's file with the mounter's rights, and notifies those who
 * watch it, only for a read that has bytes. So read one, if its page is there to be lent.
 */
static bool cosy_may_read_layer(struct cosy_run *run, const struct cosy_args *step,
				struct file *file, struct inode *layer)
{
	bool streams = step->step_flags & COSY_STEP_POSITION;
	struct kiocb kiocb = {
		.ki_filp = file,
		.ki_pos = streams ? READ_ONCE(file->f_pos) : cosy_field(run, step, OFF),
		.ki_flags = IOCB_NOWAIT,
	};
	struct cosy_page page;
	struct iov_iter iter;
	u8 byte;

	if (!cosy_get_page(layer->i_mapping, (u64)kiocb.ki_pos >> PAGE_SHIFT, &page))
		return false;
	folio_put(page.owner);
	/* tmpfs refuses the flag, and has no need of it for a page that is there. */
	if (layer->i_sb->s_magic == TMPFS_MAGIC)
		kiocb.ki_flags = 0;
	iov_iter_kvec(&iter, ITER_DEST, &(struct kvec){ &byte, 1 }, 1, 1);
	return file->f_op->read_iter(&kiocb, &iter) == 1;
}

static __always_inline s64 cosy_lend_slot(struct cosy_machine *m, unsigned int index,
					  const struct cosy_args *step, struct file *file,
					  bool guarded)
{
	struct cosy_run *run = cosy_run_of(m);
	struct cosy_cached read = {
		run, step, file, cosy_field(run, step, LEN), true, &m->views[index],
		COSY_REGION_VIEW + index, NULL, guarded, guarded ? file_inode(file) : NULL,
	};
	bool layered = guarded && sb_is_overlay(read.inode->i_sb);
	s64 count;

	if (unlikely(read.len - 1 >= read.view->size || (READ_ONCE(run->events) & run->stop_on)))
		return COSY_NOT_CACHED;
	if (unlikely(layered)) {
		read.inode = d_local_layer(file->f_path.dentry, D_REAL_DATA);
		if (!read.inode || !cosy_cache_kind(read.inode))
			return COSY_NOT_CACHED;
	}
	if (read.view->lender != file) {
		if (unlikely(m->lent))
			cosy_end_loan(m, 0);
		if (unlikely(!cosy_may_read(run, file) ||
			     (layered && !cosy_may_read_layer(run, step, file, read.inode))))
			return COSY_NOT_CACHED;
	}
	count = guarded ? cosy_guarded_read(read) : cosy_cached_read(read);
	if (likely(count >= 0)) {
		run->nr_steps++;
		trace_io_uring_cosy_step(run->req, step->opcode, count);
	}
	return count;
}

static noinline s64 cosy_lend_guarded(struct cosy_machine *m, unsigned int index,
				      const struct cosy_args *step, struct file *file)
{
	return cosy_lend_slot(m, index, step, file, true);
}

static __always_inline s64 cosy_lend(struct cosy_machine *m, unsigned int index,
				     const struct cosy_args *step)
{
	struct cosy_run *run = cosy_run_of(m);
	unsigned long slot = cosy_slot(run, cosy_field(run, step, FD));

	if (likely(cosy_reads_cache(slot, COSY_SLOT_CACHED)))
		return cosy_lend_slot(m, index, step, cosy_slot_file(slot), false);
	if (cosy_reads_cache(slot, COSY_SLOT_GUARDED))
		return cosy_lend_guarded(m, index, step, cosy_slot_file(slot));
	return COSY_NOT_CACHED;
}

s64 cosy_do_read(struct cosy_machine *m, const struct cosy_op *op)
{
	return cosy_handle_read(m, op, cosy_lend);
}
