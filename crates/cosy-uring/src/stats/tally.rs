//! The counts of one run.

use std::mem::offset_of;
use std::sync::Arc;

use cosy_sys::cosy_count;

use super::counts::Counts;
use super::ledger::{Entry, Ledger};
use super::outline::Outline;
#[cfg(feature = "tracing")]
use super::span;
use crate::execution::Execution;
use crate::os::syscalls::Outcome;

/// Its drop reports the run, so one that never gets a window is reported too.
pub(crate) struct Tally {
    outline: Arc<Outline>,
    ledger: Option<Arc<Ledger>>,
    #[cfg(feature = "tracing")]
    span: tracing::Span,
    /// By line.
    lines: Vec<Counts>,
    hand_offs: u64,
    /// How the run is executed in this process, and how in the kernel if it is meant for that.
    executions: (Execution, Option<Execution>),
    has_failed: bool,
    pub(crate) has_waited_for_memory: bool,
}

impl Tally {
    /// Whether anybody wants the counts of a run that starts now.
    #[inline(always)]
    pub(crate) fn is_wanted(ledger: &Ledger) -> bool {
        #[cfg(feature = "tracing")]
        if span::is_wanted() {
            return true;
        }
        ledger.is_open()
    }

    pub(crate) fn new(
        outline: &Arc<Outline>,
        ledger: &Arc<Ledger>,
        executions: (Execution, Option<Execution>),
    ) -> Box<Tally> {
        Box::new(Tally {
            outline: outline.clone(),
            ledger: ledger.is_open().then(|| ledger.clone()),
            #[cfg(feature = "tracing")]
            span: span::open(&outline.name),
            lines: vec![Counts::default(); outline.lines.len()],
            hand_offs: 0,
            executions,
            has_failed: true,
            has_waited_for_memory: false,
        })
    }

    /// The counts for the SQE at `instruction`, and whether it reads.
    fn step(&mut self, instruction: u32) -> Option<(&mut Counts, bool)> {
        let steps = &self.outline.steps;
        let found = steps.binary_search_by_key(&instruction, |step| step.instruction);
        let step = &steps[found.ok()?];
        Some((&mut self.lines[step.line], step.reads))
    }

    #[cold]
    pub(crate) fn count_end(&mut self, instruction: u32, outcome: Outcome) {
        if let Some((counts, reads)) = self.step(instruction) {
            counts.steps += 1;
            counts.copies += u64::from(reads && matches!(outcome, Ok(1..)));
        }
    }

    #[cold]
    pub(crate) fn count_wait(&mut self, instruction: u32) {
        if let Some((counts, _)) = self.step(instruction) {
            counts.waits += 1;
        }
    }

    /// Without an `instruction` the run is between two steps.
    #[cold]
    pub(crate) fn count_hand_off(&mut self, instruction: Option<u32>) {
        self.hand_offs += 1;
        if let Some((counts, _)) = instruction.and_then(|index| self.step(index)) {
            counts.hand_offs += 1;
        }
    }

    /// The kernel's records, in the part of a window that lies before the frame.
    pub(crate) fn records<'w>(&self, memory: &'w mut [u8]) -> &'w mut [u8] {
        let start = memory.len() - self.outline.record_bytes();
        &mut memory[start..]
    }

    /// Takes the end of the run, with the [`records`](Self::records) of one in the kernel.
    pub(crate) fn end(&mut self, has_failed: bool, records: Option<&[u8]>) {
        self.has_failed = has_failed;
        let Some(records) = records else {
            self.executions.1 = None;
            return;
        };
        let (own, steps) = records.split_at(size_of::<cosy_count>());
        self.hand_offs = from_kernel(own, false).hand_offs;
        for (step, record) in (self.outline.steps.iter()).zip(steps.chunks(own.len())) {
            self.lines[step.line].add(from_kernel(record, step.reads));
        }
    }
}

fn from_kernel(record: &[u8], reads: bool) -> Counts {
    let field = |offset: usize| bytemuck::pod_read_unaligned::<u64>(&record[offset..][..8]);
    let late_copies = field(offset_of!(cosy_count, copied_loans));
    let views = field(offset_of!(cosy_count, loans)).saturating_sub(late_copies);
    Counts {
        steps: field(offset_of!(cosy_count, ended)),
        copies: match reads {
            true => field(offset_of!(cosy_count, positive)).saturating_sub(views),
            false => 0,
        },
        late_copies,
        views,
        waits: field(offset_of!(cosy_count, waits)),
        hand_offs: field(offset_of!(cosy_count, moves)),
    }
}

impl Drop for Tally {
    fn drop(&mut self) {
        let mut counts = Counts::default();
        self.lines.iter().for_each(|&line| counts.add(line));
        counts.hand_offs = self.hand_offs;
        let entry = Entry {
            outline: &self.outline,
            execution: self.executions.1.unwrap_or(self.executions.0),
            has_failed: self.has_failed,
            has_waited_for_memory: self.has_waited_for_memory,
            counts,
            lines: &self.lines,
        };
        self.ledger.iter().for_each(|ledger| ledger.enter(&entry));
        #[cfg(feature = "tracing")]
        span::close(
            std::mem::replace(&mut self.span, tracing::Span::none()),
            &entry,
        );
    }
}
