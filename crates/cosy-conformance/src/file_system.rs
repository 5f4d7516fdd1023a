//! The file system that the guest's `/tmp` has, and others of its kind.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::mount::Mount;

/// What `cargo xtask vm --fs` chose.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FileSystem {
    Ext4,
    Xfs,
    Btrfs,
    /// Its layers are on ext4.
    Overlay,
}

impl FileSystem {
    pub fn of_tmp() -> Self {
        match rustix::fs::statfs("/tmp").unwrap().f_type {
            libc::EXT4_SUPER_MAGIC => Self::Ext4,
            libc::XFS_SUPER_MAGIC => Self::Xfs,
            libc::BTRFS_SUPER_MAGIC => Self::Btrfs,
            libc::OVERLAYFS_SUPER_MAGIC => Self::Overlay,
            other => panic!("/tmp has the unknown file system {other:#x}"),
        }
    }

    /// Whether a long write fills folios of many pages.
    pub fn has_large_folios(self) -> bool {
        Path::new("/sys/kernel/mm/transparent_hugepage").exists()
            && (self == Self::Xfs || !is_linux_6())
    }

    /// Whether `FS_IOC_SHUTDOWN` works on it, or on its layers.
    pub fn can_shut_down(self) -> bool {
        self != Self::Btrfs || !is_linux_6()
    }

    /// Mounts a small one at `dir/mounted`, on a loop device that goes with the mount. For an overlay that is one for
    /// its layers.
    pub fn mount_small(self, dir: &Path) -> Mount {
        let (kind, mebibytes, format) = match self {
            Self::Ext4 | Self::Overlay => ("ext4", 2, "mke2fs -q -t ext4 -b 4096 -O ^has_journal"),
            Self::Xfs => ("xfs", 300, "mkfs.xfs -q -K"),
            Self::Btrfs => ("btrfs", 128, "mkfs.btrfs -q -K"),
        };
        let (image, at) = (dir.join("image"), dir.join("mounted"));
        let disk = File::create(&image).unwrap();
        disk.set_len(mebibytes << 20).unwrap();
        fs::create_dir(&at).unwrap();
        let mut words = format.split(' ');
        let mut format = Command::new(words.next().unwrap());
        let formatted = format.args(words).arg(&image).output().unwrap();
        assert!(formatted.status.success(), "{formatted:?}");
        let mut mount = Command::new("mount");
        mount.args(["-t", kind, "-o", "loop"]).args([&image, &at]);
        assert!(mount.status().unwrap().success());
        Mount::adopt(&at)
    }
}

fn is_linux_6() -> bool {
    let release = fs::read_to_string("/proc/sys/kernel/osrelease").unwrap();
    release.starts_with("6.")
}

/// An overlayfs of one lower and one upper layer.
pub struct Overlay {
    _mounted: Mount,
    dir: TempDir,
}

impl Overlay {
    /// Where its layers may lie: on tmpfs, and on the disk unless that is under an overlay already.
    pub fn places() -> &'static [&'static str] {
        match FileSystem::of_tmp() {
            FileSystem::Overlay => &["/dev/shm"],
            _ => &["/dev/shm", "/tmp"],
        }
    }

    /// Has its layers in `place`, and `bytes` in the lower one's `file`.
    pub fn new(place: impl AsRef<Path>, bytes: &[u8]) -> Self {
        let dir = tempfile::tempdir_in(place).unwrap();
        let [lower, upper, work, merged] = ["lower", "upper", "work", "merged"].map(|name| {
            let path = format!("{}/{name}", dir.path().display());
            fs::create_dir(&path).map(|()| path).unwrap()
        });
        fs::write(format!("{lower}/file"), bytes).unwrap();
        let options = format!("lowerdir={lower},upperdir={upper},workdir={work}");
        Self {
            _mounted: Mount::new(c"overlay", merged.as_ref(), 0, &options),
            dir,
        }
    }

    /// A path that begins with `lower`, `upper` or `merged`.
    pub fn path(&self, path: &str) -> PathBuf {
        self.dir.path().join(path)
    }
}
