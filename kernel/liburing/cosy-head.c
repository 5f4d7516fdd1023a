// SPDX-License-Identifier: MIT
/*
 * cosy-head BLOCKS: copies the first BLOCKS reads of up to 4 KiB from standard
 * input to standard output, with one submission and one completion.
 *
 * Build it with -I ../io_uring_cosy/include/uapi and -luring.
 */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "liburing_cosy.h"

#define BLOCK_BYTES	4096
#define QUEUE_DEPTH	16

/* Arguments arrive in, and results leave from, registers 1 and up. */
enum { R_TOTAL = 1, R_BLOCKS, R_DONE, R_COUNT };
enum { SLOT_IN, SLOT_OUT, NR_SLOTS };

/* The window: the block at offset 0, and behind it the frame and its fds */
#define FRAME_OFFSET	BLOCK_BYTES
#define WINDOW_BYTES	(2 * BLOCK_BYTES)

struct chain {
	struct io_uring		*ring;
	struct io_uring_sqe	*last;
	unsigned int		nr_insns;
};

/* Links the last SQE, which is prepared by now, to a new one. */
static struct io_uring_sqe *next(struct chain *chain)
{
	chain->last->flags |= IOSQE_IO_LINK;
	chain->last = io_uring_get_sqe(chain->ring);
	memset(chain->last, 0, sizeof(*chain->last));
	chain->nr_insns++;
	return chain->last;
}

static void queue_compound(struct io_uring *ring, const struct cosy_run *run)
{
	struct io_uring_sqe *head = io_uring_get_sqe(ring), *at_end;
	struct chain c = { ring, head, 0 };

	/* do { count = read(in, block, BLOCK_BYTES); */
	io_uring_prep_read(next(&c), SLOT_IN, cosy_ptr(0), BLOCK_BYTES, -1);
	io_uring_prep_cosy_capture(next(&c), R_COUNT);

	/* if (count == 0) break; */
	at_end = next(&c);
	io_uring_prep_cosy_branch(at_end, COSY_COND_EQ, COSY_U64, R_COUNT,
				  cosy_imm(0), 0);

	/* write_all(out, block, count); */
	io_uring_prep_cosy_forward(next(&c), COSY_FIELD_LEN, R_COUNT,
				   COSY_STEP_ALL);
	io_uring_prep_write(next(&c), SLOT_OUT, cosy_ptr(0), 0, -1);

	/* total += count; } while (++done < blocks); */
	io_uring_prep_cosy_alu(next(&c), COSY_ALU_ADD, COSY_U64,
			       COSY_OVERFLOW_TRAP, R_TOTAL, R_TOTAL,
			       cosy_reg(R_COUNT));
	io_uring_prep_cosy_loop(next(&c), COSY_U64, R_DONE, cosy_reg(R_BLOCKS),
				0);

	/* return total; */
	io_uring_cosy_set_target(at_end, c.nr_insns);
	io_uring_prep_cosy_exit(next(&c), 1, cosy_imm(0));

	io_uring_prep_cosy_chain(head, c.nr_insns, run);
	io_uring_sqe_set_flags(head, IOSQE_IO_LINK);
}

/* Ends the program if @ret is a negative errno. */
static void check(int ret, const char *what)
{
	if (ret >= 0)
		return;
	fprintf(stderr, "cosy-head: %s: %s\n", what, strerror(-ret));
	exit(1);
}

static void require_compounds(struct io_uring *ring)
{
	int version = io_uring_cosy_version(ring);

	if (version == -EINVAL) {
		fputs("cosy-head: this kernel lacks the cosy patch (CONFIG_IO_URING_COSY)\n",
		      stderr);
		exit(1);
	}
	check(version, "this process may not run compounds");
}

static __u64 parse_blocks(int argc, char **argv)
{
	long long blocks = 0;
	char *end = NULL;

	if (argc == 2)
		blocks = strtoll(argv[1], &end, 10);
	if (blocks < 1 || *end) {
		fputs("usage: cosy-head BLOCKS <FROM >TO (BLOCKS is at least 1)\n",
		      stderr);
		exit(2);
	}
	return blocks;
}

int main(int argc, char **argv)
{
	__u64 blocks = parse_blocks(argc, argv);
	char *window = aligned_alloc(BLOCK_BYTES, WINDOW_BYTES);
	struct iovec buffer = { window, WINDOW_BYTES };
	struct cosy_run run = {
		.window		= window,
		.len		= WINDOW_BYTES,
		.frame		= FRAME_OFFSET,
		.nr_values	= R_BLOCKS,
		.nr_files	= NR_SLOTS,
		.flags		= COSY_RUN_BLOCKING,
	};
	struct cosy_frame *frame;
	struct io_uring_cqe *cqe;
	struct io_uring ring;

	check(window ? 0 : -ENOMEM, "cannot allocate the window");
	check(io_uring_queue_init(QUEUE_DEPTH, &ring, 0), "cannot set up io_uring");
	require_compounds(&ring);
	check(io_uring_register_buffers(&ring, &buffer, 1),
	      "cannot register the window");

	frame = (struct cosy_frame *)(window + FRAME_OFFSET);
	memset(frame, 0, sizeof(*frame));
	frame->values[R_BLOCKS - 1] = blocks;
	frame->fds[SLOT_IN] = STDIN_FILENO;
	frame->fds[SLOT_OUT] = STDOUT_FILENO;

	queue_compound(&ring, &run);
	check(io_uring_submit(&ring), "cannot submit");
	check(io_uring_wait_cqe(&ring, &cqe), "cannot wait");
	if (cqe->res < 0) {
		fprintf(stderr, "cosy-head: SQE %u failed for reason %u: %s\n",
			frame->insn, frame->reason, strerror(-cqe->res));
		return 1;
	}
	fprintf(stderr, "%llu bytes, %u completion\n",
		(unsigned long long)frame->values[R_TOTAL - 1],
		io_uring_cq_ready(&ring));
	io_uring_queue_exit(&ring);
	free(window);
	return 0;
}
