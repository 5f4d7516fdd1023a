// SPDX-License-Identifier: GPL-2.0
/* What the machine takes from the processor: AVX2 scans and CRC32C. */
#include <linux/crc32.h>

#include "compat.h"
#include "machine.h"
#include "scan.h"

#ifdef CONFIG_X86_64
#include <linux/cpufeature.h>
#include <asm/fpu/api.h>

/* Shorter scans do not repay saving the task's vector registers. */
#define COSY_VECTOR_MIN_BYTES	256
#define COSY_LANE_BYTES		32
#define COSY_BLOCK_BYTES	(8 * COSY_LANE_BYTES)

/* If this returns true, the caller must not sleep before cosy_vector_end(). */
bool cosy_vector_begin(size_t len)
{
	/* The AVX2 bit is cleared at boot unless the YMM state is enabled. */
	if (len < COSY_VECTOR_MIN_BYTES || !cpu_feature_enabled(X86_FEATURE_AVX2) ||
	    !irq_fpu_usable())
		return false;
	kernel_fpu_begin_mask(0);
	return true;
}

void cosy_vector_end(void)
{
	kernel_fpu_end();
}

/*
 * The compiler never uses vector registers in the kernel, so they keep their
 * values between statements: ymm0 is full of the first byte, ymm1 of the second.
 */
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

/* cosy_scan_words(), between cosy_vector_begin() and cosy_vector_end() */
size_t cosy_scan_vector(const u8 *bytes, size_t len, u8 first, u8 second, size_t gap)
{
	const u8 *at = bytes, *last;
	u32 matches;

	if (len < COSY_LANE_BYTES)
		return cosy_scan_words(bytes, len, first, second, gap);
	asm volatile("vpbroadcastb %0, %%ymm0\n\t"
		     "vpbroadcastb %1, %%ymm1" : : "m" (first), "m" (second));

	if (len >= COSY_BLOCK_BYTES) {
		last = bytes + len - COSY_BLOCK_BYTES;
		while (at <= last && !cosy_match_block(at, gap))
			at += COSY_BLOCK_BYTES;
	}
	last = bytes + len - COSY_LANE_BYTES;
	for (; at < last; at += COSY_LANE_BYTES) {
		matches = cosy_match_lane(at, gap);
		if (matches)
			return at - bytes + __ffs(matches);
	}
	/* The last lane overlaps those before it, so that nothing is read past the end. */
	matches = cosy_match_lane(last, gap);
	return matches ? last - bytes + __ffs(matches) : len;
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
