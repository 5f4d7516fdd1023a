// SPDX-License-Identifier: MIT
/*
 * Uses every helper once, and writes the SQEs to standard output for a test to
 * disassemble. On a patched kernel it also loads them and runs the first two.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <time.h>

#include "liburing_cosy.h"

static struct io_uring_sqe *computation(struct io_uring_sqe *sqe)
{
	io_uring_prep_cosy_mov(sqe++, 1, cosy_sum(1, 2));
	io_uring_prep_cosy_exit(sqe++, 1, cosy_imm(0));
	io_uring_prep_cosy_alu(sqe, COSY_ALU_SUB, COSY_I16, COSY_OVERFLOW_JUMP,
			       1, 2, cosy_sum(3, 4));
	io_uring_cosy_set_target(sqe++, 5);
	io_uring_prep_cosy_branch(sqe++, COSY_COND_GE, COSY_I32, 1, cosy_imm(7), 1);
	io_uring_prep_cosy_jump(sqe++, 2);
	io_uring_prep_cosy_loop(sqe++, COSY_U8, 4, cosy_reg(5), 3);
	io_uring_prep_cosy_assert(sqe++, COSY_COND_LT, COSY_U32, 1, cosy_reg(2),
				  COSY_REASON_BAD_INDEX);
	io_uring_prep_cosy_call(sqe++, 8);
	io_uring_prep_cosy_return(sqe++);
	io_uring_prep_cosy_exit(sqe++, 2, cosy_imm(1));
	io_uring_prep_cosy_fail(sqe++, cosy_reg(1), cosy_imm(6));
	io_uring_prep_cosy_undo(sqe++, COSY_UNDO_ARM, 12);
	io_uring_prep_cosy_undo(sqe++, COSY_UNDO_DISARM, 0);
	io_uring_prep_cosy_load(sqe++, COSY_U16, COSY_MODE_BIG_ENDIAN, 1, 2,
				cosy_imm(cosy_view_addr(1, 4)));
	io_uring_prep_cosy_store(sqe++, COSY_U64, 0, 3, 2, cosy_imm(8));
	io_uring_prep_cosy_intrinsic(sqe++, COSY_INTRINSIC_FIND, 0, 0, 1,
				     cosy_reg(2), cosy_reg(3),
				     cosy_imm(cosy_data_addr(1)), cosy_imm(2));
	io_uring_prep_cosy_view(sqe++, 1, cosy_imm(4096), cosy_reg(2));
	return sqe;
}

static struct io_uring_sqe *steps(struct io_uring_sqe *sqe)
{
	io_uring_prep_cosy_timeout(sqe++, cosy_imm(1000));
	io_uring_prep_cosy_forward(sqe, COSY_FIELD_FD, 1, COSY_STEP_ALL);
	io_uring_cosy_add_forward(sqe++, COSY_FIELD_LEN, 2);
	memset(sqe, 0, sizeof(*sqe));
	io_uring_prep_read_fixed(sqe++, 0, cosy_ptr(16), 1, -1, 9);
	io_uring_prep_cosy_catch(sqe++, 3, 4, 0);
	io_uring_prep_cosy_getpid(sqe++);
	io_uring_prep_cosy_capture(sqe++, 2);
	io_uring_prep_cosy_clock(sqe++, CLOCK_MONOTONIC);
	io_uring_prep_cosy_sleep(sqe++, 30);
	io_uring_prep_cosy_seek(sqe++, 1, -2, SEEK_END);
	io_uring_prep_cosy_fstat(sqe++, 1, 64);
	io_uring_prep_cosy_getdents(sqe++, 1, 64, 128);
	io_uring_prep_cosy_copy_range(sqe++, 1, 2, 3, -1, 5);
	io_uring_prep_cosy_pipe(sqe++);
	io_uring_prep_cosy_nodelay(sqe++, 1, true);
	io_uring_prep_cosy_socket_timeout(sqe++, 2, true, 5000000000);
	memset(sqe, 0, sizeof(*sqe));
	io_uring_prep_close_direct(sqe++, 2);
	io_uring_prep_cosy_recv_from(sqe++, 1, 64, 8, MSG_PEEK, 128);
	io_uring_prep_cosy_send_to(sqe++, 1, 64, 8, 0, 128, 16);
	io_uring_prep_cosy_socket_name(sqe++, 1, true, 128);
	io_uring_prep_cosy_reuse_address(sqe++, 1, true);
	io_uring_prep_cosy_flock(sqe++, 1, LOCK_EX | LOCK_NB);
	io_uring_prep_cosy_readlink(sqe++, 1, 8, 64, 32);
	io_uring_prep_cosy_chmod(sqe++, 1, 8, 0600);
	io_uring_prep_cosy_fchmod(sqe++, 1, 0600);
	io_uring_prep_cosy_futimens(sqe++, 1, 64);
	return sqe;
}

static struct io_uring_sqe *together(struct io_uring_sqe *sqe)
{
	io_uring_prep_cosy_spawn(sqe++, cosy_sum(2, 1), 8);
	io_uring_prep_cosy_stop(sqe++, cosy_reg(3));
	io_uring_prep_cosy_atomic(sqe++, COSY_ATOMIC_EXCHANGE, COSY_U32, 1,
				  cosy_imm(cosy_shared_addr(1, 8)), cosy_reg(2),
				  cosy_imm(5));
	io_uring_prep_cosy_forward(sqe++, COSY_FIELD_FD, 0, COSY_STEP_STOPPABLE);
	io_uring_prep_cosy_join(sqe++);
	io_uring_prep_cosy_lock(sqe++, 16, COSY_LOCK_TRY);
	io_uring_prep_cosy_unlock(sqe++, 16, true);
	io_uring_prep_cosy_wait(sqe++, 16, 3);
	io_uring_prep_cosy_wake(sqe++, 16, 2);
	return sqe;
}

static bool adds_two(struct io_uring *ring, int program_fd)
{
	static _Alignas(4096) char shared[8];
	static union {
		struct cosy_frame frame;
		char bytes[sizeof(struct cosy_frame) + sizeof(int)];
	} window = { .frame.values = { 40 } };
	struct iovec buffer = { &window, sizeof(window) };
	struct cosy_run run = {
		.window = &window, .len = sizeof(window), .nr_values = 1, .nr_shared = 1,
	};
	struct io_uring_cqe *cqe;

	window.frame.fds[0] = io_uring_cosy_share(ring, shared, sizeof(shared));
	io_uring_prep_cosy_run(io_uring_get_sqe(ring), program_fd, &run);
	return !io_uring_register_buffers(ring, &buffer, 1) &&
	       io_uring_submit(ring) == 1 && !io_uring_wait_cqe(ring, &cqe) &&
	       !cqe->res && window.frame.values[0] == 42;
}

int main(void)
{
	struct io_uring_sqe sqes[64], *end;
	struct io_uring ring;

	/* A helper must leave nothing of this. */
	memset(sqes, 0xff, sizeof(sqes));
	end = together(steps(computation(sqes)));
	io_uring_prep_cosy_data(end++, "text", 4);
	fwrite(sqes, sizeof(*sqes), end - sqes, stdout);

	if (io_uring_queue_init(1, &ring, 0) || io_uring_cosy_version(&ring) < 0)
		return 0;
	if (!adds_two(&ring, io_uring_cosy_load(&ring, sqes, end - sqes, NULL)))
		return 1;
	fputs("loaded and ran\n", stderr);
	return 0;
}
