//! `scan`: counts the lines of a log and adds up a field of each, looking at every byte.

use std::fmt::Write;
use std::os::unix::fs::FileExt;

use anyhow::Result;
use cosy_bench_twins::scan::{compound, scan, scan_mapped};

use super::peer::SYSCALLS;
use crate::measure::{Bench, COSY, MMAP, Measured, Row};
use crate::{fixture, os};

const LINES: usize = 50_000;

/// A web server's log: the client, the time, the method, the path, the size and the status.
fn log(lines: usize) -> String {
    let (mut text, mut random) = (String::new(), fastrand::Rng::with_seed(1));
    for line in 0..lines {
        let (host, time) = (random.u8(..), 1_700_000_000 + line / 7);
        let method = ["GET", "GET", "GET", "POST"][random.usize(..4)];
        let folder = ["images", "static/scripts", "api/orders"][random.usize(..3)];
        let (item, bits) = (random.u16(..), random.u32(4..22));
        let size = random.u32(..1 << bits);
        let request = format_args!("{method} /{folder}/item-{item} {size} 200");
        _ = writeln!(text, "10.0.3.{host} {time} {request}");
    }
    text
}

fn checksum((lines, sum): (u64, u64)) -> u64 {
    lines << 40 ^ sum
}

pub fn measure(bench: &Bench<'_>) -> Result<Measured> {
    let lines = bench.scaled(LINES);
    let file = &fixture::empty_file(&bench.dir.join("log"))?;
    file.write_all_at(log(lines).as_bytes(), 0)?;
    file.sync_all()?;
    Row::new(lines)
        .variant(COSY, || {
            Ok(checksum(bench.ring.run_blocking(compound::scan(file))?))
        })
        .variant(SYSCALLS, || Ok(checksum(scan(file)?)))
        .variant(MMAP, || Ok(checksum(scan_mapped(&os::map(file)?))))
        .measure(bench)
}
