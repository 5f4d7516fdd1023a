//! Closing files without holding up a thread that other runs depend on.

use std::os::fd::RawFd;

use super::syscalls;
use super::unwind::contain;

/// Drops `owner`, which closes `fd`. The last close of a socket with `SO_LINGER` sleeps until the
/// peer has taken its data, and reports nothing, so it gets a thread of its own.
pub(crate) fn close(fd: RawFd, owner: impl Send + 'static) {
    let close = move || contain(|| drop(owner));
    if !syscalls::lingers(fd) {
        return close();
    }
    // With no thread to be had, the closure is dropped here.
    let builder = std::thread::Builder::new().name("cosy-linger".into());
    contain(|| drop(builder.spawn(close)));
}
