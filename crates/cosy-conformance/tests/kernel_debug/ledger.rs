//! Finds leaked files and pages. Leaked kernel memory is found by kmemleak, when the guest's command has ended.

use crate::*;
use rustix::fs::{Advice, fadvise};
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::time::{Duration, Instant};

/// What the machine held before the runs.
pub struct Ledger {
    files: u64,
}

/// How many files are open on the whole machine, once two counts agree.
fn open_files() -> u64 {
    loop {
        let count = in_own_thread(count_files);
        if count == in_own_thread(count_files) {
            return count;
        }
    }
}

/// The kernel's total lacks up to 31 files of each processor, which adds them when they make a batch. So this opens
/// files on each until it does.
fn count_files() -> u64 {
    let counter = File::open("/proc/sys/fs/file-nr").unwrap();
    let total = || -> u64 {
        let mut text = [0; 64];
        let len = counter.read_at(&mut text, 0).unwrap();
        let mut fields = str::from_utf8(&text[..len]).unwrap().split_whitespace();
        fields.next().unwrap().parse().unwrap()
    };
    let (processors, mut extra) = (sched_getaffinity(None).unwrap(), Vec::new());
    for processor in (0..CpuSet::MAX_CPU).filter(|&number| processors.is_set(number)) {
        let mut only = CpuSet::new();
        only.set(processor);
        sched_setaffinity(None, &only).unwrap();
        let before = total();
        while total() == before {
            extra.push(File::open("/dev/null").unwrap());
        }
    }
    total().saturating_sub(extra.len() as u64)
}

#[test]
fn the_count_of_files_shows_a_single_leak() {
    let _alone = alone();
    settles("files that one more adds", 1, || {
        let before = open_files();
        let _leaked = File::open("/dev/null").unwrap();
        open_files().wrapping_sub(before)
    });
}

/// Rings are torn down, and some files closed, in the background.
#[track_caller]
fn settles<T: PartialEq + std::fmt::Debug>(what: &str, expected: T, mut value: impl FnMut() -> T) {
    let start = Instant::now();
    let mut last = value();
    while last != expected && start.elapsed() < PATIENCE / 3 {
        std::thread::sleep(Duration::from_millis(5));
        last = value();
    }
    assert_eq!(last, expected, "{what}");
}

fn pinned_kib() -> u64 {
    proc_number("/proc/self/status", "VmPin")
}

impl Ledger {
    /// No ring may be open.
    pub fn open() -> Self {
        settles("pinned memory of earlier tests", 0, pinned_kib);
        Self {
            files: open_files(),
        }
    }

    /// No ring may be open, and `viewed` must be a clean file that runs have read into views.
    #[track_caller]
    pub fn close(self, viewed: &std::path::Path) {
        settles("pinned memory", 0, pinned_kib);
        settles("files left open", 0, || {
            open_files().saturating_sub(self.files)
        });
        let viewed = File::open(viewed).unwrap();
        assert_ne!(cached_pages(&viewed), 0);
        // A page stays in the cache for as long as anything else holds it.
        settles("pages left held", 0, || {
            fadvise(&viewed, 0, None, Advice::DontNeed).unwrap();
            cached_pages(&viewed)
        });
    }
}

fn cached_pages(file: &File) -> usize {
    let len = file.metadata().unwrap().len() as usize;
    let mut cached = vec![0; len.div_ceil(4096)];
    // SAFETY: the mapping is new and never touched, and `cached` has a byte for each of its pages.
    unsafe {
        let at = libc::mmap(
            std::ptr::null_mut(),
            len,
            libc::PROT_READ,
            libc::MAP_SHARED,
            file.as_raw_fd(),
            0,
        );
        assert_eq!(libc::mincore(at, len, cached.as_mut_ptr()), 0);
        libc::munmap(at, len);
    }
    cached.iter().filter(|&page| page & 1 == 1).count()
}

/// Checks that `rig` has no run, and holds no file that one opened.
#[track_caller]
pub fn assert_idle(rig: &Rig) {
    assert_eq!(
        ["CosyActive", "CosyFiles"].map(|name| rig.counter(name)),
        [0, 0]
    );
}
