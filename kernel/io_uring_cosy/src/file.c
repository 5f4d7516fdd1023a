// SPDX-License-Identifier: GPL-2.0
/* Steps on an open file that move no bytes through the run. */
#include <linux/fs.h>
#include <linux/dirent.h>
#include <linux/fadvise.h>
#include <linux/fs_nowait.h>
#include <linux/pipe_fs_i.h>
#include <linux/syscalls.h>

#include "close.h"
#include "scan.h"
#include "step.h"
#include "../../fs/internal.h"

/* One step copies no more, so that a run stays open to fuel and cancel checks. */
#define COSY_COPY_RANGE_BYTES	SZ_64M

/* Whether ->getattr answers from memory */
static bool cosy_stat_is_local(struct dentry *dentry)
{
	return d_is_local(dentry) || !d_backing_inode(dentry)->i_op->getattr;
}

/* Whether a seek to a number, and advice that starts no I/O, are mere arithmetic */
static bool cosy_is_plain(unsigned long slot)
{
	return (slot & (COSY_SLOT_CACHED | COSY_SLOT_GUARDED)) &&
	       !sb_is_overlay(file_inode(cosy_slot_file(slot))->i_sb);
}

static struct statx_timestamp cosy_timestamp(struct timespec64 time)
{
	return (struct statx_timestamp){ .tv_sec = time.tv_sec, .tv_nsec = time.tv_nsec };
}

struct cosy_statx {
	struct statx	x;
} __packed;

static void cosy_put_statx(struct cosy_statx *out, const struct kstat *stat)
{
	const size_t tail = offsetof(struct statx, stx_mnt_id);
	struct user_namespace *ns = current_user_ns();

	out->x.stx_mask = stat->result_mask & (STATX_BASIC_STATS | STATX_BTIME);
	out->x.stx_blksize = stat->blksize;
	out->x.stx_attributes = 0;
	out->x.stx_nlink = stat->nlink;
	out->x.stx_uid = from_kuid_munged(ns, stat->uid);
	out->x.stx_gid = from_kgid_munged(ns, stat->gid);
	out->x.stx_mode = stat->mode;
	out->x.__spare0[0] = 0;
	out->x.stx_ino = stat->ino;
	out->x.stx_size = stat->size;
	out->x.stx_blocks = stat->blocks;
	out->x.stx_attributes_mask = 0;
	out->x.stx_atime = cosy_timestamp(stat->atime);
	out->x.stx_btime = cosy_timestamp(stat->btime);
	out->x.stx_ctime = cosy_timestamp(stat->ctime);
	out->x.stx_mtime = cosy_timestamp(stat->mtime);
	out->x.stx_rdev_major = MAJOR(stat->rdev);
	out->x.stx_rdev_minor = MINOR(stat->rdev);
	out->x.stx_dev_major = MAJOR(stat->dev);
	out->x.stx_dev_minor = MINOR(stat->dev);
	cosy_zero((u8 *)out + tail, sizeof(*out) - tail);
}

/* Stores a struct statx at @addr, which has passed cosy_writable(). */
s64 cosy_store_statx(struct cosy_run *run, const struct path *path, u32 mask,
		     unsigned int flags, u64 addr)
{
	struct kstat stat __uninitialized;
	int ret;

	if (!cosy_may_block(run) && !cosy_stat_is_local(path->dentry))
		return cosy_need(run, COSY_NEED_WORKER);
	mask &= STATX_BASIC_STATS | STATX_BTIME;
	ret = vfs_getattr(path, &stat, mask, flags);
	if (ret)
		return ret;

	cosy_put_statx((void *)cosy_poke(&run->m, addr), &stat);
	return 0;
}

s64 cosy_step_fstat(struct cosy_run *run, const struct cosy_args *step)
{
	struct file *file = cosy_slot_file(cosy_slot(run, cosy_field(run, step, FD)));
	u64 addr = cosy_field(run, step, ADDR);

	if (!cosy_writable(&run->m, addr, sizeof(struct statx)))
		return COSY_BAD_ADDRESS;
	if (!file)
		return -EBADF;
	return cosy_store_statx(run, &file->f_path, STATX_BASIC_STATS, 0, addr);
}

s64 cosy_step_seek(struct cosy_run *run, const struct cosy_args *step)
{
	unsigned long slot = cosy_slot(run, cosy_field(run, step, FD));
	struct file *file = cosy_step_file(run, step);
	u64 whence = cosy_field(run, step, LEN);
	loff_t pos;
	int locked;

	if (!file)
		return -EBADF;
	if (whence > SEEK_MAX)
		return -EINVAL;
	if (!cosy_may_block(run) && (file->f_mode & FMODE_LSEEK) &&
	    (whence > SEEK_END || !cosy_is_plain(slot)))
		return cosy_need(run, COSY_NEED_WORKER);
	locked = cosy_lock_position(run, file);
	if (locked < 0)
		return locked;
	pos = vfs_llseek(file, cosy_field(run, step, OFF), whence);
	if (locked)
		mutex_unlock(&file->f_pos_lock);
	/* A few devices have positions that look like one of our own codes. */
	return pos < -COSY_MAX_ERRNO ? -EOVERFLOW : pos;
}

struct cosy_dirents {
	struct dir_context	ctx;
	u8			*start;
	size_t			len;
	size_t			used;
	size_t			last;		/* offset of the newest entry */
	int			error;
};

static void cosy_set_next_offset(struct cosy_dirents *out, loff_t offset)
{
	if (out->used)
		put_unaligned_le64(offset, out->start + out->last +
					   offsetof(struct linux_dirent64, d_off));
}

static bool cosy_add_dirent(struct dir_context *ctx, const char *name, int name_len,
			    loff_t offset, u64 ino, unsigned int type)
{
	struct cosy_dirents *out = container_of(ctx, struct cosy_dirents, ctx);
	size_t size = ALIGN(offsetof(struct linux_dirent64, d_name) + name_len + 1, sizeof(u64));
	u8 *entry = out->start + out->used;

	/* A corrupt file system must not smuggle a path into a name. */
	if (name_len <= 0 || name_len >= PATH_MAX ||
	    cosy_scan_byte(name, name_len, '/') < name_len) {
		out->error = -EIO;
		return false;
	}
	if (size > out->len - out->used) {
		out->error = -EINVAL;
		return false;
	}
	cosy_set_next_offset(out, offset);
	put_unaligned_le64(0, entry + size - sizeof(u64));
	put_unaligned_le64(ino, entry + offsetof(struct linux_dirent64, d_ino));
	put_unaligned_le16(size, entry + offsetof(struct linux_dirent64, d_reclen));
	entry[offsetof(struct linux_dirent64, d_type)] = type;
	memcpy(entry + offsetof(struct linux_dirent64, d_name), name, name_len);
	out->last = out->used;
	out->used += size;
	return true;
}

s64 cosy_step_getdents(struct cosy_run *run, const struct cosy_args *step)
{
	u64 addr = cosy_field(run, step, ADDR), len = cosy_field(run, step, LEN);
	struct cosy_dirents out = { .ctx.actor = cosy_add_dirent, .len = len };
	struct file *file = cosy_step_file(run, step);
	int locked, ret;

	if (!cosy_writable(&run->m, addr, len))
		return COSY_BAD_ADDRESS;
	if (!file)
		return -EBADF;
	out.start = cosy_poke(&run->m, addr);
	locked = cosy_lock_position(run, file);
	ret = iterate_dir(file, &out.ctx);
	if (locked)
		mutex_unlock(&file->f_pos_lock);
	cosy_set_next_offset(&out, out.ctx.pos);
	run->m.fuel -= COSY_BYTES_FUEL(out.used);
	if (out.used)
		return out.used;
	return ret < 0 ? ret : out.error;
}

s64 cosy_step_fsync(struct cosy_run *run, const struct cosy_args *step)
{
	struct file *file = cosy_step_file(run, step);

	return file ? vfs_fsync(file, step->op_flags & IORING_FSYNC_DATASYNC) : -EBADF;
}

s64 cosy_step_ftruncate(struct cosy_run *run, const struct cosy_args *step)
{
	struct file *file = cosy_step_file(run, step);
	loff_t size = cosy_field(run, step, OFF);

	if (size < 0)
		return -EINVAL;
	if (!file)
		return -EBADF;
	return do_ftruncate(file, size, FTRUNCATE_LFS);
}

s64 cosy_step_fallocate(struct cosy_run *run, const struct cosy_args *step)
{
	struct file *file = cosy_step_file(run, step);

	if (!file)
		return -EBADF;
	return vfs_fallocate(file, cosy_field(run, step, LEN), cosy_field(run, step, OFF),
			     cosy_field(run, step, ADDR));
}

s64 cosy_step_fadvise(struct cosy_run *run, const struct cosy_args *step)
{
	unsigned long slot = cosy_slot(run, cosy_field(run, step, FD));
	struct file *file = cosy_step_file(run, step);

	if (!file)
		return -EBADF;
	/* A file system's own ->fadvise may open a file or take a lock, for any advice. */
	if (!cosy_may_block(run) &&
	    (step->op_flags > POSIX_FADV_SEQUENTIAL ||
	     (file->f_op->fadvise && !cosy_is_plain(slot))))
		return cosy_need(run, COSY_NEED_WORKER);
	return vfs_fadvise(file, cosy_field(run, step, OFF), cosy_field(run, step, LEN),
			   step->op_flags);
}

/* Like its syscall, this uses the files' positions without their locks. */
s64 cosy_step_copy_range(struct cosy_run *run, const struct cosy_args *step)
{
	struct file *in = cosy_file(run, cosy_field(run, step, FD_IN));
	struct file *out = cosy_step_file(run, step);
	bool streams_in = step->step_flags & COSY_STEP_POSITION_IN;
	bool streams_out = step->step_flags & COSY_STEP_POSITION;
	u64 len = min_t(u64, cosy_field(run, step, LEN), COSY_COPY_RANGE_BYTES);
	loff_t from, to;
	s64 ret;

	if (!in || !out)
		return -EBADF;
	from = streams_in ? in->f_pos : cosy_field(run, step, ADDR);
	to = streams_out ? out->f_pos : cosy_field(run, step, OFF);
	if (from < 0 || to < 0)
		return -EINVAL;
	ret = vfs_copy_file_range(in, from, out, to, len, 0);
	if (ret <= 0)
		return ret;
	if (streams_in)
		in->f_pos = from + ret;
	if (streams_out)
		out->f_pos = to + ret;
	run->m.fuel -= COSY_BYTES_FUEL(ret);
	return ret;
}

s64 cosy_step_pipe(struct cosy_run *run, const struct cosy_args *step)
{
	struct file *ends[2];
	int reader, writer, ret;

	reader = cosy_reserve_slot(run, 0, 0);
	if (reader < 0)
		return reader;
	writer = cosy_reserve_slot(run, 0, reader + 1);
	if (writer < 0) {
		cosy_unreserve_slot(run);
		return writer;
	}
	ret = create_pipe_files(ends, 0);
	if (ret) {
		cosy_unreserve_slot(run);
		cosy_unreserve_slot(run);
		return ret;
	}
	ends[0]->f_mode |= FMODE_NOWAIT;
	ends[1]->f_mode |= FMODE_NOWAIT;
	cosy_fill_slot(run, reader, ends[0]);
	cosy_fill_slot(run, writer, ends[1]);
	return reader + ((s64)writer << 32);
}
