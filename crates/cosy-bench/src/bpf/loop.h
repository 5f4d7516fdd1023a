/*
 * What a program for io_uring's BPF loop needs of Linux 7.3. It includes nothing, so clang alone
 * compiles it. os/bpf_loop.rs defines RING_FD, SQ_ENTRIES and CQ_ENTRIES, and sets the ring up
 * with IORING_SETUP_SQ_REWIND: each submission takes its SQEs from the start of the queue.
 */

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long u64;

#define SEC(name) __attribute__((section(name), used))
#define KFUNC __attribute__((section(".ksyms")))
#define INLINE static inline __attribute__((always_inline))
/* A global function is verified once, and not for each path to it. It must test its pointers. */
#define GLOBAL __attribute__((noinline))
/* Keeps clang from computing a value again, or in a way that the verifier cannot follow. */
#define OPAQUE(variable) asm volatile("" : "+r"(variable))

enum { OP_NOP = 0, OP_POLL_ADD = 6, OP_READ = 22, OP_SEND = 26, OP_RECV = 27 };
enum { SQE_FIXED_FILE = 1 << 0, SQE_BUFFER_SELECT = 1 << 5 };
enum { REGION_MEMORY, REGION_CQ, REGION_SQ };
/* The kernel turns any other result of a step into EINVAL. */
enum { LOOP_CONTINUE, LOOP_STOP, LOOP_BROKEN };
enum { EIO = 5, ENOBUFS = 105 };

struct sqe {
	u8 opcode, flags;
	u16 ioprio;
	int fd;
	u64 off, addr;
	u32 len, op_flags;
	u64 user_data;
	u16 buf_group;
	/* Nobody writes these, so they stay zero. */
	u16 unused[11];
};

struct cqe {
	u64 user_data;
	int res;
	u32 flags;
};

/* Only the ring's own task posts completions, so no access needs a barrier. */
struct cq {
	u32 sq[2], head, tail, unused[12];
	struct cqe cqes[CQ_ENTRIES];
};

/* The start of the memory region, which the process maps too. */
struct header {
	/* Where the process has the region. SQEs take its addresses. */
	u64 address;
	/* Why the program stopped, or 0. */
	u64 errno;
};

struct iou_ctx {};

struct iou_loop_params {
	u32 cq_wait_idx;
};

/* The arguments of a step. */
struct step {
	/* With its type here, clang 14 would leave struct iou_ctx incomplete in the BTF. */
	void *ring;
	struct iou_loop_params *params;
};

struct io_uring_bpf_ops {
	int (*loop_step)(struct iou_ctx *ring, struct iou_loop_params *params);
	u32 ring_fd;
};

extern int bpf_io_uring_submit_sqes(struct iou_ctx *ring, u32 count) KFUNC;
extern u8 *bpf_io_uring_get_region(struct iou_ctx *ring, u32 id, const u64 size) KFUNC;

#define REGION(step, id, size) ((void *)bpf_io_uring_get_region((step)->ring, id, size))

/* Submits `count` SQEs, and asks for the next step once there is a CQE. Stops after a failure. */
INLINE int submit_and_wait(struct step *step, struct header *header, struct cq *cq, u32 count)
{
	if (header->errno)
		return LOOP_STOP;
	if (count) {
		int taken = bpf_io_uring_submit_sqes(step->ring, count);

		if (taken != count) {
			header->errno = taken < 0 ? -taken : EIO;
			return LOOP_STOP;
		}
	}
	step->params->cq_wait_idx = cq->head + 1;
	return LOOP_CONTINUE;
}

int loop_step(struct step *step) SEC("struct_ops/loop_step");

struct io_uring_bpf_ops ops SEC(".struct_ops") = {
	.loop_step = (void *)loop_step,
	.ring_fd = RING_FD,
};

char licence[] SEC("license") = "Dual MIT/GPL";
