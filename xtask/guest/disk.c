// SPDX-License-Identifier: MIT OR Apache-2.0
/*
 * A disk in the guest's own memory. The virtio disk answers in the host's time,
 * which changes how many instructions the guest spends on the same work.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/loop.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "init.h"

#define DEVICE "/dev/loop0"
#define FORMAT "PATH=/usr/sbin:/sbin:/usr/bin mke2fs -q -F -t ext4 -b 4096 -m 0 " \
	       "-E nodiscard,lazy_itable_init=1,lazy_journal_init=1 " DEVICE

/* Returns the device, with an empty ext4 of two thirds of the memory's size. */
const char *make_memory_disk(void)
{
	int backing = memfd_create("disk", MFD_CLOEXEC), loop = open(DEVICE, O_RDWR | O_CLOEXEC);
	struct sysinfo machine;

	if (backing < 0 || loop < 0 || sysinfo(&machine) ||
	    ftruncate(backing, machine.totalram * machine.mem_unit / 3 * 2 / 4096 * 4096) ||
	    ioctl(loop, LOOP_SET_FD, backing))
		fail("set up", DEVICE);
	close(backing);
	close(loop);
	if (system(FORMAT)) {
		errno = EIO;
		fail("run mke2fs on", DEVICE);
	}
	return DEVICE;
}
