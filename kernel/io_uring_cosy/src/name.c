// SPDX-License-Identifier: GPL-2.0
/* Names of any length, which the VFS allocates. */
#include "name.h"

/* Sets *@len to the length of the NUL-terminated path at @addr. */
static s64 cosy_measure_path(const struct cosy_machine *m, u64 addr, u64 *len)
{
	for (*len = 0; *len < PATH_MAX;) {
		u64 piece = PATH_MAX - *len, end;
		const u8 *bytes;

		if (!cosy_range_ok(m, addr + *len, 1))
			return COSY_BAD_ADDRESS;
		bytes = cosy_peek(m, addr + *len, &piece);
		end = cosy_scan_byte(bytes, piece, 0);
		*len += end;
		if (end < piece)
			break;
	}
	return 0;
}

/* Checks a path's range and sets *@len. @counted is its length + 1, or 0. */
bool cosy_path_ok(const struct cosy_machine *m, u64 addr, u64 counted, u64 *len)
{
	*len = counted - 1;
	return counted ? cosy_range_ok(m, addr, *len) : !cosy_measure_path(m, addr, len);
}

/* Returns a copy of a checked path, or an ERR_PTR(). */
static struct filename *cosy_copy_name(const struct cosy_machine *m, u64 addr, u64 len)
{
	struct filename *name = ERR_PTR(-EINVAL);
	char *text;

	if (len >= PATH_MAX)
		return ERR_PTR(-ENAMETOOLONG);
	text = __getname();
	if (!text)
		return ERR_PTR(-ENOMEM);
	cosy_copy_out(m, text, addr, len);
	text[len] = '\0';
	if (cosy_scan_byte(text, len, 0) == len)
		name = getname_kernel(text);
	__putname(text);
	return name;
}

/* Fills entry @i of @lookup. */
s64 cosy_get_name(struct cosy_lookup *lookup, unsigned int i, u64 dir, u64 addr,
		  u64 counted, bool may_be_empty)
{
	const struct cosy_machine *m = &lookup->run->m;
	u64 len;

	if (!cosy_path_ok(m, addr, counted, &len))
		return COSY_BAD_ADDRESS;
	if (!len && !may_be_empty)
		return -ENOENT;
	cosy_set_dir(lookup, i, dir);
	lookup->names[i] = cosy_copy_name(m, addr, len);
	return PTR_ERR_OR_ZERO(lookup->names[i]);
}

s64 cosy_begin_lookup(struct cosy_lookup *lookup, struct cosy_run *run,
		      const struct cosy_args *step, bool may_be_empty)
{
	lookup->run = run;
	lookup->step = step;
	lookup->dirs[1] = NULL;
	return cosy_get_name(lookup, 0, cosy_field(run, step, FD), cosy_field(run, step, ADDR),
			     cosy_field(run, step, ADDR3), may_be_empty);
}

/* Calls @fn, which puts the step's two names. The second is relative to @dir. */
s64 cosy_with_two_names(struct cosy_run *run, const struct cosy_args *step, u64 dir,
			long (*fn)(void *))
{
	u64 to = cosy_field(run, step, OFF), counted = cosy_field(run, step, ADDR4), len;
	struct cosy_lookup lookup;
	s64 ret;

	if (!cosy_path_ok(&run->m, to, counted, &len))
		return COSY_BAD_ADDRESS;
	/* A name that is not one is reported before one that is empty. */
	ret = cosy_begin_lookup(&lookup, run, step, true);
	if (ret)
		return ret;
	ret = cosy_get_name(&lookup, 1, dir, to, counted, false);
	if (!ret && lookup.names[0]->name[0])
		return with_held_dirs(lookup.dirs, fn, &lookup);
	if (!ret)
		putname(lookup.names[1]);
	putname(lookup.names[0]);
	return ret ?: -ENOENT;
}
