//! Stock io_uring at its best, for the peers: one issuer, deferred task work, and registered files
//! and buffers.
//!
//! Requests are queued, then [`Uring::finish`] submits them in one syscall and waits for all. So
//! nothing is in flight while the caller has the buffer.

use std::ffi::CStr;
use std::io;
use std::marker::PhantomData;
use std::mem::offset_of;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};

use anyhow::{Result, ensure};
use cosy_jobs::os::ring::{self, Ring};
use cosy_sys::{cosy_frame, cosy_head, cosy_insn, cosy_load};
use io_uring::opcode;
use io_uring::squeue::{Entry, Flags};
use io_uring::types::{DestinationSlot, Fd, Fixed};

use super::policy::Batching;
use crate::fixture::first_word;
use crate::unavailable::Unavailable;

/// The most requests in a batch, and the number of file slots.
const ENTRIES: u32 = 256;

/// A ring whose registered buffer is cut into cells of one size.
pub struct Uring<'a> {
    ring: Ring,
    queued: Vec<Entry>,
    results: Vec<i32>,
    _batching: Batching,
    borrows: PhantomData<&'a mut &'a CStr>,
}

impl<'a> Uring<'a> {
    /// A ring with `files` in its first slots.
    pub fn new(files: &[BorrowedFd<'_>], cells: usize, cell_bytes: usize) -> Result<Self> {
        let ring = set_up(files, cells, cell_bytes).map_err(|error| Unavailable::uring(&error))?;
        Ok(Uring {
            ring,
            queued: Vec::new(),
            results: Vec::new(),
            _batching: Batching::start(),
            borrows: PhantomData,
        })
    }

    #[inline]
    pub fn cell(&mut self, cell: usize) -> &mut [u8] {
        self.ring.cells.get(cell)
    }

    /// The count that the last batch's request at `position` gave.
    #[inline]
    pub fn result(&self, position: usize) -> usize {
        self.results[position] as usize
    }

    #[inline]
    fn queue(&mut self, entry: Entry) -> &mut Self {
        self.queued.push(entry.user_data(self.queued.len() as u64));
        self
    }

    #[inline]
    fn flag(&mut self, flags: Flags) -> &mut Self {
        let last = self.queued.pop().expect("a request is queued");
        self.queued.push(last.flags(flags));
        self
    }

    /// Starts the next request after the last one, if that succeeds in full.
    #[inline]
    pub fn then(&mut self) -> &mut Self {
        self.flag(Flags::IO_LINK)
    }

    /// Starts the next request after the last one, whatever its result.
    #[inline]
    pub fn then_anyway(&mut self) -> &mut Self {
        self.flag(Flags::IO_HARDLINK)
    }

    #[inline]
    pub fn nop(&mut self) -> &mut Self {
        self.queue(opcode::Nop::new().build())
    }

    /// Loads a program that only exits, on the patched kernel.
    pub fn load_empty_program(&self) -> io::Result<OwnedFd> {
        let exit = cosy_insn {
            opcode: cosy_sys::COSY_OP_EXIT as u8,
            ..Default::default()
        };
        let mut load = cosy_load {
            magic: cosy_sys::COSY_MAGIC,
            nr_insns: 1,
            insns: (&raw const exit).expose_provenance() as u64,
            ..Default::default()
        };
        let (ring, call) = (
            self.ring.uring.as_raw_fd(),
            cosy_sys::IORING_REGISTER_COSY_LOAD,
        );
        // SAFETY: the call reads `exit` and may write `load`, and both outlive it.
        match unsafe { libc::syscall(libc::SYS_io_uring_register, ring, call, &raw mut load, 1) } {
            ..0 => Err(io::Error::last_os_error()),
            // SAFETY: the kernel has just made this fd.
            fd => Ok(unsafe { OwnedFd::from_raw_fd(fd as RawFd) }),
        }
    }

    /// Runs a program without arguments, with its frame in `cell`.
    #[inline]
    pub fn run(&mut self, program: BorrowedFd<'_>, cell: usize) -> &mut Self {
        let frame = &mut self.cell(cell)[..size_of::<cosy_frame>()];
        let mut head = cosy_head {
            opcode: cosy_sys::IORING_OP_COSY_RUN as u8,
            addr: frame.as_mut_ptr().addr() as u64,
            len: frame.len() as u32,
            ..Default::default()
        };
        head.__bindgen_anon_1.program_fd = program.as_raw_fd();
        // SAFETY: both are the 64 bytes of a `struct io_uring_sqe`, without padding.
        self.queue(unsafe { std::mem::transmute::<cosy_head, Entry>(head) })
    }

    #[inline]
    pub fn read(&mut self, slot: usize, cell: usize, len: usize, offset: u64) -> &mut Self {
        let read = self.ring.read(slot as RawFd, cell, 0..len as u32, offset);
        self.queue(read)
    }

    #[inline]
    pub fn write(&mut self, slot: usize, cell: usize, len: usize, offset: u64) -> &mut Self {
        let write = self.ring.write(slot as RawFd, cell, 0..len as u32, offset);
        self.queue(write)
    }

    #[inline]
    pub fn send(&mut self, slot: usize, cell: usize, len: usize) -> &mut Self {
        let address = self.cell(cell)[..len].as_ptr();
        self.queue(opcode::Send::new(Fixed(slot as u32), address, len as u32).build())
    }

    #[inline]
    pub fn sync_data(&mut self, slot: usize) -> &mut Self {
        self.queue(self.ring.sync(slot as RawFd, true))
    }

    /// Opens a file straight into `slot`.
    #[inline]
    pub fn open(
        &mut self,
        dir: BorrowedFd<'a>,
        name: &'a CStr,
        flags: i32,
        slot: usize,
    ) -> &mut Self {
        let slot = DestinationSlot::try_from_slot_target(slot as u32).ok();
        let open = opcode::OpenAt::new(Fd(dir.as_raw_fd()), name.as_ptr());
        self.queue(open.flags(flags).mode(0o666).file_index(slot).build())
    }

    #[inline]
    pub fn close(&mut self, slot: usize) -> &mut Self {
        self.queue(opcode::Close::new(Fixed(slot as u32)).build())
    }

    /// Asks for the size of a file; [`size`](Self::size) then finds it in `cell`. The name is kept
    /// in the cell too, behind the `statx`.
    #[inline]
    pub fn stat(&mut self, dir: BorrowedFd<'a>, name: &CStr, cell: usize) -> &mut Self {
        let (status, kept) = self.cell(cell).split_at_mut(size_of::<libc::statx>());
        let name = name.to_bytes_with_nul();
        kept[..name.len()].copy_from_slice(name);
        let (status, kept) = (status.as_mut_ptr().cast(), kept.as_ptr().cast());
        let stat = opcode::Statx::new(Fd(dir.as_raw_fd()), kept, status);
        let stat = stat.flags(libc::AT_SYMLINK_NOFOLLOW).mask(libc::STATX_SIZE);
        self.queue(stat.build())
    }

    /// The size and name from a finished [`stat`](Self::stat).
    #[inline]
    pub fn size(&mut self, cell: usize) -> (u64, &[u8]) {
        let (status, kept) = self.cell(cell).split_at(size_of::<libc::statx>());
        let size = first_word(&status[offset_of!(libc::statx, stx_size)..]);
        (size, &kept[..memchr::memchr(0, kept).unwrap_or(0)])
    }

    /// Runs the queued requests, and fails if one of them does.
    #[inline]
    pub fn finish(&mut self) -> Result<()> {
        let count = self.queued.len();
        // SAFETY: the requests point into the buffer, or at names that outlive the ring, and all
        // have completed before this returns.
        unsafe { self.ring.uring.submission().push_multiple(&self.queued)? };
        self.queued.clear();
        self.results.resize(count, 0);
        let (mut left, mut errno) = (count, 0);
        while left != 0 {
            self.ring
                .enter(left)
                .unwrap_or_else(|error| give_up(&error));
            for completion in self.ring.uring.completion() {
                self.results[completion.user_data() as usize] = completion.result();
                if completion.result() < 0 && errno == 0 {
                    errno = -completion.result();
                }
                left -= 1;
            }
        }
        ensure!(errno == 0, io::Error::from_raw_os_error(errno));
        Ok(())
    }
}

/// Requests may be in flight, so the buffer must never be touched again.
#[cold]
fn give_up(error: &io::Error) -> ! {
    eprintln!("cosy-bench: io_uring_enter failed: {error}");
    std::process::exit(1)
}

fn set_up(files: &[BorrowedFd<'_>], cells: usize, cell_bytes: usize) -> io::Result<Ring> {
    let mut ring = Ring::new(ring::tuned(ENTRIES)?, cells, cell_bytes)?;
    let mut fds: Vec<_> = files.iter().map(AsRawFd::as_raw_fd).collect();
    fds.resize(ENTRIES as usize, -1);
    ring.register_files(&fds)?;
    ring.register_cells()?;
    Ok(ring)
}
