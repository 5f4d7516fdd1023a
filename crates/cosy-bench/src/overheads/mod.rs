//! `cosy-bench overheads`: what the engine itself costs, apart from any I/O.

mod loading;
mod timing;

use std::io::{self, Write};
use std::net::Shutdown;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::time::Instant;
use std::{fs, thread};

use anyhow::{Context, Result, ensure};
use cosy::{Engine, Ring, cosy};
use cosy_jobs::machine::{Clock, Machine};
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};
use serde_json::json;

use self::loading::first_run_ns;
use self::timing::time_ns;
use crate::os::uring::Uring;
use crate::workloads::peer::BATCH;

const EMPTY_RUNS: usize = 64 * BATCH;
const FRAME_BYTES: usize = 256;
const PARKED_RUNS: usize = 10_000;
const THREAD_RUNS: usize = 50_000;
const THREAD_TURNS: usize = 15;

#[derive(clap::Args)]
pub struct Options {
    /// Print JSON instead of a table
    #[arg(long)]
    json: bool,
}

cosy! {
    fn nothing() {}

    fn wait_for_byte(mut socket: &UnixStream) -> Result<usize> {
        socket.read(&mut [0u8; 1])
    }
}

fn run_empty(ring: &Ring, runs: usize) -> Result<()> {
    let mut succeeded = 0;
    let compounds = (0..runs).map(|_| nothing());
    ring.run_batch(compounds, BATCH, |_, result| {
        succeeded += usize::from(result.is_ok())
    })?;
    ensure!(succeeded == runs, "an empty run failed");
    Ok(())
}

/// The cost of a request that `queue` puts into a plain ring, in batches.
fn request_ns(uring: &mut Uring<'_>, queue: impl Fn(&mut Uring<'_>, usize)) -> Result<f64> {
    let mut batch = |_| {
        (0..BATCH).for_each(|cell| queue(uring, cell));
        uring.finish()
    };
    Ok(time_ns(|| (0..EMPTY_RUNS / BATCH).try_for_each(&mut batch))? / EMPTY_RUNS as f64)
}

/// A stock NOP, and on the patched kernel an empty run that is submitted in the same way.
fn bare_requests(engine: Engine, unit: &'static str) -> Result<Vec<Overhead>> {
    let mut uring = Uring::new(&[], BATCH, FRAME_BYTES)?;
    let nop = request_ns(&mut uring, |uring, _| _ = uring.nop())?;
    let mut overheads = vec![("NOP SQE, in batches of 64", nop, unit)];
    if engine == Engine::Kernel {
        let program = uring.load_empty_program()?;
        let run = request_ns(&mut uring, |uring, cell| {
            _ = uring.run(program.as_fd(), cell)
        })?;
        overheads.push(("empty run SQE, in batches of 64", run, unit));
        overheads.push(("empty run SQE over NOP SQE", run / nop, "times"));
    }
    Ok(overheads)
}

fn kernel_memory_bytes() -> Result<f64> {
    let text = fs::read_to_string("/proc/meminfo")?;
    let bytes = |name| {
        let line = text.lines().find_map(|line| line.strip_prefix(name));
        let kib = line.and_then(|line| line.trim_end_matches("kB").trim().parse::<f64>().ok());
        kib.map(|kib| kib * 1024.0)
            .with_context(|| format!("/proc/meminfo lacks {name}"))
    };
    Ok(bytes("SUnreclaim:")? + bytes("VmallocUsed:")?)
}

/// The last run of the batch finds its byte at once, and by then all others are parked.
fn parked_bytes() -> Result<f64> {
    let ring = Ring::new()?;
    let ((idle, idle_peer), (ready, mut ready_peer)) = (UnixStream::pair()?, UnixStream::pair()?);
    ready_peer.write_all(b"ab")?;
    ring.run_blocking(wait_for_byte(&ready))?;
    let before = kernel_memory_bytes()?;
    let (mut after, mut woken) = (None, 0);
    let sockets = std::iter::repeat_n(&idle, PARKED_RUNS).chain([&ready]);
    ring.run_batch(
        sockets.map(wait_for_byte),
        PARKED_RUNS + 1,
        |position, result| {
            if position == PARKED_RUNS {
                after = Some((kernel_memory_bytes(), idle_peer.shutdown(Shutdown::Both)));
            }
            woken += usize::from(matches!(result, Ok(0)));
        },
    )?;
    let (after, shut_down) = after.context("the last run did not end")?;
    shut_down?;
    ensure!(
        woken == PARKED_RUNS,
        "only {woken} of {PARKED_RUNS} runs were parked"
    );
    Ok((after? - before) / PARKED_RUNS as f64)
}

/// The throughput of two threads that share a program, over that of one. Each has a processor of
/// its own, since the scheduler may not part them within a round.
fn thread_scaling() -> Result<f64> {
    let allowed = sched_getaffinity(None)?;
    let cpus = || (0..CpuSet::MAX_CPU).filter(|&cpu| allowed.is_set(cpu));
    let run_pinned = |ring, cpu| {
        let mut only = CpuSet::new();
        only.set(cpu);
        sched_setaffinity(None, &only)?;
        run_empty(ring, THREAD_RUNS)
    };
    let rings = [Ring::new()?, Ring::new()?];
    let run_on = |count| {
        thread::scope(|scope| {
            let spawn = |(ring, cpu)| scope.spawn(move || run_pinned(ring, cpu));
            let threads = Vec::from_iter(rings[..count].iter().zip(cpus()).map(spawn));
            threads
                .into_iter()
                .try_for_each(|thread| thread.join().expect("no run panics"))
        })
    };
    let timed = |count| {
        let start = Instant::now();
        run_on(count).map(|()| start.elapsed().as_secs_f64())
    };
    run_on(2)?;
    // In turns, so that a change in the machine's load falls on both sides.
    let turn = |_| Ok(2.0 * timed(1)? / timed(2)?);
    let mut ratios = (0..THREAD_TURNS).map(turn).collect::<Result<Vec<f64>>>()?;
    ratios.sort_by(f64::total_cmp);
    Ok(ratios[THREAD_TURNS / 2])
}

/// A name, a figure and its unit.
type Overhead = (&'static str, f64, &'static str);

fn measure(ring: &Ring, machine: &Machine) -> Result<Vec<Overhead>> {
    let unit = machine.clock.unit();
    let runs = EMPTY_RUNS as f64;
    let batched = time_ns(|| run_empty(ring, EMPTY_RUNS))? / runs;
    let alone = time_ns(|| (0..EMPTY_RUNS).try_for_each(|_| Ok(ring.run_blocking(nothing())?)))?;
    let mut overheads = vec![
        ("empty run_blocking", alone / runs, unit),
        ("empty run_batch, 64 in flight", batched, unit),
    ];
    if ring.engine() != Engine::Syscall {
        overheads.extend(bare_requests(ring.engine(), unit)?);
    }
    let (short, long) = (first_run_ns(ring, 1000)?, first_run_ns(ring, 10_000)?);
    overheads.extend([
        ("loading 1,000 instructions", short, unit),
        ("loading 10,000 instructions", long, unit),
        ("loading 10,000 over 1,000", long / short, "times"),
    ]);
    if ring.engine() == Engine::Kernel {
        overheads.push(("kernel memory of a parked run", parked_bytes()?, "bytes"));
    }
    if machine.cpus > 1 && machine.clock != Clock::Instructions {
        overheads.push(("two threads over one", thread_scaling()?, "times"));
    }
    Ok(overheads)
}

pub fn run(options: &Options) -> Result<()> {
    let (ring, machine) = (Ring::new()?, Machine::detect(&std::env::temp_dir())?);
    let overheads = measure(&ring, &machine)?;
    let (engine, mut out) = (ring.engine().to_string(), io::stdout().lock());
    if options.json {
        let entry = |(name, value, unit)| json!({ "name": name, "value": value, "unit": unit });
        let overheads = Vec::from_iter(overheads.into_iter().map(entry));
        let report =
            json!({ "engine": engine, "machine": machine.to_json(), "overheads": overheads });
        return Ok(writeln!(out, "{report:#}")?);
    }
    writeln!(out, "The {engine} engine on {machine}\n")?;
    for (name, value, unit) in overheads {
        writeln!(out, "{name:34} {value:12.2} {unit}")?;
    }
    Ok(())
}
