//! A run's deadline and budget.

use std::time::Duration;

use crate::os::clock::{NEVER, now};

/// As in the head SQE, zero means that a limit is not set.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Limits {
    pub(crate) deadline_ns: u64,
    pub(crate) budget: u64,
}

impl Limits {
    #[inline]
    pub(crate) fn set_deadline(&mut self, after: Duration) {
        // About 146 years, so that adding the time cannot overflow.
        self.deadline_ns = after.as_nanos().clamp(1, 1 << 62) as u64;
    }

    /// Leaves a run that has waited for its window what remains until `time`.
    pub(crate) fn end_by(&mut self, time: u64) {
        if time != NEVER {
            self.deadline_ns = time.saturating_sub(now()).max(1);
        }
    }

    #[inline]
    pub(crate) fn set_budget(&mut self, fuel: u64) {
        self.budget = fuel.max(1);
    }

    #[inline]
    pub(crate) fn or(self, defaults: Limits) -> Limits {
        let pick = |own, default| if own == 0 { default } else { own };
        Limits {
            deadline_ns: pick(self.deadline_ns, defaults.deadline_ns),
            budget: pick(self.budget, defaults.budget),
        }
    }
}
