//! The steps on files that `std` lacks.

use std::fs::{File, Metadata};
use std::io::{self, Result};
use std::num::NonZeroU64;
use std::os::fd::AsFd;
use std::path::Path;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{self, Advice, AtFlags, FallocateFlags, Mode, OFlags, ResolveFlags};
use rustix::io::retry_on_intr;

use super::sealed::Sealed;

/// The bits that are flags of `open` on Linux.
const OPEN_FLAGS: u32 = 0x7f_ffc3;

/// Paths relative to an open directory. An absolute path ignores the directory.
pub trait DirectoryExt: Sealed + AsFd {
    /// As [`File::open`].
    fn open_at(&self, path: impl AsRef<Path>) -> Result<File> {
        self.open_at_with(path, libc::O_RDONLY, 0)
    }

    /// As [`File::create`].
    fn create_at(&self, path: impl AsRef<Path>) -> Result<File> {
        self.open_at_with(path, libc::O_WRONLY | libc::O_CREAT | libc::O_TRUNC, 0o666)
    }

    /// `openat` with `O_` flags, and the mode of a file that it creates.
    fn open_at_with(&self, path: impl AsRef<Path>, flags: i32, mode: u32) -> Result<File> {
        open(self, path.as_ref(), flags, mode, ResolveFlags::empty())
    }

    /// Opens a file for reading, unless the path leaves the directory, which gives `EXDEV`.
    ///
    /// An absolute path leaves it, and `..` and symbolic links may. This is `RESOLVE_BENEATH`.
    fn open_beneath(&self, path: impl AsRef<Path>) -> Result<File> {
        self.open_beneath_with(path, libc::O_RDONLY, 0)
    }

    /// As [`open_beneath`](Self::open_beneath), with `O_` flags and a mode.
    fn open_beneath_with(&self, path: impl AsRef<Path>, flags: i32, mode: u32) -> Result<File> {
        open(
            self,
            path.as_ref(),
            flags,
            mode,
            ResolveFlags::BENEATH | ResolveFlags::NO_MAGICLINKS,
        )
    }

    /// As [`std::fs::metadata`].
    fn metadata_at(&self, path: impl AsRef<Path>) -> Result<Metadata> {
        self.open_at_with(path, libc::O_PATH, 0)?.metadata()
    }

    /// As [`std::fs::symlink_metadata`].
    fn symlink_metadata_at(&self, path: impl AsRef<Path>) -> Result<Metadata> {
        self.open_at_with(path, libc::O_PATH | libc::O_NOFOLLOW, 0)?
            .metadata()
    }

    /// As [`std::fs::rename`], to a path relative to `to_directory`.
    fn rename_at(
        &self,
        from: impl AsRef<Path>,
        to_directory: &File,
        to: impl AsRef<Path>,
    ) -> Result<()> {
        Ok(fs::renameat(
            self,
            from.as_ref(),
            to_directory,
            to.as_ref(),
        )?)
    }

    /// As [`std::fs::remove_file`].
    fn remove_file_at(&self, path: impl AsRef<Path>) -> Result<()> {
        Ok(fs::unlinkat(self, path.as_ref(), AtFlags::empty())?)
    }

    /// As [`std::fs::remove_dir`].
    fn remove_dir_at(&self, path: impl AsRef<Path>) -> Result<()> {
        Ok(fs::unlinkat(self, path.as_ref(), AtFlags::REMOVEDIR)?)
    }

    /// As [`std::fs::create_dir`].
    fn create_dir_at(&self, path: impl AsRef<Path>) -> Result<()> {
        Ok(fs::mkdirat(
            self,
            path.as_ref(),
            Mode::from_bits_retain(0o777),
        )?)
    }
}

impl DirectoryExt for File {}

/// `openat`, or with `resolve` `openat2`, less the flags and the mode that only the first ignores.
fn open(
    directory: impl AsFd,
    path: &Path,
    flags: i32,
    mode: u32,
    resolve: ResolveFlags,
) -> Result<File> {
    let mut flags = OFlags::from_bits_retain(flags.cast_unsigned() & OPEN_FLAGS);
    if flags.contains(OFlags::PATH) {
        flags &= OFlags::PATH | OFlags::DIRECTORY | OFlags::NOFOLLOW;
    }
    let creates = flags.contains(OFlags::CREATE) || flags.contains(OFlags::TMPFILE);
    let mode = Mode::from_bits_retain(if creates { mode & 0o7777 } else { 0 });
    let flags = flags | OFlags::CLOEXEC;
    let opened = retry_on_intr(|| match resolve.is_empty() {
        true => fs::openat(&directory, path, flags, mode),
        false => fs::openat2(&directory, path, flags, mode, resolve),
    });
    Ok(opened?.into())
}

/// Operations on a range of a file's bytes.
pub trait RangeExt: Sealed + AsFd {
    /// Reserves disk space, and grows the file if the range ends behind it. This is `fallocate`.
    fn allocate(&self, offset: u64, len: u64) -> Result<()> {
        Ok(retry_on_intr(|| {
            fs::fallocate(self, FallocateFlags::empty(), offset, len)
        })?)
    }

    /// `posix_fadvise`, where a `len` of 0 reaches to the end. In a run, `advice` is a constant.
    fn advise(&self, offset: u64, len: u32, advice: i32) -> Result<()> {
        let advice = match advice {
            libc::POSIX_FADV_NORMAL => Advice::Normal,
            libc::POSIX_FADV_RANDOM => Advice::Random,
            libc::POSIX_FADV_SEQUENTIAL => Advice::Sequential,
            libc::POSIX_FADV_WILLNEED => Advice::WillNeed,
            libc::POSIX_FADV_DONTNEED => Advice::DontNeed,
            libc::POSIX_FADV_NOREUSE => Advice::NoReuse,
            _ => return Err(io::Error::from_raw_os_error(libc::EINVAL)),
        };
        Ok(fs::fadvise(
            self,
            offset,
            NonZeroU64::new(len.into()),
            advice,
        )?)
    }

    /// Copies up to `len` bytes to another file, and says how many. This is `copy_file_range`.
    fn copy_range(
        &self,
        mut offset: u64,
        to: &File,
        mut to_offset: u64,
        len: usize,
    ) -> Result<usize> {
        Ok(retry_on_intr(|| {
            fs::copy_file_range(self, Some(&mut offset), to, Some(&mut to_offset), len)
        })?)
    }
}

impl RangeExt for File {}

/// Waits for a file, socket or pipe.
pub trait DescriptorExt: Sealed + AsFd {
    /// Waits until a read or an `accept` would not wait. Gives `false` if the timeout comes first.
    fn wait_readable(&self, timeout: Option<Duration>) -> Result<bool> {
        wait(self, PollFlags::IN, timeout)
    }

    /// Waits until a write would not wait. Gives `false` if the timeout comes first.
    fn wait_writable(&self, timeout: Option<Duration>) -> Result<bool> {
        wait(self, PollFlags::OUT, timeout)
    }
}

impl<T: Sealed + AsFd> DescriptorExt for T {}

fn wait(file: impl AsFd, events: PollFlags, timeout: Option<Duration>) -> Result<bool> {
    let timeout = timeout.and_then(|timeout| Timespec::try_from(timeout).ok());
    Ok(retry_on_intr(|| poll(&mut [PollFd::new(&file, events)], timeout.as_ref()))? > 0)
}
