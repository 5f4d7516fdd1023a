/* SPDX-License-Identifier: GPL-2.0 */
/* From a step's directory and path to what the VFS takes. */
#ifndef IOU_COSY_NAME_H
#define IOU_COSY_NAME_H

#include <linux/namei.h>

#include "scan.h"
#include "step.h"
#include "../../fs/internal.h"

/* Where a relative path starts. An empty slot has AT_FDPATH and no path, which is a bad fd. */
struct cosy_start {
	int			dfd;
	const struct path	*dir;
};

/* A private copy of a path, with a NUL at its end and nowhere else */
struct cosy_text {
	char			*bytes;		/* in @room if they fit */
	char			room[256];
};

/* The names of a step that has two */
struct cosy_names {
	struct filename		*from;
	struct filename		*to;
};

s64 cosy_get_any_text(struct cosy_text *text, const struct cosy_machine *m, u64 addr, u64 counted,
		      bool may_be_empty);
s64 cosy_get_name(struct filename **name, struct cosy_run *run, const struct cosy_args *step,
		  bool may_be_empty);
s64 cosy_get_names(struct cosy_names *names, struct cosy_run *run, const struct cosy_args *step);

static __always_inline struct cosy_start cosy_start_at(const struct cosy_run *run, u64 index)
{
	const struct file *dir = cosy_slot_file(cosy_slot(run, index));

	if (dir)
		return (struct cosy_start){ AT_FDPATH, &dir->f_path };
	return (struct cosy_start){ (s64)index == AT_FDCWD ? AT_FDCWD : AT_FDPATH };
}

/* Looks @name up from the step's directory. */
static inline int cosy_lookup(struct cosy_run *run, const struct cosy_args *step,
			      struct filename *name, unsigned int flags, struct path *path)
{
	struct cosy_start start = cosy_start_at(run, cosy_field(run, step, FD));

	return filename_lookup(start.dfd, name, flags, path, start.dir);
}

/* Copies a path that has a length, if it is short and has no NUL. */
static __always_inline bool cosy_copy_short(struct cosy_text *text, const struct cosy_machine *m,
					    u64 addr, u64 len)
{
	u8 *bytes;

	if (len - 1 >= sizeof(text->room) - 1 || !cosy_whole(m, addr, &len, &bytes))
		return false;
	len = (u8)len;
	text->bytes = memcpy(text->room, bytes, len);
	text->room[len] = '\0';
	/* From here on only the copy is read. A fortified strscpy() reads its source twice. */
	barrier();
	return cosy_scan_byte(text->room, len, 0) == len;
}

/* @counted is the path's length + 1, or 0. If this returns 0, cosy_put_text() must follow. */
static __always_inline s64 cosy_get_text(struct cosy_text *text, const struct cosy_machine *m,
					 u64 addr, u64 counted, bool may_be_empty)
{
	if (likely(cosy_copy_short(text, m, addr, counted - 1)))
		return 0;
	return cosy_get_any_text(text, m, addr, counted, may_be_empty);
}

static inline void cosy_put_text(struct cosy_text *text)
{
	if (unlikely(text->bytes != text->room))
		kfree(text->bytes);
}

static inline void cosy_put_names(const struct cosy_names *names)
{
	cosy_put_used_name(names->to);
	cosy_put_used_name(names->from);
}

#endif
