/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/*
 * Compound programs for io_uring.
 *
 * A program is an array of SQEs. Every structure here that is 64 bytes long is
 * another way to read a struct io_uring_sqe. Fields that an opcode does not use
 * must be zero, except for user_data, which the kernel ignores in a program.
 */
#ifndef _UAPI_LINUX_IO_URING_COSY_H
#define _UAPI_LINUX_IO_URING_COSY_H

#include <linux/types.h>

/* An addition raises the version. A change of meaning takes a new magic too. */
#define COSY_MAGIC		0x59534f43	/* "COSY" */
#define COSY_ABI_VERSION	3

/* Limits */
#define COSY_MAX_INSNS		65536		/* SQEs in a program */
#define COSY_MAX_REGS		32		/* register 0 is always zero */
#define COSY_MAX_VALUES		16		/* arguments, and results */
#define COSY_MAX_SLOTS		1024		/* files that a run holds */
#define COSY_MAX_VIEWS		6
#define COSY_MAX_CALLS		16		/* depth of the call stack */
#define COSY_MAX_UNDOS		8		/* armed undo blocks */
#define COSY_MAX_TEXT		4096		/* a needle, or digits to parse */
#define COSY_MAX_PARTS		1024		/* of a READV or WRITEV */
#define COSY_MAX_WINDOW		0x40000000	/* bytes, also of shared memory */
#define COSY_MAX_STRANDS	4096		/* alive at once, besides the first */
#define COSY_MAX_SHARED		6		/* memories of a run; each takes a view */
#define COSY_MAX_LOCKS		4096		/* mutexes that a run holds */

/* Fuel */
#define COSY_BYTES_PER_FUEL	16		/* that an intrinsic works on */
#define COSY_UNDO_BUDGET	0x100000	/* for the undo blocks of a strand */
#define COSY_UNDO_STEP_FUEL	0x1000		/* a step in an undo block */

/*
 * Errors that are no syscall's, and so have numbers that no errno has. The first
 * two end a COSY_STEP_ALL, and the last a COSY_STEP_STOPPABLE. Only a program's own
 * COSY_OP_FAIL gives the others.
 */
#define COSY_ERROR_END_OF_FILE	4088
#define COSY_ERROR_WRITE_ZERO	4089
#define COSY_ERROR_INVALID_DATA	4090
#define COSY_ERROR_OTHER	4091
#define COSY_ERROR_PANIC	4092
#define COSY_ERROR_HEAP_LIMIT	4093
#define COSY_ERROR_STOPPED	4094

/* An address is (region << COSY_REGION_SHIFT) + offset. */
#define COSY_REGION_SHIFT	32

enum cosy_region {
	COSY_REGION_WINDOW,	/* the run's part of the registered buffer */
	COSY_REGION_DATA,	/* the program's constants, read-only */
	COSY_REGION_VIEW,	/* the first of COSY_MAX_VIEWS views */
};

/* The region of a run's first shared memory. The next has the one before it. */
#define COSY_REGION_SHARED	7

/* The bits of a mutex, which is a 32-bit futex word */
#define COSY_MUTEX_LOCKED	(1U << 0)
#define COSY_MUTEX_CONTENDED	(1U << 1)
#define COSY_MUTEX_POISONED	(1U << 2)

/* io_uring_register(2) opcodes. nr_args is 1. */
enum cosy_register_op {
	IORING_REGISTER_COSY_INFO = 255,	/* struct cosy_info */
	IORING_REGISTER_COSY_LOAD = 254,	/* struct cosy_load */
	IORING_REGISTER_COSY_SHARE = 253,	/* struct cosy_share */
};

enum cosy_opcode {
	/* Heads, which start a run: struct cosy_head */
	IORING_OP_COSY_RUN	= 255,
	IORING_OP_COSY_CHAIN	= 254,

	/* Computation and control: struct cosy_insn */
	COSY_OP_ALU		= 253,
	COSY_OP_BRANCH		= 252,
	COSY_OP_LOOP		= 251,
	COSY_OP_ASSERT		= 250,
	COSY_OP_CALL		= 249,
	COSY_OP_RETURN		= 248,
	COSY_OP_EXIT		= 247,
	COSY_OP_FAIL		= 246,
	COSY_OP_UNDO		= 245,
	COSY_OP_LOAD		= 244,
	COSY_OP_STORE		= 243,
	COSY_OP_INTRINSIC	= 242,
	COSY_OP_VIEW		= 241,
	COSY_OP_STRAND		= 236,

	/* Around a step, in the order TIMEOUT, FORWARD, the step, CAPTURE */
	COSY_OP_TIMEOUT		= 240,		/* struct cosy_insn */
	COSY_OP_FORWARD		= 239,		/* struct cosy_forward */
	COSY_OP_CAPTURE		= 238,		/* struct cosy_insn */

	/* Constants, after the last instruction: struct cosy_data */
	COSY_OP_DATA		= 237,

	/* Steps that io_uring lacks: struct io_uring_sqe */
	COSY_OP_GETPID		= 223,
	COSY_OP_CLOCK		= 222,
	COSY_OP_SLEEP		= 221,
	COSY_OP_SEEK		= 220,
	COSY_OP_FSTAT		= 219,
	COSY_OP_GETDENTS	= 218,
	COSY_OP_COPY_RANGE	= 217,
	COSY_OP_PIPE		= 216,
	COSY_OP_NODELAY		= 215,
	COSY_OP_SOCKET_TIMEOUT	= 214,
	COSY_OP_RECV_FROM	= 213,
	COSY_OP_SEND_TO		= 212,
	COSY_OP_SOCKET_NAME	= 211,
	COSY_OP_REUSE_ADDRESS	= 210,
	COSY_OP_FLOCK		= 209,
	COSY_OP_READLINK	= 208,
	COSY_OP_CHMOD		= 207,
	COSY_OP_FCHMOD		= 206,
	COSY_OP_FUTIMENS	= 205,

	/* Steps that wait for strands, other runs and threads */
	COSY_OP_JOIN		= 228,
	COSY_OP_LOCK		= 227,
	COSY_OP_UNLOCK		= 226,
	COSY_OP_WAIT		= 225,
	COSY_OP_WAKE		= 224,
};

/* Bits 0 and 1 are log2 of the size in bytes. Bit 2 is the sign. */
enum cosy_type {
	COSY_U8,
	COSY_U16,
	COSY_U32,
	COSY_U64,
	COSY_I8,
	COSY_I16,
	COSY_I32,
	COSY_I64,
};

/* cosy_insn.op of COSY_OP_ALU */
enum cosy_alu {
	COSY_ALU_MOV,
	COSY_ALU_ADD,
	COSY_ALU_SUB,
	COSY_ALU_MUL,
	COSY_ALU_DIV,
	COSY_ALU_REM,
	COSY_ALU_AND,
	COSY_ALU_OR,
	COSY_ALU_XOR,
	COSY_ALU_SHL,
	COSY_ALU_SHR,
	COSY_ALU_ROL,
	COSY_ALU_MIN,
	COSY_ALU_MAX,
	COSY_ALU_CLZ,
	COSY_ALU_CTZ,
	COSY_ALU_POPCOUNT,
	COSY_ALU_BSWAP,
	COSY_ALU_EQ,
	COSY_ALU_NE,
	COSY_ALU_LT,
	COSY_ALU_LE,
	COSY_ALU_GT,
	COSY_ALU_GE,
};

/* cosy_insn.mode of COSY_OP_ALU */
enum cosy_overflow {
	COSY_OVERFLOW_WRAP,
	COSY_OVERFLOW_TRAP,
	COSY_OVERFLOW_JUMP,	/* to target, leaving dst as it was */
};

/* cosy_insn.op of COSY_OP_BRANCH and COSY_OP_ASSERT */
enum cosy_cond {
	COSY_COND_EQ,
	COSY_COND_NE,
	COSY_COND_LT,
	COSY_COND_LE,
	COSY_COND_GT,
	COSY_COND_GE,
};

/* cosy_insn.op of COSY_OP_INTRINSIC */
enum cosy_intrinsic {
	COSY_INTRINSIC_COPY,
	COSY_INTRINSIC_FILL,
	COSY_INTRINSIC_COMPARE,
	COSY_INTRINSIC_FIND_BYTE,
	COSY_INTRINSIC_FIND,
	COSY_INTRINSIC_SEARCH,
	COSY_INTRINSIC_CRC32C,
	COSY_INTRINSIC_FORMAT,
	COSY_INTRINSIC_PARSE,
	COSY_INTRINSIC_ATOMIC,
};

/* cosy_insn.mode of COSY_INTRINSIC_ATOMIC */
enum cosy_atomic {
	COSY_ATOMIC_LOAD,
	COSY_ATOMIC_SWAP,
	COSY_ATOMIC_ADD,
	COSY_ATOMIC_AND,
	COSY_ATOMIC_OR,
	COSY_ATOMIC_XOR,
	COSY_ATOMIC_EXCHANGE,	/* compare and exchange */
};

/* cosy_insn.op of COSY_OP_STRAND */
enum cosy_strand_op {
	COSY_STRAND_SPAWN,
	COSY_STRAND_STOP,
};

/* cosy_insn.op of COSY_OP_UNDO */
enum cosy_undo {
	COSY_UNDO_ARM,
	COSY_UNDO_DISARM,
};

/* cosy_insn.mode bits */
#define COSY_MODE_BIG_ENDIAN	(1U << 0)	/* LOAD, STORE, SEARCH */
#define COSY_MODE_INCLUSIVE	(1U << 1)	/* SEARCH counts equal keys too */
#define COSY_MODE_CATCH		(1U << 2)	/* CAPTURE jumps on an error */

/* cosy_forward.step_flags */
#define COSY_STEP_ALL		(1U << 0)	/* repeat until len bytes moved */
#define COSY_STEP_STOPPABLE	(1U << 1)	/* fail if the strand is stopped */

/* The flags of COSY_OP_LOCK */
#define COSY_LOCK_TRY		(1U << 0)

/* cosy_head.run_flags */
#define COSY_RUN_BLOCKING	(1U << 0)	/* run in the submitting thread */
#define COSY_RUN_COUNTED	(1U << 1)	/* see struct cosy_count */

/* Why a program was refused or a run failed */
enum cosy_reason {
	COSY_REASON_NONE,

	/* The verifier's */
	COSY_REASON_BAD_LENGTH,		/* no instruction, or too many */
	COSY_REASON_BAD_OPCODE,
	COSY_REASON_BAD_FLAGS,		/* IOSQE_ flags */
	COSY_REASON_BAD_FIELD,		/* unused and set, or out of range */
	COSY_REASON_BAD_REGISTER,
	COSY_REASON_BAD_TARGET,
	COSY_REASON_BAD_ORDER,		/* of a step's parts, or of data */
	COSY_REASON_BAD_CHAIN,		/* split, or not linked as counted */

	/* A run's */
	COSY_REASON_STEP = 32,		/* the step's errno */
	COSY_REASON_FAIL,		/* COSY_OP_FAIL's errno */
	COSY_REASON_OVERFLOW,		/* EOVERFLOW */
	COSY_REASON_DIVIDE_BY_ZERO,	/* EDOM */
	COSY_REASON_BAD_INDEX,		/* ERANGE */
	COSY_REASON_PANIC,		/* ENOTRECOVERABLE */
	COSY_REASON_BAD_ADDRESS,	/* EFAULT */
	COSY_REASON_LIMIT,		/* E2BIG */
	COSY_REASON_OUT_OF_FUEL,	/* ELOOP */
	COSY_REASON_DEADLINE,		/* ETIME */
	COSY_REASON_CANCELED,		/* ECANCELED */
	COSY_REASON_BAD_FILE,		/* an argument or a result; its errno */
	COSY_REASON_NO_MEMORY,		/* the window could not grow; its errno */
};

/* The handshake. The caller sets magic and zeroes the rest. */
struct cosy_info {
	__u32	magic;		/* in: COSY_MAGIC; out: its complement */
	__u32	version;	/* out: the newest ABI that the kernel speaks */
	__u64	resv[3];
};

/* How a loaded program runs, and why if it is interpreted */
enum cosy_execution {
	COSY_COMPILED = 1,
	COSY_INTERPRETED_NO_JIT,	/* CONFIG_BPF_JIT or net.core.bpf_jit_enable */
	COSY_INTERPRETED_DISABLED,	/* kernel.io_uring_cosy_jit */
	COSY_INTERPRETED_TOO_LARGE,
	COSY_INTERPRETED_NO_MEMORY,	/* also RLIMIT_MEMLOCK */
	COSY_INTERPRETED_JIT_FAILED,	/* as at net.core.bpf_jit_limit */
};

/* Verifies and compiles a program, and returns a close-on-exec fd that holds it. */
struct cosy_load {
	__u32	magic;		/* COSY_MAGIC */
	__u32	nr_insns;
	__u64	insns;		/* pointer to nr_insns SQEs of 64 bytes */
	__u32	insn;		/* out: the SQE that was refused */
	__u32	reason;		/* out: enum cosy_reason */
	__u32	window_len;	/* no run will have less, which saves checks */
	__u32	execution;	/* out: enum cosy_execution */
};

/* Pins memory for runs to share, and returns a close-on-exec fd that holds it. */
struct cosy_share {
	__u32	magic;		/* COSY_MAGIC */
	__u32	len;
	__u64	addr;		/* a multiple of the page size */
	__u64	resv[2];
};

struct cosy_head {
	__u8	opcode;
	__u8	flags;		/* IOSQE_ flags */
	__u16	nr_shared;	/* fds of shared memory, behind the frame's nr_files */
	union {
		__s32	program_fd;	/* IORING_OP_COSY_RUN */
		__u32	nr_insns;	/* IORING_OP_COSY_CHAIN: SQEs that follow */
	};
	__u32	frame;		/* offset in the window, a multiple of 8 */
	__u16	nr_values;	/* frame.values[] go to registers 1 and up */
	__u16	nr_files;	/* frame.fds[] go to slots 0 and up */
	__u64	addr;		/* of the window, a multiple of 8 */
	__u32	len;		/* of the window */
	__u32	run_flags;
	__u64	user_data;
	__u16	buf_index;	/* the registered buffer that holds the window */
	__u16	personality;
	__u32	reach;		/* 0, or a greater len whose rest is pinned on use */
	__u64	deadline_ns;	/* from the run's start; 0 for none */
	__u64	budget;		/* fuel between two I/O steps; 0 for no limit */
};

/*
 * A run's arguments, and then its result record. nr_files fds follow it. After
 * COSY_REASON_BAD_INDEX, @detail and the first of @values are the operands of the ASSERT.
 */
struct cosy_frame {
	__u64	values[COSY_MAX_VALUES];
	__u32	insn;		/* out: the SQE at which the run failed */
	__u32	reason;		/* out: enum cosy_reason */
	__u64	detail;		/* out: bytes moved, or which results are fds */
	__s32	fds[];
};

/*
 * A run with COSY_RUN_COUNTED adds to an array of these, which ends at its frame. The
 * first is the run's own, and has only @moves. One follows for each step of the program
 * but NOP, GETPID and CLOCK.
 */
struct cosy_count {
	__u64	ended;		/* with a result or an error */
	__u64	positive;	/* results above 0 */
	__u64	waits;
	__u64	moves;		/* to a worker */
	__u64	loans;		/* reads that borrowed pages */
	__u64	copied_loans;	/* those whose pages were copied later */
};

/* Operand A is register reg_a plus imm_a, and so on. */
struct cosy_insn {
	__u8	opcode;
	__u8	flags;
	__u8	op;
	__u8	type;		/* enum cosy_type */
	__u32	target;		/* index of an SQE in the program */
	__u64	imm_a;
	__u64	imm_b;
	__u64	imm_c;
	__u64	user_data;
	__u8	dst;
	__u8	mode;
	__u16	resv1;
	__u8	reg_a;
	__u8	reg_b;
	__u8	reg_c;
	__u8	reg_d;
	__u64	imm_d;
	__u64	resv2;
};

/* Indices of cosy_forward.regs: the fields of a step that take a register */
enum cosy_field {
	COSY_FIELD_FD,
	COSY_FIELD_OFF,		/* also called addr2 */
	COSY_FIELD_ADDR,
	COSY_FIELD_LEN,
	COSY_FIELD_FD_IN,	/* splice_fd_in */
	COSY_FIELD_ADDR3,
	COSY_FIELD_ADDR4,	/* the last 8 bytes of the SQE */
	COSY_NR_FIELDS,
};

/* Adds registers to fields of the step that follows. */
struct cosy_forward {
	__u8	opcode;
	__u8	flags;
	__u8	step_flags;
	__u8	resv1[5];
	__u8	regs[COSY_NR_FIELDS];
	__u8	resv2[17];
	__u64	user_data;
	__u64	resv3[3];
};

#define COSY_DATA_BYTES		56

/* Appends len bytes to the data region. */
struct cosy_data {
	__u8	opcode;
	__u8	flags;
	__u8	len;
	__u8	resv[5];
	__u8	bytes[COSY_DATA_BYTES];
};

#endif
