//! Files that runs can keep open by a count.
//!
//! A compound sees only a `BorrowedFd`, so the counts are kept in a table that is indexed by fd
//! number. While an entry's count is above zero its owner keeps that number open, so whoever
//! borrows the number borrows the same file.

use std::num::NonZeroU64;
use std::ops::Deref;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, RawFd};
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use crate::os::closing;
use crate::os::poller::Identity;
use crate::os::unwind::{contain, lock};

/// A file or socket that stays open for as long as a run uses it.
///
/// An async run can outlive the borrow of its arguments, because its future can be dropped or
/// forgotten. For a plain borrowed file the ring therefore pays up to five syscalls per run to
/// secure it. For a `Shared` file it only raises a count. The ring recognises the file by its fd,
/// so `&shared` and `&*shared` are equally good arguments.
///
/// ```
/// let file = cosy::Shared::new(std::fs::File::open("/dev/null")?);
/// assert_eq!(file.metadata()?.len(), 0);
/// # std::io::Result::Ok(())
/// ```
pub struct Shared<T> {
    file: Arc<T>,
    hold: Hold,
}

impl<T: AsFd + Send + Sync + 'static> Shared<T> {
    /// Takes `file`, and drops it once every clone is gone and every run that uses it has ended.
    /// That can happen on a thread of a ring, so a panic in the drop is caught.
    pub fn new(file: T) -> Self {
        let file = Arc::new(file);
        let mut hold = Hold::install(file.as_fd().as_raw_fd(), file.clone());
        hold.for_run = false;
        Shared { file, hold }
    }
}

impl<T> Shared<T> {
    pub(crate) fn into_hold(mut self) -> Hold {
        self.hold.for_run = true;
        self.hold
    }
}

impl<T> Clone for Shared<T> {
    fn clone(&self) -> Self {
        self.hold.entry.count.fetch_add(1, Ordering::Relaxed);
        Shared {
            file: self.file.clone(),
            hold: Hold { ..self.hold },
        }
    }
}

impl<T> Deref for Shared<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.file
    }
}

impl<T: AsFd> AsFd for Shared<T> {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.file.as_fd()
    }
}

impl<T: std::fmt::Debug> std::fmt::Debug for Shared<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Shared").field(&self.file).finish()
    }
}

#[derive(Default)]
struct Entry {
    count: AtomicUsize,
    /// What the engines have found out about the file.
    traits: AtomicU32,
    identity: AtomicU64,
    owner: Mutex<Option<Arc<dyn Send + Sync>>>,
}

/// The first segment has `1 << FIRST_BITS` entries, and each further one twice as many.
const FIRST_BITS: u32 = 8;
const SEGMENTS: usize = (u32::BITS - FIRST_BITS) as usize;

static TABLE: [OnceLock<Box<[Entry]>>; SEGMENTS] = [const { OnceLock::new() }; SEGMENTS];

/// The segment of `fd`, and its index there.
#[inline]
fn place(fd: RawFd) -> (usize, usize) {
    let number = (fd & RawFd::MAX) as u32 + (1 << FIRST_BITS);
    let bits = number.ilog2();
    (
        (bits - FIRST_BITS) as usize,
        (number ^ (1 << bits)) as usize,
    )
}

/// One count on a shared file.
pub(crate) struct Hold {
    entry: &'static Entry,
    fd: RawFd,
    /// It is a run's, and so must not sleep in the file's close.
    for_run: bool,
}

impl Hold {
    #[inline]
    fn new(entry: &'static Entry, fd: RawFd) -> Hold {
        Hold {
            entry,
            fd,
            for_run: true,
        }
    }

    /// Holds the file with this number, if it is shared.
    #[inline]
    pub(crate) fn acquire(fd: RawFd) -> Option<Hold> {
        let (segment, index) = place(fd);
        let entry = TABLE[segment].get()?.get(index).filter(|_| fd >= 0)?;
        let raise = |count| (count != 0).then_some(count + 1);
        let raised = entry
            .count
            .fetch_update(Ordering::Acquire, Ordering::Relaxed, raise);
        raised.ok().map(|_| Hold::new(entry, fd))
    }

    fn install(fd: RawFd, owner: Arc<dyn Send + Sync>) -> Hold {
        // `AT_FDCWD` is a valid `BorrowedFd` that names no open file.
        static UNLISTED: OnceLock<Entry> = OnceLock::new();
        if fd < 0 {
            let entry = UNLISTED.get_or_init(Entry::default);
            entry.count.fetch_add(1, Ordering::Relaxed);
            return Hold::new(entry, fd);
        }
        let (segment, index) = place(fd);
        let entries = 1usize << (segment as u32 + FIRST_BITS);
        let fill = || (0..entries).map(|_| Entry::default()).collect();
        let entry = &TABLE[segment].get_or_init(fill)[index];
        let mut current = lock(&entry.owner);
        if let Some(hold) = Hold::acquire(fd) {
            return hold;
        }
        let previous = current.replace(owner);
        entry.traits.store(0, Ordering::Relaxed);
        entry
            .identity
            .store(Identity::new().0.get(), Ordering::Relaxed);
        entry.count.store(1, Ordering::Release);
        drop(current);
        drop(previous);
        Hold::new(entry, fd)
    }

    pub(crate) fn fd(&self) -> RawFd {
        self.fd
    }

    pub(crate) fn traits(&self) -> &AtomicU32 {
        &self.entry.traits
    }

    #[inline]
    pub(crate) fn identity(&self) -> Option<Identity> {
        NonZeroU64::new(self.entry.identity.load(Ordering::Relaxed)).map(Identity)
    }

    #[cold]
    fn release_owner(&self) {
        let mut current = lock(&self.entry.owner);
        // Someone may have shared the same fd again in the meantime.
        let owner = current.take_if(|_| self.entry.count.load(Ordering::Acquire) == 0);
        drop(current);
        match owner {
            Some(owner) if self.for_run => closing::close(self.fd, owner),
            owner => contain(|| drop(owner)),
        }
    }
}

impl Drop for Hold {
    #[inline]
    fn drop(&mut self) {
        if self.entry.count.fetch_sub(1, Ordering::AcqRel) == 1 {
            self.release_owner();
        }
    }
}
