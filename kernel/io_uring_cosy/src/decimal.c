// SPDX-License-Identifier: GPL-2.0
/* Integers to and from decimal text, which has no NUL at its end. */
#include "machine.h"

/* Returns how many bytes it has written, or U64_MAX if they are more than @room. */
u64 cosy_format(u8 *to, u64 room, u64 value, u8 type)
{
	bool negative = cosy_is_signed(type) && (s64)value < 0;
	u64 len = 1 + negative, rest, at;

	if (negative)
		value = -value;
	for (rest = value; rest >= 10; rest /= 10)
		len++;
	if (len > room)
		return U64_MAX;
	if (negative)
		*to = '-';
	for (at = array_index_nospec(len - 1, room) + 1; at > negative; value /= 10)
		to[--at] = '0' + value % 10;
	return len;
}

/* Sets *@value only if the whole text is a number of @type. */
bool cosy_parse(const u8 *text, size_t len, u8 type, u64 *value)
{
	u64 number = 0, most = cosy_fit(~0ULL, type & COSY_U64) >> cosy_is_signed(type);
	u8 sign = len ? text[0] : 0;
	bool negative = sign == '-' && cosy_is_signed(type);
	size_t i = negative || sign == '+';

	if (i == len)
		return false;
	for (; i < len; i++) {
		u64 digit = (u8)(text[i] - '0');

		if (digit > 9 || check_mul_overflow(number, 10ULL, &number) ||
		    check_add_overflow(number, digit, &number))
			return false;
	}
	if (number > most + negative)
		return false;
	*value = negative ? -number : number;
	return true;
}
