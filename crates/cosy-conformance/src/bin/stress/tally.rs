//! Counts of the states that were reached, in memory that outlives a killed child.

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

macro_rules! states {
    ($($name:ident $text:literal)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Seen { $($name),* }
        const STATES: &[(Seen, &str)] = &[$((Seen::$name, $text)),*];
    };
}

states! {
    Plain "plain rings"
    Cooperative "COOP_TASKRUN rings"
    Deferred "DEFER_TASKRUN rings"
    Polled "SQPOLL rings"
    Submitted "runs submitted"
    Inline "  inline"
    Blocking "  blocking"
    Counted "  with counts for each step"
    Completed "runs completed, each with one CQE"
    Succeeded "  succeeded"
    Refused "  refused by the verifier"
    Unstarted "  failed before their start"
    StepFailed "  failed at a step"
    Trapped "  trapped"
    OutOfFuel "  out of fuel"
    Deadline "  past their deadline"
    Canceled "  canceled"
    Undone "  ran an undo block"
    TimedOut "  caught a step's timeout"
    Direct "  finished O_DIRECT I/O"
    Joined "  joined a strand"
    Stopped "  stopped a strand"
    Locked "  took a mutex that all share"
    Steps "steps"
    SharedReads "reads that shared pages with a view"
    Parks "parks"
    WorkerMoves "moves to a worker"
    OutsideCancels "cancels from another thread that found a run"
    Unregistered "buffers unregistered"
    Reshared "shared memories registered anew"
    Rewritten "windows rewritten"
    Truncated "files truncated"
    PeersClosed "peers closed"
    Signals "signals to the submitter"
    AtRingClose "runs in flight when their ring was closed"
    AtThreadExit "runs in flight when their thread ended"
    Exits "processes that exited amid runs"
    Execs "processes that called exec amid runs"
    Kills "processes killed amid runs"
}

pub struct Tally([AtomicU64; STATES.len()]);

impl Tally {
    /// A tally that forked children share.
    pub fn shared() -> &'static Self {
        let access = libc::PROT_READ | libc::PROT_WRITE;
        let kind = libc::MAP_SHARED | libc::MAP_ANONYMOUS;
        // SAFETY: the mapping is new, aligned and never removed, and zeros are a valid tally.
        unsafe {
            let at = libc::mmap(std::ptr::null_mut(), size_of::<Self>(), access, kind, -1, 0);
            assert_ne!(at, libc::MAP_FAILED);
            &*at.cast()
        }
    }

    pub fn add(&self, seen: Seen, count: impl Into<u64>) {
        self.0[seen as usize].fetch_add(count.into(), Relaxed);
    }

    pub fn note(&self, seen: Seen) {
        self.add(seen, true);
    }

    pub fn get(&self, seen: Seen) -> u64 {
        self.0[seen as usize].load(Relaxed)
    }

    pub fn missing(&self) -> Vec<Seen> {
        let states = STATES.iter().map(|&(seen, _)| seen);
        states.filter(|&seen| self.get(seen) == 0).collect()
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        STATES
            .iter()
            .try_for_each(|&(seen, text)| writeln!(f, "{:>12}  {text}", self.get(seen)))
    }
}
