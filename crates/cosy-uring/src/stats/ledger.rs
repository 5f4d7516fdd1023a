//! The sums of a ring's runs.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use super::counts::Counts;
use super::outline::Outline;
use super::report::{LineStats, ProgramStats, Stats};
use crate::execution::Execution;
use crate::os::fork::Process;
use crate::os::unwind::lock;

/// Programs can be made at run time without end.
const MAX_PROGRAMS: usize = 1024;

pub(crate) struct Ledger {
    /// Whether there are books. It is changed under their lock.
    is_open: AtomicBool,
    books: Mutex<Option<Books>>,
    /// A forked child may have the lock without its holder.
    process: Process,
}

#[derive(Default)]
struct Books {
    stats: Stats,
    /// By the address of an outline, which is held so that no other gets it.
    places: HashMap<(usize, Execution), (usize, Arc<Outline>)>,
}

/// One run that has ended.
pub(super) struct Entry<'t> {
    pub(super) outline: &'t Arc<Outline>,
    pub(super) execution: Execution,
    pub(super) has_failed: bool,
    pub(super) has_waited_for_memory: bool,
    pub(super) counts: Counts,
    /// By line.
    pub(super) lines: &'t [Counts],
}

impl Ledger {
    pub(crate) fn new() -> Ledger {
        Ledger {
            is_open: AtomicBool::new(false),
            books: Mutex::default(),
            process: Process::current(),
        }
    }

    #[inline(always)]
    pub(super) fn is_open(&self) -> bool {
        self.is_open.load(Ordering::Relaxed)
    }

    fn with<R: Default>(&self, work: impl FnOnce(&mut Option<Books>) -> R) -> R {
        match self.process.is_current() {
            true => work(&mut lock(&self.books)),
            false => R::default(),
        }
    }

    /// The sums so far. It begins to keep them if it has not.
    pub(crate) fn read(&self) -> Stats {
        self.with(|books| {
            self.is_open.store(true, Ordering::Relaxed);
            books.get_or_insert_default().stats.clone()
        })
    }

    pub(crate) fn close(&self) -> Stats {
        self.with(|books| {
            self.is_open.store(false, Ordering::Relaxed);
            books.take().unwrap_or_default().stats
        })
    }

    pub(super) fn enter(&self, run: &Entry<'_>) {
        self.with(|books| books.iter_mut().for_each(|books| books.enter(run)));
    }
}

impl Books {
    fn enter(&mut self, run: &Entry<'_>) {
        let (failures, waits) = (run.has_failed as u64, run.has_waited_for_memory as u64);
        self.stats.runs += 1;
        self.stats.failures += failures;
        self.stats.memory_waits += waits;
        self.stats.counts.add(run.counts);
        let Some(program) = self.program(run.outline, run.execution) else {
            return;
        };
        program.runs += 1;
        program.failures += failures;
        program.memory_waits += waits;
        program.counts.add(run.counts);
        for (line, &counts) in program.lines.iter_mut().zip(run.lines) {
            line.counts.add(counts);
        }
    }

    fn program(
        &mut self,
        outline: &Arc<Outline>,
        execution: Execution,
    ) -> Option<&mut ProgramStats> {
        let (key, programs) = (
            (Arc::as_ptr(outline).addr(), execution),
            &mut self.stats.programs,
        );
        if let Some(&(place, _)) = self.places.get(&key) {
            return Some(&mut programs[place]);
        }
        if programs.len() == MAX_PROGRAMS {
            return None;
        }
        self.places.insert(key, (programs.len(), outline.clone()));
        let lines = outline.lines.iter().map(|line| LineStats {
            line: line.clone(),
            counts: Counts::default(),
        });
        programs.push(ProgramStats {
            name: outline.name.clone(),
            execution,
            runs: 0,
            failures: 0,
            memory_waits: 0,
            counts: Counts::default(),
            lines: lines.collect(),
        });
        programs.last_mut()
    }
}
