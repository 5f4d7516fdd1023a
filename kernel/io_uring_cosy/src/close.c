// SPDX-License-Identifier: GPL-2.0
/*
 * Closing files. It is done at once, so that it has happened by the next step or the
 * CQE, and in a context that can afford what it may wait for.
 */
#include <linux/fs_nowait.h>
#include <linux/pipe_fs_i.h>
#include <net/af_unix.h>

#include "close.h"
#include "park.h"
#include "step.h"
#include "../../fs/internal.h"

/* What ends a run's waits also leaves a socket to send its last data by itself. */
static bool cosy_in_haste(const struct cosy_run *run)
{
	return (READ_ONCE(run->events) & (COSY_EV_CANCEL | COSY_EV_DYING)) || cosy_hurried(run) ||
	       ktime_get() >= cosy_cmd(run->req)->deadline;
}

static bool cosy_lingers(const struct sock *sk)
{
	return sock_flag(sk, SOCK_LINGER) && READ_ONCE(sk->sk_lingertime);
}

static bool cosy_socket_closes_at_once(const struct cosy_run *run, struct sock *sk)
{
	/* Files that were sent to it and never received are closed with it. */
	if (sk->sk_family == AF_UNIX)
		return !atomic_read(&unix_sk(sk)->scm_stat.nr_fds);
	return sk_is_inet(sk) && (!cosy_lingers(sk) || cosy_in_haste(run));
}

/* Whether the run's context can afford to flush @file and to drop its last reference */
bool cosy_may_close(const struct cosy_run *run, struct file *file)
{
	const struct inode *inode = file_inode(file);
	struct socket *sock;

	if (cosy_may_stall(run))
		return true;
	sock = S_ISSOCK(inode->i_mode) ? sock_from_file(file) : NULL;
	if (sock)
		return !sock->sk || cosy_socket_closes_at_once(run, sock->sk);
	/* splice() keeps a pipe's lock while it waits for the other file. */
	if (S_ISFIFO(inode->i_mode) && !(file->f_mode & FMODE_PATH) &&
	    mutex_is_locked(&inode->i_pipe->mutex))
		return false;
	if (cosy_may_block(run))
		return !S_ISCHR(inode->i_mode);
	if (inode->i_sb->s_magic == PIPEFS_MAGIC)
		return true;
	if (!d_is_local(file->f_path.dentry) || S_ISCHR(inode->i_mode) || S_ISBLK(inode->i_mode))
		return false;
	/* A writer's close may start I/O, and so may the end of a file that has no name. */
	return inode->i_sb->s_magic == TMPFS_MAGIC ||
	       (inode->i_nlink && !(file->f_mode & FMODE_WRITER));
}

/* With no owner: the process keeps the POSIX locks that it holds through other files. */
static int cosy_flush(struct file *file)
{
	return unlikely(file->f_op->flush) ? file->f_op->flush(file, NULL) : 0;
}

static void cosy_ready_to_linger(struct cosy_run *run, struct sock *sk)
{
	if (cosy_in_haste(run)) {
		lock_sock(sk);
		sock_reset_flag(sk, SOCK_LINGER);
		release_sock(sk);
	} else if (run->context != COSY_STAND_IN) {
		/* The timeout of an earlier step is not to end the wait. */
		hrtimer_cancel(&run->timer);
		cosy_arm_timer(run, cosy_cmd(run->req)->deadline);
	}
}

/* Empties a slot that is in use. Returns its file if the last reference is left to drop. */
static struct file *cosy_vacate(struct cosy_run *run, unsigned int index)
{
	unsigned long slot = run->slots[index];
	struct file *file = cosy_slot_file(slot);
	struct socket *sock;

	/* A step that ran out of fuel has not. */
	if (unlikely(run->exclusive))
		cosy_pass_on_wake(run);
	run->slots[index] = 0;
	if (slot & COSY_SLOT_OPENED)
		cosy_unreserve_slot(run);
	if (cosy_put_shared(file))
		return NULL;
	sock = slot & COSY_SLOT_CACHED ? NULL : sock_from_file(file);
	if (sock && sock->sk && unlikely(cosy_lingers(sock->sk)))
		cosy_ready_to_linger(run, sock->sk);
	return file;
}

static void cosy_close(struct cosy_run *run, unsigned int index)
{
	struct file *file = cosy_vacate(run, index);

	if (file)
		fput_close_sync(file);
}

/* For a slot that is in use and has passed cosy_close_blocks(). As in dup2(), errors are lost. */
void cosy_empty_slot(struct cosy_run *run, unsigned int index)
{
	cosy_flush(cosy_slot_file(run->slots[index]));
	cosy_close(run, index);
}

/* Empties a slot that is in use, and leaves the last close of its file to fput(). */
void cosy_close_later(struct cosy_run *run, unsigned int index)
{
	struct file *file = cosy_vacate(run, index);

	if (file)
		fput(file);
}

/* Empties a slot of a run that has ended. Returns false if that takes a worker. */
bool cosy_release_last(struct cosy_run *run, unsigned int index)
{
	if (likely(cosy_may_close(run, cosy_slot_file(run->slots[index])))) {
		cosy_empty_slot(run, index);
		return true;
	}
	if (!(READ_ONCE(run->events) & COSY_EV_DYING))
		return false;
	cosy_close_later(run, index);
	return true;
}

s64 cosy_step_close(struct cosy_run *run, const struct cosy_args *step)
{
	u64 index = cosy_field(run, step, FD);
	struct file *file = cosy_slot_file(cosy_slot(run, index));
	int ret;

	if (!file)
		return -EBADF;
	if (!cosy_may_close(run, file))
		return cosy_need(run, COSY_NEED_WORKER);
	ret = io_fixup_restart_res(cosy_flush(file));
	/* An interrupted flush has not said whether the data is safe, so it is repeated. */
	if (likely(ret != -EINTR) || !signal_pending(current))
		cosy_close(run, array_index_nospec(index, (u64)run->nr_slots));
	return ret;
}
