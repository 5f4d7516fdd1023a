//! What is known about a file. Each fact costs a syscall, so it is found only when it is needed.

use std::os::fd::RawFd;

use crate::os::syscalls::{self, Keeper, Status};

bitflags::bitflags! {
    #[derive(Clone, Copy, Default, PartialEq, Eq)]
    pub(crate) struct Traits: u32 {
        const STORAGE = 1 << 0 | Self::NO_SOCKET.bits();
        const STREAM = 1 << 1 | Self::NO_SOCKET.bits();
        const SOCKET = 1 << 2;
        const NO_SOCKET = 1 << 3;
        const DIRECT = 1 << 4;
        const BUFFERED = 1 << 5;
        /// It refuses `RWF_NOWAIT`.
        const NO_NOWAIT = 1 << 6;
        /// It was opened with an `O_NONBLOCK` that the program did not ask for.
        const HASTY = 1 << 7;
        const TCP = 1 << 8;
        const NO_TCP = 1 << 9;
        const PIPE = 1 << 10 | Self::STREAM.bits();
        /// A server answers for it.
        const REMOTE = 1 << 11;
        /// A FIFO whose end `poll` reports.
        const MET_WRITER = 1 << 12;
        const ACCEPTED = 1 << 13 | Self::SOCKET.bits();
        /// Its `SO_RCVLOWAT` is the usual one byte.
        const NO_MARK = 1 << 14;
        /// A memfd, or a file of tmpfs or hugetlbfs.
        const IN_MEMORY = 1 << 15 | Self::STORAGE.bits() | Self::NO_NOWAIT.bits();
        const NOT_IN_MEMORY = 1 << 16;
        const ON_DISK = Self::STORAGE.bits() | Self::NOT_IN_MEMORY.bits();
    }
}

impl Traits {
    pub(super) fn of_status(fd: RawFd, status: Status) -> Traits {
        match status.file_type {
            libc::S_IFREG | libc::S_IFDIR => match syscalls::keeper(fd, status) {
                Keeper::Disk => Traits::ON_DISK,
                Keeper::Server => Traits::ON_DISK | Traits::REMOTE,
                // A read would stall its thread if this were out of date, so the file itself is asked.
                Keeper::Memory => Traits::STORAGE,
            },
            libc::S_IFBLK => Traits::ON_DISK,
            libc::S_IFSOCK => Traits::SOCKET,
            libc::S_IFIFO => Traits::PIPE,
            // With `RWF_NOWAIT` some give less than they would, as `/dev/zero` does.
            libc::S_IFCHR => Traits::STREAM | Traits::NO_NOWAIT,
            _ => Traits::STREAM,
        }
    }

    pub(crate) fn of_open_flags(flags: i32) -> Traits {
        match flags & libc::O_DIRECT {
            0 => Traits::BUFFERED,
            _ => Traits::DIRECT,
        }
    }
}
