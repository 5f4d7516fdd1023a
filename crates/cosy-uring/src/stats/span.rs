//! A run as a span of `tracing`.

use tracing::field::Empty;
use tracing::{Level, Span};

use super::counts::Counts;
use super::ledger::Entry;
use crate::os::unwind::contain;

#[inline(always)]
pub(super) fn is_wanted() -> bool {
    tracing::span_enabled!(target: "cosy", Level::DEBUG)
}

/// A child of the caller's span. It is never entered, since the run is in no one thread.
pub(super) fn open(program: &str) -> Span {
    tracing::debug_span!(
        target: "cosy",
        "run",
        program,
        execution = Empty,
        failed = Empty,
        waited_for_memory = Empty,
        steps = Empty,
        copies = Empty,
        late_copies = Empty,
        views = Empty,
        waits = Empty,
        hand_offs = Empty,
    )
}

/// This may be in a thread on which other runs depend.
pub(super) fn close(span: Span, run: &Entry<'_>) {
    if span.is_disabled() {
        return;
    }
    contain(|| {
        tracing::record_all!(
            span,
            execution = %run.execution,
            failed = run.has_failed,
            waited_for_memory = run.has_waited_for_memory,
            steps = run.counts.steps,
            copies = run.counts.copies,
            late_copies = run.counts.late_copies,
            views = run.counts.views,
            waits = run.counts.waits,
            hand_offs = run.counts.hand_offs,
        );
        let lines = run.outline.lines.iter().zip(run.lines);
        for (line, counts) in lines.filter(|(_, counts)| **counts != Counts::default()) {
            tracing::trace!(
                name: "line",
                target: "cosy",
                parent: &span,
                operation = line.operation,
                location = line.location().map(tracing::field::display),
                instruction = line.instruction,
                steps = counts.steps,
                copies = counts.copies,
                late_copies = counts.late_copies,
                views = counts.views,
                waits = counts.waits,
                hand_offs = counts.hand_offs,
            );
        }
    });
    contain(|| drop(span));
}
