/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _LINUX_MEMCPY_BULK_H
#define _LINUX_MEMCPY_BULK_H

#include <linux/instrumented.h>
#include <linux/string.h>

#if defined(CONFIG_X86_64) && !defined(CONFIG_KMSAN)
#include <linux/cpufeature.h>

/* A shorter copy does not repay the start of a string instruction. */
#define MEMCPY_BULK_MIN_BYTES	256

/*
 * memcpy() for the payload of I/O. Without FSRM, memcpy() is a plain loop, while
 * copy_from_user() still uses a string instruction. So does this.
 */
static __always_inline void memcpy_bulk(void *to, const void *from, size_t len)
{
	size_t words = len / sizeof(u64);

	if (len >= MEMCPY_BULK_MIN_BYTES && !cpu_feature_enabled(X86_FEATURE_FSRM)) {
		instrument_read(from, len);
		instrument_write(to, len);
		asm volatile("rep movsq" : "+D" (to), "+S" (from), "+c" (words) : : "memory");
		len %= sizeof(u64);
		if (!len)
			return;
	}
	memcpy(to, from, len);
}
#else
static __always_inline void memcpy_bulk(void *to, const void *from, size_t len)
{
	memcpy(to, from, len);
}
#endif

#endif
