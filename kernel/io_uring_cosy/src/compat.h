/* SPDX-License-Identifier: GPL-2.0 */
/* What 6.12 lacks or spells differently. The other files are written for 7.3. */
#ifndef IOU_COSY_COMPAT_H
#define IOU_COSY_COMPAT_H

#include <linux/version.h>

/* io_uring, timers and futexes */

/* Files, pages and sockets */

#endif
