// SPDX-License-Identifier: GPL-2.0
/*
 * Mutexes and futexes. A run waits in the futex's own queue, so threads wake it and it
 * wakes them. It keeps a list of the mutexes that it holds, to release them however it ends.
 */
#include <linux/sort.h>
#include <linux/unaligned.h>

#include "annex.h"
#include "file_common.h"
#include "futex.h"
#include "mutex.h"
#include "park.h"

#define COSY_MUTEX_TAKEN	(COSY_MUTEX_LOCKED | COSY_MUTEX_CONTENDED)

/* A holder on another processor is probably done before a wait could be set up. */
#define COSY_MUTEX_SPINS	100

struct cosy_word {
	u8			*at;
	bool			shared;
};

static bool cosy_find_word(struct cosy_run *run, u64 addr, struct cosy_word *word)
{
	word->at = cosy_atomic_at(&run->m, addr, sizeof(u32));
	word->shared = cosy_region(addr) != COSY_REGION_WINDOW;
	return word->at;
}

static u32 cosy_read_word(struct cosy_word word)
{
	/* Pairs with the release of whoever has changed it. */
	return word.shared ? smp_load_acquire((u32 *)word.at) : get_unaligned((u32 *)word.at);
}

/* These two return what the word was. */
static u32 cosy_set_bits(struct cosy_word word, u32 bits)
{
	u32 old;

	if (word.shared)
		return atomic_fetch_or(bits, (atomic_t *)word.at);
	old = cosy_read_word(word);
	put_unaligned(old | bits, (u32 *)word.at);
	return old;
}

static u32 cosy_clear_bits(struct cosy_word word, u32 bits)
{
	u32 old;

	if (word.shared)
		return atomic_fetch_andnot(bits, (atomic_t *)word.at);
	old = cosy_read_word(word);
	put_unaligned(old & ~bits, (u32 *)word.at);
	return old;
}

/* A word in the window may be unaligned. The futex is then the one in which it begins. */
static u32 __user *cosy_futex_of(const struct cosy_run *run, struct cosy_word word)
{
	return u64_to_user_ptr(cosy_user_address(run, PTR_ALIGN_DOWN(word.at, sizeof(u32))));
}

static void cosy_futex_woken(struct wake_q_head *wake_q, struct futex_q *q)
{
	struct cosy_futex *futex = container_of(q, struct cosy_futex, q);

	if (futex->waiter)
		cosy_wake_strand(futex->waiter, IOU_F_TWQ_IN_WAKE);
	else
		cosy_signal(futex->run, COSY_EV_READY, IOU_F_TWQ_IN_WAKE);
	/* Last: until then cosy_futex_remove() waits for the bucket's lock. */
	__futex_wake_mark(q);
}

/* What a step returns to wait while @word is @value. It is made again when that has ended. */
static s64 cosy_wait_on_word(struct cosy_run *run, const struct cosy_args *step,
			     struct cosy_word word, u32 value)
{
	u32 __user *address = cosy_futex_of(run, word);
	struct cosy_futex *futex;
	s64 ret;

	if (current->mm != run->req->ctx->mm_account)
		return -EFAULT;
	ret = cosy_time_wait(run, step);
	if (ret != COSY_UNFINISHED)
		return ret;
	futex = kmalloc(sizeof(*futex), COSY_GFP);
	if (!futex)
		return -ENOMEM;
	*futex = (struct cosy_futex){ futex_q_init, run, cosy_waiter(run) };
	futex->q.wake = cosy_futex_woken;
	if (!IS_ALIGNED((unsigned long)word.at, sizeof(u32)))
		value = READ_ONCE(*(u32 *)PTR_ALIGN_DOWN(word.at, sizeof(u32)));
	ret = cosy_futex_queue(address, value, COSY_FUTEX_FLAGS, &futex->q);
	if (ret) {
		kfree(futex);
		return ret == -EWOULDBLOCK ? cosy_need(run, COSY_NEED_CHECK) : ret;
	}
	run->futex = futex;
	/* If the step is not made again, cosy_pass_on_wake() wakes another. */
	run->wait_word = address;
	run->wait_events = 0;
	run->exclusive = true;
	return cosy_need(run, COSY_NEED_FUTEX);
}

s64 cosy_step_wait(struct cosy_run *run, const struct cosy_args *step)
{
	u32 value = cosy_field(run, step, OFF);
	struct cosy_machine *m = &run->m;
	struct cosy_word word;

	if (!cosy_find_word(run, cosy_field(run, step, ADDR), &word))
		return COSY_BAD_ADDRESS;
	/* A wake-up that has come together with the timeout is passed on. */
	if (m->carried && ktime_get() >= m->carried && cosy_read_word(word) == value)
		return -ETIMEDOUT;
	run->exclusive = false;
	if (m->carried || cosy_read_word(word) != value)
		return 0;
	return cosy_undoing(m) ? -EAGAIN : cosy_wait_on_word(run, step, word, value);
}

s64 cosy_step_wake(struct cosy_run *run, const struct cosy_args *step)
{
	int nr = min_t(u64, cosy_field(run, step, LEN), INT_MAX);
	struct cosy_word word;

	if (!cosy_find_word(run, cosy_field(run, step, ADDR), &word))
		return COSY_BAD_ADDRESS;
	if (nr)
		cosy_futex_wake(run, cosy_futex_of(run, word), nr);
	return 0;
}

/* Returns the last place in the list that has @addr, or -1. */
static int cosy_find_lock(struct cosy_run *run, u64 addr)
{
	int nr = run->annexed ? run->annex->nr_locks : 0, i = nr;

	while (i-- && run->annex->locks[i] != addr)
		;
	run->m.fuel -= COSY_FUEL(nr - i);
	return i;
}

/* Makes room in the list for one more. */
static int cosy_reserve_lock(struct cosy_run *run)
{
	struct cosy_annex *annex = cosy_annex(run);
	u64 *locks;

	if (!annex)
		return -ENOMEM;
	if (likely(annex->nr_locks < annex->max_locks))
		return 0;
	if (annex->max_locks == COSY_MAX_LOCKS)
		return -ENOLCK;
	locks = kvmalloc_array(2 * annex->max_locks, sizeof(*locks), COSY_GFP);
	if (!locks)
		return -ENOMEM;
	memcpy(locks, annex->locks, annex->nr_locks * sizeof(*locks));
	if (annex->locks != annex->inline_locks)
		kvfree(annex->locks);
	annex->locks = locks;
	annex->max_locks *= 2;
	return 0;
}

/* Returns what the word was, in which COSY_MUTEX_LOCKED is clear if the mutex is now ours. */
static u32 cosy_contend(struct cosy_word word)
{
	unsigned int spins = word.shared && num_online_cpus() > 1 ? COSY_MUTEX_SPINS : 0;
	u32 old;

	while (spins-- && (cosy_read_word(word) & COSY_MUTEX_TAKEN) == COSY_MUTEX_LOCKED)
		cpu_relax();
	old = cosy_set_bits(word, COSY_MUTEX_LOCKED);
	return old & COSY_MUTEX_LOCKED ? cosy_set_bits(word, COSY_MUTEX_TAKEN) : old;
}

s64 cosy_step_lock(struct cosy_run *run, const struct cosy_args *step)
{
	u64 addr = cosy_field(run, step, ADDR);
	struct cosy_machine *m = &run->m;
	struct cosy_word word;
	u32 old;
	int ret;

	if (!cosy_find_word(run, addr, &word))
		return COSY_BAD_ADDRESS;
	ret = cosy_reserve_lock(run);
	if (unlikely(ret))
		return ret;
	/* Whoever was woken answers for the other waiters, by setting COSY_MUTEX_CONTENDED. */
	run->exclusive = false;
	old = cosy_set_bits(word, m->carried ? COSY_MUTEX_TAKEN : COSY_MUTEX_LOCKED);
	if (unlikely(old & COSY_MUTEX_LOCKED) && cosy_undoing(m) && cosy_find_lock(run, addr) >= 0)
		old = COSY_MUTEX_POISONED;
	if (unlikely(old & COSY_MUTEX_LOCKED)) {
		if (step->op_flags & COSY_LOCK_TRY)
			return -EAGAIN;
		old = cosy_contend(word);
	}
	if (likely(!(old & COSY_MUTEX_LOCKED))) {
		run->annex->locks[run->annex->nr_locks++] = addr;
		return !!(old & COSY_MUTEX_POISONED);
	}
	if (cosy_hurried(run) && ktime_get() >= cosy_cmd(run->req)->deadline)
		return -EAGAIN;
	return cosy_wait_on_word(run, step, word, old | COSY_MUTEX_TAKEN);
}

static void cosy_unlock(struct cosy_run *run, struct cosy_word word)
{
	if (cosy_clear_bits(word, COSY_MUTEX_TAKEN) & COSY_MUTEX_CONTENDED)
		cosy_futex_wake(run, cosy_futex_of(run, word), 1);
}

/* Returns whether the list has that mutex once more, as after a LOCK in an undo block. */
static bool cosy_forget_lock(struct cosy_run *run, unsigned int index)
{
	struct cosy_annex *annex = run->annex;
	u64 addr = annex->locks[index];

	annex->locks[index] = annex->locks[--annex->nr_locks];
	return cosy_undoing(&run->m) && cosy_find_lock(run, addr) >= 0;
}

s64 cosy_step_unlock(struct cosy_run *run, const struct cosy_args *step)
{
	u64 addr = cosy_field(run, step, ADDR);
	struct cosy_word word;
	int index;

	if (!cosy_find_word(run, addr, &word))
		return COSY_BAD_ADDRESS;
	index = cosy_find_lock(run, addr);
	if (index < 0)
		return -EPERM;
	if (cosy_field(run, step, LEN))
		cosy_set_bits(word, COSY_MUTEX_POISONED);
	if (!cosy_forget_lock(run, index))
		cosy_unlock(run, word);
	return 0;
}

static int cosy_compare_locks(const void *a, const void *b)
{
	return (*(const u64 *)a > *(const u64 *)b) - (*(const u64 *)a < *(const u64 *)b);
}

/* For a run that has ended */
void cosy_release_locks(struct cosy_run *run)
{
	struct cosy_annex *annex = run->annex;
	struct cosy_word word;
	unsigned int i;

	/* A second unlock could be of somebody else's lock. */
	sort(annex->locks, annex->nr_locks, sizeof(*annex->locks), cosy_compare_locks, NULL);
	for (i = 0; i < annex->nr_locks; i++) {
		if ((i && annex->locks[i] == annex->locks[i - 1]) ||
		    WARN_ON_ONCE(!cosy_find_word(run, annex->locks[i], &word)))
			continue;
		cosy_set_bits(word, COSY_MUTEX_POISONED);
		cosy_unlock(run, word);
	}
	if (unlikely(annex->locks != annex->inline_locks))
		kvfree(annex->locks);
	annex->locks = annex->inline_locks;
	annex->max_locks = COSY_INLINE_LOCKS;
	annex->nr_locks = 0;
}
