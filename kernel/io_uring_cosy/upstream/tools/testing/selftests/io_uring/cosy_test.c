// SPDX-License-Identifier: GPL-2.0
/* Tests of compound programs. See Documentation/userspace-api/io_uring_cosy.rst. */
#define _GNU_SOURCE
#include <grp.h>
#include <sys/socket.h>

#include "../kselftest_harness.h"
#include "cosy_ring.h"

#define NOBODY	65534

static bool have_compounds(void)
{
	struct ring ring;
	bool have;

	if (ring_open(&ring, 0))
		return false;
	have = !cosy_handshake(&ring);
	ring_close(&ring);
	return have;
}

/* Loads a program and queues a run of it. */
static struct cosy_head *queue_run(struct __test_metadata *_metadata, struct ring *ring,
				   const union entry *program, unsigned int len)
{
	int loaded = cosy_load(ring, program, len, NULL);

	ASSERT_LE(0, loaded);
	return cosy_queue_run(ring, loaded);
}

#define QUEUE_RUN(ring, program) queue_run(_metadata, ring, program, ARRAY_SIZE(program))

/* Returns the sum of the squares of the numbers below r1, which is not 0. */
static const union entry sum_of_squares[] = {
	[0] = ALU(MUL, 4, 2, .reg_b = 2),
	[1] = ALU(ADD, 3, 3, .reg_b = 4),
	[2] = INSN(LOOP, .type = COSY_U64, .dst = 2, .reg_b = 1, .target = 0),
	[3] = ALU(MOV, 1, 0, .reg_b = 3),
	[4] = EXIT(1),
};

/* Copies slot 0 to slot 1, and returns the number of bytes. */
static const union entry copy[] = {
	[0] = READ(0, BLOCK, BLOCK_LEN),
	[1] = CAPTURE(2),
	[2] = INSN(BRANCH, .op = COSY_COND_EQ, .reg_a = 2, .target = 7),
	[3] = FORWARD(LEN, 2, COSY_STEP_ALL),
	[4] = WRITE(1, BLOCK, 0),
	[5] = ALU(ADD, 1, 1, .reg_b = 2),
	[6] = JUMP(0),
	[7] = EXIT(1),
};

static const union entry spin[] = { JUMP(0) };

FIXTURE(compound) {
	struct ring ring;
	int sockets[2];
	char path[32];
	int dir;
};

FIXTURE_VARIANT(compound) {
	unsigned int flags;
};

FIXTURE_VARIANT_ADD(compound, plain) {
	.flags = 0,
};

FIXTURE_VARIANT_ADD(compound, sqpoll) {
	.flags = IORING_SETUP_SQPOLL,
};

FIXTURE_VARIANT_ADD(compound, defer_taskrun) {
	.flags = IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN,
};

FIXTURE_SETUP(compound)
{
	if (!have_compounds())
		SKIP(return, "compounds are missing or forbidden");
	ASSERT_EQ(0, ring_open(&self->ring, variant->flags));
	ASSERT_EQ(0, cosy_handshake(&self->ring));
	ASSERT_EQ(0, socketpair(AF_UNIX, SOCK_STREAM, 0, self->sockets));
	snprintf(self->path, sizeof(self->path), "%s/cosy-XXXXXX", P_tmpdir);
	ASSERT_NE(NULL, mkdtemp(self->path));
	self->dir = open(self->path, O_RDONLY | O_DIRECTORY);
	ASSERT_LE(0, self->dir);
}

FIXTURE_TEARDOWN(compound)
{
	unlinkat(self->dir, "file", 0);
	rmdir(self->path);
	ring_close(&self->ring);
}

TEST_F(compound, handshake)
{
	struct cosy_info info = {};

	EXPECT_EQ(-EINVAL, ring_register(&self->ring, IORING_REGISTER_COSY_INFO, &info, 1));

	info.magic = COSY_MAGIC;
	ASSERT_EQ(0, ring_register(&self->ring, IORING_REGISTER_COSY_INFO, &info, 1));
	EXPECT_EQ(~COSY_MAGIC, info.magic);
	EXPECT_LE(COSY_ABI_VERSION, info.version);
}

TEST_F(compound, verifier_names_the_fault)
{
	static const struct {
		union entry entry;
		enum cosy_reason reason;
	} faults[] = {
		{ STEP(MSG_RING), COSY_REASON_BAD_OPCODE },
		{ STEP(NOP, .flags = IOSQE_IO_DRAIN), COSY_REASON_BAD_FLAGS },
		{ INSN(EXIT, .resv2 = 1), COSY_REASON_BAD_FIELD },
		{ ALU(ADD, COSY_MAX_REGS, 1), COSY_REASON_BAD_REGISTER },
		{ JUMP(100), COSY_REASON_BAD_TARGET },
		{ CAPTURE(1), COSY_REASON_BAD_ORDER },
	};

	for (unsigned int i = 0; i < ARRAY_SIZE(faults); i++) {
		union entry program[] = { ALU(ADD, 1, 1), faults[i].entry, EXIT(0) };
		struct cosy_load load;

		EXPECT_EQ(-EINVAL, cosy_load(&self->ring, program, ARRAY_SIZE(program), &load));
		EXPECT_EQ(faults[i].reason, load.reason);
		EXPECT_EQ(1, load.insn);
	}
}

TEST_F(compound, loop)
{
	/* This is many slices of fuel. */
	const __u64 n = 100000;
	struct ring *ring = &self->ring;

	cosy_pass_value(ring, QUEUE_RUN(ring, sum_of_squares), n);
	ASSERT_EQ(0, ring_complete(ring));
	EXPECT_EQ((n - 1) * n * (2 * n - 1) / 6, ring->frame->values[0]);
}

TEST_F(compound, traps)
{
	static const struct {
		union entry entry;
		enum cosy_reason reason;
		int error;
	} traps[] = {
		{ ALU(SUB, 1, 1, .imm_b = 2), COSY_REASON_OVERFLOW, EOVERFLOW },
		{ ALU(DIV, 1, 1, .reg_b = 2), COSY_REASON_DIVIDE_BY_ZERO, EDOM },
		{ INSN(LOAD, .type = COSY_U16, .dst = 1, .imm_b = WINDOW_LEN - 1),
		  COSY_REASON_BAD_ADDRESS, EFAULT },
		{ READ(0, BLOCK, 1), COSY_REASON_STEP, EBADF },
	};
	struct ring *ring = &self->ring;

	for (unsigned int i = 0; i < ARRAY_SIZE(traps); i++) {
		union entry program[] = { ALU(MOV, 1, 0, .imm_b = 1), traps[i].entry, EXIT(1) };

		QUEUE_RUN(ring, program);
		EXPECT_EQ(-traps[i].error, ring_complete(ring));
		EXPECT_EQ(traps[i].reason, ring->frame->reason);
		EXPECT_EQ(1, ring->frame->insn);
	}
}

TEST_F(compound, file_copy)
{
	static char bytes[10 * BLOCK_LEN + 123], copied[sizeof(bytes) + 1];
	struct ring *ring = &self->ring;
	struct cosy_head *head;
	int from, to;

	for (unsigned int i = 0; i < sizeof(bytes); i++)
		bytes[i] = i % 251;
	from = memfd_create("from", 0);
	ASSERT_EQ(sizeof(bytes), pwrite(from, bytes, sizeof(bytes), 0));
	to = openat(self->dir, "file", O_RDWR | O_CREAT, 0600);
	ASSERT_LE(0, to);

	head = QUEUE_RUN(ring, copy);
	cosy_pass_file(ring, head, from);
	cosy_pass_file(ring, head, to);
	ASSERT_EQ(0, ring_complete(ring));
	EXPECT_EQ(sizeof(bytes), ring->frame->values[0]);
	ASSERT_EQ(sizeof(bytes), pread(to, copied, sizeof(copied), 0));
	EXPECT_EQ(0, memcmp(bytes, copied, sizeof(bytes)));
	EXPECT_EQ(0, ring_ready(ring));
}

static bool have_chains(struct ring *ring)
{
	struct io_uring_probe *probe = calloc(1, sizeof(*probe) + 256 * sizeof(*probe->ops));
	bool have = probe && !ring_register(ring, IORING_REGISTER_PROBE, probe, 256) &&
		    (probe->ops[IORING_OP_COSY_CHAIN].flags & IO_URING_OP_SUPPORTED);

	free(probe);
	return have;
}

TEST_F(compound, inline_chain)
{
	struct ring *ring = &self->ring;
	struct cosy_head *head;
	struct completion cqe;

	if (!have_chains(ring))
		SKIP(return, "CONFIG_IO_URING_COSY_CHAIN is not set");
	head = cosy_queue_chain(ring, sum_of_squares, ARRAY_SIZE(sum_of_squares));
	cosy_pass_value(ring, head, 10);
	ASSERT_LE(0, ring_submit(ring));
	cqe = ring_wait(ring);
	ASSERT_EQ(RUN_ID, cqe.user_data);
	ASSERT_EQ(0, cqe.res);
	EXPECT_EQ(285, ring->frame->values[0]);

	/* The members have posted nothing, and what follows is an ordinary request. */
	ring_queue(ring)->sqe.user_data = 7;
	ASSERT_LE(0, ring_submit(ring));
	EXPECT_EQ(7, ring_wait(ring).user_data);
}

/* Cancels the run once it has written a byte to the socket. */
static void cancel_run(struct __test_metadata *_metadata, struct ring *ring, int socket)
{
	struct io_uring_sqe *sqe;
	char byte;

	ASSERT_LE(0, ring_submit(ring));
	ASSERT_EQ(1, read(socket, &byte, 1));
	sqe = &ring_queue(ring)->sqe;
	sqe->opcode = IORING_OP_ASYNC_CANCEL;
	sqe->addr = RUN_ID;
	sqe->user_data = RUN_ID + 1;
	ASSERT_LE(0, ring_submit(ring));

	for (int i = 0; i < 2; i++) {
		struct completion cqe = ring_wait(ring);

		if (cqe.user_data == RUN_ID) {
			EXPECT_EQ(-ECANCELED, cqe.res);
			continue;
		}
		EXPECT_TRUE(!cqe.res || cqe.res == -EALREADY);
	}
	EXPECT_EQ(COSY_REASON_CANCELED, ring->frame->reason);
}

TEST_F(compound, cancel_a_wait)
{
	static const union entry program[] = { WRITE(0, BLOCK, 1), READ(0, BLOCK, 1) };

	cosy_pass_file(&self->ring, QUEUE_RUN(&self->ring, program), self->sockets[0]);
	cancel_run(_metadata, &self->ring, self->sockets[1]);
}

TEST_F(compound, cancel_a_loop)
{
	static const union entry program[] = { WRITE(0, BLOCK, 1), JUMP(1) };

	cosy_pass_file(&self->ring, QUEUE_RUN(&self->ring, program), self->sockets[0]);
	cancel_run(_metadata, &self->ring, self->sockets[1]);
}

TEST_F(compound, deadline)
{
	static const union entry wait[] = { READ(0, BLOCK, 1) };
	struct ring *ring = &self->ring;
	struct cosy_head *head;

	head = QUEUE_RUN(ring, wait);
	head->deadline_ns = 10 * 1000 * 1000;
	cosy_pass_file(ring, head, self->sockets[0]);
	EXPECT_EQ(-ETIME, ring_complete(ring));
	EXPECT_EQ(COSY_REASON_DEADLINE, ring->frame->reason);

	ring->frame->reason = COSY_REASON_NONE;
	QUEUE_RUN(ring, spin)->deadline_ns = 10 * 1000 * 1000;
	EXPECT_EQ(-ETIME, ring_complete(ring));
	EXPECT_EQ(COSY_REASON_DEADLINE, ring->frame->reason);
}

TEST_F(compound, budget)
{
	QUEUE_RUN(&self->ring, spin)->budget = 1000;
	EXPECT_EQ(-ELOOP, ring_complete(&self->ring));
	EXPECT_EQ(COSY_REASON_OUT_OF_FUEL, self->ring.frame->reason);
}

TEST_F(compound, undo)
{
	/* Makes a file in the directory of slot 0, and then fails unless r1 is 0. */
	static const union entry program[] = {
		[0] = STEP(OPENAT, .addr = FIRST_STRING, .len = 0600,
			   .open_flags = O_WRONLY | O_CREAT | O_EXCL),
		[1] = INSN(UNDO, .op = COSY_UNDO_ARM, .target = 5),
		[2] = INSN(BRANCH, .op = COSY_COND_EQ, .reg_a = 1, .target = 4),
		[3] = INSN(FAIL, .reg_a = 1),
		[4] = EXIT(0),
		[5] = STEP(UNLINKAT, .addr = FIRST_STRING),
		[6] = INSN(RETURN),
		[7] = STRING("file"),
	};
	static const int errors[] = { EXDEV, 0 };
	struct ring *ring = &self->ring;

	for (unsigned int i = 0; i < ARRAY_SIZE(errors); i++) {
		struct cosy_head *head = QUEUE_RUN(ring, program);

		cosy_pass_value(ring, head, errors[i]);
		cosy_pass_file(ring, head, self->dir);
		EXPECT_EQ(-errors[i], ring_complete(ring));
		EXPECT_EQ(errors[i] ? -1 : 0, faccessat(self->dir, "file", F_OK, 0));
	}
}

FIXTURE(restricted) {
	struct ring ring;
	int sockets[2];
	int program;
};

FIXTURE_SETUP(restricted)
{
	static const union entry echo[] = { READ(0, BLOCK, 1), WRITE(0, BLOCK, 1) };

	if (!have_compounds())
		SKIP(return, "compounds are missing or forbidden");
	ASSERT_EQ(0, ring_open(&self->ring, IORING_SETUP_R_DISABLED));
	self->program = cosy_load(&self->ring, echo, ARRAY_SIZE(echo), NULL);
	ASSERT_LE(0, self->program);
	ASSERT_EQ(0, socketpair(AF_UNIX, SOCK_STREAM, 0, self->sockets));
	ASSERT_EQ(1, write(self->sockets[1], "x", 1));
}

FIXTURE_TEARDOWN(restricted)
{
	ring_close(&self->ring);
}

#define ALLOW_CALL(name) \
	{ .opcode = IORING_RESTRICTION_REGISTER_OP, .register_op = IORING_REGISTER_##name }
#define ALLOW(name)	{ .opcode = IORING_RESTRICTION_SQE_OP, .sqe_op = IORING_OP_##name }

static int enable(struct ring *ring, const struct io_uring_restriction *allowed, unsigned int len)
{
	return ring_register(ring, IORING_REGISTER_RESTRICTIONS, allowed, len) ?:
	       ring_register(ring, IORING_REGISTER_ENABLE_RINGS, NULL, 0);
}

static bool has_byte(int socket)
{
	char byte;

	return recv(socket, &byte, 1, MSG_DONTWAIT) == 1;
}

TEST_F(restricted, without_compounds)
{
	struct io_uring_restriction allowed[] = { ALLOW_CALL(PROBE), ALLOW(READ), ALLOW(WRITE) };
	struct ring *ring = &self->ring;

	ASSERT_EQ(0, enable(ring, allowed, ARRAY_SIZE(allowed)));
	EXPECT_EQ(-EACCES, cosy_handshake(ring));
	cosy_pass_file(ring, cosy_queue_run(ring, self->program), self->sockets[0]);
	EXPECT_EQ(-EACCES, ring_complete(ring));
	EXPECT_TRUE(has_byte(self->sockets[0]));
}

TEST_F(restricted, without_one_step)
{
	struct io_uring_restriction allowed[] = { ALLOW(COSY_RUN), ALLOW(READ) };
	struct ring *ring = &self->ring;

	ASSERT_EQ(0, enable(ring, allowed, ARRAY_SIZE(allowed)));
	cosy_pass_file(ring, cosy_queue_run(ring, self->program), self->sockets[0]);
	EXPECT_EQ(-EACCES, ring_complete(ring));
	EXPECT_EQ(COSY_REASON_STEP, ring->frame->reason);
	EXPECT_EQ(1, ring->frame->insn);
	/* Not even the read was made. */
	EXPECT_TRUE(has_byte(self->sockets[0]));
}

TEST_F(restricted, with_every_step)
{
	struct io_uring_restriction allowed[] = {
		ALLOW_CALL(COSY_INFO), ALLOW(COSY_RUN), ALLOW(READ), ALLOW(WRITE),
	};
	struct ring *ring = &self->ring;

	ASSERT_EQ(0, enable(ring, allowed, ARRAY_SIZE(allowed)));
	EXPECT_EQ(0, cosy_handshake(ring));
	EXPECT_EQ(-EACCES, cosy_load(ring, spin, ARRAY_SIZE(spin), NULL));
	cosy_pass_file(ring, cosy_queue_run(ring, self->program), self->sockets[0]);
	EXPECT_EQ(0, ring_complete(ring));
	EXPECT_TRUE(has_byte(self->sockets[1]));
}

enum { ACCESS, GROUP, JIT, NR_SYSCTLS };

static const char * const sysctls[] = {
	[ACCESS] = "/proc/sys/kernel/io_uring_cosy",
	[GROUP] = "/proc/sys/kernel/io_uring_cosy_group",
	[JIT] = "/proc/sys/kernel/io_uring_cosy_jit",
};

static bool get_sysctl(int sysctl, int *value)
{
	FILE *file = fopen(sysctls[sysctl], "r");
	bool done = file && fscanf(file, "%d", value) == 1;

	return file && !fclose(file) && done;
}

static bool set_sysctl(int sysctl, int value)
{
	FILE *file = fopen(sysctls[sysctl], "w");
	bool done = file && fprintf(file, "%d\n", value) > 0;

	return file && !fclose(file) && done;
}

FIXTURE(sysctl) {
	struct ring ring;
	int saved[NR_SYSCTLS];
	int program;
};

FIXTURE_SETUP(sysctl)
{
	if (geteuid())
		SKIP(return, "only root can set sysctls");
	if (!have_compounds())
		SKIP(return, "compounds are missing or forbidden");
	for (int i = 0; i < NR_SYSCTLS; i++)
		ASSERT_TRUE(get_sysctl(i, &self->saved[i]));
	ASSERT_EQ(0, ring_open(&self->ring, 0));
	self->program = cosy_load(&self->ring, sum_of_squares, ARRAY_SIZE(sum_of_squares), NULL);
	ASSERT_LE(0, self->program);
}

FIXTURE_TEARDOWN_PARENT(sysctl)
{
	for (int i = 0; i < NR_SYSCTLS; i++)
		EXPECT_TRUE(set_sysctl(i, self->saved[i]));
}

/* The handshake, a load and a run of @program all give @expected. */
static void expect_access(struct __test_metadata *_metadata, struct ring *ring, int program,
			  int expected)
{
	int loaded = cosy_load(ring, spin, ARRAY_SIZE(spin), NULL);

	EXPECT_EQ(expected, loaded < 0 ? loaded : 0);
	EXPECT_EQ(expected, cosy_handshake(ring));
	cosy_pass_value(ring, cosy_queue_run(ring, program), 10);
	EXPECT_EQ(expected, ring_complete(ring));
}

static bool become_nobody(void)
{
	return !setgroups(0, NULL) && !setgid(NOBODY) && !setuid(NOBODY);
}

TEST_F(sysctl, nobody)
{
	ASSERT_TRUE(set_sysctl(ACCESS, 0));
	expect_access(_metadata, &self->ring, self->program, -EPERM);
}

TEST_F(sysctl, administrators)
{
	ASSERT_TRUE(set_sysctl(ACCESS, 1) && set_sysctl(GROUP, -1));
	expect_access(_metadata, &self->ring, self->program, 0);
	ASSERT_TRUE(become_nobody());
	expect_access(_metadata, &self->ring, self->program, -EPERM);
}

TEST_F(sysctl, group)
{
	ASSERT_TRUE(set_sysctl(ACCESS, 1) && set_sysctl(GROUP, NOBODY));
	ASSERT_TRUE(become_nobody());
	expect_access(_metadata, &self->ring, self->program, 0);
}

TEST_F(sysctl, everyone)
{
	EXPECT_FALSE(set_sysctl(ACCESS, 3));
	ASSERT_TRUE(set_sysctl(ACCESS, 2) && set_sysctl(GROUP, -1));
	ASSERT_TRUE(become_nobody());
	expect_access(_metadata, &self->ring, self->program, 0);
}

TEST_F(sysctl, jit)
{
	struct ring *ring = &self->ring;

	for (int jit = 0; jit <= 1; jit++) {
		struct cosy_load load;
		int program;

		ASSERT_TRUE(set_sysctl(JIT, jit));
		program = cosy_load(ring, sum_of_squares, ARRAY_SIZE(sum_of_squares), &load);
		ASSERT_LE(0, program);
		if (load.execution != COSY_INTERPRETED_NO_JIT)
			EXPECT_EQ(jit ? COSY_COMPILED : COSY_INTERPRETED_DISABLED, load.execution);
		cosy_pass_value(ring, cosy_queue_run(ring, program), 10);
		ASSERT_EQ(0, ring_complete(ring));
		EXPECT_EQ(285, ring->frame->values[0]);
	}
}

TEST_HARNESS_MAIN
