//! A run's private file table.

use std::io;
use std::os::fd::{OwnedFd, RawFd};

use cosy_sys::COSY_MAX_SLOTS;
use slab::Slab;

use super::file::{File, Kind, Owner};
use super::leash::Loan;
use super::traits::Traits;
use crate::os::duplicate::Duplicate;
use crate::os::syscalls::{self, Outcome};

/// Keeps a file open for a step of a strand, whatever happens to its slot.
pub(crate) struct Grip(u16);

struct Gripped {
    slot: u32,
    grips: u32,
    /// The file, once it has left the slot.
    retired: Option<File>,
}

#[derive(Default)]
pub(crate) struct Slots {
    pub(super) files: Vec<Option<File>>,
    gripped: Slab<Gripped>,
    /// Whether a slot may have `Owner::Borrow`.
    borrows: bool,
    /// The same for `Owner::Loan`.
    loans: bool,
    /// The run may take it that a read of a local file is cached, and block if it is not.
    pub(crate) expects_hits: bool,
}

impl Slots {
    /// Puts the arguments in slots 0 and up.
    #[inline]
    pub(crate) fn fill(&mut self, fds: impl Iterator<Item = RawFd>) {
        for fd in fds {
            let file = File::argument(fd);
            self.borrows |= matches!(file.owner, Owner::Borrow);
            self.files.push(Some(file));
        }
    }

    #[inline]
    pub(crate) fn has_borrows(&self) -> bool {
        self.borrows
    }

    #[inline]
    pub(crate) fn has_loans(&self) -> bool {
        self.loans
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    pub(super) fn borrowed(&mut self) -> impl Iterator<Item = &mut File> {
        let files = self.files.iter_mut().flatten();
        files.filter(|file| matches!(file.owner, Owner::Borrow))
    }

    /// Lets the run go on after its caller has got control back. A file gets a duplicate, unless
    /// closing that would do harm or no fd is free: then, if the run `may_borrow` on, it is
    /// returned as a loan.
    pub(crate) fn secure_borrows(&mut self, may_borrow: bool) -> io::Result<Vec<Loan>> {
        let mut loans = Vec::new();
        for file in self.borrowed() {
            let kind = file.kind().map_err(io::Error::from_raw_os_error)?;
            let (fd, is_socket) = (file.fd, kind == Kind::Socket);
            let harms = || {
                !is_socket && (file.is(Traits::REMOTE) || syscalls::record_lock_owner(fd).is_some())
            };
            match (!may_borrow || !harms()).then(|| Duplicate::of(fd, is_socket)) {
                Some(Ok(duplicate)) => {
                    (file.fd, file.owner) = (duplicate.fd(), Owner::Duplicate(duplicate));
                }
                Some(Err(error)) if !may_borrow => return Err(error),
                _ => {
                    let status = file.status().map_err(io::Error::from_raw_os_error)?;
                    file.owner = Owner::Loan(status.inode);
                    loans.push(Loan {
                        fd,
                        is_socket,
                        ended: false,
                        duplicate: None,
                    });
                }
            }
        }
        self.borrows = false;
        self.loans |= !loans.is_empty();
        Ok(loans)
    }

    /// Takes the duplicates of the loans that have ended. A file that is gone gets a bad fd.
    pub(crate) fn review_loans(&mut self, loans: &[Loan]) {
        for file in self.files.iter_mut().flatten() {
            let Owner::Loan(inode) = file.owner else {
                continue;
            };
            let is_still_there = || syscalls::status(file.fd).is_ok_and(|now| now.inode == inode);
            match loans.iter().find(|loan| loan.fd == file.fd) {
                Some(Loan {
                    duplicate: Some(duplicate),
                    ..
                }) => {
                    (file.fd, file.owner) = (duplicate.fd(), Owner::Duplicate(duplicate.clone()));
                }
                Some(Loan { ended: false, .. }) if is_still_there() => {}
                _ => file.fd = -1,
            }
        }
    }

    /// Empties the slots whose fds can be closed at no cost to the process's record locks.
    pub(crate) fn release_unlocked(&mut self) {
        for slot in &mut self.files {
            slot.take_if(|file| syscalls::record_lock_owner(file.fd).is_none());
        }
    }

    /// Two slots may hold one socket.
    pub(crate) fn forget_timeouts(&mut self) {
        self.files
            .iter_mut()
            .flatten()
            .for_each(File::forget_timeouts);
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
        match file.and_then(Option::take) {
            Some(file) if file.grip.is_some() => Ok(self.retire(file)),
            file => file.ok_or(libc::EBADF),
        }
    }

    /// Keeps a file that has left its slot for the steps that grip it, and gives an alias of it.
    #[cold]
    fn retire(&mut self, file: File) -> File {
        let (alias, grip) = (file.alias(), file.grip.expect("the file is gripped"));
        self.gripped[grip.into()].retired = Some(file);
        alias
    }

    #[inline]
    pub(super) fn grip(&mut self, slot: u32) -> Option<Grip> {
        let file = self.files.get_mut(slot as usize)?.as_mut()?;
        let (grips, retired) = (0, None);
        // No run has more than two for each strand.
        let new = || {
            self.gripped.insert(Gripped {
                slot,
                grips,
                retired,
            }) as u16
        };
        let index = *file.grip.get_or_insert_with(new);
        self.gripped[index.into()].grips += 1;
        Some(Grip(index))
    }

    /// Returns whether the file is still in its slot. If not, the last grip closes it.
    #[inline]
    pub(super) fn release(&mut self, Grip(index): Grip) -> bool {
        let gripped = &mut self.gripped[index.into()];
        let (slot, is_in_slot) = (gripped.slot, gripped.retired.is_none());
        gripped.grips -= 1;
        if gripped.grips == 0 {
            self.gripped.remove(index.into());
            if let (true, Some(file)) = (is_in_slot, &mut self.files[slot as usize]) {
                file.grip = None;
            }
        }
        is_in_slot
    }

    /// Puts a file of another table in `slot`.
    pub(super) fn admit(&mut self, slot: u32, file: File) -> u32 {
        self.loans |= matches!(file.owner, Owner::Loan(_));
        self.install(slot as usize, file) as u32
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
    pub(crate) fn install(&mut self, slot: usize, file: File) -> u64 {
        if slot >= self.files.len() {
            self.files.resize_with(slot + 1, || None);
        }
        if let Some(replaced) = self.files[slot].replace(file)
            && replaced.grip.is_some()
        {
            self.retire(replaced);
        }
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

    /// Whether [`close_made_by_run`](Self::close_made_by_run) may wait for a server.
    #[inline]
    pub(crate) fn closes_remotely(&mut self) -> bool {
        (self.files.iter_mut().flatten()).any(|file| file.is_made_by_run() && file.is_remote())
    }

    #[inline]
    pub(crate) fn close_made_by_run(&mut self) {
        // The newest first, as Rust drops them.
        for slot in self.files.iter_mut().rev() {
            if slot.as_ref().is_some_and(File::is_made_by_run) {
                *slot = None;
            }
        }
    }

    #[inline]
    pub(crate) fn clear(&mut self) {
        if !self.files.is_empty() {
            self.files.clear();
            (self.borrows, self.loans) = (false, false);
        }
    }
}
