//! How a syscall is made.

use std::os::fd::{FromRawFd, OwnedFd, RawFd};

/// A result, or a positive errno.
pub(crate) type Outcome<T = u64> = Result<T, i32>;

macro_rules! syscall {
    ($name:ident $(, $argument:expr)*) => {{
        let arguments = [$($argument as usize),*];
        let argument = |index: usize| arguments.get(index).copied().unwrap_or(0);
        // SAFETY: every use in this folder passes pointers only together with the length of the
        // memory behind them, and that memory is borrowed until the call returns.
        unsafe { $crate::os::syscalls::raw::raw(libc::$name, std::array::from_fn(argument)) }
    }};
}

pub(super) use syscall;

/// A function that was entered before a syscall returns with a misprediction after it, so the
/// common steps make theirs in their caller's frame.
///
/// # Safety
///
/// The arguments must be what the syscall expects.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub(crate) unsafe fn raw(number: libc::c_long, [a, b, c, d, e, f]: [usize; 6]) -> Outcome {
    let result: i64;
    // SAFETY: this is the kernel's calling convention, and the rest is the caller's promise.
    unsafe {
        std::arch::asm!(
            "syscall",
            inlateout("rax") number => result,
            in("rdi") a, in("rsi") b, in("rdx") c, in("r10") d, in("r8") e, in("r9") f,
            lateout("rcx") _, lateout("r11") _,
            options(nostack, preserves_flags),
        );
    }
    match result {
        -4095..0 => Err(-result as i32),
        _ => Ok(result as u64),
    }
}

/// # Safety
///
/// The arguments must be what the syscall expects.
#[cfg(not(target_arch = "x86_64"))]
#[inline(always)]
pub(crate) unsafe fn raw(number: libc::c_long, [a, b, c, d, e, f]: [usize; 6]) -> Outcome {
    // SAFETY: the caller's promise.
    match unsafe { libc::syscall(number, a, b, c, d, e, f) } {
        -1 => Err(std::io::Error::last_os_error()
            .raw_os_error()
            .unwrap_or(libc::EIO)),
        result => Ok(result as u64),
    }
}

/// Takes the fd that a syscall has just made.
#[inline]
pub(crate) fn own(fd: u64) -> OwnedFd {
    // SAFETY: the fd is new, so nothing else owns it.
    unsafe { OwnedFd::from_raw_fd(fd as RawFd) }
}
