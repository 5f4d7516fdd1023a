//! Packs the guest's init and its job into an initramfs.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::process::{self, Command};
use std::{env, fs};

use anyhow::{Result, ensure};

use super::disk::Format;
use super::machine::Machine;
use super::{root, shares};
use crate::case::{Arch, Case, Fs};
use crate::tools::{self, Run};
use crate::{cache, files};

/// What the guest is to run.
pub struct Job {
    /// The program and its arguments.
    pub args: Vec<OsString>,
    /// The folder to run it in.
    pub dir: PathBuf,
    /// Further paths that must be visible even if they lie under `/tmp`.
    pub shares: Vec<PathBuf>,
}

/// The initramfs that runs `job`.
pub fn build(machine: &Machine, job: &Job, case: Case) -> Result<Vec<u8>> {
    let mut needed = job.shares.clone();
    needed.push(cache::repo().into());
    let program = job.dir.join(&job.args[0]);
    if job.args[0].as_bytes().contains(&b'/') && program.exists() {
        needed.push(program);
    }
    let shares = shares::choose(Path::new("/tmp"), &job.dir, &needed, &job.args)?;
    let shares = shares.iter().map(|(path, &manner)| {
        OsString::from_vec([&[manner as u8], path.as_os_str().as_bytes()].concat())
    });

    let mut archive = Vec::new();
    append(&mut archive, "init", &files::read(&init(case.arch)?)?);
    append(&mut archive, "args", &strings(&job.args));
    append(&mut archive, "env", &strings(environment(machine, case)));
    append(&mut archive, "dir", &strings([&job.dir]));
    append(&mut archive, "shares", &strings(shares));
    if case.debug {
        append(&mut archive, "scan-for-leaks", b"");
    }
    let format = Format::of(case.fs);
    append(
        &mut archive,
        "disk",
        &strings([format.kind, format.options]),
    );
    if machine.icount {
        append(&mut archive, "memory-disk", &strings([format.command]));
    }
    if case.fs == Fs::Overlay {
        append(&mut archive, "overlay", b"");
    }
    if case.arch == Arch::Arm64 {
        for path in needed.iter().chain([&job.dir]) {
            ensure!(
                !path.starts_with("/usr") || *path == job.args[0],
                "an arm64 guest has its own /usr, and cannot see {}",
                path.display()
            );
        }
        append(&mut archive, "usr", &strings([root::arm64()?.join("usr")]));
    }
    append(&mut archive, "TRAILER!!!", b"");
    Ok(archive)
}

/// The guest's init, compiled once for each version of its source.
fn init(arch: Arch) -> Result<PathBuf> {
    let dir = cache::repo().join("xtask/guest");
    let names = files::list(&dir)?;
    let contents = names.iter().map(|name| files::read(&dir.join(name)));
    let key = cache::key(contents.collect::<Result<Vec<_>>>()?);
    let init = cache::dir()?.join(format!("init-{arch}-{key}"));
    if !init.exists() {
        let partial = init.with_extension(process::id().to_string());
        let sources = names.iter().filter(|n| n.extension() == Some("c".as_ref()));
        let compiler = match arch {
            Arch::X86_64 => "gcc",
            Arch::Arm64 => "aarch64-linux-gnu-gcc",
        };
        Command::new(compiler)
            .args(["-static", "-s", "-O2", "-Wall", "-Wextra", "-D_GNU_SOURCE"])
            .args(sources)
            .arg("-o")
            .arg(&partial)
            .current_dir(dir)
            .run()?;
        fs::rename(partial, &init)?;
    }
    Ok(init)
}

fn environment(machine: &Machine, case: Case) -> Vec<OsString> {
    let mut variables: Vec<_> = env::vars_os().filter(|(name, _)| passes(name)).collect();
    variables.push(("PATH".into(), tools::root_path()));
    variables.push(("COSY_GUEST".into(), "1".into()));
    let cpu = match (machine.kvm, machine.icount) {
        (true, _) => "kvm",
        (_, true) => "icount",
        _ => "emulated",
    };
    variables.push(("COSY_GUEST_CPU".into(), cpu.into()));
    for (name, value) in [
        ("COSY_GUEST_KERNEL", case.version.to_string()),
        ("COSY_GUEST_CONFIG", case.config.to_string()),
        ("COSY_GUEST_FS", case.fs.to_string()),
    ] {
        variables.push((name.into(), value.into()));
    }
    if case.debug {
        variables.push(("COSY_GUEST_DEBUG".into(), "1".into()));
    }
    let join = |(name, value): (OsString, OsString)| [name, value].join("=".as_ref());
    variables.into_iter().map(join).collect()
}

/// Whether the guest inherits the host's variable of this name.
fn passes(name: &OsStr) -> bool {
    let name = name.to_str().unwrap_or_default();
    let family = |prefix| name.starts_with(prefix);
    match name {
        _ if family("COSY_GUEST") => false,
        "CI" | "HOME" | "LANG" | "NO_COLOR" | "TERM" | "TZ" => true,
        _ => ["COSY_", "LC_", "PROPTEST_", "RUST_"]
            .into_iter()
            .any(family),
    }
}

/// Each string with a NUL after it, which is the one byte that none of them can hold.
fn strings(strings: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Vec<u8> {
    let mut bytes = Vec::new();
    for string in strings {
        bytes.extend(string.as_ref().as_bytes());
        bytes.push(0);
    }
    bytes
}

/// Appends an executable file to a cpio archive in the "newc" format.
fn append(archive: &mut Vec<u8>, name: &str, content: &[u8]) {
    let (mode, links, size, name_size) = (0o100_755, 1, content.len(), name.len() + 1);
    archive.extend(b"070701");
    for field in [0, mode, 0, 0, links, 0, size, 0, 0, 0, 0, name_size, 0] {
        archive.extend(format!("{field:08x}").bytes());
    }
    for part in [&strings([name]), content] {
        archive.extend(part);
        archive.resize(archive.len().next_multiple_of(4), 0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arguments_keep_every_byte() {
        let args = [&b"a b"[..], b"", b"'\"$\n", b"\xff"].map(OsStr::from_bytes);
        assert_eq!(strings(args), b"a b\0\0'\"$\n\0\xff\0");
    }

    #[test]
    fn only_listed_variables_pass() {
        assert!(passes("COSY_ENGINE".as_ref()) && passes("RUST_BACKTRACE".as_ref()));
        assert!(!passes("TMPDIR".as_ref()) && !passes("COSY_GUEST_DEBUG".as_ref()));
    }
}
