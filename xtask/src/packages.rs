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

/// The source of Linux 6.12.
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

/// To build it with Debian's config: for its compression, signatures and BTF.
pub const DEBIAN_CONFIG: &[Package] = &[
    ("libssl-dev", "/usr/include/openssl/ssl.h"),
    ("lz4", "lz4"),
    ("openssl", "openssl"),
    ("pahole", "pahole"),
    ("python3", "python3"),
];

/// To build the kernel and programs for arm64.
pub const CROSS: &[Package] = &[
    ("gcc-aarch64-linux-gnu", "aarch64-linux-gnu-gcc"),
    (
        "libc6-dev-arm64-cross",
        "/usr/aarch64-linux-gnu/include/stdio.h",
    ),
];

/// The keys that sign Debian's archive.
pub const KEYRING: Package = (
    "debian-archive-keyring",
    "/usr/share/keyrings/debian-archive-keyring.gpg",
);

/// To fetch packages into the cache.
pub const ARCHIVE: &[Package] = &[KEYRING, ("xz-utils", "xz")];

/// To boot an arm64 kernel, beside `CROSS`.
pub const VM_ARM64: &[Package] = &[("qemu-system-arm", "qemu-system-aarch64")];

/// To boot an x86-64 kernel.
pub const VM: &[Package] = &[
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
    ("libdw-dev", "/usr/include/elfutils/libdw.h"),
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

/// What the tests on Debian's config call. They load profiles and BPF only in the guest.
pub const DEBIAN_TESTS: &[Package] = &[
    ("apparmor", "apparmor_parser"),
    ("libbpf1", "/usr/share/doc/libbpf1"),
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
