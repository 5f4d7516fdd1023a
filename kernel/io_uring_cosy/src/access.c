// SPDX-License-Identifier: GPL-2.0
/* Who may run compounds, and with whose rights. */
#include <linux/cred.h>
#include <linux/sched/signal.h>
#include <linux/sysctl.h>

#include "run.h"

enum {
	COSY_FOR_NOBODY,
	COSY_FOR_GROUP,		/* and for CAP_SYS_ADMIN */
	COSY_FOR_EVERYONE,
};

int sysctl_io_uring_cosy __read_mostly = COSY_FOR_GROUP;
int sysctl_io_uring_cosy_group __read_mostly = -1;

static bool cosy_check_access(int mode, int group)
{
	kgid_t gid = make_kgid(&init_user_ns, group);

	if (mode != COSY_FOR_GROUP)
		return mode == COSY_FOR_EVERYONE;
	return (gid_valid(gid) && in_group_p(gid)) ||
	       ns_capable_noaudit(&init_user_ns, CAP_SYS_ADMIN);
}

/* The ring holds the credentials that it allows, so that no others can take their address. */
bool cosy_allow(struct io_cosy_ring *ring)
{
	int mode = READ_ONCE(sysctl_io_uring_cosy);
	int group = READ_ONCE(sysctl_io_uring_cosy_group);

	if (!cosy_check_access(mode, group))
		return false;
	put_cred(ring->allowed_cred);
	ring->allowed_cred = get_current_cred();
	ring->allowed_mode = mode;
	ring->allowed_group = group;
	return true;
}

/*
 * The C library changes the credentials of all threads that it knows, so any of them
 * can stand for one that has ended. The caller is an io thread of the same process.
 */
struct task_struct *cosy_heir(struct task_struct *creator)
{
	struct task_struct *thread;

	for_each_thread(current, thread)
		if (!(READ_ONCE(thread->flags) & (PF_IO_WORKER | PF_USER_WORKER | PF_EXITING)))
			return thread;
	return creator;
}

static const struct cred *cosy_get_user_creds(struct io_ring_ctx *ctx,
					      struct task_struct *submitter)
{
	guard(rcu)();
	return get_task_cred(cosy_user_thread(ctx, submitter));
}

/* For the SQPOLL thread, whose own credentials are those that the creator had at first */
bool cosy_creator_allowed(struct io_ring_ctx *ctx)
{
	const struct cred *creds, *own;
	bool allowed;

	rcu_read_lock();
	creds = __task_cred(cosy_user_thread(ctx, current));
	rcu_read_unlock();
	if (likely(creds == current_cred()))
		return cosy_allowed(ctx->cosy);

	creds = cosy_get_user_creds(ctx, current);
	own = override_creds(creds);
	allowed = cosy_allowed(ctx->cosy);
	revert_creds(own);
	put_cred(creds);
	return allowed;
}

/* From its next ->issue on, @req has the credentials that its user's thread has now. */
void cosy_adopt_creds(struct io_kiocb *req)
{
	const struct cred *creds = cosy_get_user_creds(req->ctx, req->task);

	if (req->flags & REQ_F_CREDS)
		put_cred(req->creds);
	req->creds = creds;
	req->flags |= REQ_F_CREDS;
}

#ifdef CONFIG_SYSCTL
static struct ctl_table cosy_sysctls[] = {
	{
		.procname	= "io_uring_cosy",
		.data		= &sysctl_io_uring_cosy,
		.maxlen		= sizeof(sysctl_io_uring_cosy),
		.mode		= 0644,
		.proc_handler	= proc_dointvec_minmax,
		.extra1		= SYSCTL_ZERO,
		.extra2		= SYSCTL_TWO,
	},
	{
		.procname	= "io_uring_cosy_group",
		.data		= &sysctl_io_uring_cosy_group,
		.maxlen		= sizeof(sysctl_io_uring_cosy_group),
		.mode		= 0644,
		.proc_handler	= proc_dointvec,
	},
};

static int __init cosy_sysctl_init(void)
{
	register_sysctl_init("kernel", cosy_sysctls);
	return 0;
}
device_initcall(cosy_sysctl_init);
#endif
