/*
 * `null`. io_uring has no request for getpid, but BPF has a helper, so the ring stays idle. The
 * helper gives the ID in the first PID namespace, where getpid translates it to the caller's.
 */
#include "loop.h"

static u64 (*const bpf_get_current_pid_tgid)(void) = (void *)14;

struct memory {
	struct header header;
	u64 calls, sum;
};

int loop_step(struct step *step)
{
	struct memory *memory = REGION(step, REGION_MEMORY, sizeof(*memory));
	u64 calls, sum = 0;

	if (!memory)
		return LOOP_BROKEN;
	calls = memory->calls;
	if (calls > MAX_CALLS)
		return LOOP_BROKEN;
	for (u64 call = 0; call < calls; call++)
		sum += bpf_get_current_pid_tgid() >> 32;
	memory->sum = sum;
	return LOOP_STOP;
}
