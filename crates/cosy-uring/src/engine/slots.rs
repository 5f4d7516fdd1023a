//! A run's private file table.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::sync::atomic::Ordering;

use cosy_sys::COSY_MAX_SLOTS;

use crate::os::duplicate::Duplicate;
use crate::os::poller::Identity;
use crate::os::syscalls::{self, Outcome};
use crate::shared::Hold;

/// What keeps a slot's fd open.
enum Owner {
    /// The caller's borrow, which is certain only until the caller gets control back.
    Borrow,
    Shared(Hold),
    Duplicate(#[expect(dead_code, reason = "it is held for its drop")] Duplicate),
    /// The run made the file.
    Run(OwnedFd, Option<Identity>),
}

/// What a file's steps may block on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    /// A disk: a regular file, a folder or a block device.
    Storage,
    Socket,
    /// A pipe, a terminal, or anything else that can be polled.
    Stream,
}

/// What is known about a file. Each fact costs a syscall, so it is found only when it is needed.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Traits(u16);

impl Traits {
    pub(crate) const STORAGE: Traits = Traits(1 << 0 | Self::NO_SOCKET.0);
    pub(crate) const STREAM: Traits = Traits(1 << 1 | Self::NO_SOCKET.0);
    pub(crate) const SOCKET: Traits = Traits(1 << 2);
    pub(crate) const NO_SOCKET: Traits = Traits(1 << 3);
    pub(crate) const DIRECT: Traits = Traits(1 << 4);
    pub(crate) const BUFFERED: Traits = Traits(1 << 5);
    /// It refuses `RWF_NOWAIT`.
    pub(crate) const NO_NOWAIT: Traits = Traits(1 << 6);
    /// It was opened with an `O_NONBLOCK` that the program did not ask for.
    pub(crate) const HASTY: Traits = Traits(1 << 7);
    const TCP: Traits = Traits(1 << 8);
    const NO_TCP: Traits = Traits(1 << 9);

    pub(crate) fn of_type(file_type: u32) -> Traits {
        match file_type {
            libc::S_IFREG | libc::S_IFDIR | libc::S_IFBLK => Traits::STORAGE,
            libc::S_IFSOCK => Traits::SOCKET,
            _ => Traits::STREAM,
        }
    }

    pub(crate) fn of_open_flags(flags: i32) -> Traits {
        let direct = flags & libc::O_DIRECT != 0;
        if direct {
            Traits::DIRECT
        } else {
            Traits::BUFFERED
        }
    }

    pub(crate) fn and(self, other: Traits) -> Traits {
        Traits(self.0 | other.0)
    }
}

pub(crate) struct File {
    pub(crate) fd: RawFd,
    traits: Traits,
    owner: Owner,
}

impl File {
    #[inline]
    pub(crate) fn is(&self, traits: Traits) -> bool {
        self.traits.0 & traits.0 == traits.0
    }

    pub(crate) fn learn(&mut self, traits: Traits) {
        self.traits = self.traits.and(traits);
        if let Owner::Shared(hold) = &self.owner {
            hold.traits().fetch_or(traits.0, Ordering::Relaxed);
        }
    }

    #[inline]
    pub(crate) fn kind(&mut self) -> Outcome<Kind> {
        loop {
            if self.is(Traits::STORAGE) {
                return Ok(Kind::Storage);
            } else if self.is(Traits::SOCKET) {
                return Ok(Kind::Socket);
            } else if self.is(Traits::STREAM) {
                return self.settle().map(|()| Kind::Stream);
            }
            self.learn(Traits::of_type(syscalls::file_type(self.fd)?));
        }
    }

    /// Makes a [hasty](Traits::HASTY) file what the program asked for. A FIFO may still have no
    /// writer, for whom only a read that polls first waits.
    fn settle(&mut self) -> Outcome<()> {
        if self.is(Traits::HASTY) {
            let flags = syscalls::status_flags(self.fd)?;
            syscalls::set_status_flags(self.fd, flags & !libc::O_NONBLOCK)?;
            self.traits = Traits(self.traits.0 & !Traits::HASTY.0).and(Traits::NO_NOWAIT);
        }
        Ok(())
    }

    /// A socket has one if its fd is not a passing duplicate or borrow.
    #[inline]
    pub(crate) fn identity(&mut self) -> Option<Identity> {
        match &mut self.owner {
            Owner::Shared(hold) => hold.identity(),
            Owner::Run(_, identity) => Some(*identity.get_or_insert_with(Identity::new)),
            Owner::Borrow | Owner::Duplicate(_) => None,
        }
    }

    #[inline]
    pub(crate) fn is_tcp(&mut self) -> bool {
        if !self.is(Traits::TCP) && !self.is(Traits::NO_TCP) {
            let tcp = syscalls::is_tcp(self.fd);
            self.learn(if tcp { Traits::TCP } else { Traits::NO_TCP });
        }
        self.is(Traits::TCP)
    }

    #[inline]
    pub(crate) fn is_direct(&mut self) -> Outcome<bool> {
        if !self.is(Traits::DIRECT) && !self.is(Traits::BUFFERED) {
            self.learn(Traits::of_open_flags(syscalls::status_flags(self.fd)?));
        }
        Ok(self.is(Traits::DIRECT))
    }

    pub(crate) fn is_made_by_run(&self) -> bool {
        matches!(self.owner, Owner::Run(..))
    }

    /// The fd, if it is the run's to close.
    #[inline]
    pub(crate) fn into_owned(self) -> Option<OwnedFd> {
        match self.owner {
            Owner::Run(fd, _) => Some(fd),
            _ => None,
        }
    }
}

/// What has been found out about the borrowed files of a batch, whose fds keep their meaning for
/// as long as the batch lasts.
pub(crate) struct Acquaintances([(RawFd, Traits); 64]);

impl Acquaintances {
    pub(crate) fn new() -> Self {
        Acquaintances([(-1, Traits::default()); 64])
    }

    fn entry(&mut self, fd: RawFd) -> &mut (RawFd, Traits) {
        &mut self.0[fd as usize % self.0.len()]
    }
}

#[derive(Default)]
pub(crate) struct Slots {
    files: Vec<Option<File>>,
    /// Whether a slot may have `Owner::Borrow`.
    borrows: bool,
}

impl Slots {
    /// Puts the arguments in slots 0 and up.
    #[inline]
    pub(crate) fn fill(&mut self, fds: impl Iterator<Item = RawFd>) {
        for fd in fds {
            let (traits, owner) = match Hold::acquire(fd) {
                Some(hold) => (hold.traits().load(Ordering::Relaxed), Owner::Shared(hold)),
                None => (0, Owner::Borrow),
            };
            self.borrows |= matches!(owner, Owner::Borrow);
            let traits = Traits(traits);
            self.files.push(Some(File { fd, traits, owner }));
        }
    }

    #[inline]
    pub(crate) fn has_borrows(&self) -> bool {
        self.borrows
    }

    fn borrowed(&mut self) -> impl Iterator<Item = &mut File> {
        let files = self.files.iter_mut().flatten();
        files.filter(|file| matches!(file.owner, Owner::Borrow))
    }

    /// Lets the run go on after its caller's borrows have ended.
    pub(crate) fn duplicate_borrows(&mut self) -> io::Result<()> {
        for file in self.borrowed() {
            let duplicate = Duplicate::new(file.fd)?;
            file.fd = duplicate.fd();
            file.owner = Owner::Duplicate(duplicate);
        }
        self.borrows = false;
        Ok(())
    }

    pub(crate) fn recall(&mut self, known: &mut Acquaintances) {
        for file in self.borrowed() {
            let entry = known.entry(file.fd);
            if entry.0 == file.fd {
                file.traits = entry.1;
            }
        }
    }

    pub(crate) fn remember(&mut self, known: &mut Acquaintances) {
        for file in self.borrowed() {
            *known.entry(file.fd) = (file.fd, file.traits);
        }
    }

    pub(crate) fn fds(&self) -> impl Iterator<Item = RawFd> {
        self.files.iter().flatten().map(|file| file.fd)
    }

    #[inline]
    pub(crate) fn get(&mut self, slot: u64) -> Outcome<&mut File> {
        let file = self.files.get_mut(slot as usize);
        file.and_then(Option::as_mut).ok_or(libc::EBADF)
    }

    /// The fd of a folder. `None` is the current one.
    pub(crate) fn directory(&mut self, slot: Option<u32>) -> Outcome<RawFd> {
        slot.map_or(Ok(libc::AT_FDCWD), |slot| Ok(self.get(slot.into())?.fd))
    }

    #[inline]
    pub(crate) fn take(&mut self, slot: u64) -> Outcome<File> {
        let file = self.files.get_mut(slot as usize);
        file.and_then(Option::take).ok_or(libc::EBADF)
    }

    /// The lowest free slot that is not below `first`.
    pub(crate) fn lowest_free(&self, first: usize) -> Outcome<usize> {
        let is_free = |&slot: &usize| self.files.get(slot).is_none_or(Option::is_none);
        let mut slots = first..COSY_MAX_SLOTS as usize;
        slots.find(is_free).ok_or(libc::EMFILE)
    }

    /// The slot for a new file: the one that its step names, or else the lowest free one.
    pub(crate) fn place(&self, named: Option<u32>) -> Outcome<usize> {
        named.map_or_else(|| self.lowest_free(0), |slot| Ok(slot as usize))
    }

    /// Puts a file that the run has made in `slot`, in place of any other.
    #[inline(always)]
    pub(crate) fn install(&mut self, slot: usize, file: OwnedFd, traits: Traits) -> u64 {
        if slot >= self.files.len() {
            self.files.resize_with(slot + 1, || None);
        }
        self.files[slot] = Some(File {
            fd: file.as_raw_fd(),
            traits,
            owner: Owner::Run(file, None),
        });
        slot as u64
    }

    /// Turns the given slots into fds for the caller: all of them, or none.
    pub(crate) fn export(&mut self, slots: &[u64]) -> Outcome<Vec<OwnedFd>> {
        let mut exported = Vec::with_capacity(slots.len());
        for (index, &slot) in slots.iter().enumerate() {
            let file = self.get(slot)?;
            file.settle()?;
            let movable = file.is_made_by_run() && !slots[..index].contains(&slot);
            let duplicate = (!movable).then(|| syscalls::duplicate(file.fd)).transpose();
            exported.push(duplicate.map_err(|e| e.raw_os_error().unwrap_or(libc::EMFILE))?);
        }
        let moved = |(duplicate, &slot): (Option<OwnedFd>, &u64)| {
            duplicate.or_else(|| self.take(slot).ok()?.into_owned())
        };
        Ok(exported.into_iter().zip(slots).filter_map(moved).collect())
    }

    #[inline]
    pub(crate) fn close_made_by_run(&mut self) {
        for slot in &mut self.files {
            if slot.as_ref().is_some_and(File::is_made_by_run) {
                *slot = None;
            }
        }
    }

    #[inline]
    pub(crate) fn clear(&mut self) {
        if !self.files.is_empty() {
            self.files.clear();
            self.borrows = false;
        }
    }
}
