//! Does to runs all that another thread can.

use crate::program::MEMORY_BYTES;
use crate::submitter::{BUFFER_BYTES, LANE_BYTES, LANES};
use crate::tally::{Seen, Tally};
use crate::world::{FILE_BYTES, Slot, World};
use cosy_conformance::Rig;
use fastrand::Rng;
use io_uring::IoUring;
use io_uring::types::{CancelBuilder, Timespec};
use rustix::fs::{Advice, fadvise};
use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::{AsRawFd, BorrowedFd, IntoRawFd};
use std::os::unix::fs::FileExt;
use std::sync::mpsc::Receiver;
use std::time::Duration;

/// A way to a rig's ring and buffer from any thread.
pub struct Handle {
    ring: IoUring,
    buffer: usize,
    submitter: i32,
}

impl Handle {
    /// The calling thread is the submitter.
    ///
    /// # Safety
    /// The rig's window must outlive the handle.
    pub unsafe fn new(rig: &Rig) -> Self {
        // SAFETY: the ring is open.
        let ring = unsafe { BorrowedFd::borrow_raw(rig.ring.as_raw_fd()) };
        let fd = ring.try_clone_to_owned().unwrap().into_raw_fd();
        Self {
            // SAFETY: the fd is a ring with these parameters, whose queues the handle never touches.
            ring: unsafe { IoUring::from_fd(fd, rig.ring.params().clone()) }.unwrap(),
            buffer: rig.window.pointer(0, BUFFER_BYTES) as usize,
            submitter: rustix::thread::gettid().as_raw_pid(),
        }
    }

    /// Replaces the buffer's registration. A ring with a single issuer lets only that thread do it.
    pub fn register(&self, tally: &Tally) {
        let buffer = libc::iovec {
            iov_base: self.buffer as _,
            iov_len: BUFFER_BYTES,
        };
        tally.add(
            Seen::Unregistered,
            self.ring.submitter().unregister_buffers().is_ok(),
        );
        // SAFETY: the window allows for writes at any time.
        _ = unsafe { self.ring.submitter().register_buffers(&[buffer]) };
    }
}

pub struct Meddler<'a> {
    pub handle: Handle,
    pub peers: &'a mut Vec<File>,
    pub rng: Rng,
    pub world: &'a World,
    pub tally: &'a Tally,
}

impl Meddler<'_> {
    pub fn meddle_until(mut self, stop: &Receiver<()>) {
        while stop
            .recv_timeout(Duration::from_micros(self.rng.u64(..3000)))
            .is_err()
        {
            (0..3).for_each(|_| self.meddle());
        }
    }

    /// Much of this fails because of what runs do, which is as good as a success.
    fn meddle(&mut self) {
        let mut bytes = [self.rng.u8(..); 32 << 10];
        let len = self.rng.usize(1..=bytes.len()) >> self.rng.u8(..12);
        let file = self
            .world
            .file([Slot::Ext4, Slot::Tmpfs][self.rng.usize(..2)]);
        let (offset, peer) = (self.rng.u64(..FILE_BYTES as u64), self.rng.usize(..8));
        match (self.rng.u8(..100), self.peers.get(peer)) {
            (0..25, Some(mut peer)) => _ = peer.write(&bytes[..len]),
            (25..45, Some(mut peer)) => _ = peer.read(&mut bytes),
            (45, Some(_)) => {
                self.peers.remove(peer);
                self.tally.note(Seen::PeersClosed);
            }
            (46..52, _) => self
                .tally
                .add(Seen::Truncated, file.set_len(offset).is_ok()),
            (52..64, _) => _ = file.write_at(&bytes, offset),
            (64..66, _) => _ = fadvise(file, 0, None, Advice::DontNeed),
            (66..72, _) => self.cancel(),
            (72..74, _) => self.handle.register(self.tally),
            (74..82, _) => self.signal(),
            _ => self.rewrite(&bytes[..len]),
        }
    }

    fn cancel(&mut self) {
        let which = match self.rng.u8(..8) {
            0 => CancelBuilder::any(),
            _ => CancelBuilder::user_data(self.rng.u64(..100)),
        };
        let timeout = Some(Timespec::new().nsec(2_000_000));
        let found = self
            .handle
            .ring
            .submitter()
            .register_sync_cancel(timeout, which);
        self.tally.add(Seen::OutsideCancels, found.is_ok());
    }

    fn signal(&self) {
        // SAFETY: the call takes no pointer, and reaches only this process.
        let sent = unsafe {
            libc::syscall(
                libc::SYS_tgkill,
                std::process::id(),
                self.handle.submitter,
                libc::SIGURG,
            )
        };
        self.tally.add(Seen::Signals, sent == 0);
    }

    fn rewrite(&mut self, bytes: &[u8]) {
        let room = MEMORY_BYTES as usize - bytes.len();
        let offset = [0, self.rng.usize(..room)][self.rng.usize(..2)];
        let to = self.handle.buffer + self.rng.usize(..LANES) * LANE_BYTES + offset;
        // SAFETY: this is in a lane's memory, which no other thread of ours reads or writes.
        unsafe { std::ptr::copy_nonoverlapping(bytes.as_ptr(), to as *mut u8, bytes.len()) };
        self.tally.note(Seen::Rewritten);
    }
}
