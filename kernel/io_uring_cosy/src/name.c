// SPDX-License-Identifier: GPL-2.0
/* Paths of any length, and the names that the VFS makes of them. */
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
static bool cosy_path_ok(const struct cosy_machine *m, u64 addr, u64 counted, u64 *len)
{
	*len = counted - 1;
	return counted ? cosy_range_ok(m, addr, *len) : !cosy_measure_path(m, addr, len);
}

/* cosy_get_text() for a path that may be long, uncounted, in pieces or wrong */
s64 cosy_get_any_text(struct cosy_text *text, const struct cosy_machine *m, u64 addr, u64 counted,
		      bool may_be_empty)
{
	u64 len;

	if (!cosy_path_ok(m, addr, counted, &len))
		return COSY_BAD_ADDRESS;
	if (!len && !may_be_empty)
		return -ENOENT;
	if (len >= PATH_MAX)
		return -ENAMETOOLONG;
	if (len < sizeof(text->room)) {
		len = array_index_nospec(len, sizeof(text->room));
		text->bytes = text->room;
	} else {
		len = array_index_nospec(len, PATH_MAX);
		text->bytes = kmalloc(PATH_MAX, GFP_KERNEL);
		if (!text->bytes)
			return -ENOMEM;
	}
	cosy_copy_out(m, text->bytes, addr, len);
	text->bytes[len] = '\0';
	/* From here on only the copy is read. */
	barrier();
	if (cosy_scan_byte(text->bytes, len, 0) == len)
		return 0;
	cosy_put_text(text);
	return -EINVAL;
}

static s64 cosy_copy_name(struct filename **name, const struct cosy_machine *m, u64 addr,
			  u64 counted, bool may_be_empty)
{
	struct cosy_text text __uninitialized;
	s64 ret = cosy_get_text(&text, m, addr, counted, may_be_empty);

	if (ret)
		return ret;
	*name = getname_kernel(text.bytes);
	cosy_put_text(&text);
	return PTR_ERR_OR_ZERO(*name);
}

/* Gets the step's path, or its first. If this returns 0, *@name must be put. */
s64 cosy_get_name(struct filename **name, struct cosy_run *run, const struct cosy_args *step,
		  bool may_be_empty)
{
	return cosy_copy_name(name, &run->m, cosy_field(run, step, ADDR),
			      cosy_field(run, step, ADDR3), may_be_empty);
}

/* If this returns 0, the names must go to the VFS, and then to cosy_put_names(). */
s64 cosy_get_names(struct cosy_names *names, struct cosy_run *run, const struct cosy_args *step)
{
	u64 to = cosy_field(run, step, OFF), counted = cosy_field(run, step, ADDR4), len;
	s64 ret;

	if (!cosy_path_ok(&run->m, to, counted, &len))
		return COSY_BAD_ADDRESS;
	/* A name that is not one is reported before one that is empty. */
	ret = cosy_get_name(&names->from, run, step, true);
	if (ret)
		return ret;
	ret = cosy_copy_name(&names->to, &run->m, to, counted, false);
	if (!ret && names->from->name[0])
		return 0;
	if (!ret)
		putname(names->to);
	putname(names->from);
	return ret ?: -ENOENT;
}
