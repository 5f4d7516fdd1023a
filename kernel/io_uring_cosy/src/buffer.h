/* SPDX-License-Identifier: GPL-2.0 */
/* The memory that runs work in. */
#ifndef IOU_COSY_BUFFER_H
#define IOU_COSY_BUFFER_H

#include "run.h"

/* A user's pages, pinned and mapped as those of a registered buffer are */
struct cosy_pinned {
	struct cosy_buffer	buffer;
	unsigned long		nr_charged;	/* pages */
	struct cosy_buffer	*registered;	/* these two are for extend.c */
	struct cosy_pinned	*retired;
	struct io_mapped_ubuf	imu;
};

bool cosy_map_buffer(struct cosy_buffer *buffer, struct io_mapped_ubuf *imu);
void cosy_unmap_buffer(struct cosy_buffer *buffer);
struct cosy_pinned *cosy_pin(u64 addr, u32 len);
void cosy_unpin(struct cosy_pinned *pinned);
int cosy_charge_pins(struct user_struct *user, struct mm_struct *mm, unsigned long nr_pages);
void cosy_uncharge_pins(struct user_struct *user, struct mm_struct *mm, unsigned long nr_pages);

#endif
