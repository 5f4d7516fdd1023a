//! The folder in which a typed program opens files, and which tells in what order they closed.
//!
//! The files are FIFOs. When one loses its reader, epoll puts the writer here at the end of its list.

use std::fs::{self, File};
use std::os::fd::OwnedFd;

use rustix::buffer::spare_capacity;
use rustix::event::Timespec;
use rustix::event::epoll::{self, CreateFlags, EventData, EventFlags};
use rustix::fs::{FileType, Mode, OFlags, mknodat, openat};

/// A program opens them in turn, by the characters from `0` on.
const FIFOS: u8 = 64;

pub struct Folder {
    pub dir: File,
    epoll: OwnedFd,
    writers: Vec<OwnedFd>,
    _path: tempfile::TempDir,
}

impl Folder {
    pub fn new() -> Folder {
        let path = tempfile::tempdir().unwrap();
        fs::write(path.path().join("text"), "what a file has in it").unwrap();
        let dir = File::open(&path).unwrap();
        let epoll = epoll::create(CreateFlags::CLOEXEC).unwrap();
        let names = (0..FIFOS).map(|index| char::from(b'0' + index).to_string());
        let writers = names
            .chain(["undo".to_owned()])
            .zip(0..)
            .map(|(name, index)| {
                mknodat(&dir, &name, FileType::Fifo, Mode::RWXU, 0).unwrap();
                let open = |flags| openat(&dir, &name, flags | OFlags::NONBLOCK, Mode::empty());
                let (_reader, writer) = (open(OFlags::RDONLY), open(OFlags::WRONLY).unwrap());
                epoll::add(&epoll, &writer, EventData::new_u64(index), EventFlags::ET).unwrap();
                writer
            });
        let folder = Folder {
            writers: writers.collect(),
            dir,
            epoll,
            _path: path,
        };
        assert_eq!(folder.closes(), Vec::from_iter(0..=u64::from(FIFOS)));
        folder
    }

    /// The numbers of the files that have closed since the last call, in their order.
    pub fn closes(&self) -> Vec<u64> {
        let mut events = Vec::with_capacity(self.writers.len());
        let at_once = Some(&Timespec::default());
        epoll::wait(&self.epoll, spare_capacity(&mut events), at_once).unwrap();
        events.iter().map(|event| event.data.u64()).collect()
    }
}
