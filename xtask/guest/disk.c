// SPDX-License-Identifier: MIT OR Apache-2.0
/*
 * A disk in the guest's own memory. The virtio disk answers in the host's time,
 * which changes how many instructions the guest spends on the same work.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/loop.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "init.h"

#define DEVICE "/dev/loop0"

/* Returns the device, with an empty file system of two thirds of the memory's size. */
const char *make_memory_disk(const char *format)
{
	int backing = memfd_create("disk", MFD_CLOEXEC), loop = open(DEVICE, O_RDWR | O_CLOEXEC);
	struct sysinfo machine;
	char command[256];

	if (backing < 0 || loop < 0 || sysinfo(&machine) ||
	    ftruncate(backing, machine.totalram * machine.mem_unit / 3 * 2 / 4096 * 4096) ||
	    ioctl(loop, LOOP_SET_FD, backing))
		fail("set up", DEVICE);
	close(backing);
	close(loop);
	snprintf(command, sizeof(command), "PATH=/usr/sbin:/sbin:/usr/bin %s " DEVICE, format);
	if (system(command)) {
		errno = EIO;
		fail("format", DEVICE);
	}
	return DEVICE;
}
