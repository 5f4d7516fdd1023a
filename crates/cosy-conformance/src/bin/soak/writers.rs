//! The ways to change a file.

use cosy_conformance::Mapping;
use rustix::fs::{FallocateFlags, fallocate};
use std::fs::File;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;
use std::sync::RwLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

pub const FILE_BYTES: usize = 32 << 10;

/// Held alone for a direct write. Any kernel logs an error if one meets a page that is being dirtied.
static PAGE_CACHE: RwLock<()> = RwLock::new(());

#[derive(Clone, Copy, Debug)]
pub enum Writer {
    Write,
    Mapping,
    Direct,
    /// Also punches holes, and fills the file again.
    Truncation,
}

#[repr(align(4096))]
struct Contents([u8; FILE_BYTES]);

impl Writer {
    pub const ALL: [Self; 4] = [Self::Write, Self::Mapping, Self::Direct, Self::Truncation];

    /// Changes the file until told to `stop`, and counts the changes.
    pub fn work(self, path: &Path, count: &AtomicU64, stop: &AtomicBool) {
        let flags = match self {
            Self::Direct => libc::O_DIRECT,
            _ => 0,
        };
        let mut options = File::options();
        let file = options
            .read(true)
            .write(true)
            .custom_flags(flags)
            .open(path);
        let (file, mut contents) = (file.unwrap(), Contents([0; FILE_BYTES]));
        while !stop.load(Relaxed) {
            let turn = count.load(Relaxed);
            contents.0.fill((turn % 255 + 1) as u8);
            self.change(&file, &contents.0, turn);
            count.fetch_add(1, Relaxed);
            // Little can be lent while the file is mapped or out of the cache.
            if turn % 4 == 3 {
                std::thread::sleep(Duration::from_millis(1));
            }
        }
    }

    fn change(self, file: &File, contents: &[u8], turn: u64) {
        let _held = match self {
            Self::Direct => (Some(PAGE_CACHE.write().unwrap()), None),
            _ => (None, Some(PAGE_CACHE.read().unwrap())),
        };
        match self {
            Self::Write | Self::Direct => {}
            Self::Mapping => {
                // The second store takes no fault, unless the pages have been written back.
                let mapping = Mapping::new(file, FILE_BYTES);
                mapping.store(contents);
                if turn.is_multiple_of(2) {
                    file.sync_data().unwrap();
                }
                return mapping.store(&[0; FILE_BYTES]);
            }
            // Both zero a part of the first page in place.
            Self::Truncation if turn.is_multiple_of(2) => file.set_len(100).unwrap(),
            Self::Truncation => {
                let punch = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
                fallocate(file, punch, 100, 2 * 4096).unwrap();
            }
        }
        file.write_all_at(contents, 0).unwrap();
    }
}
