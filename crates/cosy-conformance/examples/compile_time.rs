//! Measures what a `cosy!` block adds to a debug build: `cargo run --example compile_time`.
//!
//! It has rustc build a library of the same lines as plain Rust and as a block, and prints the least
//! CPU time of several builds, less that of an empty library.

use std::error::Error;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

const BUILDS: usize = 7;

const PLAIN_NAMES: &str =
    "use std::{fs::File, io::{ErrorKind, Result, Write}, os::unix::fs::FileExt};";

/// Thirty lines that look a key up in a tree of pages.
const STANZA: &str = "{
    let mut page = [0u8; 4096];
    let mut offset = total % 64 * 4096;
    for depth in 0..8u32 {
        file.read_exact_at(&mut page, offset)?;
        let count = u16::from_le_bytes([page[2], page[3]]) as usize;
        if page[0] != 0x5a || count > 255 {
            return Err(ErrorKind::InvalidData.into());
        }
        let (mut low, mut high) = (0, count);
        while low < high {
            let middle = (low + high) / 2;
            let at = 16 + middle * 16;
            if u64::from_le_bytes(page[at..at + 8].try_into().unwrap()) <= key {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        match (page[1], low.checked_sub(1)) {
            (0, Some(slot)) => offset = page[24 + slot * 16] as u64 * 4096,
            (1, Some(slot)) => {
                log.write_all(&page[16 + slot * 16..][..16])?;
                total += u64::from(depth);
                break;
            }
            _ => break,
        }
    }
}
";

/// The CPU time of the children that have been waited for, in milliseconds.
fn children_ms() -> f64 {
    // SAFETY: all zeros is a valid `rusage`, and `getrusage` writes only to it.
    let usage = unsafe {
        let mut usage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage
    };
    let ms = |time: libc::timeval| time.tv_sec as f64 * 1e3 + time.tv_usec as f64 / 1e3;
    ms(usage.ru_utime) + ms(usage.ru_stime)
}

fn build_ms(debug: &Path, source: &str) -> Result<f64, Box<dyn Error>> {
    let dir = tempfile::tempdir()?;
    fs::write(
        dir.path().join("lib.rs"),
        format!("extern crate cosy;\n{source}"),
    )?;
    let mut rustc = Command::new("rustc");
    rustc.args(["--edition=2024", "--crate-type=lib", "-g", "--out-dir"]);
    rustc.arg(dir.path()).arg(dir.path().join("lib.rs"));
    rustc.arg(format!(
        "--extern=cosy={}",
        debug.join("libcosy.rlib").display()
    ));
    rustc.arg(format!("-Ldependency={}", debug.join("deps").display()));
    let mut least = f64::INFINITY;
    for _ in 0..BUILDS {
        let before = children_ms();
        if !rustc.status()?.success() {
            return Err("rustc failed".into());
        }
        least = least.min(children_ms() - before);
    }
    Ok(least)
}

fn main() -> Result<(), Box<dyn Error>> {
    if !Command::new(env!("CARGO"))
        .args(["build", "--quiet", "--package=cosy-uring"])
        .status()?
        .success()
    {
        return Err("cosy-uring does not build".into());
    }
    let program = env::current_exe()?;
    let debug = program
        .ancestors()
        .nth(3)
        .ok_or("this is not in a target folder")?
        .join("debug");
    let empty = build_ms(&debug, "")?;
    println!("lines  plain Rust, ms  cosy!, ms");
    for lines in [300, 3000] {
        let function = format!(
            "pub fn run(file: &File, mut log: &File, key: u64) -> Result<u64> {{\nlet mut total = 0;\n{}Ok(total)\n}}",
            STANZA.repeat(lines / STANZA.lines().count())
        );
        let plain = build_ms(&debug, &format!("{PLAIN_NAMES}\n{function}"))? - empty;
        let block = build_ms(&debug, &format!("cosy::cosy! {{\n{function}\n}}"))? - empty;
        println!("{lines:5}  {plain:14.0}  {block:9.0}");
    }
    Ok(())
}
