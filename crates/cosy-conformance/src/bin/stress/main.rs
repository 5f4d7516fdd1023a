//! Runs random programs with real I/O, while everything that they depend on is taken away from under them.
//!
//! `cargo xtask vm --debug -- target/release/stress SEED SECONDS [FIRST]`
//!
//! It fails unless each run posts exactly one CQE, releases its files and mutexes, and leaves alone the memory and the file that
//! are not its to change. It goes on past SECONDS until it has seen each state that it counts. A seed fixes the
//! programs and the choices, but not how the threads interleave. A failure names its child, and FIRST skips to that.

mod child;
mod meddler;
mod program;
mod round;
mod submitter;
mod tally;
mod world;

use child::{Child, set_up_signals};
use fastrand::Rng;
use rustix::process::{Resource, Rlimit, setrlimit};
use std::collections::VecDeque;
use std::process::ExitCode;
use std::time::{Duration, Instant};
use tally::{Seen, Tally};

const CHILDREN: usize = 2;
/// It takes so many children to end one in each way.
const MIN_CHILDREN: usize = 3;
/// So many more may look for the states that are missing at the end, however slow the machine is.
const EXTRA_CHILDREN: usize = 6;
const MAX_FIRST: u64 = 100_000_000;
const MAX_FILE_BYTES: u64 = 4 << 20;
const REPORT_PERIOD: Duration = Duration::from_secs(60);

fn main() -> ExitCode {
    let arguments: Result<Vec<u64>, _> =
        std::env::args().skip(1).map(|text| text.parse()).collect();
    let (seed, seconds, first) = match arguments.as_deref() {
        Ok(&[seed, seconds]) => (seed, seconds, 0),
        Ok(&[seed, seconds, first]) if first <= MAX_FIRST => (seed, seconds, first as usize),
        _ => {
            eprintln!("usage: stress SEED SECONDS [FIRST], with FIRST up to {MAX_FIRST}");
            return ExitCode::from(2);
        }
    };
    set_up_signals();
    let limit = Some(MAX_FILE_BYTES);
    setrlimit(
        Resource::Fsize,
        Rlimit {
            current: limit,
            maximum: limit,
        },
    )
    .unwrap();

    let (mut rng, tally) = (Rng::with_seed(seed), Tally::shared());
    let (start, duration) = (Instant::now(), Duration::from_secs(seconds));
    let (mut children, mut next_report) = (VecDeque::new(), REPORT_PERIOD);
    let mut extra = 0..EXTRA_CHILDREN;
    (0..first).for_each(|_| _ = rng.u64(..));
    for number in first.. {
        let elapsed = start.elapsed();
        if elapsed >= duration && number >= first + MIN_CHILDREN {
            children.drain(..).for_each(Child::finish);
            if tally.missing().is_empty() || extra.next().is_none() {
                break;
            }
        }
        if elapsed >= next_report {
            println!(
                "{} s: {} runs",
                elapsed.as_secs(),
                tally.get(Seen::Submitted)
            );
            next_report += REPORT_PERIOD;
        }
        children.push_back(Child::start(rng.u64(..), number, tally));
        if children.len() == CHILDREN {
            children.pop_front().unwrap().finish();
        }
    }
    println!("seed {seed}, {} s\n{tally}", start.elapsed().as_secs());
    assert_eq!(tally.missing(), [], "these states were never reached");
    ExitCode::SUCCESS
}
