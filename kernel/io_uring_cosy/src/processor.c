// SPDX-License-Identifier: GPL-2.0
/* What the machine takes from the processor: scans with AVX2 or NEON, and CRC32C. */
#include <linux/crc32.h>

#include "compat.h"
#include "machine.h"
#include "scan.h"

/*
 * Each processor compares a lane of bytes at once, with COSY_MATCH_BITS of the result
 * for each byte, and tells whether a block of lanes has any match.
 *
 * The compiler never uses vector registers in the kernel, so they keep their values
 * between statements: number 0 is full of the first byte, and number 1 of the second.
 */
#ifdef CONFIG_X86_64
#include <linux/cpufeature.h>
#include <asm/fpu/api.h>

#define COSY_LANE_BYTES		32
#define COSY_BLOCK_BYTES	(8 * COSY_LANE_BYTES)
#define COSY_MATCH_BITS		1

static bool cosy_take_vector_unit(void)
{
	/* The AVX2 bit is cleared at boot unless the YMM state is enabled. */
	if (!cpu_feature_enabled(X86_FEATURE_AVX2) || !irq_fpu_usable())
		return false;
	kernel_fpu_begin_mask(0);
	return true;
}

#define COSY_MATCH(offset, to)						\
	"vpcmpeqb " #offset "(%[at]), %%ymm0, %%" #to "\n\t"		\
	"vpcmpeqb " #offset "(%[at],%[gap]), %%ymm1, %%ymm4\n\t"	\
	"vpand %%ymm4, %%" #to ", %%" #to "\n\t"
#define COSY_MATCH_MORE(offset)						\
	COSY_MATCH(offset, ymm3) "vpor %%ymm3, %%ymm2, %%ymm2\n\t"

static __always_inline u32 cosy_match_lane(const u8 *at, size_t gap)
{
	u32 matches;

	asm volatile(COSY_MATCH(0, ymm2) "vpmovmskb %%ymm2, %[matches]"
		     : [matches] "=r" (matches)
		     : [at] "r" (at), [gap] "r" (gap) : "memory");
	return matches;
}

static __always_inline bool cosy_match_block(const u8 *at, size_t gap)
{
	bool any;

	asm volatile(COSY_MATCH(0, ymm2) COSY_MATCH_MORE(32)
		     COSY_MATCH_MORE(64) COSY_MATCH_MORE(96)
		     COSY_MATCH_MORE(128) COSY_MATCH_MORE(160)
		     COSY_MATCH_MORE(192) COSY_MATCH_MORE(224)
		     "vptest %%ymm2, %%ymm2"
		     : "=@ccnz" (any) : [at] "r" (at), [gap] "r" (gap) : "memory");
	return any;
}

static __always_inline void cosy_set_wanted(u8 first, u8 second)
{
	asm volatile("vpbroadcastb %0, %%ymm0\n\t"
		     "vpbroadcastb %1, %%ymm1" : : "m" (first), "m" (second));
}

#elif defined(CONFIG_ARM64) && defined(CONFIG_KERNEL_MODE_NEON)
#include <linux/fpu.h>

#define COSY_LANE_BYTES		16
#define COSY_BLOCK_BYTES	(8 * COSY_LANE_BYTES)
#define COSY_MATCH_BITS		4

static bool cosy_take_vector_unit(void)
{
	if (!kernel_fpu_available())
		return false;
	kernel_fpu_begin();
	return true;
}

/* Clang applies -mgeneral-regs-only to inline assembly too. */
#define COSY_NEON		".arch_extension fp\n\t.arch_extension simd\n\t"

/* Leaves in v@to which bytes of v@to are the first, and of v@next the second. */
#define COSY_MATCH(to, next)						\
	"cmeq v" #to ".16b, v" #to ".16b, v0.16b\n\t"			\
	"cmeq v" #next ".16b, v" #next ".16b, v1.16b\n\t"		\
	"and v" #to ".16b, v" #to ".16b, v" #next ".16b\n\t"
#define COSY_MATCH_MORE(to, next)					\
	COSY_MATCH(to, next) "orr v2.16b, v2.16b, v" #to ".16b\n\t"
/* NEON gathers no single bits. This keeps half of each byte of v2. */
#define COSY_GATHER		"shrn v2.8b, v2.8h, #4\n\tfmov %[matches], d2"

static __always_inline u64 cosy_match_lane(const u8 *at, size_t gap)
{
	u64 matches;

	asm volatile(COSY_NEON "ldr q2, [%[at]]\n\tldr q3, [%[at], %[gap]]\n\t"
		     COSY_MATCH(2, 3) COSY_GATHER
		     : [matches] "=r" (matches) : [at] "r" (at), [gap] "r" (gap) : "memory");
	return matches;
}

static __always_inline bool cosy_match_block(const u8 *at, size_t gap)
{
	const u8 *next = at + gap;
	u64 matches;

	asm volatile(COSY_NEON
		     "ld1 {v2.16b-v5.16b}, [%[at]], #64\n\tld1 {v6.16b-v9.16b}, [%[at]]\n\t"
		     "ld1 {v16.16b-v19.16b}, [%[next]], #64\n\tld1 {v20.16b-v23.16b}, [%[next]]\n\t"
		     COSY_MATCH(2, 16) COSY_MATCH_MORE(3, 17)
		     COSY_MATCH_MORE(4, 18) COSY_MATCH_MORE(5, 19)
		     COSY_MATCH_MORE(6, 20) COSY_MATCH_MORE(7, 21)
		     COSY_MATCH_MORE(8, 22) COSY_MATCH_MORE(9, 23) COSY_GATHER
		     : [matches] "=r" (matches), [at] "+r" (at), [next] "+r" (next) : : "memory");
	return matches;
}

static __always_inline void cosy_set_wanted(u8 first, u8 second)
{
	asm volatile(COSY_NEON "dup v0.16b, %w0\n\tdup v1.16b, %w1" : : "r" (first), "r" (second));
}

#endif

#ifdef COSY_LANE_BYTES

/* Shorter scans do not repay saving the task's vector registers. */
#define COSY_VECTOR_MIN_BYTES	256

/* If this returns true, the caller must not sleep before cosy_vector_end(). */
bool cosy_vector_begin(size_t len)
{
	return len >= COSY_VECTOR_MIN_BYTES && cosy_take_vector_unit();
}

void cosy_vector_end(void)
{
	kernel_fpu_end();
}

/* cosy_scan_words(), between cosy_vector_begin() and cosy_vector_end() */
size_t cosy_scan_vector(const u8 *bytes, size_t len, u8 first, u8 second, size_t gap)
{
	const u8 *at = bytes, *last;
	u64 matches;

	if (len < COSY_LANE_BYTES)
		return cosy_scan_words(bytes, len, first, second, gap);
	cosy_set_wanted(first, second);

	if (len >= COSY_BLOCK_BYTES) {
		last = bytes + len - COSY_BLOCK_BYTES;
		while (at <= last && !cosy_match_block(at, gap))
			at += COSY_BLOCK_BYTES;
	}
	last = bytes + len - COSY_LANE_BYTES;
	for (; at < last; at += COSY_LANE_BYTES) {
		matches = cosy_match_lane(at, gap);
		if (matches)
			return at - bytes + __ffs64(matches) / COSY_MATCH_BITS;
	}
	/* The last lane overlaps those before it, so that nothing is read past the end. */
	matches = cosy_match_lane(last, gap);
	return matches ? last - bytes + __ffs64(matches) / COSY_MATCH_BITS : len;
}

#else

bool cosy_vector_begin(size_t len)
{
	return false;
}

void cosy_vector_end(void)
{
}

size_t cosy_scan_vector(const u8 *bytes, size_t len, u8 first, u8 second, size_t gap)
{
	return cosy_scan_words(bytes, len, first, second, gap);
}

#endif

/* Continues @crc, without the inversion before and after. */
u32 cosy_crc32c(u32 crc, const u8 *bytes, size_t len)
{
#ifdef CONFIG_X86_64
	/* The library's own use of this instruction may be behind the crypto API. */
	if (cpu_feature_enabled(X86_FEATURE_XMM4_2)) {
		u64 wide = crc;

		for (; len >= 32; len -= 32, bytes += 32)
			asm volatile("crc32q 0(%1), %0\n\tcrc32q 8(%1), %0\n\t"
				     "crc32q 16(%1), %0\n\tcrc32q 24(%1), %0"
				     : "+r" (wide) : "r" (bytes) : "memory");
		crc = wide;
	}
#endif
	return crc32c(crc, bytes, len);
}
