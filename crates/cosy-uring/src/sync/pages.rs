//! The pages of a shared memory, and the kernel's hold on them.

use std::io;
use std::ops::Range;
use std::os::fd::{BorrowedFd, IntoRawFd, RawFd};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU64, Ordering};

use cosy_isa::machine::Region;
use cosy_sys::COSY_MAX_WINDOW;
use rustix::process::{Resource, getrlimit};

use super::{pinned, ticket};
use crate::error::{Error, ErrorKind};
use crate::os::clock::now;
use crate::os::fork::{PerProcess, Process};
use crate::os::window::Mapping;
use crate::os::{register, syscalls};

/// Pages that could not be locked stay in the process for this long before the next try.
const RETRY_AFTER_NS: u64 = 1_000_000_000;
const NO_FD: u64 = u64::MAX;

/// What a run holds of a memory or of a channel's end.
pub(crate) trait Lendable: Send + Sync {
    fn pages(&self) -> &Pages;

    /// A run that had it has failed, at any instruction.
    fn recover(&self) {}
}

pub(crate) struct Pages {
    mapping: Mapping,
    len: u32,
    /// The kernel's fd in the low half, and in the high half the process for which it is.
    pin: AtomicU64,
    retry_at: AtomicU64,
}

impl Lendable for Pages {
    fn pages(&self) -> &Pages {
        self
    }
}

impl Pages {
    /// `len` zeros, or one if that is 0.
    pub(super) fn new(len: usize) -> Result<Pages, Error> {
        if len > COSY_MAX_WINDOW as usize {
            let message =
                format!("the shared memory needs {len} bytes, and the limit is {COSY_MAX_WINDOW}");
            return Err(Error::new(ErrorKind::Limit, libc::E2BIG, message));
        }
        let mapping = Mapping::new(len.max(1), 0).map_err(|cause| {
            let what = format!("cannot allocate {len} bytes of shared memory");
            Error::from_io(ErrorKind::OutOfMemory, &what, &cause)
        })?;
        Ok(Pages {
            mapping,
            len: len.max(1) as u32,
            pin: AtomicU64::new(NO_FD),
            retry_at: AtomicU64::new(0),
        })
    }

    #[inline]
    pub(super) fn start(&self) -> NonNull<u8> {
        self.mapping.start()
    }

    pub(crate) fn region(&self) -> Region {
        Region::new(self.start(), self.len, true)
    }

    fn addresses(&self) -> Range<usize> {
        let start = self.start().addr().get();
        start..start + self.len as usize
    }

    /// The fd by which the kernel knows the pages. That of a parent process means the parent's pages.
    pub(crate) fn kernel_fd(&self) -> Option<RawFd> {
        let pin = self.pin.load(Ordering::Acquire);
        (pin != NO_FD && (pin >> 32) as u32 == Process::current().number()).then_some(pin as RawFd)
    }

    /// Sees to a [`kernel_fd`](Self::kernel_fd). If that is `optional`, it returns whether there is one.
    pub(crate) fn pin(&self, ring: BorrowedFd<'_>, optional: bool) -> Result<bool, Error> {
        if self.kernel_fd().is_some() {
            return Ok(true);
        }
        if optional && now() < self.retry_at.load(Ordering::Relaxed) {
            return Ok(false);
        }
        match self.register(ring) {
            Ok(()) => Ok(true),
            Err(_) if optional => {
                (self.retry_at).store(now() + RETRY_AFTER_NS, Ordering::Relaxed);
                Ok(false)
            }
            Err(cause) => Err(self.refusal(&cause)),
        }
    }

    #[cold]
    fn register(&self, ring: BorrowedFd<'_>) -> io::Result<()> {
        static REGISTERING: PerProcess<()> = PerProcess::new();
        let turn = REGISTERING.lock();
        if self.kernel_fd().is_some() {
            return Ok(());
        }
        let fd = register::share(ring, &self.mapping)?.into_raw_fd();
        // Whoever finds the fd may start a run, whose wakes reach only the futexes.
        pinned::add(self.addresses());
        let pin = u64::from(Process::current().number()) << 32 | fd as u64;
        close(self.pin.swap(pin, Ordering::AcqRel));
        drop(turn);
        ticket::move_to_futexes(self.addresses());
        Ok(())
    }

    fn refusal(&self, cause: &io::Error) -> Error {
        let what = format!(
            "cannot give {} bytes of shared memory to the kernel",
            self.len
        );
        if cause.raw_os_error() != Some(libc::ENOMEM) {
            return Error::from_io(ErrorKind::Io, &what, cause);
        }
        let limit = getrlimit(Resource::Memlock).current;
        let limit = limit.map_or("unlimited".into(), |limit| format!("{limit} bytes"));
        let what = format!(
            "{what}, which locks them; RLIMIT_MEMLOCK is {limit} for all of this user's processes \
             (see ulimit -l)"
        );
        Error::from_io(ErrorKind::OutOfMemory, &what, cause)
    }
}

fn close(pin: u64) {
    if pin != NO_FD {
        drop(syscalls::own(pin & u64::from(u32::MAX)));
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        if self.kernel_fd().is_some() {
            pinned::remove(self.addresses().start);
        }
        close(*self.pin.get_mut());
    }
}
