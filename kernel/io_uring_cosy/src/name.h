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
	u64			text[32];
	struct filename		name;
	u8			len;
};

bool cosy_path_ok(const struct cosy_machine *m, u64 addr, u64 counted, u64 *len);
s64 cosy_get_name(struct cosy_lookup *lookup, unsigned int i, u64 dir, u64 addr,
		  u64 counted, bool may_be_empty);
s64 cosy_begin_lookup(struct cosy_lookup *lookup, struct cosy_run *run,
		      const struct cosy_args *step, bool may_be_empty);
struct dentry *cosy_cached_child(const struct file *dir, const char *name, u8 len,
				 bool follow);

static inline void cosy_set_dir(struct cosy_lookup *lookup, unsigned int i, u64 dir)
{
	lookup->dfds[i] = (s64)dir == AT_FDCWD ? AT_FDCWD : AT_HELD(i);
	lookup->dirs[i] = cosy_slot_file(cosy_slot(lookup->run, dir));
}

/* Copies a path that has a length, if it is short and well-formed. */
static __always_inline bool cosy_copy_short(const struct cosy_machine *m, u64 addr, u64 len,
					    struct cosy_short_name *room)
{
	u64 span = round_down(len, sizeof(u64)) + sizeof(u64), zeros = 0, word, kept;
	unsigned int i;
	u8 *bytes;

	if (len - 1 >= sizeof(room->text) - 1 || !cosy_whole(m, addr, &span, &bytes))
		return false;
	for (i = 0; i + 1 < span / sizeof(u64); i++) {
		word = get_unaligned_le64(bytes + i * sizeof(u64));
		room->text[i % ARRAY_SIZE(room->text)] = word;
		zeros |= cosy_zero_bytes(word);
	}
	word = get_unaligned_le64(bytes + i * sizeof(u64));
	kept = BIT_ULL(len % sizeof(u64) * 8) - 1;
	room->text[i % ARRAY_SIZE(room->text)] = word & kept;
	return !(zeros | cosy_zero_bytes(word | ~kept));
}

/*
 * cosy_begin_lookup() for VFS calls that do not put their name, which then needs
 * no allocation unless audit would keep it. cosy_end_lookup() must follow.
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
	room->len = len;
	memset(&room->name, 0, sizeof(room->name));
	room->name.name = (char *)room->text;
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
