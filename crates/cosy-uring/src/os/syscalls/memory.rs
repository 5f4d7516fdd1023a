//! Files that live in memory. They refuse `RWF_NOWAIT`, and a read of one waits only for swap.

use std::os::fd::RawFd;
use std::sync::atomic::{AtomicU64, Ordering};

use super::raw::{raw, syscall};
use crate::os::clock::now;

/// What is known of the machine's swap is this old at most.
const SWAP_FRESH_NS: u64 = 100_000_000;

/// Only memfds and the regular files of tmpfs and hugetlbfs have seals.
pub(crate) fn is_in_memory(fd: RawFd) -> bool {
    syscall!(SYS_fcntl, fd, libc::F_GET_SEALS).is_ok()
}

/// Whether any page of the machine may be in swap.
pub(crate) fn is_swap_in_use() -> bool {
    // Until when it is believed, with the answer in the lowest bit.
    static KNOWN: AtomicU64 = AtomicU64::new(0);
    let (now, known) = (now(), KNOWN.load(Ordering::Relaxed));
    if now < known {
        return known & 1 != 0;
    }
    // SAFETY: all zeros is a valid `sysinfo`.
    let mut system: libc::sysinfo = unsafe { std::mem::zeroed() };
    let asked = syscall!(SYS_sysinfo, &raw mut system);
    let in_use = asked.is_err() || system.freeswap != system.totalswap;
    KNOWN.store(
        (now + SWAP_FRESH_NS) & !1 | u64::from(in_use),
        Ordering::Relaxed,
    );
    in_use
}

/// Whether no page of a range, which is not empty, is in swap. A hole is not. Linux can tell from 6.5
/// on, and only to those who own the file or may write it.
pub(crate) fn is_resident(fd: RawFd, offset: u64, len: usize) -> bool {
    /// It has this number on all of the crate's targets but MIPS, where the call then fails.
    const SYS_CACHESTAT: libc::c_long = 451;
    const EVICTED: usize = 3;
    let (range, mut pages) = ([offset, len as u64], [0u64; 5]);
    let arguments = [
        fd as usize,
        range.as_ptr() as usize,
        pages.as_mut_ptr() as usize,
        0,
        0,
        0,
    ];
    // SAFETY: these are a `struct cachestat_range` and a `struct cachestat`.
    unsafe { raw(SYS_CACHESTAT, arguments) }.is_ok() && pages[EVICTED] == 0
}
