/* SPDX-License-Identifier: GPL-2.0 */
/* What 6.12 lacks or spells differently. The other files are written for 7.3. */
#ifndef IOU_COSY_COMPAT_H
#define IOU_COSY_COMPAT_H

#include <linux/version.h>

/* io_uring, timers and futexes */

/* Files, pages and sockets */

#include <linux/fs.h>

#if LINUX_VERSION_CODE >= KERNEL_VERSION(7, 0, 0)
/* Drops a reference to a file, unless it is the last. */
#define cosy_put_shared(file)	atomic_long_add_unless(&(file)->f_ref.refcnt, -1, FILE_REF_ONEREF)
/* Whether fanotify has to permit a read, or to fetch its bytes */
#define cosy_read_asks_listener(file)	FMODE_FSNOTIFY_HSM((file)->f_mode)
/* After a call that changes a directory. On 6.12 those put their names themselves. */
#define cosy_put_used_name(name)	putname(name)
#else
#define cosy_put_shared(file)		atomic_long_add_unless(&(file)->f_count, -1, 1)
#define cosy_read_asks_listener(file)	FMODE_FSNOTIFY_PERM((file)->f_mode)
#define cosy_put_used_name(name)	((void)(name))
#define fput_close_sync			__fput_sync
#define FTRUNCATE_LFS			0
#define O_EMPTYPATH			0
#endif

#endif
