//! Generated sequences of I/O steps give the same as plain `std` and as a block, in every way to run and
//! on every engine.
//!
//! `COSY_IO_SEEDS=0..100000` chooses the sequences, and `COSY_ENGINE` one engine. With
//! `COSY_IO_ONE_WAY=1` each sequence is run in only one of the ways.

#[path = "../support/mod.rs"]
mod support;

mod blocks;
mod execute;
mod generate;
mod peers;
mod sequence;
mod world;

use std::ops::Range;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;

use cosy::{Engine, Ring};

use crate::generate::generate;
use crate::sequence::Mode;
use crate::support::{PATIENCE, Runner, Way, exercised, handle_signal, in_guest, scaled};
use crate::world::Stage;

const WAYS: [Way; 4] = [Way::Blocking, Way::Batch, Way::Async, Way::Local];
/// The test stops at so many failed sequences.
const MOST_FAILURES: usize = 10;

fn seeds() -> Range<u64> {
    let Ok(text) = std::env::var("COSY_IO_SEEDS") else {
        return 0..scaled(if in_guest() { 30 } else { 300 }) as u64;
    };
    let bounds = text.split_once("..");
    let seeds = bounds.and_then(|(start, end)| Some(start.parse().ok()?..end.parse().ok()?));
    let seeds = seeds.filter(|seeds| !seeds.is_empty());
    seeds.expect("COSY_IO_SEEDS is a range such as 0..1000")
}

fn takes_one_way() -> bool {
    std::env::var_os("COSY_IO_ONE_WAY").is_some()
}

fn ways_for(seed: u64, mode: Mode) -> &'static [Way] {
    // The last digit chooses the mode.
    let turn = (seed / 10) as usize;
    match mode {
        _ if !takes_one_way() => &WAYS,
        Mode::Dropped(_) => &WAYS[2 + turn % 2..][..1],
        _ => &WAYS[turn % 4..][..1],
    }
}

/// The seed in hand, and the engine and way unless it is `std`'s turn.
type Place = (u64, Option<(Engine, Way)>);

/// Gives the seeds that failed.
fn check_all(seeds: Range<u64>, engines: &[Engine], places: Sender<Place>) -> Vec<u64> {
    let on = |&engine| WAYS.map(|way| Runner::new(Ring::builder().engine(engine), way));
    let runners: Vec<_> = engines.iter().flat_map(on).collect();
    let stage = Stage::new();
    let fails = |&seed: &u64| {
        let sequence = generate(seed);
        places.send((seed, None)).unwrap();
        let expected = execute::in_rust(&stage, &sequence);
        let mut has_failed = false;
        let ways = ways_for(seed, sequence.mode);
        for runner in runners.iter().filter(|runner| ways.contains(&runner.way)) {
            let (engine, way) = (runner.engine(), runner.way);
            places.send((seed, Some((engine, way)))).unwrap();
            if let Err(difference) = execute::check(runner, &stage, &sequence, &expected) {
                println!("seed {seed}, {engine}, {way:?}: {difference}");
                has_failed = true;
            }
        }
        if has_failed {
            println!("{sequence}");
        }
        has_failed
    };
    seeds.filter(fails).take(MOST_FAILURES).collect()
}

#[test]
fn sequences_of_steps_give_what_std_gives() {
    handle_signal(libc::SIGUSR1, 0);
    handle_signal(libc::SIGUSR2, libc::SA_RESTART);
    let (sender, places) = mpsc::channel();
    let checker = thread::spawn(move || check_all(seeds(), exercised(), sender));
    let mut place = (seeds().start, None);
    let has_hung = loop {
        match places.recv_timeout(PATIENCE) {
            Ok(next) => place = places.try_iter().last().unwrap_or(next),
            Err(error) => break error == RecvTimeoutError::Timeout,
        }
        // Waking for each place would cost as much as some sequences do.
        thread::sleep(PATIENCE / 1000);
    };
    let (seed, setting) = place;
    let sequence = generate(seed);
    assert!(!has_hung, "seed {seed} hangs on {setting:?}\n{sequence}");
    let Ok(failed) = checker.join() else {
        panic!("seed {seed} panics on {setting:?}\n{sequence}");
    };
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
    for engine in exercised() {
        let count = seeds().count();
        let ways = if takes_one_way() { "one" } else { "every" };
        println!("{count} sequences passed on the {engine} engine, each in {ways} way");
    }
}

#[test]
fn the_arrays_that_only_files_fill_are_views() {
    let (files, sockets, datagrams): (
        Vec<std::fs::File>,
        Vec<std::net::TcpStream>,
        Vec<std::net::UdpSocket>,
    ) = Default::default();
    let paths: [&std::path::Path; 0] = [];
    let compound =
        blocks::block::interpret(&[], &files, &sockets, &datagrams, &paths, &[], &mut []);
    let listing = compound.program().to_string();
    let views = listing.lines().filter(|line| line.contains(" view "));
    assert!(views.count() >= 3, "{listing}");
}
