//! Buffers of a ring's pool that their holder owns, and that runs use in place.
//!
//! A lease is a whole window. Its first page is kept free for the memory, the other arguments and
//! the frame of a run. That run takes the window out of the lease, so a future that is dropped or
//! forgotten leaves nothing behind through which the bytes could be reached.

use std::fmt;
use std::ops::{Deref, DerefMut, Range};
use std::sync::Arc;

use cosy_sys::COSY_MAX_WINDOW;

use crate::engine::job::Job;
use crate::error::{Error, ErrorKind};
use crate::os::fork::Process;

/// The bytes of a lease's window that lie before its own.
pub(crate) const HEADROOM: usize = 4096;

/// The pool to which a lease returns.
pub(crate) trait Home: Send + Sync {
    fn give_back(&self, job: Box<Job>);
}

/// A buffer from a ring's pool, aligned to 4,096 bytes and zero at first. On the kernel engine it
/// is registered with the ring. Dropping it gives it back.
///
/// An async run works on copies of its byte arguments, but for those that are [lent](Self::lend)
/// from a lease.
///
/// ```
/// use cosy::{Ring, cosy};
///
/// cosy! {
///     fn load(file: &File, page: &mut [u8]) -> Result<()> {
///         file.read_exact_at(page, 0)
///     }
/// }
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> std::io::Result<()> {
/// let (ring, file) = (Ring::new()?, std::fs::File::open("/proc/self/exe")?);
/// let mut page = ring.lease(4096).await?;
/// ring.run(page.lend(|page| load(&file, page))).await?;
/// assert!(page.starts_with(b"\x7fELF"));
/// # Ok(())
/// # }
/// ```
pub struct Lease {
    /// It is missing while a run has it.
    pub(crate) job: Option<Box<Job>>,
    home: Arc<dyn Home>,
    process: Process,
}

impl Lease {
    /// The size of the window for a lease of `len` bytes.
    pub(crate) fn window_bytes(len: usize) -> Result<usize, Error> {
        const MAX_LEN: usize = COSY_MAX_WINDOW as usize - HEADROOM;
        if len > MAX_LEN {
            let message = format!("a lease of {len} bytes is past the limit of {MAX_LEN}");
            return Err(Error::new(ErrorKind::Limit, libc::E2BIG, message));
        }
        Ok(HEADROOM + len)
    }

    pub(crate) fn new(mut job: Box<Job>, window_bytes: usize, home: Arc<dyn Home>) -> Lease {
        job.window.set_len(window_bytes);
        job.window.bytes()[HEADROOM..].fill(0);
        Lease {
            job: Some(job),
            home,
            process: Process::current(),
        }
    }

    pub(crate) fn belongs_to(&self, home: &impl Home) -> bool {
        std::ptr::addr_eq(Arc::as_ptr(&self.home), home)
    }

    pub(crate) fn addresses(&self) -> Range<usize> {
        let bytes = self.as_ptr_range();
        bytes.start.addr()..bytes.end.addr()
    }
}

impl Deref for Lease {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        let job = self.job.as_ref();
        job.map_or(&[], |job| &job.window.contents()[HEADROOM..])
    }
}

impl DerefMut for Lease {
    fn deref_mut(&mut self) -> &mut [u8] {
        let job = self.job.as_mut();
        job.map_or(&mut [], |job| &mut job.window.bytes()[HEADROOM..])
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let Some(job) = self.job.take().filter(|_| self.process.is_current()) {
            self.home.give_back(job);
        }
    }
}

impl fmt::Debug for Lease {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut lease = f.debug_struct("Lease");
        lease.field("len", &self.len()).finish_non_exhaustive()
    }
}
