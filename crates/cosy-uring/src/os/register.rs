//! The calls of `io_uring_register`: the handshake, loading a program, sharing memory, and the buffer table.

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::ptr;

use cosy_isa::Sqe;
use cosy_sys::{
    COSY_MAGIC, IORING_REGISTER_COSY_INFO, IORING_REGISTER_COSY_LOAD, IORING_REGISTER_COSY_SHARE,
    cosy_info, cosy_load, cosy_share,
};
use rustix::io_uring::{
    IoringRegisterOp, IoringRsrcFlags, io_uring_ptr, io_uring_rsrc_register, io_uring_rsrc_update2,
};

use super::window::Mapping;

/// # Safety
///
/// `argument` and `count` must be what `opcode` expects.
unsafe fn register<T>(
    ring: BorrowedFd<'_>,
    opcode: u32,
    argument: *mut T,
    count: usize,
) -> io::Result<i32> {
    let fd = ring.as_raw_fd();
    // SAFETY: the caller's promise.
    match unsafe { libc::syscall(libc::SYS_io_uring_register, fd, opcode, argument, count) } {
        -1 => Err(io::Error::last_os_error()),
        result => Ok(result as i32),
    }
}

/// The newest ABI version that the kernel speaks. `EINVAL` means that it has no compounds.
pub(crate) fn handshake(ring: BorrowedFd<'_>) -> io::Result<u32> {
    let mut info = cosy_info {
        magic: COSY_MAGIC,
        ..Default::default()
    };
    // SAFETY: the call takes one `cosy_info`.
    unsafe { register(ring, IORING_REGISTER_COSY_INFO, &raw mut info, 1) }?;
    if info.magic != !COSY_MAGIC {
        return Err(io::Error::from_raw_os_error(libc::EINVAL));
    }
    Ok(info.version)
}

/// Loads a program into a kernel that has passed the handshake, for windows of at least
/// `window_len`. Beside the result is the record that tells how it will run, or why it was refused.
pub(crate) fn load(
    ring: BorrowedFd<'_>,
    sqes: &[Sqe],
    window_len: u32,
) -> (io::Result<OwnedFd>, cosy_load) {
    let mut request = cosy_load {
        magic: COSY_MAGIC,
        nr_insns: sqes.len() as u32,
        insns: sqes.as_ptr().expose_provenance() as u64,
        window_len,
        ..Default::default()
    };
    // SAFETY: the call takes one `cosy_load`, whose pointer covers `nr_insns` SQEs.
    let fd = unsafe { register(ring, IORING_REGISTER_COSY_LOAD, &raw mut request, 1) };
    // SAFETY: the result is a new fd.
    (fd.map(|fd| unsafe { OwnedFd::from_raw_fd(fd) }), request)
}

/// Pins `mapping` for runs in the kernel to share.
pub(crate) fn share(ring: BorrowedFd<'_>, mapping: &Mapping) -> io::Result<OwnedFd> {
    let iovec = mapping.iovec();
    let mut request = cosy_share {
        magic: COSY_MAGIC,
        len: iovec.iov_len as u32,
        addr: iovec.iov_base.expose_provenance() as u64,
        ..Default::default()
    };
    // SAFETY: the call takes one `cosy_share`, and its result is a new fd. The kernel keeps its own
    // references to the pages, and touches them only for a run that names that fd.
    unsafe {
        let fd = register(ring, IORING_REGISTER_COSY_SHARE, &raw mut request, 1)?;
        Ok(OwnedFd::from_raw_fd(fd))
    }
}

pub(crate) fn create_buffer_table(ring: BorrowedFd<'_>, entries: u32) -> io::Result<()> {
    let mut table = io_uring_rsrc_register::default();
    table.nr = entries;
    table.flags = IoringRsrcFlags::REGISTER_SPARSE;
    let opcode = IoringRegisterOp::RegisterBuffers2 as u32;
    // SAFETY: the call takes this structure and its size.
    unsafe { register(ring, opcode, &raw mut table, size_of_val(&table)) }.map(drop)
}

/// Pins `mapping` as buffer `index`, or empties that entry.
pub(crate) fn set_buffer(
    ring: BorrowedFd<'_>,
    index: u16,
    mapping: Option<&Mapping>,
) -> io::Result<()> {
    let empty = libc::iovec {
        iov_base: ptr::null_mut(),
        iov_len: 0,
    };
    let mut iovec = mapping.map_or(empty, Mapping::iovec);
    let mut update = io_uring_rsrc_update2::default();
    update.offset = index.into();
    update.data = io_uring_ptr::new((&raw mut iovec).cast());
    update.nr = 1;
    let opcode = IoringRegisterOp::RegisterBuffersUpdate as u32;
    // SAFETY: the call takes this structure and its size. The kernel keeps its own references to
    // the pages, and touches them only for a request that names the buffer.
    unsafe { register(ring, opcode, &raw mut update, size_of_val(&update)) }.map(drop)
}
