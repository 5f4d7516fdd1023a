// SPDX-License-Identifier: GPL-2.0
/* Integers to and from decimal text, which has no NUL at its end. */
#include "machine.h"

/* Writes up to COSY_MAX_DECIMAL bytes that stop at @end, and returns how many. */
size_t cosy_format(u8 *end, u64 value, u8 type)
{
	bool negative = cosy_is_signed(type) && (s64)value < 0;
	u8 *at = end;

	if (negative)
		value = -value;
	do {
		*--at = '0' + value % 10;
		value /= 10;
	} while (value);
	if (negative)
		*--at = '-';
	return end - at;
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
