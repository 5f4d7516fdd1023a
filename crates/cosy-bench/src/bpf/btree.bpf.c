/*
 * `btree`. One io_uring_enter answers up to MAX_LOOKUPS keys, with SQ_ENTRIES in flight. Pages are
 * read into the memory region, where the program can search them. The tree is registered file 0.
 */
#include "loop.h"

#define IN_FLIGHT SQ_ENTRIES
#define PAGE_BYTES 4096

/* Pair 0 is the number of entries and the height. */
struct page {
	struct pair {
		u64 key, value;
	} pairs[PAGE_BYTES / 16];
} __attribute__((aligned(PAGE_BYTES)));

struct memory {
	struct header header;
	u64 count, started, finished;
	struct lookup {
		u64 key, is_found, value;
	} lookups[MAX_LOOKUPS];
	struct page pages[IN_FLIGHT];
};

/* A request's tag is its lookup times IN_FLIGHT, plus its page. */
INLINE void read_page(struct memory *memory, struct sqe *sqe, u64 tag, u64 offset)
{
	u64 place = __builtin_offsetof(struct memory, pages) + tag % IN_FLIGHT * PAGE_BYTES;

	sqe->opcode = OP_READ;
	sqe->flags = SQE_FIXED_FILE;
	sqe->off = offset;
	sqe->addr = memory->header.address + place;
	sqe->len = PAGE_BYTES;
	sqe->user_data = tag;
}

/* Searches the page that has come. Returns 1 if it has put the next read in `sqe`. */
GLOBAL int descend(struct memory *memory, struct cqe *cqe, struct sqe *sqe)
{
	struct lookup *lookup;
	struct pair *pairs, *pair;
	u64 tag, key, count, at = 0;

	if (!memory || !cqe || !sqe)
		return 0;
	if (cqe->res != PAGE_BYTES) {
		memory->header.errno = cqe->res < 0 ? -cqe->res : EIO;
		return 0;
	}
	tag = cqe->user_data;
	lookup = &memory->lookups[tag / IN_FLIGHT % MAX_LOOKUPS];
	pairs = memory->pages[tag % IN_FLIGHT].pairs;
	OPAQUE(lookup);
	OPAQUE(pairs);
	key = lookup->key;
	count = pairs[0].key;
#pragma unroll
	for (u64 stride = PAGE_BYTES / 32; stride; stride /= 2) {
		u64 next = at + stride;

		OPAQUE(next);
		if (next <= count && pairs[next].key <= key)
			at = next;
	}
	pair = &pairs[at];
	if (at && pairs[0].value) {
		read_page(memory, sqe, tag, pair->value);
		return 1;
	}
	lookup->is_found = at && pair->key == key;
	lookup->value = pair->value;
	memory->finished++;
	if (memory->started == memory->count)
		return 0;
	read_page(memory, sqe, memory->started++ * IN_FLIGHT + tag % IN_FLIGHT, 0);
	return 1;
}

int loop_step(struct step *step)
{
	struct memory *memory = REGION(step, REGION_MEMORY, sizeof(*memory));
	struct sqe *sqes = REGION(step, REGION_SQ, SQ_ENTRIES * sizeof(*sqes));
	struct cq *cq = REGION(step, REGION_CQ, sizeof(*cq));
	u64 queued = 0;
	u32 head;

	if (!memory || !sqes || !cq)
		return LOOP_BROKEN;
	if (!memory->started) {
		for (; queued < IN_FLIGHT && queued < memory->count; queued++)
			read_page(memory, &sqes[queued], queued * IN_FLIGHT + queued, 0);
		memory->started = queued;
	} else {
		head = cq->head;
		for (u64 turn = 0; turn < IN_FLIGHT && head != cq->tail; turn++)
			queued += descend(memory, &cq->cqes[head++ % CQ_ENTRIES], &sqes[queued]) & 1;
		cq->head = head;
	}
	if (memory->finished == memory->count)
		return LOOP_STOP;
	return submit_and_wait(step, &memory->header, cq, queued);
}
