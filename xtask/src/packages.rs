//! The Debian packages that each task needs.

use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::{env, io};

use anyhow::{Result, ensure};

use crate::tools::{self, Run};

/// A package's name, and a program or file that shows it to be installed.
///
/// Looking for files, not asking dpkg, lets other distributions work too.
pub type Package = (&'static str, &'static str);

/// The default kernel source.
pub const SOURCE: Package = ("linux-source-6.12", "/usr/src/linux-source-6.12.tar.xz");

/// To unpack, patch and build the kernel.
pub const KERNEL: &[Package] = &[
    ("bc", "bc"),
    ("bison", "bison"),
    ("flex", "flex"),
    ("gcc", "gcc"),
    ("libc6-dev", "/usr/include/stdio.h"),
    ("libelf-dev", "/usr/include/gelf.h"),
    ("make", "make"),
    ("patch", "patch"),
    ("perl", "perl"),
    ("xz-utils", "xz"),
];

/// To boot it.
pub const VM: &[Package] = &[
    ("e2fsprogs", "mke2fs"),
    ("gcc", "gcc"),
    ("libc6-dev", "/usr/include/stdio.h"),
    ("qemu-system-x86", "qemu-system-x86_64"),
];

/// To export the patch.
pub const SERIES: &[Package] = &[("git", "git")];

/// To package a kernel, also with the compression, signatures and BTF of a distribution's config.
pub const DEB: &[Package] = &[
    ("build-essential", "/usr/share/build-essential"),
    ("cpio", "cpio"),
    ("debhelper", "dh"),
    ("kmod", "depmod"),
    ("libssl-dev", "/usr/include/openssl/ssl.h"),
    ("openssl", "openssl"),
    ("pahole", "pahole"),
    ("python3", "python3"),
    ("rsync", "rsync"),
    ("zstd", "zstd"),
];

/// For bindgen.
pub const BINDINGS: &[Package] = &[("clang", "clang")];

/// To lint the kernel code.
pub const SPARSE: &[Package] = &[("sparse", "sparse")];

/// What the tests call or link.
pub const TESTS: &[Package] = &[
    ("clang", "clang"),
    ("curl", "curl"),
    ("fio", "fio"),
    ("libclang-rt-dev", "/usr/share/doc/libclang-rt-dev"),
    ("liburing-dev", "/usr/include/liburing.h"),
    ("make", "make"),
    ("nginx-light", "nginx"),
    ("redis-tools", "redis-benchmark"),
    ("sqlite3", "sqlite3"),
    ("strace", "strace"),
    ("wrk", "wrk"),
];

/// Installs those of `packages` that are missing, or says how to when we are not root.
pub fn require(packages: &[Package]) -> Result<()> {
    static APT: Mutex<()> = Mutex::new(());
    let _one_at_a_time = APT.lock();

    let missing = packages.iter().filter(|(_, sign)| !exists(sign));
    let mut missing: Vec<_> = missing.map(|&(name, _)| name).collect();
    missing.sort_unstable();
    missing.dedup();
    if missing.is_empty() {
        return Ok(());
    }
    let names = missing.join(" ");
    // SAFETY: `geteuid` has no preconditions.
    let root = unsafe { libc::geteuid() } == 0;
    ensure!(
        root && exists("apt-get"),
        "packages are missing; on Debian, run\n    sudo apt-get update && sudo apt-get install {names}"
    );
    eprintln!("xtask: installing {names}");
    // One unreachable source fails the update, yet the others may have all that we need.
    if let Err(error) = apt_get().arg("update").run() {
        eprintln!("xtask: {error}");
    }
    apt_get()
        .args(["install", "--no-install-recommends"])
        .args(missing)
        .run()
}

fn apt_get() -> Command {
    let mut command = Command::new("apt-get");
    command
        .args(["-qq", "--yes", "-o", "DPkg::Lock::Timeout=300"])
        .env("DEBIAN_FRONTEND", "noninteractive")
        .stdin(Stdio::null())
        .stdout(io::stderr());
    command
}

fn exists(sign: &str) -> bool {
    if sign.starts_with('/') {
        return Path::new(sign).exists();
    }
    env::split_paths(&tools::root_path()).any(|dir| dir.join(sign).is_file())
}
