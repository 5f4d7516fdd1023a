//! File systems of a test's own, which are mounted nowhere and end with their fds.

use std::ffi::CStr;
use std::fs::File;
use std::io::Error;
use std::os::fd::{AsRawFd, FromRawFd};
use std::process::Command;

use libc::{SYS_fsconfig, SYS_fsmount, SYS_fsopen, c_long, syscall};

const FSOPEN_CLOEXEC: c_long = 1;
const FSMOUNT_CLOEXEC: c_long = 1;
const FSCONFIG_SET_STRING: c_long = 1;
const FSCONFIG_CMD_CREATE: c_long = 6;

/// Runs `test`, the body of a test function. Unless this is root, that is in a user namespace.
pub fn with_right_to_mount(test: impl FnOnce()) {
    if rustix::process::geteuid().is_root() {
        return test();
    }
    let mut unshare = Command::new("unshare");
    unshare.arg("-Urm").arg(std::env::current_exe().unwrap());
    let thread = std::thread::current();
    let output = unshare.args(["--exact", thread.name().unwrap()]).output();
    let output = output.unwrap();
    let text = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    assert!(text.contains(" 1 passed"), "{text}");
}

fn checked(result: c_long) -> i32 {
    assert!(result >= 0, "{}", Error::last_os_error());
    result as i32
}

/// A tmpfs that is yet to be made. Reading it gives its messages, and without any `ENODATA`.
pub fn context() -> File {
    // SAFETY: the name ends with a NUL, and the new fd has no other owner.
    unsafe {
        File::from_raw_fd(checked(syscall(
            SYS_fsopen,
            c"tmpfs".as_ptr(),
            FSOPEN_CLOEXEC,
        )))
    }
}

/// The root of a new tmpfs with room for `size` bytes.
pub fn tmpfs(size: &CStr) -> File {
    let context = context();
    let (fd, none) = (c_long::from(context.as_raw_fd()), 0 as c_long);
    // SAFETY: both strings end with a NUL, and the new fd has no other owner.
    unsafe {
        let (key, value) = (c"size".as_ptr(), size.as_ptr());
        checked(syscall(
            SYS_fsconfig,
            fd,
            FSCONFIG_SET_STRING,
            key,
            value,
            none,
        ));
        checked(syscall(
            SYS_fsconfig,
            fd,
            FSCONFIG_CMD_CREATE,
            none,
            none,
            none,
        ));
        File::from_raw_fd(checked(syscall(SYS_fsmount, fd, FSMOUNT_CLOEXEC, none)))
    }
}
