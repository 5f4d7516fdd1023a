//! The workloads. Each is written once with `cosy!` and once for each peer.

mod bonnie;
mod btree;
mod btree_async;
mod copy;
mod db;
mod grep;
mod ls;
mod magic;
mod null;
pub mod peer;
mod servers;
mod vector_open;
mod wal;

use anyhow::Result;

use self::peer::{COPY_FILE_RANGE, SPAWN_BLOCKING, SYSCALLS, TOKIO, TOKIO_URING};
use crate::suite::{Bench, Measured, Target};

/// The time that a workload is judged by.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cost {
    Wall,
    /// For workloads that wait for a disk or a client.
    Cpu,
}

type Measure = fn(&Bench<'_>) -> Result<Measured>;

pub struct Workload {
    pub name: &'static str,
    /// What one operation is.
    pub operation: &'static str,
    pub measure: Measure,
    pub cost: Cost,
    pub kernel_targets: &'static [Target],
    /// The targets of the uring and syscall engines.
    pub user_targets: &'static [Target],
}

/// On a stock kernel, a blocking compound should cost next to nothing over plain syscalls.
const NEARLY_FREE: &[Target] = &[Target::over(&[SYSCALLS, COPY_FILE_RANGE], 0.9)];
const AS_FAST_AS_TOKIO: &[Target] = &[Target::over(&[TOKIO, TOKIO_URING], 1.0)];
const FASTER_THAN_TOKIO: &[Target] = &[
    Target::over(&[TOKIO_URING], 1.3),
    Target::over(&[SPAWN_BLOCKING], 4.0),
];

#[rustfmt::skip]
pub const ALL: &[Workload] = &[
    row("null", "getpid", null::measure).kernel(&[Target::over_all(4.0)]),
    row("vector-open", "file", vector_open::measure).kernel(&[Target::over_all(1.2)]).user(NEARLY_FREE),
    row("magic", "file", magic::measure).kernel(&[Target::over_all(1.4)]).user(NEARLY_FREE),
    row("db", "read", db::measure).kernel(&[Target::over_all(1.7)]).user(NEARLY_FREE),
    row("bonnie-read", "block", bonnie::read).kernel(&[Target::over_all(5.0)]).user(NEARLY_FREE),
    row("bonnie-rewrite", "block", bonnie::rewrite).kernel(&[Target::over_all(1.05)]).user(NEARLY_FREE),
    row("bonnie-write", "block", bonnie::write).kernel(&[Target::over_all(1.05)]).user(NEARLY_FREE),
    row("ls", "file", ls::small).kernel(&[Target::over_all(1.25)]).user(NEARLY_FREE),
    row("ls-large", "file", ls::large).kernel(&[Target::over_all(1.25)]).user(NEARLY_FREE),
    row("grep", "file", grep::measure).kernel(&[Target::over_all(1.4)]).user(NEARLY_FREE),
    row("copy", "file", copy::measure).kernel(&[Target::over_all(1.0)]).user(NEARLY_FREE),
    row("btree", "lookup", btree::cached).kernel(&[Target::over_all(2.5)]),
    row("btree-blocking", "lookup", btree::blocking).user(NEARLY_FREE),
    row("btree-async", "lookup", btree_async::measure).user(FASTER_THAN_TOKIO),
    row("btree-direct", "lookup", btree::direct).kernel(&[Target::over_all(1.15)]).user(NEARLY_FREE).cpu(),
    row("http", "request", servers::http).kernel(&[Target::over_all(1.2)]).user(AS_FAST_AS_TOKIO).cpu(),
    row("proxy", "frame", servers::proxy).kernel(&[Target::over_all(1.2)]).user(AS_FAST_AS_TOKIO).cpu(),
    row("wal", "commit", wal::measure).kernel(&[Target::over_all(1.0)]).user(NEARLY_FREE).cpu(),
];

const fn row(name: &'static str, operation: &'static str, measure: Measure) -> Workload {
    Workload {
        name,
        operation,
        measure,
        cost: Cost::Wall,
        kernel_targets: &[],
        user_targets: &[],
    }
}

impl Workload {
    const fn kernel(mut self, targets: &'static [Target]) -> Self {
        self.kernel_targets = targets;
        self
    }

    const fn user(mut self, targets: &'static [Target]) -> Self {
        self.user_targets = targets;
        self
    }

    const fn cpu(mut self) -> Self {
        self.cost = Cost::Cpu;
        self
    }
}
