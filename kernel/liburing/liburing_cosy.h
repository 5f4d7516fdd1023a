/* SPDX-License-Identifier: MIT */
/*
 * liburing helpers for compound programs. docs/abi.md says what each opcode
 * means.
 *
 * Every helper overwrites the whole SQE, so set flags and user_data after it.
 * The SQE may be in the submission queue or in an array that is to be loaded.
 *
 * Steps that io_uring already has are built by liburing's own helpers, with a
 * slot for the fd and cosy_ptr() for a pointer. Give those a zeroed SQE: a
 * program's unused fields must be zero, and not every liburing clears them all.
 */
#ifndef LIBURING_COSY_H
#define LIBURING_COSY_H

#include <errno.h>
#include <liburing.h>
#include <linux/io_uring_cosy.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A register plus an immediate */
struct cosy_operand {
	__u8	reg;
	__u64	imm;
};

static inline struct cosy_operand cosy_sum(__u8 reg, __u64 imm)
{
	struct cosy_operand operand = { reg, imm };

	return operand;
}

static inline struct cosy_operand cosy_reg(__u8 reg)
{
	return cosy_sum(reg, 0);
}

static inline struct cosy_operand cosy_imm(__u64 imm)
{
	return cosy_sum(0, imm);
}

/* The address of a byte of the program's data */
static inline __u64 cosy_data_addr(__u32 offset)
{
	return ((__u64)COSY_REGION_DATA << COSY_REGION_SHIFT) + offset;
}

/* The address of a byte of a view */
static inline __u64 cosy_view_addr(unsigned int view, __u32 offset)
{
	return ((__u64)(COSY_REGION_VIEW + view) << COSY_REGION_SHIFT) + offset;
}

/* The address of a byte of a run's shared memory number @index */
static inline __u64 cosy_shared_addr(unsigned int index, __u32 offset)
{
	return ((__u64)(COSY_REGION_SHARED - index) << COSY_REGION_SHIFT) + offset;
}

/* An address, in the form that liburing's helpers take */
static inline void *cosy_ptr(__u64 addr)
{
	return (void *)(uintptr_t)addr;
}

/*
 * The handshake. Returns the newest ABI version that the kernel speaks, or
 * -EINVAL if it lacks the patch, -EPERM if the sysctl excludes the caller, and
 * -EACCES if the ring's restrictions lack the call.
 */
static inline int io_uring_cosy_version(struct io_uring *ring)
{
	struct cosy_info info;
	int ret;

	memset(&info, 0, sizeof(info));
	info.magic = COSY_MAGIC;
	ret = io_uring_register(ring->ring_fd, IORING_REGISTER_COSY_INFO,
				&info, 1);
	if (ret < 0)
		return ret;
	return info.magic == ~(__u32)COSY_MAGIC ? (int)info.version : -EINVAL;
}

/*
 * Verifies and compiles a program, and returns an fd that holds it or a negative
 * errno. Unless @load is NULL, its execution tells whether the program was
 * compiled, and its insn and reason why one was refused.
 */
static inline int io_uring_cosy_load(struct io_uring *ring,
				     const struct io_uring_sqe *insns,
				     unsigned int nr_insns,
				     struct cosy_load *load)
{
	struct cosy_load unused;

	if (!load)
		load = &unused;
	memset(load, 0, sizeof(*load));
	load->magic = COSY_MAGIC;
	load->nr_insns = nr_insns;
	load->insns = (uintptr_t)insns;
	return io_uring_register(ring->ring_fd, IORING_REGISTER_COSY_LOAD,
				 load, 1);
}

/*
 * Pins @len bytes from the start of a page on, and returns an fd for a frame or a
 * negative errno.
 */
static inline int io_uring_cosy_share(struct io_uring *ring, void *addr, __u32 len)
{
	struct cosy_share share;

	memset(&share, 0, sizeof(share));
	share.magic = COSY_MAGIC;
	share.len = len;
	share.addr = (uintptr_t)addr;
	return io_uring_register(ring->ring_fd, IORING_REGISTER_COSY_SHARE,
				 &share, 1);
}

/* What a head says about its run. Zero is the default for all but the window. */
struct cosy_run {
	void	*window;	/* inside registered buffer buf_index */
	__u32	len;		/* of the window */
	__u16	buf_index;
	__u32	frame;		/* offset of the struct cosy_frame */
	__u16	nr_values;
	__u16	nr_files;
	__u32	flags;		/* COSY_RUN_ flags */
	__u64	deadline_ns;
	__u64	budget;
	__u16	nr_shared;	/* fds of shared memory, behind the files */
};

static inline void __io_uring_prep_cosy_head(struct io_uring_sqe *sqe,
					     __u8 opcode, __u32 program,
					     const struct cosy_run *run)
{
	struct cosy_head head;

	memset(&head, 0, sizeof(head));
	head.opcode = opcode;
	head.nr_insns = program;
	head.frame = run->frame;
	head.nr_values = run->nr_values;
	head.nr_files = run->nr_files;
	head.nr_shared = run->nr_shared;
	head.addr = (uintptr_t)run->window;
	head.len = run->len;
	head.run_flags = run->flags;
	head.buf_index = run->buf_index;
	head.deadline_ns = run->deadline_ns;
	head.budget = run->budget;
	memcpy(sqe, &head, sizeof(head));
}

/* Runs a loaded program. */
static inline void io_uring_prep_cosy_run(struct io_uring_sqe *sqe,
					  int program_fd,
					  const struct cosy_run *run)
{
	__io_uring_prep_cosy_head(sqe, IORING_OP_COSY_RUN, program_fd, run);
}

/*
 * Runs the @nr_insns SQEs that follow. Set IOSQE_IO_LINK on this SQE and on all
 * of those but the last, and submit them together.
 */
static inline void io_uring_prep_cosy_chain(struct io_uring_sqe *sqe,
					    unsigned int nr_insns,
					    const struct cosy_run *run)
{
	__io_uring_prep_cosy_head(sqe, IORING_OP_COSY_CHAIN, nr_insns, run);
}

static inline struct cosy_insn __cosy_insn(__u8 opcode, __u8 op, __u8 type,
					   struct cosy_operand a,
					   struct cosy_operand b)
{
	struct cosy_insn insn;

	memset(&insn, 0, sizeof(insn));
	insn.opcode = opcode;
	insn.op = op;
	insn.type = type;
	insn.reg_a = a.reg;
	insn.imm_a = a.imm;
	insn.reg_b = b.reg;
	insn.imm_b = b.imm;
	return insn;
}

static inline void __io_uring_prep_cosy(struct io_uring_sqe *sqe,
					struct cosy_insn insn, __u8 dst,
					__u8 mode, __u32 target)
{
	insn.dst = dst;
	insn.mode = mode;
	insn.target = target;
	memcpy(sqe, &insn, sizeof(insn));
}

static inline void __io_uring_prep_cosy_control(struct io_uring_sqe *sqe,
						__u8 opcode, __u8 op,
						__u32 target)
{
	struct cosy_operand none = cosy_imm(0);

	__io_uring_prep_cosy(sqe, __cosy_insn(opcode, op, 0, none, none), 0, 0,
			     target);
}

/* Sets the target of an SQE that was prepared before its target was known. */
static inline void io_uring_cosy_set_target(struct io_uring_sqe *sqe,
					    __u32 target)
{
	memcpy((char *)sqe + offsetof(struct cosy_insn, target), &target,
	       sizeof(target));
}

/* dst = a op b. COSY_OVERFLOW_JUMP needs io_uring_cosy_set_target(). */
static inline void io_uring_prep_cosy_alu(struct io_uring_sqe *sqe,
					  enum cosy_alu op, enum cosy_type type,
					  enum cosy_overflow overflow, __u8 dst,
					  __u8 a, struct cosy_operand b)
{
	__io_uring_prep_cosy(sqe,
			     __cosy_insn(COSY_OP_ALU, op, type, cosy_reg(a), b),
			     dst, overflow, 0);
}

/* dst = value */
static inline void io_uring_prep_cosy_mov(struct io_uring_sqe *sqe, __u8 dst,
					  struct cosy_operand value)
{
	io_uring_prep_cosy_alu(sqe, COSY_ALU_MOV, COSY_U64, COSY_OVERFLOW_WRAP,
			       dst, 0, value);
}

/* Jumps if a cond b. */
static inline void io_uring_prep_cosy_branch(struct io_uring_sqe *sqe,
					     enum cosy_cond cond,
					     enum cosy_type type, __u8 a,
					     struct cosy_operand b,
					     __u32 target)
{
	struct cosy_insn insn =
		__cosy_insn(COSY_OP_BRANCH, cond, type, cosy_reg(a), b);

	__io_uring_prep_cosy(sqe, insn, 0, 0, target);
}

static inline void io_uring_prep_cosy_jump(struct io_uring_sqe *sqe,
					   __u32 target)
{
	__io_uring_prep_cosy_control(sqe, COSY_OP_BRANCH, 0, target);
}

/* Adds 1 to the counter, and jumps if it is below the limit. */
static inline void io_uring_prep_cosy_loop(struct io_uring_sqe *sqe,
					   enum cosy_type type, __u8 counter,
					   struct cosy_operand limit,
					   __u32 target)
{
	struct cosy_insn insn =
		__cosy_insn(COSY_OP_LOOP, 0, type, cosy_imm(0), limit);

	__io_uring_prep_cosy(sqe, insn, counter, 0, target);
}

/* Ends the run unless a cond b. */
static inline void io_uring_prep_cosy_assert(struct io_uring_sqe *sqe,
					     enum cosy_cond cond,
					     enum cosy_type type, __u8 a,
					     struct cosy_operand b,
					     enum cosy_reason reason)
{
	struct cosy_insn insn =
		__cosy_insn(COSY_OP_ASSERT, cond, type, cosy_reg(a), b);

	__io_uring_prep_cosy(sqe, insn, 0, reason, 0);
}

static inline void io_uring_prep_cosy_call(struct io_uring_sqe *sqe,
					   __u32 target)
{
	__io_uring_prep_cosy_control(sqe, COSY_OP_CALL, 0, target);
}

static inline void io_uring_prep_cosy_return(struct io_uring_sqe *sqe)
{
	__io_uring_prep_cosy_control(sqe, COSY_OP_RETURN, 0, 0);
}

/* The results are registers 1 and up. @files has a bit for each that is a slot. */
static inline void io_uring_prep_cosy_exit(struct io_uring_sqe *sqe,
					   unsigned int nr_results,
					   struct cosy_operand files)
{
	struct cosy_insn insn =
		__cosy_insn(COSY_OP_EXIT, nr_results, 0, cosy_imm(0), files);

	__io_uring_prep_cosy(sqe, insn, 0, 0, 0);
}

/* @error is a positive errno. */
static inline void io_uring_prep_cosy_fail(struct io_uring_sqe *sqe,
					   struct cosy_operand error,
					   struct cosy_operand detail)
{
	__io_uring_prep_cosy(sqe, __cosy_insn(COSY_OP_FAIL, 0, 0, error, detail),
			     0, 0, 0);
}

/* @target is 0 with COSY_UNDO_DISARM. */
static inline void io_uring_prep_cosy_undo(struct io_uring_sqe *sqe,
					   enum cosy_undo op, __u32 target)
{
	__io_uring_prep_cosy_control(sqe, COSY_OP_UNDO, op, target);
}

/* dst = the value at base + offset. @mode is 0 or COSY_MODE_BIG_ENDIAN. */
static inline void io_uring_prep_cosy_load(struct io_uring_sqe *sqe,
					   enum cosy_type type,
					   unsigned int mode, __u8 dst,
					   __u8 base,
					   struct cosy_operand offset)
{
	struct cosy_insn insn =
		__cosy_insn(COSY_OP_LOAD, 0, type, cosy_reg(base), offset);

	__io_uring_prep_cosy(sqe, insn, dst, mode, 0);
}

/* Stores register @src at base + offset. */
static inline void io_uring_prep_cosy_store(struct io_uring_sqe *sqe,
					    enum cosy_type type,
					    unsigned int mode, __u8 src,
					    __u8 base,
					    struct cosy_operand offset)
{
	struct cosy_insn insn =
		__cosy_insn(COSY_OP_STORE, 0, type, cosy_reg(base), offset);

	insn.reg_c = src;
	__io_uring_prep_cosy(sqe, insn, 0, mode, 0);
}

/* What @op does not use is zero. PARSE needs io_uring_cosy_set_target(). */
static inline void io_uring_prep_cosy_intrinsic(struct io_uring_sqe *sqe,
						enum cosy_intrinsic op,
						unsigned int type,
						unsigned int mode, __u8 dst,
						struct cosy_operand a,
						struct cosy_operand b,
						struct cosy_operand c,
						struct cosy_operand d)
{
	struct cosy_insn insn = __cosy_insn(COSY_OP_INTRINSIC, op, type, a, b);

	insn.reg_c = c.reg;
	insn.imm_c = c.imm;
	insn.reg_d = d.reg;
	insn.imm_d = d.imm;
	__io_uring_prep_cosy(sqe, insn, dst, mode, 0);
}

/* Binds a view to a range of the window. */
static inline void io_uring_prep_cosy_view(struct io_uring_sqe *sqe,
					   unsigned int view,
					   struct cosy_operand addr,
					   struct cosy_operand len)
{
	__io_uring_prep_cosy(sqe, __cosy_insn(COSY_OP_VIEW, view, 0, addr, len),
			     0, 0, 0);
}

/* Starts a strand at @target, with @tag in register 1. */
static inline void io_uring_prep_cosy_spawn(struct io_uring_sqe *sqe,
					    struct cosy_operand tag, __u32 target)
{
	struct cosy_insn insn =
		__cosy_insn(COSY_OP_STRAND, COSY_STRAND_SPAWN, 0, tag, cosy_imm(0));

	__io_uring_prep_cosy(sqe, insn, 0, 0, target);
}

/* Fails the COSY_STEP_STOPPABLE steps of the strands that have @tag. */
static inline void io_uring_prep_cosy_stop(struct io_uring_sqe *sqe,
					   struct cosy_operand tag)
{
	struct cosy_insn insn =
		__cosy_insn(COSY_OP_STRAND, COSY_STRAND_STOP, 0, tag, cosy_imm(0));

	__io_uring_prep_cosy(sqe, insn, 0, 0, 0);
}

/* dst = the value at @addr before @op. What @op does not use is zero. */
static inline void io_uring_prep_cosy_atomic(struct io_uring_sqe *sqe,
					     enum cosy_atomic op,
					     enum cosy_type type, __u8 dst,
					     struct cosy_operand addr,
					     struct cosy_operand value,
					     struct cosy_operand expected)
{
	io_uring_prep_cosy_intrinsic(sqe, COSY_INTRINSIC_ATOMIC, type, op, dst,
				     addr, value, expected, cosy_imm(0));
}

/* Limits how long the step that follows may wait. */
static inline void io_uring_prep_cosy_timeout(struct io_uring_sqe *sqe,
					      struct cosy_operand nsec)
{
	struct cosy_insn insn =
		__cosy_insn(COSY_OP_TIMEOUT, 0, 0, nsec, cosy_imm(0));

	__io_uring_prep_cosy(sqe, insn, 0, 0, 0);
}

/* Makes a FORWARD add @reg to one more field. */
static inline void io_uring_cosy_add_forward(struct io_uring_sqe *sqe,
					     enum cosy_field field, __u8 reg)
{
	((__u8 *)sqe)[offsetof(struct cosy_forward, regs) + field] = reg;
}

/* Adds @reg, which may be 0, to a field of the step that follows. */
static inline void io_uring_prep_cosy_forward(struct io_uring_sqe *sqe,
					      enum cosy_field field, __u8 reg,
					      unsigned int step_flags)
{
	struct cosy_forward forward;

	memset(&forward, 0, sizeof(forward));
	forward.opcode = COSY_OP_FORWARD;
	forward.step_flags = step_flags;
	forward.regs[field] = reg;
	memcpy(sqe, &forward, sizeof(forward));
}

/* dst = the result of the step before. */
static inline void io_uring_prep_cosy_capture(struct io_uring_sqe *sqe,
					      __u8 dst)
{
	struct cosy_operand none = cosy_imm(0);

	__io_uring_prep_cosy(sqe, __cosy_insn(COSY_OP_CAPTURE, 0, 0, none, none),
			     dst, 0, 0);
}

/* The same, but a failure sets dst to -errno, sets @progress, and jumps. */
static inline void io_uring_prep_cosy_catch(struct io_uring_sqe *sqe, __u8 dst,
					    __u8 progress, __u32 target)
{
	struct cosy_insn insn = __cosy_insn(COSY_OP_CAPTURE, 0, 0,
					    cosy_reg(progress), cosy_imm(0));

	__io_uring_prep_cosy(sqe, insn, dst, COSY_MODE_CATCH, target);
}

/* Appends to the program's data. Returns how many of the bytes fitted. */
static inline size_t io_uring_prep_cosy_data(struct io_uring_sqe *sqe,
					     const void *bytes, size_t len)
{
	struct cosy_data data;

	memset(&data, 0, sizeof(data));
	data.opcode = COSY_OP_DATA;
	data.len = len < COSY_DATA_BYTES ? len : COSY_DATA_BYTES;
	memcpy(data.bytes, bytes, data.len);
	memcpy(sqe, &data, sizeof(data));
	return data.len;
}

static inline void __io_uring_prep_cosy_step(struct io_uring_sqe *sqe,
					     __u8 opcode, int slot, __u64 addr,
					     __u32 len, __u64 off)
{
	memset(sqe, 0, sizeof(*sqe));
	io_uring_prep_rw(opcode, sqe, slot, cosy_ptr(addr), len, off);
}

static inline void io_uring_prep_cosy_getpid(struct io_uring_sqe *sqe)
{
	__io_uring_prep_cosy_step(sqe, COSY_OP_GETPID, 0, 0, 0, 0);
}

static inline void io_uring_prep_cosy_clock(struct io_uring_sqe *sqe, int clock)
{
	__io_uring_prep_cosy_step(sqe, COSY_OP_CLOCK, 0, 0, clock, 0);
}

static inline void io_uring_prep_cosy_sleep(struct io_uring_sqe *sqe,
					    __u64 nsec)
{
	__io_uring_prep_cosy_step(sqe, COSY_OP_SLEEP, 0, 0, 0, nsec);
}

static inline void io_uring_prep_cosy_seek(struct io_uring_sqe *sqe, int slot,
					   __s64 offset, int whence)
{
	__io_uring_prep_cosy_step(sqe, COSY_OP_SEEK, slot, 0, whence, offset);
}

/* @addr is the address of a struct statx. */
static inline void io_uring_prep_cosy_fstat(struct io_uring_sqe *sqe, int slot,
					    __u64 addr)
{
	__io_uring_prep_cosy_step(sqe, COSY_OP_FSTAT, slot, addr, 0, 0);
}

static inline void io_uring_prep_cosy_getdents(struct io_uring_sqe *sqe,
					       int slot, __u64 addr, __u32 len)
{
	__io_uring_prep_cosy_step(sqe, COSY_OP_GETDENTS, slot, addr, len, 0);
}

/* An offset of -1 is the file's position. */
static inline void io_uring_prep_cosy_copy_range(struct io_uring_sqe *sqe,
						 int slot_in, __s64 off_in,
						 int slot_out, __s64 off_out,
						 __u32 len)
{
	__io_uring_prep_cosy_step(sqe, COSY_OP_COPY_RANGE, slot_out, off_in, len,
				  off_out);
	sqe->splice_fd_in = slot_in;
}

static inline void io_uring_prep_cosy_pipe(struct io_uring_sqe *sqe)
{
	__io_uring_prep_cosy_step(sqe, COSY_OP_PIPE, 0, 0, 0, 0);
}

static inline void io_uring_prep_cosy_nodelay(struct io_uring_sqe *sqe,
					      int slot, bool on)
{
	__io_uring_prep_cosy_step(sqe, COSY_OP_NODELAY, slot, 0, on, 0);
}

static inline void io_uring_prep_cosy_socket_timeout(struct io_uring_sqe *sqe,
						     int slot, bool sending,
						     __u64 ns)
{
	__io_uring_prep_cosy_step(sqe, COSY_OP_SOCKET_TIMEOUT, slot, 0, sending,
				  ns);
}

/* The 128 bytes at @peer receive the sender's address. */
static inline void io_uring_prep_cosy_recv_from(struct io_uring_sqe *sqe,
						int slot, __u64 addr, __u32 len,
						int flags, __u64 peer)
{
	__io_uring_prep_cosy_step(sqe, COSY_OP_RECV_FROM, slot, addr, len, peer);
	sqe->msg_flags = flags;
}

static inline void io_uring_prep_cosy_send_to(struct io_uring_sqe *sqe,
					      int slot, __u64 addr, __u32 len,
					      int flags, __u64 peer,
					      __u32 peer_len)
{
	__io_uring_prep_cosy_step(sqe, COSY_OP_SEND_TO, slot, addr, len, peer);
	sqe->msg_flags = flags;
	sqe->addr3 = peer_len;
}

/* The 128 bytes at @addr receive the socket's address, or its peer's. */
static inline void io_uring_prep_cosy_socket_name(struct io_uring_sqe *sqe,
						  int slot, bool of_peer,
						  __u64 addr)
{
	__io_uring_prep_cosy_step(sqe, COSY_OP_SOCKET_NAME, slot, addr, of_peer,
				  0);
}

static inline void io_uring_prep_cosy_reuse_address(struct io_uring_sqe *sqe,
						    int slot, bool on)
{
	__io_uring_prep_cosy_step(sqe, COSY_OP_REUSE_ADDRESS, slot, 0, on, 0);
}

static inline void io_uring_prep_cosy_flock(struct io_uring_sqe *sqe, int slot,
					    int operation)
{
	__io_uring_prep_cosy_step(sqe, COSY_OP_FLOCK, slot, 0, operation, 0);
}

static inline void io_uring_prep_cosy_readlink(struct io_uring_sqe *sqe,
					       int dir, __u64 path, __u64 addr,
					       __u32 len)
{
	__io_uring_prep_cosy_step(sqe, COSY_OP_READLINK, dir, path, len, addr);
}

static inline void io_uring_prep_cosy_chmod(struct io_uring_sqe *sqe, int dir,
					    __u64 path, mode_t mode)
{
	__io_uring_prep_cosy_step(sqe, COSY_OP_CHMOD, dir, path, mode, 0);
}

static inline void io_uring_prep_cosy_fchmod(struct io_uring_sqe *sqe, int slot,
					     mode_t mode)
{
	__io_uring_prep_cosy_step(sqe, COSY_OP_FCHMOD, slot, 0, mode, 0);
}

/* @times is the address of two struct __kernel_timespec. */
static inline void io_uring_prep_cosy_futimens(struct io_uring_sqe *sqe,
					       int slot, __u64 times)
{
	__io_uring_prep_cosy_step(sqe, COSY_OP_FUTIMENS, slot, times, 0, 0);
}

/* The result is the tag of a child strand that has ended. */
static inline void io_uring_prep_cosy_join(struct io_uring_sqe *sqe)
{
	__io_uring_prep_cosy_step(sqe, COSY_OP_JOIN, 0, 0, 0, 0);
}

/* @flags is 0 or COSY_LOCK_TRY. The result is 1 if the mutex is poisoned. */
static inline void io_uring_prep_cosy_lock(struct io_uring_sqe *sqe, __u64 addr,
					   unsigned int flags)
{
	__io_uring_prep_cosy_step(sqe, COSY_OP_LOCK, 0, addr, 0, 0);
	sqe->rw_flags = flags;
}

static inline void io_uring_prep_cosy_unlock(struct io_uring_sqe *sqe,
					     __u64 addr, bool poison)
{
	__io_uring_prep_cosy_step(sqe, COSY_OP_UNLOCK, 0, addr, poison, 0);
}

static inline void io_uring_prep_cosy_wait(struct io_uring_sqe *sqe, __u64 addr,
					   __u32 value)
{
	__io_uring_prep_cosy_step(sqe, COSY_OP_WAIT, 0, addr, 0, value);
}

static inline void io_uring_prep_cosy_wake(struct io_uring_sqe *sqe, __u64 addr,
					   __u32 count)
{
	__io_uring_prep_cosy_step(sqe, COSY_OP_WAKE, 0, addr, count, 0);
}

#ifdef __cplusplus
}
#endif

#endif
