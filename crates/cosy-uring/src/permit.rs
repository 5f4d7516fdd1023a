//! A ring's leave to use the kernel engine, which a process can lose by dropping its privileges.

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

/// Under one magic, a newer version only adds to an older.
fn check_version(version: u32) -> Result<(), Error> {
    let too_old = || unavailable(libc::ENOSYS, "the kernel's cosy patch is too old");
    (version >= COSY_ABI_VERSION)
        .then_some(())
        .ok_or_else(too_old)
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
    fn the_crates_own_abi_and_newer_ones_are_taken() {
        assert!(check_version(COSY_ABI_VERSION).is_ok());
        assert!(check_version(COSY_ABI_VERSION + 1).is_ok());
        let error = check_version(COSY_ABI_VERSION - 1).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unavailable);
        assert!(error.to_string().contains("too old"), "{error}");
    }
}
