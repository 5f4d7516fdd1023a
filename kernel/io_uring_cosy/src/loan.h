/* SPDX-License-Identifier: GPL-2.0 */
/* Giving lent pages back. The machine asks for that too; see machine.h. */
#ifndef IOU_COSY_LOAN_H
#define IOU_COSY_LOAN_H

#include <linux/pagemap.h>

#include "machine.h"

void cosy_unlock_pages(const struct cosy_page *pages, unsigned int nr);
void cosy_put_pages(const struct cosy_page *pages, unsigned int nr);

#endif
