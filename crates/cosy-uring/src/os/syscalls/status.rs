//! What kind of file an fd is, and what is going on with it.

use std::mem::offset_of;
use std::os::fd::{AsRawFd, RawFd};
use std::sync::atomic::{AtomicU64, Ordering};

use rustix::fs::Statx;

use super::files::{CPath, STATX_BYTES, pipe, poll, statx};
use super::raw::{Outcome, syscall};

/// Tells a file from all others: its device and its inode.
pub(crate) type Inode = (u64, u64);

#[derive(Clone, Copy)]
pub(crate) struct Status {
    /// The `S_IFMT` bits.
    pub(crate) file_type: u32,
    pub(crate) size: u64,
    pub(crate) inode: Inode,
}

/// What is cached of a file's status, which never takes a round trip to a server.
pub(crate) fn status(fd: RawFd) -> Outcome<Status> {
    full_status(fd, &mut [0; STATX_BYTES])
}

/// As [`status`], and leaves all that `stat` would give in `bytes`.
pub(crate) fn full_status(fd: RawFd, bytes: &mut [u8; STATX_BYTES]) -> Outcome<Status> {
    let flags = (libc::AT_EMPTY_PATH | libc::AT_STATX_DONT_SYNC) as u32;
    statx(fd, CPath::EMPTY, flags, libc::STATX_BASIC_STATS, bytes)?;
    let word = |offset: usize| u64::from_le_bytes(std::array::from_fn(|i| bytes[offset + i]));
    Ok(Status {
        file_type: word(offset_of!(Statx, stx_mode)) as u32 & libc::S_IFMT,
        size: word(offset_of!(Statx, stx_size)),
        inode: (
            word(offset_of!(Statx, stx_dev_major)),
            word(offset_of!(Statx, stx_ino)),
        ),
    })
}

/// What keeps a file's bytes.
#[derive(Clone, Copy)]
pub(crate) enum Keeper {
    Disk,
    /// Even opening or closing the file can take any time.
    Server,
    Memory,
}

/// The answer is kept for the device's number, which a later mount may be given.
pub(crate) fn keeper(fd: RawFd, status: Status) -> Keeper {
    const KEEPERS: [Keeper; 3] = [Keeper::Disk, Keeper::Server, Keeper::Memory];
    /// hugetlbfs and tmpfs.
    const MEMORY: [u32; 2] = [0x9584_58f6, 0x0102_1994];
    /// 9p, AFS, Ceph, CIFS, FUSE, Lustre, NFS and SMB2.
    const REMOTE: [u32; 8] = [
        0x0102_1997,
        0x6b41_4653,
        0x00c3_6400,
        0xff53_4d42,
        0x6573_5546,
        0x0bd0_0bd0,
        0x6969,
        0xfe53_4d42,
    ];
    // By minor number, with the answer in the lowest two bits. Asking is a round trip itself.
    static KNOWN: [AtomicU64; 64] = [const { AtomicU64::new(0) }; 64];
    let device = status.inode.0;
    // A file system on a disk has that disk's major number, which is in the low half.
    if device as u32 != 0 {
        return Keeper::Disk;
    }
    let known = &KNOWN[(device >> 32) as usize % KNOWN.len()];
    let answer = known.load(Ordering::Relaxed);
    if answer & !3 == device {
        return KEEPERS[answer as usize & 3];
    }
    // SAFETY: all zeros is a valid `statfs`.
    let mut system: libc::statfs = unsafe { std::mem::zeroed() };
    let asked = syscall!(SYS_fstatfs, fd, &raw mut system);
    let keeper = match asked.map(|_| system.f_type as u32) {
        Ok(magic) if REMOTE.contains(&magic) => Keeper::Server,
        Ok(magic) if MEMORY.contains(&magic) => Keeper::Memory,
        _ => Keeper::Disk,
    };
    known.store(device | keeper as u64, Ordering::Relaxed);
    keeper
}

/// Whether a FIFO that is open for reading has, or has had, a writer. `poll` shows only one that
/// has written or left.
pub(crate) fn has_met_writer(fifo: RawFd) -> Outcome<bool> {
    let has_writer = pipe().map(|[_reader, writer]| {
        syscall!(
            SYS_tee,
            fifo,
            writer.as_raw_fd(),
            1,
            libc::SPLICE_F_NONBLOCK
        ) != Ok(0)
    });
    match poll(fifo, libc::POLLIN as u32, Some(0))? {
        0 => has_writer,
        _ => Ok(true),
    }
}

/// Whether `fd` is a terminal whose reads end without input, which `poll` does not foretell.
pub(crate) fn reads_without_input(fd: RawFd) -> bool {
    // SAFETY: all zeros is a valid `termios`, and the call only fills it.
    unsafe {
        let mut modes: libc::termios = std::mem::zeroed();
        libc::tcgetattr(fd, &raw mut modes) == 0
            && modes.c_lflag & libc::ICANON == 0
            && modes.c_cc[libc::VMIN] == 0
    }
}

/// Whether two fds are known to share one open file description.
pub(crate) fn is_same_file(one: RawFd, other: RawFd) -> bool {
    const F_DUPFD_QUERY: i32 = 1027;
    const KCMP_FILE: i32 = 0;
    match syscall!(SYS_fcntl, one, F_DUPFD_QUERY, other) {
        Ok(same) => same == 1,
        Err(_) => {
            let pid = std::process::id();
            syscall!(SYS_kcmp, pid, pid, KCMP_FILE, one, other) == Ok(0)
        }
    }
}

/// The process behind one of the file's record locks, if it has any. It may be this one.
pub(crate) fn record_lock_owner(fd: RawFd) -> Option<i32> {
    let mut query = libc::flock {
        l_type: libc::F_WRLCK as _,
        l_whence: libc::SEEK_SET as _,
        l_start: 0,
        l_len: 0,
        l_pid: 0,
    };
    syscall!(SYS_fcntl, fd, libc::F_OFD_GETLK, &raw mut query).ok()?;
    (i32::from(query.l_type) != libc::F_UNLCK).then_some(query.l_pid)
}
