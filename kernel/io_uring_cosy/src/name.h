/* SPDX-License-Identifier: GPL-2.0 */
/* From a step's directory and path to what the VFS takes. */
#ifndef IOU_COSY_NAME_H
#define IOU_COSY_NAME_H

#include <linux/audit.h>
#include <linux/namei.h>

#include "step.h"
#include "../../fs/internal.h"

/* A step's lookups. Its directories are in slots, so the VFS gets them by AT_HELD(). */
struct cosy_lookup {
	struct cosy_run		*run;
	const struct cosy_args	*step;
	struct file		*dirs[2];
	int			dfds[2];
	struct filename		*names[2];
};

/* Room on the stack for the name of a lookup that only borrows it */
struct cosy_short_name {
	char			text[256];
	struct filename		name;
};

bool cosy_path_ok(const struct cosy_machine *m, u64 addr, u64 counted, u64 *len);
s64 cosy_get_name(struct cosy_lookup *lookup, unsigned int i, u64 dir, u64 addr,
		  u64 counted, bool may_be_empty);
s64 cosy_begin_lookup(struct cosy_lookup *lookup, struct cosy_run *run,
		      const struct cosy_args *step, bool may_be_empty);
s64 cosy_with_two_names(struct cosy_run *run, const struct cosy_args *step, u64 dir,
			long (*fn)(void *));

static inline void cosy_set_dir(struct cosy_lookup *lookup, unsigned int i, u64 dir)
{
	lookup->dfds[i] = (s64)dir == AT_FDCWD ? AT_FDCWD : AT_HELD(i);
	lookup->dirs[i] = cosy_slot_file(cosy_slot(lookup->run, dir));
}

/* Copies a path that has a length, if it is short and has no NUL. */
static __always_inline bool cosy_copy_short(const struct cosy_machine *m, u64 addr, u64 len,
					    struct cosy_short_name *room)
{
	u8 *bytes;

	if (len - 1 >= sizeof(room->text) - 1 || !cosy_whole(m, addr, &len, &bytes))
		return false;
	len = (u8)len;
	memcpy(room->text, bytes, len);
	room->text[len] = '\0';
	/* From here on only the copy is read. A fortified strscpy() reads its source twice. */
	barrier();
	return cosy_scan_byte(room->text, len, 0) == len;
}

/*
 * cosy_begin_lookup() for VFS calls that do not put their name, which then needs
 * no allocation unless audit would keep it. With getname_kernel(), opening and
 * closing a file takes a tenth more instructions. cosy_end_lookup() must follow.
 */
static __always_inline s64 cosy_begin_short_lookup(struct cosy_lookup *lookup,
						   struct cosy_short_name *room,
						   struct cosy_run *run,
						   const struct cosy_args *step, bool may_be_empty)
{
	u64 dir = cosy_field(run, step, FD), len = cosy_field(run, step, ADDR3) - 1;

	if (unlikely(!audit_dummy_context() ||
		     !cosy_copy_short(&run->m, cosy_field(run, step, ADDR), len, room)))
		return cosy_begin_lookup(lookup, run, step, may_be_empty);
	memset(&room->name, 0, sizeof(room->name));
	room->name.name = room->text;
	atomic_set(&room->name.refcnt, 1);
	lookup->run = run;
	lookup->step = step;
	lookup->names[0] = &room->name;
	lookup->dirs[1] = NULL;
	cosy_set_dir(lookup, 0, dir);
	return 0;
}

static inline void cosy_end_lookup(struct cosy_lookup *lookup, struct cosy_short_name *room)
{
	if (unlikely(lookup->names[0] != &room->name))
		putname(lookup->names[0]);
}

#endif
