//! File trees made of Debian's packages, for a guest that cannot use the host's.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::archive::{self, Order};
use crate::cache;
use crate::case::Arch;

/// What a shell script may count on. Debian's packages do not name most of these as dependencies.
const BASE: &[&str] = &[
    "bash",
    "coreutils",
    "dash",
    "debianutils",
    "diffutils",
    "dpkg",
    "findutils",
    "grep",
    "gzip",
    "libc-bin",
    "mawk",
    "mount",
    "sed",
    "tar",
    "util-linux",
];

/// What the guest's init and the tests call.
const TESTS: &[&str] = &[
    "btrfs-progs",
    "curl",
    "e2fsprogs",
    "gcc",
    "libc6-dev",
    "liburing-dev",
    "nginx-light",
    "redis-server",
    "sqlite3",
    "strace",
    "wrk",
    "xfsprogs",
];

/// Links that the packages' scripts would make, from `usr/bin`.
const ALTERNATIVES: &[(&str, &str)] = &[("awk", "mawk"), ("cc", "gcc")];

/// A root with the shell's tools and dpkg, in which no package counts as installed.
pub fn base() -> Result<PathBuf> {
    root(Arch::X86_64, BASE)
}

/// A root with all that the tests need on arm64.
pub fn arm64() -> Result<PathBuf> {
    root(Arch::Arm64, &[BASE, TESTS].concat())
}

/// The release is the host's, so that its C library suits the programs that the host links.
fn root(arch: Arch, packages: &[&str]) -> Result<PathBuf> {
    let suite = archive::host_suite()?;
    let order = Order {
        suite: &suite,
        arch,
        packages,
        with_dependencies: true,
    };
    let name = format!("{suite}-{arch}-{}", cache::key(packages));
    archive::unpacked(&name, &order, fill)
}

fn fill(root: &Path, debs: &[PathBuf]) -> Result<()> {
    for name in ["bin", "lib", "lib64", "sbin"] {
        let merged = Path::new("usr").join(name);
        fs::create_dir_all(root.join(&merged))?;
        symlink(merged, root.join(name))?;
    }
    debs.iter()
        .try_for_each(|deb| archive::extract(deb, root))?;
    let bin = root.join("usr/bin");
    for (name, program) in ALTERNATIVES {
        if bin.join(program).exists() {
            symlink(program, bin.join(name))?;
        }
    }
    Ok(())
}
