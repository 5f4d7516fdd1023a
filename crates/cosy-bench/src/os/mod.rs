//! What the peers need from Linux. All of the crate's `unsafe` code is here.

pub mod bpf_loop;
pub mod libbpf;
mod library;
mod policy;
pub mod sqlite;
pub mod tracer;
pub mod uring;

use std::fs::File;
use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;

use anyhow::Result;
pub use cosy_jobs::os::buffer;
use memmap2::{Mmap, MmapMut, MmapOptions};
use rustix::process::{Signal, set_parent_process_death_signal};

/// The CPU time of all threads that a process has or had, io_uring's workers included.
#[derive(Clone, Copy)]
pub struct CpuClock(libc::clockid_t);

impl CpuClock {
    pub fn of(pid: u32) -> io::Result<CpuClock> {
        let mut clock = 0;
        // SAFETY: the pointer is to a local of the right type.
        match unsafe { libc::clock_getcpuclockid(pid as libc::pid_t, &mut clock) } {
            0 => Ok(CpuClock(clock)),
            errno => Err(io::Error::from_raw_os_error(errno)),
        }
    }

    pub fn now(self) -> io::Result<Duration> {
        let mut time = libc::timespec {
            tv_sec: 0,
            tv_nsec: 0,
        };
        // SAFETY: the pointer is to a local of the right type.
        match unsafe { libc::clock_gettime(self.0, &mut time) } {
            0 => Ok(Duration::new(time.tv_sec as u64, time.tv_nsec as u32)),
            _ => Err(io::Error::last_os_error()),
        }
    }
}

/// Maps a fixture, with its page tables filled in.
pub fn map(file: &File) -> Result<Mmap> {
    // SAFETY: fixtures lie in a private folder, and no workload writes one that it maps.
    Ok(unsafe { MmapOptions::new().populate().map(file) }?)
}

/// As [`map`], for a workload that changes the fixture through it.
pub fn map_mut(file: &File) -> Result<MmapMut> {
    // SAFETY: fixtures lie in a private folder, and no workload uses one twice at once.
    Ok(unsafe { MmapOptions::new().populate().map_mut(file) }?)
}

/// How many pages of a fixture are in the page cache.
pub fn cached_pages(file: &File) -> Result<usize> {
    let map = MmapOptions::new().map_raw_read_only(file)?;
    let mut pages = vec![0u8; map.len().div_ceil(rustix::param::page_size())];
    // SAFETY: the range is mapped, and `pages` has a byte for each page of it.
    match unsafe { libc::mincore(map.as_mut_ptr().cast(), map.len(), pages.as_mut_ptr()) } {
        0 => Ok(pages.iter().filter(|&page| page & 1 != 0).count()),
        _ => Err(io::Error::last_os_error().into()),
    }
}

/// Has the child killed when this thread ends, however it ends.
pub fn end_with_parent(command: &mut Command) -> &mut Command {
    let arrange = || Ok(set_parent_process_death_signal(Some(Signal::KILL))?);
    // SAFETY: the closure makes one syscall, and neither allocates nor locks.
    unsafe { command.pre_exec(arrange) }
}
