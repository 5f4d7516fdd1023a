//! Checks that an array never changes after a read, while threads write its file all the while.
//!
//! `cargo xtask vm --debug -- target/release/soak SECONDS`
//!
//! A round is one file system and one way to write, or all of those at once. It fails if an array changes. It goes
//! on past its share of SECONDS until, in each way to run, the kernel has lent pages and the writers have got through.
//! With 0 seconds, each round takes only one way to run.

mod watchers;
mod writers;

use cosy_conformance::PATIENCE;
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};
use watchers::{Runner, Way};
use writers::{FILE_BYTES, Writer};

const FOLDERS: [&str; 2] = ["/tmp", "/dev/shm"];
const CREWS: [&[Writer]; 5] = [
    &[Writer::Write],
    &[Writer::Mapping],
    &[Writer::Direct],
    &[Writer::Truncation],
    &Writer::ALL,
];

fn main() -> ExitCode {
    let arguments: Result<Vec<u64>, _> =
        std::env::args().skip(1).map(|text| text.parse()).collect();
    let Ok(&[seconds]) = arguments.as_deref() else {
        eprintln!("usage: soak SECONDS");
        return ExitCode::from(2);
    };
    let turns = FOLDERS.len() * CREWS.len() * Way::ALL.len();
    let turn = Duration::from_secs(seconds) / turns as u32;
    let mut changes = 0;
    let mut single_ways = Way::ALL.chunks(1).cycle();
    for folder in FOLDERS {
        for crew in CREWS {
            let ways = match seconds {
                0 => single_ways.next().unwrap(),
                _ => &Way::ALL,
            };
            changes += round(folder, crew, ways, turn);
        }
    }
    ExitCode::from(u8::from(changes > 0))
}

/// Sets the flag when dropped, so that a panic also stops the writers.
struct Stop<'a>(&'a AtomicBool);

impl Drop for Stop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

/// Gives each of the `ways` to run a `turn`, and returns how many arrays changed.
fn round(folder: &str, crew: &[Writer], ways: &[Way], turn: Duration) -> u64 {
    let named = tempfile::NamedTempFile::new_in(folder).unwrap();
    std::fs::write(&named, vec![0; FILE_BYTES]).unwrap();
    let (file, path, stop) = (named.as_file(), named.path(), &AtomicBool::new(false));
    let counts: Vec<_> = crew.iter().map(|_| AtomicU64::new(0)).collect();
    let writes = || -> Vec<u64> { counts.iter().map(|count| count.load(Relaxed)).collect() };
    let (mut reads, mut lent, mut changes) = (0, 0, 0);
    thread::scope(|scope| {
        let _stop = Stop(stop);
        for (writer, count) in crew.iter().zip(&counts) {
            scope.spawn(move || writer.work(path, count, stop));
        }
        for &way in ways {
            let (runner, start, before) = (Runner::new(way), Instant::now(), writes());
            for pass in 0u64.. {
                let seen = runner.watch(file, pass.is_multiple_of(8));
                (reads, changes) = (reads + seen.reads, changes + seen.changes);
                let shared = runner.shared_reads();
                let written = before.iter().zip(writes()).all(|(&old, new)| new > old + 1);
                if start.elapsed() >= turn && shared > 0 && written {
                    lent += shared;
                    break;
                }
                assert!(
                    start.elapsed() < turn + PATIENCE,
                    "{folder}, {crew:?}, {way:?}: {shared} reads were lent, and the writes went from {before:?} to {:?}",
                    writes()
                );
            }
        }
    });
    println!(
        "{folder}, {crew:?}: {:?} writes, {reads} reads, {lent} lent, {changes} changed",
        writes()
    );
    changes
}
