/* SPDX-License-Identifier: GPL-2.0 */
/* A ring with one registered buffer, on bare system calls. Errors are negative. */
#ifndef COSY_RING_H
#define COSY_RING_H

#include <errno.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "cosy_program.h"

#define RING_ENTRIES	16

/* The window is the whole buffer. It begins with the frame and ends with a block. */
#define BLOCK		4096
#define BLOCK_LEN	4096
#define WINDOW_LEN	(BLOCK + BLOCK_LEN)

/* The user_data of every head */
#define RUN_ID		0xc0

struct ring {
	int fd;
	struct io_uring_params params;
	char *queues;
	size_t queues_len;
	union entry *sqes;
	unsigned int queued;
	struct cosy_frame *frame;
};

struct completion {
	__u64 user_data;
	int res;
};

#define SQ(ring, field)	((__u32 *)((ring)->queues + (ring)->params.sq_off.field))
#define CQ(ring, field)	((__u32 *)((ring)->queues + (ring)->params.cq_off.field))

static inline int ring_register(struct ring *ring, unsigned int opcode, const void *arg,
				unsigned int nr_args)
{
	int ret = syscall(__NR_io_uring_register, ring->fd, opcode, arg, nr_args);

	return ret < 0 ? -errno : ret;
}

static inline int ring_open(struct ring *ring, unsigned int flags)
{
	const int prot = PROT_READ | PROT_WRITE;
	struct iovec buffer;

	memset(ring, 0, sizeof(*ring));
	ring->params.flags = flags;
	ring->fd = syscall(__NR_io_uring_setup, RING_ENTRIES, &ring->params);
	if (ring->fd < 0)
		return -errno;

	ring->queues_len = ring->params.sq_off.array + RING_ENTRIES * sizeof(__u32);
	ring->queues = mmap(NULL, ring->queues_len, prot, MAP_SHARED, ring->fd,
			    IORING_OFF_SQ_RING);
	ring->sqes = mmap(NULL, RING_ENTRIES * sizeof(*ring->sqes), prot, MAP_SHARED, ring->fd,
			  IORING_OFF_SQES);
	ring->frame = mmap(NULL, WINDOW_LEN, prot, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (ring->queues == MAP_FAILED || ring->sqes == MAP_FAILED || ring->frame == MAP_FAILED)
		return -errno;

	buffer.iov_base = ring->frame;
	buffer.iov_len = WINDOW_LEN;
	return ring_register(ring, IORING_REGISTER_BUFFERS, &buffer, 1);
}

static inline void ring_close(struct ring *ring)
{
	munmap(ring->frame, WINDOW_LEN);
	munmap(ring->sqes, RING_ENTRIES * sizeof(*ring->sqes));
	munmap(ring->queues, ring->queues_len);
	close(ring->fd);
}

/* Returns the next SQE, zeroed. It can be changed until it is submitted. */
static inline union entry *ring_queue(struct ring *ring)
{
	unsigned int index = (*SQ(ring, tail) + ring->queued++) % RING_ENTRIES;

	SQ(ring, array)[index] = index;
	return memset(&ring->sqes[index], 0, sizeof(*ring->sqes));
}

static inline int ring_enter(struct ring *ring, unsigned int submit, unsigned int wait,
			     unsigned int flags)
{
	int ret = syscall(__NR_io_uring_enter, ring->fd, submit, wait, flags, NULL, 0);

	return ret < 0 ? -errno : ret;
}

/* Returns how many SQEs the kernel took. */
static inline int ring_submit(struct ring *ring)
{
	unsigned int queued = ring->queued;

	ring->queued = 0;
	__atomic_store_n(SQ(ring, tail), *SQ(ring, tail) + queued, __ATOMIC_RELEASE);
	return ring_enter(ring, queued, 0, IORING_ENTER_SQ_WAKEUP);
}

static inline unsigned int ring_ready(struct ring *ring)
{
	return __atomic_load_n(CQ(ring, tail), __ATOMIC_ACQUIRE) - *CQ(ring, head);
}

/* Takes the next CQE. If the wait fails, that has the error and a user_data of 0. */
static inline struct completion ring_wait(struct ring *ring)
{
	struct io_uring_cqe *cqes = (void *)CQ(ring, cqes);
	unsigned int head = *CQ(ring, head), index = head & *CQ(ring, ring_mask);
	struct completion cqe = {};

	while (!ring_ready(ring)) {
		cqe.res = ring_enter(ring, 0, 1, IORING_ENTER_GETEVENTS);
		if (cqe.res < 0 && cqe.res != -EINTR)
			return cqe;
	}
	cqe.user_data = cqes[index].user_data;
	cqe.res = cqes[index].res;
	__atomic_store_n(CQ(ring, head), head + 1, __ATOMIC_RELEASE);
	return cqe;
}

/* Submits what is queued, and returns the result in the next CQE. */
static inline int ring_complete(struct ring *ring)
{
	int ret = ring_submit(ring);

	return ret < 0 ? ret : ring_wait(ring).res;
}

static inline int cosy_handshake(struct ring *ring)
{
	struct cosy_info info = { .magic = COSY_MAGIC };
	int ret = ring_register(ring, IORING_REGISTER_COSY_INFO, &info, 1);

	return ret ?: info.magic == ~COSY_MAGIC ? 0 : -EINVAL;
}

/* Returns the program's fd. @load may be NULL. */
static inline int cosy_load(struct ring *ring, const union entry *program, unsigned int len,
			    struct cosy_load *load)
{
	struct cosy_load unused;

	load = load ?: &unused;
	*load = (struct cosy_load) {
		.magic = COSY_MAGIC,
		.nr_insns = len,
		.insns = (uintptr_t)program,
	};
	return ring_register(ring, IORING_REGISTER_COSY_LOAD, load, 1);
}

static inline struct cosy_head *cosy_queue_head(struct ring *ring, __u8 opcode)
{
	struct cosy_head *head = &ring_queue(ring)->head;

	head->opcode = opcode;
	head->addr = (uintptr_t)ring->frame;
	head->len = WINDOW_LEN;
	head->user_data = RUN_ID;
	return head;
}

static inline struct cosy_head *cosy_queue_run(struct ring *ring, int program_fd)
{
	struct cosy_head *head = cosy_queue_head(ring, IORING_OP_COSY_RUN);

	head->program_fd = program_fd;
	return head;
}

static inline struct cosy_head *cosy_queue_chain(struct ring *ring, const union entry *program,
						 unsigned int len)
{
	struct cosy_head *head = cosy_queue_head(ring, IORING_OP_COSY_CHAIN);

	head->nr_insns = len;
	head->flags = IOSQE_IO_LINK;
	for (unsigned int i = 0; i < len; i++) {
		union entry *member = ring_queue(ring);

		*member = program[i];
		if (i + 1 < len)
			member->sqe.flags = IOSQE_IO_LINK;
	}
	return head;
}

/* These give the run its next register, from 1 on, and its next slot, from 0 on. */
static inline void cosy_pass_value(struct ring *ring, struct cosy_head *head, __u64 value)
{
	ring->frame->values[head->nr_values++] = value;
}

static inline void cosy_pass_file(struct ring *ring, struct cosy_head *head, int fd)
{
	ring->frame->fds[head->nr_files++] = fd;
}

#endif
