// SPDX-License-Identifier: MIT OR Apache-2.0
/*
 * The guest's first process. It reads a job from the initramfs, sets the
 * machine up, runs the command and sends the host exactly one verdict.
 */
#include <errno.h>
#include <fcntl.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "init.h"

#define KMEMLEAK "/sys/kernel/debug/kmemleak"
/* kmemleak reports no object that is younger than 5 s. */
#define KMEMLEAK_AGE_S 6
/* A closed ring is torn down by a work queue, and a warning from there must reach the log. */
#define TEARDOWN_US 100000

/* Reads a file of NUL-terminated strings into a NULL-terminated array. */
static char **read_strings(const char *path)
{
	FILE *file = fopen(path, "r");
	char **strings = NULL;

	if (!file)
		fail("open", path);
	for (size_t i = 0;; i++) {
		size_t size = 0;

		strings = reallocarray(strings, i + 1, sizeof(*strings));
		if (!strings)
			fail("read", path);
		strings[i] = NULL;
		if (getdelim(&strings[i], &size, '\0', file) < 0) {
			strings[i] = NULL;
			fclose(file);
			return strings;
		}
	}
}

static const char *read_string_if_any(const char *path)
{
	return access(path, F_OK) ? NULL : *read_strings(path);
}

static struct layout read_layout(void)
{
	char **disk = read_strings("/disk");

	return (struct layout) {
		.type = disk[0],
		.options = disk[1],
		.format = read_string_if_any("/memory-disk"),
		.usr = read_string_if_any("/usr"),
		.overlay = !access("/overlay", F_OK),
	};
}

static void start_loopback(void)
{
	struct ifreq request = { .ifr_name = "lo", .ifr_flags = IFF_UP };
	int fd = socket(AF_INET, SOCK_DGRAM, 0);

	if (fd < 0 || ioctl(fd, SIOCSIFFLAGS, &request))
		fail("start", "the loopback interface");
	close(fd);
}

static void raise_file_limit(void)
{
	const struct rlimit limit = { .rlim_cur = 65536, .rlim_max = 1048576 };

	if (setrlimit(RLIMIT_NOFILE, &limit))
		fail("raise", "RLIMIT_NOFILE");
}

static void tell_kmemleak(const char *order)
{
	int fd = open(KMEMLEAK, O_WRONLY);

	if (fd < 0 || write(fd, order, strlen(order)) < 0)
		fail("write to", KMEMLEAK);
	close(fd);
}

/* An object counts as leaked once two scans have found it unreferenced and unchanged. */
static void report_leaks(void)
{
	char data[FRAME_MAX];
	ssize_t n;
	int fd;

	tell_kmemleak("scan");
	sleep(KMEMLEAK_AGE_S);
	tell_kmemleak("scan");
	fd = open(KMEMLEAK, O_RDONLY);
	while ((n = read(fd, data, sizeof(data))) > 0)
		channel_send(FRAME_LEAKS, data, n);
	if (n < 0)
		fail("read", KMEMLEAK);
}

int main(void)
{
	char **args, **env, **dir, **shares;
	struct layout layout;
	unsigned char status;
	int port, scan;

	mkdir("/dev", 0755);
	if (mount("devtmpfs", "/dev", "devtmpfs", 0, NULL))
		fail("mount", "/dev");
	port = channel_open();
	args = read_strings("/args");
	env = read_strings("/env");
	dir = read_strings("/dir");
	shares = read_strings("/shares");
	scan = !access("/scan-for-leaks", F_OK);
	layout = read_layout();

	mount_root(&layout);
	for (; *shares; shares++)
		share_path(*shares);
	start_loopback();
	raise_file_limit();
	if (scan)
		tell_kmemleak("scan=off");
	if (chdir(*dir))
		fail("enter", *dir);

	status = run_command(port, args, env);
	usleep(TEARDOWN_US);
	if (scan)
		report_leaks();
	channel_verdict(FRAME_EXITED, &status, 1);
}
