// SPDX-License-Identifier: MIT OR Apache-2.0
/*
 * Runs the command on three pipes and relays them. While the command is
 * silent, init sleeps in poll() and adds nothing to an instruction count.
 */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "init.h"

enum { STDIN, STDOUT, STDERR, PORT, CHILDREN, WATCHED };

/* Input from the host that the command's pipe has not yet taken. */
struct input {
	int pipe;
	size_t start, end;
	char data[FRAME_MAX];
};

static _Noreturn void exec_command(int pipes[3][2], char **args, char **env)
{
	sigset_t none;
	int status;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	setsid();
	dup2(pipes[STDIN][0], 0);
	dup2(pipes[STDOUT][1], 1);
	dup2(pipes[STDERR][1], 2);
	environ = env;
	execvp(args[0], args);
	status = errno == ENOENT ? 127 : 126;
	dprintf(2, "cannot run %s in the guest: %m\n", args[0]);
	_exit(status);
}

/* Returns the command's pid, and our end of each of its pipes in @ends. */
static pid_t spawn(char **args, char **env, int ends[3])
{
	int pipes[3][2];
	pid_t pid;

	/* The mode lets a command that has dropped root open /dev/stdout. */
	for (int i = 0; i < 3; i++)
		if (pipe2(pipes[i], O_CLOEXEC) || fchmod(pipes[i][0], 0666))
			fail("create", "a pipe");
	pid = fork();
	if (pid < 0)
		fail("fork", args[0]);
	if (!pid)
		exec_command(pipes, args, env);
	for (int i = 0; i < 3; i++) {
		ends[i] = pipes[i][i == STDIN];
		close(pipes[i][i != STDIN]);
		fcntl(ends[i], F_SETFL, O_NONBLOCK);
	}
	return pid;
}

/* Returns whether there was output. At its end, stops watching the pipe. */
static bool relay_output(struct pollfd *pipe, enum frame kind)
{
	static char data[FRAME_MAX];
	ssize_t n = read(pipe->fd, data, sizeof(data));

	if (n > 0)
		channel_send(kind, data, n);
	else if (!n)
		pipe->fd = -1;
	return n > 0;
}

/* Watches the port while @input is empty, and the pipe while it is not. */
static void relay_input(struct input *input, struct pollfd *watched, int port)
{
	bool ended = false;

	if (watched[PORT].revents) {
		input->start = 0;
		input->end = channel_receive(input->data);
		ended = !input->end;
	} else {
		ssize_t n = write(input->pipe, input->data + input->start,
				  input->end - input->start);

		if (n > 0)
			input->start += n;
		else
			ended = errno != EAGAIN;
	}
	if (ended)
		close(input->pipe);
	watched[PORT].fd = !ended && input->start == input->end ? port : -1;
	watched[STDIN].fd = !ended && input->start < input->end ? input->pipe : -1;
}

/* Reaps orphans too. Returns the command's status as a shell gives it, or -1 if it still runs. */
static int reap(int signals, pid_t command)
{
	struct signalfd_siginfo info;
	int status;
	pid_t pid;

	if (read(signals, &info, sizeof(info)) < 0)
		fail("read", "a signal");
	while ((pid = waitpid(-1, &status, WNOHANG)) > 0)
		if (pid == command)
			return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
	return -1;
}

static int watch_children(void)
{
	sigset_t set;
	int fd;

	sigemptyset(&set);
	sigaddset(&set, SIGCHLD);
	sigprocmask(SIG_BLOCK, &set, NULL);
	fd = signalfd(-1, &set, SFD_CLOEXEC);
	if (fd < 0)
		fail("create", "a signalfd");
	return fd;
}

unsigned char run_command(int port, char **args, char **env)
{
	static struct input input;
	int signals = watch_children(), ends[3], status = -1;
	pid_t command = spawn(args, env, ends);
	struct pollfd watched[WATCHED] = {
		[STDIN] = { .fd = -1, .events = POLLOUT },
		[STDOUT] = { .fd = ends[STDOUT], .events = POLLIN },
		[STDERR] = { .fd = ends[STDERR], .events = POLLIN },
		[PORT] = { .fd = port, .events = POLLIN },
		[CHILDREN] = { .fd = signals, .events = POLLIN },
	};

	input.pipe = ends[STDIN];
	while (status < 0) {
		if (poll(watched, WATCHED, -1) < 0)
			fail("poll", "the command");
		if (watched[STDOUT].revents)
			relay_output(&watched[STDOUT], FRAME_STDOUT);
		if (watched[STDERR].revents)
			relay_output(&watched[STDERR], FRAME_STDERR);
		if (watched[STDIN].revents || watched[PORT].revents)
			relay_input(&input, watched, port);
		if (watched[CHILDREN].revents)
			status = reap(signals, command);
	}

	/* A process that SIGKILL cannot end keeps us here, and the host reports a timeout. */
	kill(-1, SIGKILL);
	while (wait(NULL) > 0)
		;
	while (relay_output(&watched[STDOUT], FRAME_STDOUT))
		;
	while (relay_output(&watched[STDERR], FRAME_STDERR))
		;
	return status;
}
