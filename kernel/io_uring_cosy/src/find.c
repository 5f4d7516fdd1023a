// SPDX-License-Identifier: GPL-2.0
/*
 * Substring search: scan for two bytes of the needle at their distance from
 * each other, and compare the whole needle only there.
 */
#include "memory.h"
#include "scan.h"

/* The vector unit is held for one piece at a time. */
#define COSY_SCAN_BYTES		8192
/* Below this, choosing rare bytes costs more than it saves. */
#define COSY_CHOOSE_BYTES	512
#define COSY_CHOOSE_AMONG	16

struct cosy_needle {
	const u8	*bytes;
	size_t		len;
	size_t		first;		/* where the two bytes are */
	size_t		second;
};

/* A guess at how often a byte occurs in text and in binary files */
static const u8 cosy_commonness[256] = {
	[0] = 5, [' '] = 5, ['e'] = 5, ['t'] = 5,
	['a'] = 4, ['i'] = 4, ['n'] = 4, ['o'] = 4, ['r'] = 4, ['s'] = 4,
	['\t'] = 3, ['\n'] = 3, ['_'] = 3, ['c'] = 3, ['d'] = 3, ['l'] = 3, ['u'] = 3,
	['f'] = 2, ['h'] = 2, ['m'] = 2, ['p'] = 2, ['0'] = 2, [0xff] = 2,
	['b'] = 1, ['g'] = 1, ['v'] = 1, ['w'] = 1, ['y'] = 1, ['1'] = 1,
	[','] = 1, ['.'] = 1, ['('] = 1, [')'] = 1, [';'] = 1, ['*'] = 1,
};

/* Keeps first <= second < len, however the needle changes meanwhile. */
static void cosy_choose_rare(struct cosy_needle *needle)
{
	size_t i, len = min_t(size_t, needle->len, COSY_CHOOSE_AMONG);
	size_t best = 0, next = needle->len - 1;
	u8 best_rank = cosy_commonness[needle->bytes[best]];
	u8 next_rank = cosy_commonness[needle->bytes[next]];

	for (i = 1; i + 1 < len && (best_rank || next_rank); i++) {
		u8 rank = cosy_commonness[needle->bytes[i]];

		if (best_rank >= next_rank && rank < best_rank) {
			best = i;
			best_rank = rank;
		} else if (rank < next_rank) {
			next = i;
			next_rank = rank;
		}
	}
	needle->first = min(best, next);
	needle->second = max(best, next);
}

/*
 * Tries up to @places places at @bytes, each with room for the needle, and adds
 * those that it rules out to m->done. Returns whether the next one matches.
 */
static bool cosy_find_flat(struct cosy_machine *m, const u8 *bytes, size_t places,
			   const struct cosy_needle *needle)
{
	u8 first = needle->bytes[needle->first], second = needle->bytes[needle->second];
	size_t at = 0, gap = needle->second - needle->first;
	bool vector = cosy_vector_begin(places), found = false;

	do {
		const u8 *from = bytes + at + needle->first;

		at += vector ? cosy_scan_vector(from, places - at, first, second, gap) :
			       cosy_scan_words(from, places - at, first, second, gap);
		if (at == places)
			break;
		m->fuel -= COSY_FUEL(1) + COSY_BYTES_FUEL(needle->len);
		found = !cosy_compare(bytes + at, needle->bytes, needle->len);
	} while (!found && ++at < places && m->fuel >= 0);
	if (vector)
		cosy_vector_end();
	m->done += at;
	m->fuel -= COSY_BYTES_FUEL(at);
	return found;
}

static bool cosy_matches(const struct cosy_machine *m, u64 addr,
			 const struct cosy_needle *needle)
{
	u64 done, piece;

	for (done = 0; done < needle->len; done += piece) {
		const u8 *bytes;

		piece = needle->len - done;
		bytes = cosy_peek(m, addr + done, &piece);
		if (cosy_compare(bytes, needle->bytes + done, piece))
			return false;
	}
	return true;
}

/* As cosy_find_flat(), for places where the needle would reach into another page */
static bool cosy_find_seam(struct cosy_machine *m, u64 addr, const u8 *bytes,
			   size_t places, const struct cosy_needle *needle)
{
	size_t at = cosy_scan_byte(bytes, places, needle->bytes[0]);

	m->done += at;
	m->fuel -= COSY_FUEL(1) + COSY_BYTES_FUEL(needle->len);
	if (at == places)
		return false;
	if (cosy_matches(m, addr + m->done, needle))
		return true;
	m->done++;
	return false;
}

/* Returns 0, COSY_BAD_ADDRESS or COSY_UNFINISHED. */
s64 cosy_find(struct cosy_machine *m, u64 addr, u64 len, const u8 *bytes,
	      size_t needle_len, u64 *found)
{
	struct cosy_needle needle = { bytes, needle_len, 0, needle_len - 1 };
	u64 places = len - needle_len + 1;
	bool match = false;

	if (!cosy_range_ok(m, addr, len))
		return COSY_BAD_ADDRESS;
	if (!needle_len || needle_len > len) {
		*found = needle_len ? ~0ULL : 0;
		return 0;
	}
	if (len >= COSY_CHOOSE_BYTES)
		cosy_choose_rare(&needle);

	for (;;) {
		u64 piece = min_t(u64, len - m->done, COSY_SCAN_BYTES);

		bytes = cosy_peek(m, addr + m->done, &piece);
		if (piece >= needle_len)
			match = cosy_find_flat(m, bytes, piece - needle_len + 1, &needle);
		else
			match = cosy_find_seam(m, addr, bytes, min(piece, places - m->done),
					       &needle);
		if (match || m->done == places)
			break;
		if (m->fuel < 0)
			return COSY_UNFINISHED;
	}
	*found = match ? m->done : ~0ULL;
	return 0;
}
