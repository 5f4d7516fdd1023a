/*
 * `proxy`. Relay n passes whole frames from registered file n to file n ^ 1. It has one multishot
 * receive, and a ring of one provided buffer, which the kernel fills piece by piece. Both ring and
 * buffer lie in the memory region, so the program can read the one and renew the other.
 *
 * The program stops only when a client waits at the listener, for the process to connect it.
 */
#include "loop.h"

#define FRAMES_PER_SEND 64

static long (*const bpf_loop)(u32 turns, void *body, void *context, u64 flags) = (void *)181;

enum { RECV_MULTISHOT = 1 << 1, CQE_MORE = 1 << 1, MSG_WAITALL = 0x100, POLLIN = 1 };

/* A request's tag is its relay times EVENTS, plus one of these. */
enum { RECEIVED, SENT, CLIENT_WAITS, STARTED, EVENTS };

struct relay {
	/* The ring's only entry, and its tail. The kernel moves `address` and `room` as bytes come. */
	u64 address;
	u32 room;
	u16 id, tail;
	/* Bytes up to `sent` were handed to a send, and CQEs have told of those up to `filled`. */
	u32 sent, filled;
	u8 is_receiving, is_sending, has_ended;
	u8 bytes[BUFFER_BYTES] __attribute__((aligned(8)));
} __attribute__((aligned(4096)));

struct memory {
	struct header header;
	u64 listener, connected, started, is_listening;
	struct relay relays[RELAYS];
};

/* The end of the whole frames that have not been sent. Any beyond the limit go in the next send. */
GLOBAL int whole_frames(struct relay *relay)
{
	u64 end, filled;

	if (!relay)
		return 0;
	end = relay->sent;
	filled = relay->filled;
	for (u64 turn = 0; turn < FRAMES_PER_SEND; turn++) {
		u32 *len;
		u64 next;

		if (end + 4 > filled || end > BUFFER_BYTES - 4)
			break;
		len = (u32 *)&relay->bytes[end];
		OPAQUE(len);
		next = end + 4 + __builtin_bswap32(*len);
		if (next > filled)
			break;
		end = next;
		OPAQUE(end);
	}
	return end;
}

/* A turn of the loop that moves the start of an unfinished frame to the front. */
static long move_byte(u64 to, struct relay **context)
{
	struct relay *relay = *context;
	u64 from = relay->sent + to;

	OPAQUE(from);
	OPAQUE(to);
	if (from >= BUFFER_BYTES || to >= BUFFER_BYTES)
		return 1;
	relay->bytes[to] = relay->bytes[from];
	return 0;
}

GLOBAL int move_rest(struct relay *relay)
{
	return relay ? bpf_loop(relay->filled - relay->sent, move_byte, &relay, 0) : 0;
}

/* Takes a relay as far as it can go. Returns 1 if it has put a request in `sqe`. */
INLINE int advance(struct memory *memory, struct relay *relay, u64 number, struct sqe *sqe)
{
	u64 bytes = memory->header.address + __builtin_offsetof(struct memory, relays[0].bytes) +
		    number * sizeof(*relay);
	u32 end;

	if (relay->is_sending)
		return 0;
	if (relay->sent != relay->filled && (end = whole_frames(relay)) != relay->sent) {
		*sqe = (struct sqe){ .opcode = OP_SEND, .flags = SQE_FIXED_FILE, .fd = number ^ 1,
				     .addr = bytes + relay->sent, .len = end - relay->sent,
				     .op_flags = MSG_WAITALL, .user_data = number * EVENTS + SENT };
		relay->sent = end;
		relay->is_sending = 1;
		return 1;
	}
	/* The kernel may have put more in the buffer than its CQEs have told so far. */
	if (relay->has_ended || (relay->is_receiving && relay->room != BUFFER_BYTES - relay->filled))
		return 0;
	if (relay->sent && relay->sent != relay->filled)
		move_rest(relay);
	relay->filled -= relay->sent;
	relay->sent = 0;
	/* A frame that is too long ends the relay, as it does in the other variants. */
	relay->has_ended = relay->filled == BUFFER_BYTES;
	if (relay->has_ended)
		return 0;
	/* Receives run on this task, between steps, so an entry that is not used up may be changed. */
	if (!relay->room)
		relay->tail++;
	relay->address = bytes + relay->filled;
	relay->room = BUFFER_BYTES - relay->filled;
	if (relay->is_receiving)
		return 0;
	*sqe = (struct sqe){ .opcode = OP_RECV, .flags = SQE_FIXED_FILE | SQE_BUFFER_SELECT,
			     .ioprio = RECV_MULTISHOT, .fd = number, .buf_group = number,
			     .user_data = number * EVENTS + RECEIVED };
	relay->is_receiving = 1;
	return 1;
}

/* Returns 1 if it has put a request in `sqe`. */
GLOBAL int complete(struct memory *memory, struct cqe *cqe, struct sqe *sqe)
{
	struct relay *relay;
	u64 number;

	if (!memory || !cqe || !sqe)
		return 0;
	if (cqe->res < 0 && cqe->res != -ENOBUFS) {
		memory->header.errno = -cqe->res;
		return 0;
	}
	number = cqe->user_data / EVENTS % RELAYS;
	relay = &memory->relays[number];
	OPAQUE(relay);
	switch (cqe->user_data % EVENTS) {
	case RECEIVED:
		if (cqe->res > 0)
			relay->filled += cqe->res;
		else if (!cqe->res)
			relay->has_ended = 1;
		relay->is_receiving = cqe->flags & CQE_MORE;
		break;
	case SENT:
		relay->is_sending = 0;
		break;
	case CLIENT_WAITS:
		memory->is_listening = 0;
		return 0;
	}
	return advance(memory, relay, number, sqe);
}

int loop_step(struct step *step)
{
	struct memory *memory = REGION(step, REGION_MEMORY, sizeof(*memory));
	struct sqe *sqes = REGION(step, REGION_SQ, SQ_ENTRIES * sizeof(*sqes));
	struct cq *cq = REGION(step, REGION_CQ, sizeof(*cq));
	u64 queued = 0;
	u32 head;
	int next;

	if (!memory || !sqes || !cq)
		return LOOP_BROKEN;
	if (!memory->is_listening) {
		sqes[queued++] = (struct sqe){ .opcode = OP_POLL_ADD, .fd = memory->listener,
					       .op_flags = POLLIN, .user_data = CLIENT_WAITS };
		memory->is_listening = 1;
		for (u64 turn = 0; turn < 2 && memory->started != memory->connected; turn++) {
			struct cqe start = { .user_data = memory->started++ * EVENTS + STARTED };

			queued += complete(memory, &start, &sqes[queued]) & 1;
		}
	} else {
		head = cq->head;
		for (u64 turn = 0; turn < SQ_ENTRIES && head != cq->tail; turn++)
			queued += complete(memory, &cq->cqes[head++ % CQ_ENTRIES], &sqes[queued]) & 1;
		cq->head = head;
	}
	next = submit_and_wait(step, &memory->header, cq, queued);
	return memory->is_listening ? next : LOOP_STOP;
}
