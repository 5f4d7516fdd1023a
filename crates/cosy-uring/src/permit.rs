//! A ring's leave to use the kernel engine, which a process can lose by dropping its privileges.

use std::cmp::Ordering;
use std::os::fd::BorrowedFd;
use std::sync::OnceLock;

use cosy_sys::COSY_ABI_VERSION;

use crate::error::{Error, ErrorKind};
use crate::os::register;

pub(crate) struct Permit {
    /// The engine was not asked for, so a run that cannot have it stays in the process.
    pub(crate) optional: bool,
    lost: OnceLock<Error>,
}

impl Permit {
    pub(crate) fn new(optional: bool) -> Permit {
        let lost = OnceLock::new();
        Permit { optional, lost }
    }

    #[inline]
    pub(crate) fn lost(&self) -> Option<&Error> {
        self.lost.get()
    }

    /// Follows an `EPERM` from the kernel. Returns whether runs stay in the process from now on.
    #[cold]
    pub(crate) fn lose(&self) -> bool {
        if self.optional {
            self.lost.get_or_init(forbidden);
        }
        self.optional
    }
}

fn unavailable(errno: i32, message: &str) -> Error {
    Error::new(ErrorKind::Unavailable, errno, message.into())
}

fn forbidden() -> Error {
    let message = "this user may not run compounds in the kernel; see the sysctls \
                   kernel.io_uring_cosy and kernel.io_uring_cosy_group";
    unavailable(libc::EPERM, message)
}

/// Versions differ in what a program means, so only the crate's own will do.
fn check_version(version: u32) -> Result<(), Error> {
    let message = match version.cmp(&COSY_ABI_VERSION) {
        Ordering::Equal => return Ok(()),
        Ordering::Less => "the kernel's cosy patch is too old",
        Ordering::Greater => "the kernel's cosy patch is newer than this crate",
    };
    Err(unavailable(libc::ENOSYS, message))
}

/// Asks the kernel for compounds on `ring`.
pub(crate) fn ask(ring: BorrowedFd<'_>) -> Result<(), Error> {
    match register::handshake(ring) {
        Ok(version) => check_version(version),
        Err(error) => Err(match error.raw_os_error() {
            Some(libc::EINVAL) => unavailable(libc::ENOSYS, "the kernel lacks the cosy patch"),
            Some(libc::EPERM) => forbidden(),
            _ => Error::from_io(ErrorKind::Unavailable, "the handshake failed", &error),
        }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_crates_own_abi_is_taken() {
        assert!(check_version(COSY_ABI_VERSION).is_ok());
        for (version, cause) in [
            (COSY_ABI_VERSION - 1, "old"),
            (COSY_ABI_VERSION + 1, "newer"),
        ] {
            let error = check_version(version).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Unavailable);
            assert!(error.to_string().contains(cause), "{error}");
        }
    }
}
