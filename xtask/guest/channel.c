// SPDX-License-Identifier: MIT OR Apache-2.0
/*
 * The link to the host: frames on one virtio-serial port. The verdict travels
 * behind the output, so a host that has the verdict has all the output too.
 */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "init.h"

static int port = -1;

/* The port appears some time after its driver has started. */
int channel_open(void)
{
	glob_t found;

	while (glob("/dev/vport*p1", 0, NULL, &found))
		usleep(1000);
	while ((port = open(found.gl_pathv[0], O_RDWR | O_CLOEXEC)) < 0) {
		if (errno != ENXIO)
			fail("open", found.gl_pathv[0]);
		usleep(1000);
	}
	globfree(&found);

	/* Until the host has connected a read sees an end of file, but a write waits. */
	channel_send(FRAME_STDOUT, "", 0);
	return port;
}

/* Without the port only the console is left. The kernel panics when init exits. */
static _Noreturn void lose_channel(void)
{
	perror("init: the port to the host");
	_exit(1);
}

/* A frame is its kind, a 16-bit length and the payload. */
void channel_send(enum frame kind, const void *data, size_t len)
{
	static char frame[3 + FRAME_MAX];
	uint16_t len16 = len;

	frame[0] = kind;
	memcpy(frame + 1, &len16, 2);
	memcpy(frame + 3, data, len);
	for (size_t done = 0; done < 3 + len;) {
		ssize_t n = write(port, frame + done, 3 + len - done);

		if (n <= 0)
			lose_channel();
		done += n;
	}
}

static void read_exact(void *data, size_t len)
{
	for (size_t done = 0; done < len;) {
		ssize_t n = read(port, (char *)data + done, len - done);

		if (n <= 0)
			lose_channel();
		done += n;
	}
}

/* The host sends only standard input: a 16-bit length and the bytes. Length 0 ends it. */
size_t channel_receive(char data[FRAME_MAX])
{
	uint16_t len;

	read_exact(&len, sizeof(len));
	if (len > FRAME_MAX) {
		errno = EMSGSIZE;
		fail("read", "standard input");
	}
	read_exact(data, len);
	return len;
}

/* The host ends QEMU. Powering off here could drop frames that are still on their way. */
void channel_verdict(enum frame kind, const void *data, size_t len)
{
	channel_send(kind, data, len);
	for (;;)
		pause();
}

void fail(const char *what, const char *subject)
{
	char text[1024];

	snprintf(text, sizeof(text), "cannot %s %s: %m", what, subject);
	if (port < 0) {
		fprintf(stderr, "init: %s\n", text);
		_exit(1);
	}
	channel_verdict(FRAME_BROKEN, text, strlen(text));
}
