// SPDX-License-Identifier: GPL-2.0
/* Reads and writes whose bytes lie in several parts. */
#include "step.h"

/**
 * cosy_get_parts - turn a list of addresses and lengths into kernel memory
 * @m: the machine
 * @list: the address of @extras->nr_parts entries, which has been checked
 * @extras: has room for them, and gets those that are not empty
 * @write: whether they are only to be read
 *
 * Return: their length, cut to MAX_RW_COUNT as in readv(2), or COSY_BAD_ADDRESS.
 */
static s64 cosy_get_parts(struct cosy_machine *m, u64 list, struct cosy_extras *extras, bool write)
{
	unsigned int i, nr = 0;
	u64 total = 0;

	for (i = 0; i < extras->nr_parts; i++) {
		struct { u64 addr, len; } part;

		cosy_copy_out(m, &part, list + i * sizeof(part), sizeof(part));
		/* From here on only the copy is read. */
		barrier();
		if (!(write ? cosy_range_ok : cosy_writable)(m, part.addr, part.len))
			return COSY_BAD_ADDRESS;
		part.len = min_t(u64, part.len, MAX_RW_COUNT - total);
		total += part.len;
		if (part.len)
			extras->parts[nr++] = (struct kvec){ cosy_poke(m, part.addr), part.len };
	}
	extras->nr_parts = nr;
	return total;
}

s64 cosy_step_vectored(struct cosy_run *run, const struct cosy_args *step)
{
	u64 list = cosy_field(run, step, ADDR), nr = cosy_field(run, step, LEN);
	bool write = step->opcode == IORING_OP_WRITEV;
	struct kvec few[UIO_FASTIOV];
	struct cosy_extras extras = { .parts = few };
	s64 ret;

	if (nr > COSY_MAX_PARTS)
		return -EINVAL;
	nr = array_index_nospec(nr, COSY_MAX_PARTS + 1);
	if (!cosy_range_ok(&run->m, list, nr * sizeof(struct iovec)))
		return COSY_BAD_ADDRESS;
	if (nr > ARRAY_SIZE(few))
		extras.parts = kmalloc_array(nr, sizeof(*few), COSY_GFP);
	if (!extras.parts)
		return -ENOMEM;
	extras.nr_parts = nr;
	run->m.fuel -= COSY_BYTES_FUEL(nr * sizeof(struct iovec));

	ret = cosy_get_parts(&run->m, list, &extras, write);
	/* The list is read again after a wait, and may have been changed. */
	if (ret >= 0 && run->m.done && ret <= run->m.done)
		ret = run->m.done;
	else if (ret >= 0)
		ret = cosy_move_parts(run, step, &extras, ret, write);
	if (extras.parts != few)
		kfree(extras.parts);
	return ret;
}
