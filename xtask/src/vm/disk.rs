//! The disk behind the guest's `/tmp`.

use std::process::Command;

use anyhow::Result;

use crate::case::Fs;
use crate::nameless::Nameless;
use crate::packages::{self, Package};
use crate::tools::{self, Run};

/// The disk is sparse, so it takes only the room that the guest fills.
const DISK_BYTES: u64 = 16 << 30;

/// How to make and mount a file system.
pub struct Format {
    package: Package,
    /// The command that makes it, but for the device.
    pub command: &'static str,
    /// Its name for `mount`.
    pub kind: &'static str,
    pub options: &'static str,
}

impl Format {
    /// What the disk holds when `/tmp` is to be `fs`.
    pub fn of(fs: Fs) -> Self {
        match fs {
            Fs::Ext4 | Fs::Overlay => Self {
                package: ("e2fsprogs", "mke2fs"),
                command: "mke2fs -q -F -t ext4 -b 4096 -m 0 \
                          -E nodiscard,lazy_itable_init=1,lazy_journal_init=1",
                kind: "ext4",
                // Either left out starts a kernel thread, whose instructions would be counted.
                options: "noinit_itable,no_prefetch_block_bitmaps",
            },
            Fs::Xfs => Self {
                package: ("xfsprogs", "mkfs.xfs"),
                command: "mkfs.xfs -q -f -K",
                kind: "xfs",
                options: "",
            },
            Fs::Btrfs => Self {
                package: ("btrfs-progs", "mkfs.btrfs"),
                command: "mkfs.btrfs -q -f -K",
                kind: "btrfs",
                options: "nodiscard",
            },
        }
    }
}

/// A disk that is discarded when dropped. It can serve several boots in turn.
pub struct Disk(Nameless);

impl Disk {
    /// An empty file system.
    pub fn create(fs: Fs) -> Result<Self> {
        let format = Format::of(fs);
        packages::require(&[format.package])?;
        let disk = Nameless::create()?;
        disk.file().set_len(DISK_BYTES)?;
        let mut words = format.command.split(' ');
        Command::new(words.next().expect("a command has a program"))
            .args(words)
            .arg(disk.path())
            .env("PATH", tools::root_path())
            .run_quietly()?;
        Ok(Self(disk))
    }

    /// A path by which QEMU can open it.
    pub fn path(&self) -> String {
        self.0.path()
    }
}
