// SPDX-License-Identifier: GPL-2.0
/* Who may run compounds. */
#include <linux/cred.h>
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
