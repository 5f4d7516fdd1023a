// SPDX-License-Identifier: GPL-2.0
/* Who may run compounds, and with whose rights. */
#include <linux/cred.h>
#include <linux/sched/signal.h>
#include <linux/sysctl.h>

#include "access.h"

enum {
	COSY_FOR_NOBODY,
	COSY_FOR_GROUP,		/* and for CAP_SYS_ADMIN */
	COSY_FOR_EVERYONE,
};

int sysctl_io_uring_cosy __read_mostly = COSY_FOR_GROUP;
int sysctl_io_uring_cosy_group __read_mostly = -1;
int sysctl_io_uring_cosy_jit __read_mostly = 1;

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

static bool cosy_same_users(const struct cred *a, const struct cred *b)
{
	return uid_eq(a->euid, b->euid) && uid_eq(a->fsuid, b->fsuid);
}

/* Whether a holder of @old could have all that @new gives */
static bool cosy_gains_nothing(const struct cred *new, const struct cred *old)
{
	bool same_groups = gid_eq(new->egid, old->egid) && gid_eq(new->fsgid, old->fsgid) &&
			   new->group_info == old->group_info;

	return new->user_ns == old->user_ns &&
	       cap_issubset(new->cap_effective, old->cap_effective) &&
	       (cosy_same_users(new, old) || cap_raised(old->cap_effective, CAP_SETUID)) &&
	       (same_groups || cap_raised(old->cap_effective, CAP_SETGID));
}

/*
 * Under SQPOLL, runs follow the creator as it gives rights up. They never get more than the
 * ring was made with, since others may share it. An heir may be less confined than the
 * creator was, so it only shows that the creator's last credentials are out of date.
 *
 * Needs RCU. Returns NULL if no credentials are right.
 */
const struct cred *cosy_creator_creds(const struct io_ring_ctx *ctx)
{
	const struct cred *creds = __task_cred(ctx->cosy_creator);
	const struct cred *heirs = __task_cred(cosy_user_thread(ctx, NULL));

	if (unlikely(heirs != creds) &&
	    (!cosy_same_users(heirs, creds) || cred_fscmp(heirs, creds) ||
	     !cap_issubset(creds->cap_effective, heirs->cap_effective)))
		return NULL;
	return creds == ctx->sq_creds || cosy_gains_nothing(creds, ctx->sq_creds) ? creds : NULL;
}

/* Returns a reference, or NULL. */
static const struct cred *cosy_get_user_creds(struct io_ring_ctx *ctx,
					      struct task_struct *submitter)
{
	const struct cred *creds;

	guard(rcu)();
	do
		creds = cosy_user_creds(ctx, submitter);
	while (creds && !get_cred_rcu(creds));
	return creds;
}

/*
 * For the SQPOLL thread, which has the ring's credentials. Both those and the creator's
 * must be allowed, and the latter are then the ring's ->allowed_cred.
 */
bool cosy_creator_allowed(struct io_ring_ctx *ctx)
{
	const struct cred *creds, *own;
	bool allowed;

	rcu_read_lock();
	creds = cosy_creator_creds(ctx);
	rcu_read_unlock();
	if (likely(creds == current_cred()))
		return cosy_allowed(ctx->cosy);

	creds = cosy_allowed(ctx->cosy) ? cosy_get_user_creds(ctx, NULL) : NULL;
	if (!creds)
		return false;
	own = override_creds(creds);
	allowed = cosy_allowed(ctx->cosy);
	revert_creds(own);
	put_cred(creds);
	return allowed;
}

/*
 * From its next ->issue on, a tracked run has the credentials that its user has now. The
 * old ones are in force until this ->issue returns, so the ring keeps them for a while.
 */
void cosy_adopt_creds(struct io_kiocb *req)
{
	const struct cred *creds = cosy_get_user_creds(req->ctx, cosy_submitter(req));
	struct io_cosy_ring *ring = req->ctx->cosy;

	lockdep_assert_held(&req->ctx->uring_lock);
	if (!creds)
		return;
	put_cred(ring->retired_cred);
	ring->retired_cred = req->creds;
	req->creds = creds;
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
	{
		.procname	= "io_uring_cosy_jit",
		.data		= &sysctl_io_uring_cosy_jit,
		.maxlen		= sizeof(sysctl_io_uring_cosy_jit),
		.mode		= 0644,
		.proc_handler	= proc_dointvec_minmax,
		.extra1		= SYSCTL_ZERO,
		.extra2		= SYSCTL_ONE,
	},
};

static int __init cosy_sysctl_init(void)
{
	register_sysctl_init("kernel", cosy_sysctls);
	return 0;
}
device_initcall(cosy_sysctl_init);
#endif
