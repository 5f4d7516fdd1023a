/* SPDX-License-Identifier: GPL-2.0 */
/* What env.h takes from the kernel's headers, for a build on the host */
#ifndef COSY_HOST_H
#define COSY_HOST_H

#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <time.h>

#include <linux/bpf.h>
#include <linux/time_types.h>
#include <liburing/io_uring.h>
#include <linux/io_uring_cosy.h>

/* Linux 6.9 and 6.11 added these, so an older liburing lacks them. */
#define IORING_OP_FTRUNCATE	55
#define IORING_OP_BIND		56
#define IORING_OP_LISTEN	57

/* Small pages put many seams in a short view. */
#define PAGE_SIZE		64UL
#define PAGE_ALIGNED(at)	(!((unsigned long)(at) % PAGE_SIZE))
#define copy_page(to, from)	memcpy(to, from, PAGE_SIZE)
#define cosy_getpid()		4242

typedef __u8 u8;
typedef __u16 u16;
typedef __u32 u32;
typedef __u64 u64;
typedef __s8 s8;
typedef __s16 s16;
typedef __s32 s32;
typedef __s64 s64;

#define static_assert(expr)	_Static_assert(expr, #expr)
#define S16_MAX			0x7fff
#define U16_MAX			0xffffU
#define S32_MAX			0x7fffffff
#define U32_MAX			0xffffffffU
#define U64_MAX			(~0ULL)
#define BIT(n)			(1UL << (n))
#define BIT_ULL(n)		(1ULL << (n))
#define noinline
#define fallthrough		__attribute__((__fallthrough__))
#define likely(x)		__builtin_expect(!!(x), 1)
#define unlikely(x)		__builtin_expect(!!(x), 0)

#define min_t(type, a, b)	({ type x_ = (a), y_ = (b); x_ < y_ ? x_ : y_; })
#define max_t(type, a, b)	({ type x_ = (a), y_ = (b); x_ > y_ ? x_ : y_; })
#define min(a, b)		min_t(typeof((a) + (b)), a, b)
#define max(a, b)		max_t(typeof((a) + (b)), a, b)

#define swap(a, b)		({ typeof(a) t_ = (a); (a) = (b); (b) = t_; })
#define ror64			__builtin_rotateright64

/* The fuzzer has one thread, so these pair with nothing. */
#define smp_load_acquire(at)	__atomic_load_n(at, __ATOMIC_ACQUIRE)
#define cmpxchg			__sync_val_compare_and_swap

#define check_add_overflow	__builtin_add_overflow
#define check_sub_overflow	__builtin_sub_overflow
#define check_mul_overflow	__builtin_mul_overflow
#define hweight64		__builtin_popcountll
#define swab64			__builtin_bswap64

static inline unsigned long __ffs64(u64 word)
{
	return __builtin_ctzll(word);
}

static inline int fls64(u64 word)
{
	return word ? 64 - __builtin_clzll(word) : 0;
}

static inline unsigned long array_index_mask_nospec(unsigned long index, unsigned long size)
{
	return index < size ? ~0UL : 0;
}

#define array_index_nospec(index, size)	((index) & array_index_mask_nospec(index, size))

#define get_unaligned(type, at)	({ type v_; memcpy(&v_, at, sizeof(v_)); v_; })
#define get_unaligned_le16(at)	get_unaligned(u16, at)
#define get_unaligned_le32(at)	get_unaligned(u32, at)
#define get_unaligned_le64(at)	get_unaligned(u64, at)
#define get_unaligned_be16(at)	__builtin_bswap16(get_unaligned_le16(at))
#define get_unaligned_be32(at)	__builtin_bswap32(get_unaligned_le32(at))
#define get_unaligned_be64(at)	__builtin_bswap64(get_unaligned_le64(at))

/* Of Linux 6.6, and of the kernel's own <linux/filter.h> */
#define BPF_MEMSX		0x80
#define BPF_REG_AX		MAX_BPF_REG
#define BPF_CALL_IMM(fn)	((char *)(fn) - (char *)cosy_enter)

struct bpf_prog;
struct cosy_lowering;
void cosy_before_lowering(const struct cosy_lowering *l);
s32 cosy_enter(const struct bpf_prog *compiled, void *machine, long offset);
u32 get_random_u32(void);

static inline const void *memchr_inv(const void *start, int byte, size_t len)
{
	const u8 *at;

	for (at = start; len; at++, len--)
		if (*at != byte)
			return at;
	return NULL;
}

#endif
