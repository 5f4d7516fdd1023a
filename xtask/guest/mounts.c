// SPDX-License-Identifier: MIT OR Apache-2.0
/* The guest's file tree: the host's root, read-only, with a disk of its own at /tmp. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "init.h"

/* HOST followed by a path under /tmp names the host's file of that path. */
#define HOST "/run/host"
#define DISK "/run/disk"

static void make_dir(const char *path)
{
	if (mkdir(path, 0755) && errno != EEXIST && errno != EROFS)
		fail("create", path);
}

static void make_parents(const char *path)
{
	char parent[PATH_MAX];

	for (const char *end = path; (end = strchr(end + 1, '/'));) {
		snprintf(parent, sizeof(parent), "%.*s", (int)(end - path), path);
		make_dir(parent);
	}
}

static void mount_at(const char *source, const char *target, const char *type,
		     unsigned long flags, const char *options)
{
	make_dir(target);
	if (mount(source, target, type, flags, options))
		fail("mount", target);
}

static void mount_if_built(const char *type, const char *target)
{
	if (mount(type, target, type, 0, NULL) && errno != ENODEV && errno != ENOENT)
		fail("mount", target);
}

static void make_link(const char *target, const char *path)
{
	if (symlink(target, path) && errno != EEXIST)
		fail("create", path);
}

static void mount_kernel_files(void)
{
	mount_at("proc", "/proc", "proc", 0, NULL);
	mount_at("sysfs", "/sys", "sysfs", 0, NULL);
	mount_at("devtmpfs", "/dev", "devtmpfs", 0, NULL);
	mount_at("devpts", "/dev/pts", "devpts", 0, "ptmxmode=0666");
	mount_at("tmpfs", "/dev/shm", "tmpfs", 0, "mode=1777");
	mount_at("tmpfs", "/run", "tmpfs", 0, "mode=0755");
	mount_if_built("debugfs", "/sys/kernel/debug");
	mount_if_built("tracefs", "/sys/kernel/tracing");
	mount_if_built("securityfs", "/sys/kernel/security");
	mount_if_built("cgroup2", "/sys/fs/cgroup");
	make_link("/proc/self/fd", "/dev/fd");
	make_link("/proc/self/fd/0", "/dev/stdin");
	make_link("/proc/self/fd/1", "/dev/stdout");
	make_link("/proc/self/fd/2", "/dev/stderr");
}

/* The layers get plain names, since mount options cannot hold every path. */
static void overlay_dir(const char *source, const char *path)
{
	static unsigned int count;
	char layers[32];

	snprintf(layers, sizeof(layers), DISK "/overlay%u", count++);
	make_dir(layers);
	if (chdir(layers))
		fail("enter", layers);
	make_dir("upper");
	make_dir("work");
	mount_at(source, "lower", NULL, MS_BIND, NULL);
	mount_at("overlay", path, "overlay", 0, "lowerdir=lower,upperdir=upper,workdir=work");
}

static void mount_tmp(const struct layout *layout)
{
	const char *device = layout->format ? make_memory_disk(layout->format) : "/dev/vda";

	make_dir(HOST);
	mount_at("/tmp", HOST "/tmp", NULL, MS_BIND, NULL);

	mount_at(device, DISK, layout->type, 0, layout->options);
	make_dir(DISK "/tmp");
	if (layout->overlay)
		overlay_dir(DISK "/tmp", "/tmp");
	else
		mount_at(DISK "/tmp", "/tmp", NULL, MS_BIND, NULL);
	if (chmod("/tmp", 01777))
		fail("change the mode of", "/tmp");
}

void mount_root(const struct layout *layout)
{
	mount_at("host", "/host", "9p", MS_RDONLY,
		 "trans=virtio,version=9p2000.L,msize=512000,cache=loose");
	if (chdir("/host") || mount(".", "/", NULL, MS_MOVE, NULL) || chroot("."))
		fail("switch to", "the host's root");
	if (layout->usr)
		mount_at(layout->usr, "/usr", NULL, MS_BIND, NULL);
	mount_kernel_files();
	mount_tmp(layout);
}

static void copy_file(const char *source, const char *path)
{
	int from = open(source, O_RDONLY), to;
	struct stat status;
	ssize_t n;

	if (from < 0 || fstat(from, &status))
		fail("read the host's", path);
	to = open(path, O_WRONLY | O_CREAT | O_EXCL, status.st_mode & 0777);
	if (to < 0)
		fail("create", path);
	while ((n = sendfile(to, from, NULL, 1 << 30)) > 0)
		;
	if (n < 0)
		fail("copy", path);
	close(from);
	close(to);
}

/* An entry is a letter for the manner, then a path under /tmp. See src/vm/shares.rs. */
void share_path(const char *entry)
{
	const char *path = entry + 1;
	char source[PATH_MAX];

	snprintf(source, sizeof(source), HOST "%s", path);
	make_parents(path);
	if (entry[0] == 'o')
		overlay_dir(source, path);
	else if (entry[0] == 'c')
		copy_file(source, path);
	else
		make_link(source, path);
}
