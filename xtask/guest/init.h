/* SPDX-License-Identifier: MIT OR Apache-2.0 */
#ifndef GUEST_INIT_H
#define GUEST_INIT_H

#include <stdbool.h>
#include <stddef.h>

/* Kinds of frame from the guest to the host. Keep in step with src/vm/channel.rs. */
enum frame {
	FRAME_STDOUT = 'o',
	FRAME_STDERR = 'e',
	FRAME_LEAKS = 'l',	/* part of kmemleak's report */
	FRAME_EXITED = 'x',	/* verdict: one byte, the command's status */
	FRAME_BROKEN = 'b',	/* verdict: why the guest could not do its job */
};

/* The largest payload of a frame, in either direction. */
#define FRAME_MAX 16384

/* How to lay out the guest's file tree. See src/vm/initramfs.rs. */
struct layout {
	const char *type, *options;	/* to mount the disk */
	const char *format;		/* if set, the command that formats a disk in memory */
	const char *usr;		/* if set, the host's folder that stands for /usr */
	bool overlay;			/* /tmp is an overlay, with its layers on the disk */
};

/* channel.c */
int channel_open(void);
void channel_send(enum frame kind, const void *data, size_t len);
size_t channel_receive(char data[FRAME_MAX]);
_Noreturn void channel_verdict(enum frame kind, const void *data, size_t len);
_Noreturn void fail(const char *what, const char *subject);

/* disk.c */
const char *make_memory_disk(const char *format);

/* mounts.c */
void mount_root(const struct layout *layout);
void share_path(const char *entry);

/* command.c */
unsigned char run_command(int port, char **args, char **env);

#endif
