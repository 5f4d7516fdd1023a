/* Beside `null`: the cheapest request in place of each getpid. A NOP gives the result it is told. */
#include "loop.h"

enum { NOP_INJECT_RESULT = 1 << 0 };

struct memory {
	struct header header;
	u64 calls, sum, result;
};

int loop_step(struct step *step)
{
	struct memory *memory = REGION(step, REGION_MEMORY, sizeof(*memory));
	struct sqe *sqes = REGION(step, REGION_SQ, SQ_ENTRIES * sizeof(*sqes));
	struct cq *cq = REGION(step, REGION_CQ, sizeof(*cq));
	u64 calls, sum = 0;
	u32 head, result;

	if (!memory || !sqes || !cq)
		return LOOP_BROKEN;
	calls = memory->calls;
	result = memory->result;
	if (calls > SQ_ENTRIES)
		return LOOP_BROKEN;
	for (u64 call = 0; call < SQ_ENTRIES && call < calls; call++) {
		sqes[call].opcode = OP_NOP;
		sqes[call].op_flags = NOP_INJECT_RESULT;
		sqes[call].len = result;
	}
	/* A NOP completes while it is submitted. */
	head = cq->head;
	bpf_io_uring_submit_sqes(step->ring, calls);
	if (cq->tail - head != calls)
		return LOOP_BROKEN;
	for (u64 call = 0; call < SQ_ENTRIES && call < calls; call++)
		sum += cq->cqes[head++ % CQ_ENTRIES].res;
	cq->head = head;
	memory->sum = sum;
	return LOOP_STOP;
}
