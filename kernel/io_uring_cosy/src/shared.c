// SPDX-License-Identifier: GPL-2.0
/* Memory that runs and threads share: pinned once, and held by an fd. */
#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/sched/mm.h>

#include "annex.h"
#include "buffer.h"
#include "shared.h"

struct cosy_shared {
	struct cosy_pinned	*pinned;
	struct mm_struct	*mm;
	struct user_struct	*payer;		/* or NULL */
	u32			len;
};

static void cosy_shared_free(struct cosy_shared *shared)
{
	cosy_uncharge_pins(shared->payer, shared->mm, shared->pinned->nr_charged);
	cosy_unpin(shared->pinned);
	free_uid(shared->payer);
	mmdrop(shared->mm);
	kfree(shared);
}

static int cosy_shared_release(struct inode *inode, struct file *file)
{
	cosy_shared_free(file->private_data);
	return 0;
}

static const struct file_operations cosy_shared_fops = {
	.release	= cosy_shared_release,
};

int cosy_register_share(struct io_ring_ctx *ctx, struct cosy_share __user *arg)
{
	struct cosy_pinned *pinned;
	struct cosy_shared *shared;
	struct cosy_share share;
	int ret;

	if (copy_from_user(&share, arg, sizeof(share)))
		return -EFAULT;
	if (share.magic != COSY_MAGIC || !share.len || share.len > COSY_MAX_WINDOW ||
	    !PAGE_ALIGNED(share.addr) || memchr_inv(share.resv, 0, sizeof(share.resv)))
		return -EINVAL;
	if (current->mm != ctx->mm_account)
		return -EFAULT;
	/* Pinning would make the pages, only for them to be refused. */
	if (ctx->user && share.len > rlimit(RLIMIT_MEMLOCK))
		return -ENOMEM;
	pinned = cosy_pin(share.addr, share.len);
	if (IS_ERR(pinned))
		return PTR_ERR(pinned);
	shared = kmalloc(sizeof(*shared), COSY_GFP);
	if (!shared || cosy_charge_pins(ctx->user, current->mm, pinned->nr_charged)) {
		kfree(shared);
		cosy_unpin(pinned);
		return -ENOMEM;
	}
	mmgrab(current->mm);
	*shared = (struct cosy_shared){
		pinned, current->mm, ctx->user ? get_uid(ctx->user) : NULL, share.len,
	};
	ret = anon_inode_getfd("[io_uring_cosy_shared]", &cosy_shared_fops, shared,
			       O_RDONLY | O_CLOEXEC);
	if (ret < 0)
		cosy_shared_free(shared);
	return ret;
}

/* At the start of a run. Returns 0 or a negative errno. */
int cosy_bind_shared(struct cosy_run *run, const s32 *fds, unsigned int nr)
{
	struct cosy_annex *annex = cosy_annex(run);
	unsigned int i;

	if (!annex)
		return -ENOMEM;
	for (i = 0; i < min(nr, COSY_MAX_SHARED); i++) {
		struct file *file = fget(READ_ONCE(fds[i]));
		const struct cosy_shared *shared;

		if (!file)
			return -EBADF;
		annex->shared[annex->nr_shared++] = file;
		if (file->f_op != &cosy_shared_fops)
			return -EBADF;
		/* The masks trust what is read from here on. */
		barrier_nospec();
		shared = file->private_data;
		/* A futex is known by its process and its address there. */
		if (shared->mm != current->mm || shared->mm != run->req->ctx->mm_account)
			return -EBADF;
		run->m.base[COSY_REGION_SHARED - i] = shared->pinned->buffer.map;
		run->m.flat[COSY_REGION_SHARED - i] = shared->len;
	}
	return 0;
}

/* See cosy_buffer_at(). Also an errand may ask, since this changes only at the run's ends. */
const struct cosy_buffer *cosy_annexed_buffer_at(const struct cosy_run *run, const u8 *at)
{
	unsigned int i;

	for (i = 0; i < run->annex->nr_shared; i++) {
		const struct cosy_shared *shared = run->annex->shared[i]->private_data;

		if ((unsigned long)at - (unsigned long)shared->pinned->buffer.map < shared->len)
			return &shared->pinned->buffer;
	}
	return cosy_cmd(run->req)->buffer;
}
