//! Measures the variants of one workload in turns, and checks that they did the same work.

use std::time::{Duration, Instant};
use std::{process, thread};

use anyhow::{Context, Result, ensure};

use super::bench::Bench;
use crate::median::median_ns;
use crate::os::{CpuClock, tracer};
use crate::unavailable::Unavailable;

/// The name of the variant that is written with `cosy!`.
pub const COSY: &str = "cosy";

/// The name of the variant that is shown for comparison but is no peer: a page fault would stall
/// an async thread.
pub const MMAP: &str = "mmap";

/// Lets a server fall asleep. Until then its CPU clock lags by up to a tick.
const SETTLE: Duration = Duration::from_millis(2);

/// Does all of a workload's operations once, and returns a checksum.
type Pass<'a> = Box<dyn FnMut() -> Result<u64> + 'a>;
/// Gives a variant's pass, and the process that pays for it.
type SetUp<'a> = Box<dyn FnOnce() -> Result<(Pass<'a>, u32)> + 'a>;

/// A workload's variants, and what goes between their passes.
pub struct Row<'a> {
    operations: usize,
    variants: Vec<(&'static str, SetUp<'a>)>,
    reset: Box<dyn Fn() -> Result<()> + 'a>,
    digest: Box<dyn Fn() -> Result<u32> + 'a>,
    round_divisor: u32,
}

/// The medians of a variant, per operation.
pub struct Figures {
    pub variant: &'static str,
    pub checksum: u64,
    pub wall_ns: f64,
    pub cpu_ns: f64,
    pub syscalls: Option<f64>,
}

/// What became of a row.
#[derive(Default)]
pub struct Measured {
    pub operations: usize,
    pub rounds: u32,
    pub figures: Vec<Figures>,
    pub unavailable: Vec<(&'static str, Unavailable)>,
    /// All variants, also those that were not chosen.
    pub offered: Vec<&'static str>,
}

impl Measured {
    /// A row that this machine cannot run at all.
    pub fn without(reason: &str) -> Measured {
        Measured {
            unavailable: vec![(COSY, Unavailable(reason.into()))],
            ..Measured::default()
        }
    }
}

struct Variant<'a> {
    name: &'static str,
    pass: Pass<'a>,
    pid: u32,
    checksum: u64,
    wall: Vec<Duration>,
    cpu: Vec<Duration>,
}

impl<'a> Row<'a> {
    /// A row in which a pass does this many operations.
    pub fn new(operations: usize) -> Self {
        Row {
            operations,
            variants: Vec::new(),
            reset: Box::new(|| Ok(())),
            digest: Box::new(|| Ok(0)),
            round_divisor: 1,
        }
    }

    /// Adds a variant.
    pub fn variant(self, name: &'static str, mut pass: impl FnMut() -> Result<u64> + 'a) -> Self {
        self.variant_with(name, || Ok(()), move |()| pass())
    }

    /// Adds a variant whose passes share something that is set up once, untimed.
    pub fn variant_with<S: 'a>(
        self,
        name: &'static str,
        set_up: impl FnOnce() -> Result<S> + 'a,
        pass: impl FnMut(&mut S) -> Result<u64> + 'a,
    ) -> Self {
        self.variant_in(name, || Ok((set_up()?, process::id())), pass)
    }

    /// As [`variant_with`](Self::variant_with), where `set_up` also names the process whose CPU
    /// time and syscalls count.
    pub fn variant_in<S: 'a>(
        mut self,
        name: &'static str,
        set_up: impl FnOnce() -> Result<(S, u32)> + 'a,
        mut pass: impl FnMut(&mut S) -> Result<u64> + 'a,
    ) -> Self {
        let set_up = move || {
            let (mut state, pid) = set_up()?;
            Ok((Box::new(move || pass(&mut state)) as Pass<'a>, pid))
        };
        self.variants.push((name, Box::new(set_up)));
        self
    }

    /// Restores the fixtures before each pass, untimed.
    pub fn reset(mut self, reset: impl Fn() -> Result<()> + 'a) -> Self {
        self.reset = Box::new(reset);
        self
    }

    /// Adds what each pass has written to its checksum, untimed.
    pub fn digest(mut self, digest: impl Fn() -> Result<u32> + 'a) -> Self {
        self.digest = Box::new(digest);
        self
    }

    /// Runs a third of the default rounds, for a workload whose passes are long.
    pub fn long(mut self) -> Self {
        self.round_divisor = 3;
        self
    }

    pub fn measure(mut self, bench: &Bench<'_>) -> Result<Measured> {
        let mut measured = Measured {
            operations: self.operations,
            rounds: bench.rounds(self.round_divisor),
            ..Measured::default()
        };
        let mut variants = self.set_up(bench, &mut measured)?;
        let mut expected = None;
        // Round 0 is the warm-up.
        for round in 0..=measured.rounds {
            for variant in &mut variants {
                let name = variant.name;
                let done = f64::from(round) / f64::from(measured.rounds + 1);
                bench.progress.advance(done, name)?;
                self.time(variant).context(name)?;
                let (first, wanted) = *expected.get_or_insert((name, variant.checksum));
                ensure!(
                    variant.checksum == wanted,
                    "the checksum of {name} is {:016x} in round {round}, \
                     and that of {first} was {wanted:016x}",
                    variant.checksum
                );
            }
        }
        for variant in &mut variants {
            bench.progress.advance(1.0, "counting syscalls")?;
            let syscalls = match bench.counts_syscalls {
                true => self.count_syscalls(variant).context(variant.name)?,
                false => None,
            };
            let per_operation = |total: f64| total / self.operations as f64;
            measured.figures.push(Figures {
                variant: variant.name,
                checksum: variant.checksum,
                wall_ns: per_operation(median_ns(&variant.wall[1..])),
                cpu_ns: per_operation(median_ns(&variant.cpu[1..])),
                syscalls: syscalls.map(|count| per_operation(count as f64)),
            });
        }
        Ok(measured)
    }

    fn set_up(&mut self, bench: &Bench<'_>, measured: &mut Measured) -> Result<Vec<Variant<'a>>> {
        let chosen = bench.variants;
        let mut variants = Vec::new();
        for (name, set_up) in self.variants.drain(..) {
            measured.offered.push(name);
            if !chosen.is_empty() && !chosen.iter().any(|choice| choice == name) {
                continue;
            }
            match set_up() {
                Ok((pass, pid)) => variants.push(Variant {
                    name,
                    pass,
                    pid,
                    checksum: 0,
                    wall: Vec::new(),
                    cpu: Vec::new(),
                }),
                Err(error) => {
                    let reason = error.downcast().map_err(|error| error.context(name))?;
                    measured.unavailable.push((name, reason));
                }
            }
        }
        Ok(variants)
    }

    /// Times one pass, and notes its whole checksum.
    fn time(&self, variant: &mut Variant<'_>) -> Result<()> {
        (self.reset)()?;
        let clock = CpuClock::of(variant.pid)?;
        let (cpu, wall) = (clock.now()?, Instant::now());
        let checksum = (variant.pass)()?;
        variant.wall.push(wall.elapsed());
        if variant.pid != process::id() {
            thread::sleep(SETTLE);
        }
        variant.cpu.push(clock.now()? - cpu);
        variant.checksum = checksum ^ (u64::from((self.digest)()?) << 32);
        Ok(())
    }

    fn count_syscalls(&self, variant: &mut Variant<'_>) -> Result<Option<u64>> {
        (self.reset)()?;
        let count = tracer::count(variant.pid, || (variant.pass)().map(drop))?;
        if count.is_some() {
            // It may have to drain what the pass has sent.
            (self.digest)()?;
        }
        Ok(count)
    }
}
