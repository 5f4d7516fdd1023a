//! The programs for the BPF loop of Linux 7.3. They are compiled when they are wanted, so the
//! build needs neither clang nor libbpf.

use std::ffi::OsString;
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use memchr::memmem;

use crate::os::libbpf;
use crate::unavailable::Unavailable;

pub const GETPID: &str = include_str!("getpid.bpf.c");
pub const NOP: &str = include_str!("nop.bpf.c");
pub const BTREE: &str = include_str!("btree.bpf.c");
pub const PROXY: &str = include_str!("proxy.bpf.c");

fn clang() -> OsString {
    env::var_os("CLANG").unwrap_or("clang".into())
}

/// Says why the loop cannot run here. It calls `bpf()` last, when nothing else is missing.
pub fn check() -> Result<(), Unavailable> {
    let types = fs::read("/sys/kernel/btf/vmlinux").unwrap_or_default();
    if memmem::find(&types, b"\0bpf_io_uring_submit_sqes\0").is_none() {
        return Err(Unavailable("this kernel has no BPF loop".into()));
    }
    let mut version = Command::new(clang());
    if let Err(error) = version.arg("--version").stdout(Stdio::null()).status() {
        let clang = clang();
        return Err(Unavailable(format!(
            "cannot run {}: {error}",
            clang.display()
        )));
    }
    libbpf::check()
}

/// Makes an object file of `source`, with a macro for each of `constants`.
pub fn compile(source: &str, constants: &[(&str, usize)]) -> Result<Vec<u8>> {
    let dir = tempfile::tempdir().context("cannot make a folder for clang")?;
    fs::write(dir.path().join("loop.h"), include_str!("loop.h"))?;
    let path = dir.path().join("program.bpf.c");
    fs::write(&path, source)?;
    let define = |(name, value): &(&str, usize)| format!("-D{name}={value}");
    let output = Command::new(clang())
        .args("-target bpf -mcpu=v3 -O2 -g -Wall -c -o -".split(' '))
        .args(constants.iter().map(define))
        .arg(path)
        .output()?;
    let messages = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "clang failed:\n{messages}");
    Ok(output.stdout)
}
