//! A ring whose `io_uring_enter` runs a BPF program, and the memory region that the two share.
//!
//! The process never touches the queues, so it does not map them. The `io-uring` crate lacks
//! `IORING_SETUP_SQ_REWIND` and regions, hence the plain syscalls.

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};

use anyhow::{Context, Result, ensure};
use memmap2::MmapRaw;

use super::libbpf::Attached;
use crate::bpf;
use crate::unavailable::Unavailable;

const CQ_ENTRIES: usize = 1024;
/// `CQSIZE`, `SUBMIT_ALL`, `SINGLE_ISSUER`, `DEFER_TASKRUN`, `NO_SQARRAY` and `SQ_REWIND`.
const SETUP_FLAGS: u32 = 1 << 3 | 1 << 7 | 1 << 12 | 1 << 13 | 1 << 16 | 1 << 20;
const REGISTER_FILES: u32 = 2;
const REGISTER_FILES_UPDATE: u32 = 6;
const REGISTER_PBUF_RING: u32 = 22;
const REGISTER_MEM_REGION: u32 = 34;
const MEM_REGION_TYPE_USER: u64 = 1;
const PBUF_RING_INC: u64 = 2;

/// The words of `struct header` in `loop.h`.
const ADDRESS: usize = 0;
const ERRNO: usize = 1;
const HEADER_WORDS: usize = 2;

/// `struct io_uring_params`.
#[repr(C)]
#[derive(Default)]
struct Parameters {
    sq_entries: u32,
    cq_entries: u32,
    flags: u32,
    unused: [u32; 17],
    cq_head: u32,
    cq_tail: u32,
    cq_unused: [u32; 3],
    cqes: u32,
    reserved: [u32; 4],
}

/// What a program is compiled and run with.
pub struct Program<'a> {
    /// One of the sources in [`bpf`].
    pub source: &'static str,
    pub constants: &'a [(&'a str, usize)],
    /// A power of two.
    pub sq_entries: usize,
    /// At least the size of its `struct memory`.
    pub memory_bytes: usize,
    pub file_slots: usize,
}

pub struct BpfLoop {
    _program: Attached,
    ring: OwnedFd,
    memory: MmapRaw,
}

fn outcome(result: libc::c_long) -> io::Result<RawFd> {
    match result {
        ..0 => Err(io::Error::last_os_error()),
        _ => Ok(result as RawFd),
    }
}

fn set_up(sq_entries: usize) -> Result<OwnedFd> {
    let mut parameters = Parameters {
        cq_entries: CQ_ENTRIES as u32,
        flags: SETUP_FLAGS,
        ..Parameters::default()
    };
    // SAFETY: the pointer is to a local of the right layout.
    let fd = unsafe { libc::syscall(libc::SYS_io_uring_setup, sq_entries, &raw mut parameters) };
    let fd = outcome(fd).map_err(|error| Unavailable::uring(&error))?;
    // SAFETY: the kernel has just made this fd.
    let ring = unsafe { OwnedFd::from_raw_fd(fd) };
    ensure!(
        [parameters.cq_head, parameters.cq_tail, parameters.cqes] == [8, 12, 64],
        Unavailable("the completion queue is not laid out as in loop.h".into())
    );
    Ok(ring)
}

impl BpfLoop {
    pub fn new(program: &Program<'_>) -> Result<BpfLoop> {
        bpf::check()?;
        let ring = set_up(program.sq_entries)?;
        let of_ring = [
            ("RING_FD", ring.as_raw_fd() as usize),
            ("SQ_ENTRIES", program.sq_entries),
            ("CQ_ENTRIES", CQ_ENTRIES),
        ];
        let elf = bpf::compile(program.source, &[&of_ring, program.constants].concat())?;
        let len = (program.memory_bytes).next_multiple_of(rustix::param::page_size());
        let mut this = BpfLoop {
            _program: Attached::new(&elf)?,
            ring,
            memory: super::buffer(len)?.into(),
        };
        let address = this.address();
        this.all_words()[ADDRESS] = address;
        let mut region = [address, len as u64, MEM_REGION_TYPE_USER, 0, 0, 0, 0, 0];
        let request = [region.as_mut_ptr().expose_provenance() as u64, 0, 0, 0];
        // SAFETY: they are an `io_uring_mem_region_reg` and its `io_uring_region_desc`.
        unsafe { this.register(REGISTER_MEM_REGION, &request, 1) }
            .context("cannot register the memory region")?;
        if program.file_slots != 0 {
            let empty: Vec<RawFd> = vec![-1; program.file_slots];
            // SAFETY: the call reads that many fds.
            unsafe { this.register(REGISTER_FILES, &empty, empty.len()) }
                .context("cannot register files")?;
        }
        Ok(this)
    }

    fn address(&self) -> u64 {
        self.memory.as_mut_ptr().expose_provenance() as u64
    }

    /// # Safety
    ///
    /// `argument` must be what `opcode` takes.
    unsafe fn register<T>(&self, opcode: u32, argument: &[T], count: usize) -> io::Result<()> {
        let (ring, argument) = (self.ring.as_raw_fd(), argument.as_ptr());
        // SAFETY: the caller has promised it.
        outcome(unsafe {
            libc::syscall(libc::SYS_io_uring_register, ring, opcode, argument, count)
        })
        .map(drop)
    }

    pub fn set_file(&self, slot: usize, file: BorrowedFd<'_>) -> Result<()> {
        let fd = file.as_raw_fd();
        let update = [slot as u64, (&raw const fd).expose_provenance() as u64];
        // SAFETY: it is an `io_uring_files_update` of one fd.
        unsafe { self.register(REGISTER_FILES_UPDATE, &update, 1) }
            .context("cannot register a file")
    }

    /// Makes the region's page at `offset` a ring of one provided buffer, used piece by piece.
    pub fn add_buffer_ring(&self, group: u16, offset: usize) -> Result<()> {
        assert!(offset < self.memory.len());
        let shape = 1 | u64::from(group) << 32 | PBUF_RING_INC << 48;
        let request = [self.address() + offset as u64, shape, 0, 0, 0];
        // SAFETY: it is an `io_uring_buf_reg`, for a page of the region.
        unsafe { self.register(REGISTER_PBUF_RING, &request, 1) }
            .context("cannot register a ring of buffers")
    }

    #[inline]
    fn all_words(&mut self) -> &mut [u64] {
        let (start, len) = (self.memory.as_mut_ptr().cast(), self.memory.len() / 8);
        // SAFETY: the mapping is aligned. The kernel writes it only during `run`, unless that has
        // failed with a direct read in flight, and then no caller goes on.
        unsafe { std::slice::from_raw_parts_mut(start, len) }
    }

    /// The program's `struct memory`, after its header.
    #[inline]
    pub fn words(&mut self) -> &mut [u64] {
        &mut self.all_words()[HEADER_WORDS..]
    }

    /// Runs the program until it stops.
    #[inline]
    pub fn run(&mut self) -> Result<()> {
        let ring = self.ring.as_raw_fd();
        // SAFETY: the call takes no pointer, and the programs' requests use only the region.
        let enter = || unsafe { libc::syscall(libc::SYS_io_uring_enter, ring, 0, 0, 0, 0, 0) };
        while let Err(error) = outcome(enter()) {
            if error.kind() != io::ErrorKind::Interrupted {
                return Err(error).context("the BPF loop failed");
            }
        }
        match self.all_words()[ERRNO] {
            0 => Ok(()),
            errno => Err(io::Error::from_raw_os_error(errno as i32))
                .context("a request of the BPF loop failed"),
        }
    }
}
