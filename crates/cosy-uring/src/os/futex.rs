//! The private futexes of this process. They are named by address, since a wake may come after the
//! word is gone: the kernel only ever reads it, and a wake for no reason does no harm.

use std::ptr;

use io_uring::opcode;
use io_uring::squeue::Entry;

use super::clock::{NEVER, timespec};
use super::syscalls::raw;

const ANY_WAKE: u32 = u32::MAX;

/// Sleeps while the word has the value `expected`, up to the time `until`, a wake or a signal.
pub(crate) fn wait(address: usize, expected: u32, until: u64) {
    let time = timespec(until);
    let time = match until {
        NEVER => 0,
        _ => (&raw const time).expose_provenance(),
    };
    let operation = (libc::FUTEX_WAIT_BITSET | libc::FUTEX_PRIVATE_FLAG) as usize;
    let (expected, mask) = (expected as usize, ANY_WAKE as usize);
    // SAFETY: the call writes nothing, and the time outlives it.
    let _ = unsafe {
        raw(
            libc::SYS_futex,
            [address, operation, expected, time, 0, mask],
        )
    };
}

pub(crate) fn wake(address: usize, count: u32) {
    let operation = (libc::FUTEX_WAKE | libc::FUTEX_PRIVATE_FLAG) as usize;
    let count = count.min(i32::MAX as u32) as usize;
    // SAFETY: the call touches no memory.
    let _ = unsafe { raw(libc::SYS_futex, [address, operation, count, 0, 0, 0]) };
}

/// A [`wait`] as a request, which takes Linux 6.7. Its result is 0 if it was woken.
pub(crate) fn wait_entry(address: usize, expected: u32) -> Entry {
    const SIZE_U32: u32 = 2;
    let flags = SIZE_U32 | libc::FUTEX_PRIVATE_FLAG as u32;
    let word = ptr::without_provenance(address);
    opcode::FutexWait::new(word, expected.into(), ANY_WAKE.into(), flags).build()
}
