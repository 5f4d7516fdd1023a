/* SPDX-License-Identifier: GPL-2.0 */
/* Looking for bytes a word at a time. */
#ifndef IOU_COSY_SCAN_H
#define IOU_COSY_SCAN_H

#include "env.h"

#define COSY_ONES		0x0101010101010101ULL

/* Sets the high bit of the first zero byte in @word, and of none before it. */
static inline u64 cosy_zero_bytes(u64 word)
{
	return (word - COSY_ONES) & ~word & (COSY_ONES << 7);
}

/* Returns the index of the first @byte, or @len. */
static __always_inline size_t cosy_scan_byte(const u8 *bytes, size_t len, u8 byte)
{
	size_t i = 0, last = len - sizeof(u64);
	u64 zeros;

	if (len < sizeof(u64)) {
		while (i < len && bytes[i] != byte)
			i++;
		return i;
	}
	for (; i < last; i += sizeof(u64)) {
		zeros = cosy_zero_bytes(get_unaligned_le64(bytes + i) ^ byte * COSY_ONES);
		if (zeros)
			return i + __ffs64(zeros) / 8;
	}
	/* The last word overlaps the one before it. */
	zeros = cosy_zero_bytes(get_unaligned_le64(bytes + last) ^ byte * COSY_ONES);
	return zeros ? last + __ffs64(zeros) / 8 : len;
}

/**
 * cosy_scan_words - find a pair of bytes, without the vector unit
 * @bytes: @len + @gap readable bytes
 * @len: how many places to try
 * @first: the byte wanted at the place
 * @second: the byte wanted @gap further on
 * @gap: may be 0
 *
 * Return: the first place that has both, or @len.
 */
static inline size_t cosy_scan_words(const u8 *bytes, size_t len, u8 first, u8 second, size_t gap)
{
	size_t i = 0, words_end = len - len % sizeof(u64);

	for (; i < words_end; i += sizeof(u64)) {
		u64 differ = (get_unaligned_le64(bytes + i) ^ first * COSY_ONES) |
			     (get_unaligned_le64(bytes + i + gap) ^ second * COSY_ONES);
		u64 zeros = cosy_zero_bytes(differ);

		if (zeros)
			return i + __ffs64(zeros) / 8;
	}
	while (i < len && (bytes[i] != first || bytes[i + gap] != second))
		i++;
	return i;
}

#endif
