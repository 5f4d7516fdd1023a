//! The workloads. Each is written once with `cosy!` and once for each peer.

mod bonnie;
mod btree;
mod btree_async;
mod btree_file;
mod copy;
mod db;
mod filter;
mod grep;
mod loops;
mod ls;
mod magic;
mod multi_get;
mod null;
pub mod peer;
mod process;
mod read_ahead;
mod resp;
mod scan;
mod servers;
mod small_steps;
mod sqlite;
mod vector_open;
mod wal;

use anyhow::Result;

use self::peer::{
    BPF_LOOP, COPY_FILE_RANGE, ON_DISK, PREAD, SMALL_BUFFER, SPAWN_BLOCKING, SYSCALLS, TOKIO,
    TOKIO_URING, URING,
};
use crate::measure::{Bench, Measured, Target};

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
    pub uring_targets: &'static [Target],
    pub syscall_targets: &'static [Target],
}

/// On a stock kernel, a compound should cost next to nothing over plain syscalls.
const NEARLY_FREE: &[Target] = &[Target::over(&[SYSCALLS, COPY_FILE_RANGE], 0.95)];
const NEARLY_BATCHED: &[Target] = &[NEARLY_FREE[0], Target::over(&[URING], 0.9)];
const AS_FAST_AS_TOKIO: &[Target] = &[Target::over(&[TOKIO, TOKIO_URING], 1.0)];
const NEARLY_TOKIO: &[Target] = &[Target::over(&[TOKIO, TOKIO_URING], 0.95)];
const FASTER_THAN_TOKIO: &[Target] = &[
    Target::over(&[TOKIO_URING], 1.3),
    Target::over(&[PREAD], 0.85),
];
const AS_FAST_AS_A_POOL: &[Target] = &[Target::over(&[SPAWN_BLOCKING], 1.0)];
const HALF_OF_THE_DISK: &[Target] = &[Target::over(&[ON_DISK], 0.5)];
/// A large buffer may take 1.1 times as long.
const WHATEVER_THE_SIZE: &[Target] = &[Target::over(&[SMALL_BUFFER], 0.91)];
/// A loop may take twice Rust's instructions in the kernel, and 1.25 times its time outside.
const HALF_OF_RUST: &[Target] = &[Target::over_all(0.5)];
const NEARLY_RUST: &[Target] = &[Target::over_all(0.8)];
/// Few kernels have the BPF loop. It has a target of its own, so that the row's other target means
/// the same on all.
const AHEAD_OF_BPF: Target = Target::over(&[BPF_LOOP], 1.0);

#[rustfmt::skip]
pub const ALL: &[Workload] = &[
    row("null", "getpid", null::measure).kernel(&[Target::over(&[SYSCALLS], 8.0), AHEAD_OF_BPF]),
    row("vector-open", "file", vector_open::measure).kernel(&[Target::over_all(1.25)]).user(NEARLY_FREE),
    row("magic", "file", magic::measure).kernel(&[Target::over_all(1.5)]).user(NEARLY_FREE),
    row("db", "read", db::measure).kernel(&[Target::over_all(2.1)]).user(NEARLY_FREE),
    row("bonnie-read", "block", bonnie::read).kernel(&[Target::over_all(6.0)]).user(NEARLY_FREE),
    row("bonnie-rewrite", "block", bonnie::rewrite).kernel(&[Target::over_all(1.3)]).user(NEARLY_FREE),
    row("bonnie-write", "block", bonnie::write).kernel(&[Target::over_all(1.05)]).user(NEARLY_FREE),
    row("ls", "file", ls::small).kernel(&[Target::over_all(2.5)]).user(NEARLY_FREE),
    row("ls-large", "file", ls::large).kernel(&[Target::over_all(2.5)]).user(NEARLY_FREE),
    row("grep", "file", grep::measure).kernel(&[Target::over_all(1.8)]).user(NEARLY_FREE),
    row("copy", "file", copy::measure).kernel(&[Target::over_all(1.0)]).user(NEARLY_FREE),
    row("scan", "line", scan::measure).kernel(&[Target::over_all(0.8)]).user(NEARLY_FREE),
    row("filter", "8 KiB", filter::measure).kernel(&[Target::over_all(1.0)]).user(NEARLY_FREE),
    row("sqlite-scan", "row", sqlite::scan).kernel(&[Target::over_all(0.8)]).user(NEARLY_FREE),
    row("sqlite-lookup", "lookup", sqlite::look_up).kernel(&[Target::over_all(1.3)]).user(NEARLY_FREE),
    row("buffer-blocking", "lookup", sqlite::buffer_blocking).kernel(WHATEVER_THE_SIZE).user(WHATEVER_THE_SIZE),
    row("buffer-batch", "lookup", sqlite::buffer_batch).kernel(WHATEVER_THE_SIZE).user(WHATEVER_THE_SIZE),
    row("buffer-async", "lookup", sqlite::buffer_async).kernel(WHATEVER_THE_SIZE).user(WHATEVER_THE_SIZE),
    row("btree", "lookup", btree::cached).kernel(&[Target::over(&[SYSCALLS, URING], 3.0), AHEAD_OF_BPF]).user(NEARLY_FREE),
    row("btree-blocking", "lookup", btree::blocking).user(NEARLY_FREE),
    row("btree-async", "lookup", btree_async::measure).kernel(&[Target::over_all(2.2)]).user(FASTER_THAN_TOKIO),
    row("btree-direct", "lookup", btree::direct).kernel(&[Target::over(&[SYSCALLS, URING], 1.0), AHEAD_OF_BPF]).user(NEARLY_FREE).uring(NEARLY_BATCHED).cpu(),
    row("multi-get", "get", multi_get::measure).kernel(&[Target::over_all(1.0)]).user(NEARLY_FREE).uring(NEARLY_BATCHED).cpu(),
    row("read-ahead", "block", read_ahead::measure).user(NEARLY_FREE),
    row("http", "request", servers::http).kernel(&[Target::over_all(1.3)]).user(NEARLY_TOKIO).uring(AS_FAST_AS_TOKIO).cpu(),
    row("proxy", "frame", servers::proxy).kernel(&[Target::over(&[TOKIO, TOKIO_URING], 1.15), AHEAD_OF_BPF]).user(NEARLY_TOKIO).uring(AS_FAST_AS_TOKIO).cpu(),
    row("resp", "command", resp::measure).kernel(&[Target::over_all(1.15)]).user(NEARLY_TOKIO).uring(AS_FAST_AS_TOKIO).cpu(),
    row("wal", "commit", wal::measure).kernel(&[Target::over_all(1.0)]).user(NEARLY_FREE).cpu(),
    row("write-local", "write", small_steps::write_local).user(AS_FAST_AS_A_POOL),
    row("write-local-64", "write", small_steps::write_local_many).user(AS_FAST_AS_A_POOL),
    row("write-ring", "write", small_steps::write_ring).user(AS_FAST_AS_A_POOL),
    row("write-ring-64", "write", small_steps::write_ring_many).user(AS_FAST_AS_A_POOL),
    row("memfd-shared", "read", small_steps::read_shared).user(HALF_OF_THE_DISK),
    row("memfd-borrowed", "read", small_steps::read_borrowed).user(HALF_OF_THE_DISK),
    row("tmpfs-opened", "read", small_steps::read_opened).user(HALF_OF_THE_DISK),
    row("loop-hash", "byte", loops::hash).kernel(HALF_OF_RUST).user(NEARLY_RUST),
    row("loop-varints", "byte", loops::varints).kernel(HALF_OF_RUST).user(NEARLY_RUST),
    row("loop-sort", "item", loops::sort).kernel(HALF_OF_RUST).user(NEARLY_RUST),
    row("loop-crc", "byte", loops::crc).kernel(HALF_OF_RUST).user(NEARLY_RUST),
    row("loop-states", "byte", loops::states).kernel(HALF_OF_RUST).user(NEARLY_RUST),
];

const fn row(name: &'static str, operation: &'static str, measure: Measure) -> Workload {
    Workload {
        name,
        operation,
        measure,
        cost: Cost::Wall,
        kernel_targets: &[],
        uring_targets: &[],
        syscall_targets: &[],
    }
}

impl Workload {
    const fn kernel(mut self, targets: &'static [Target]) -> Self {
        self.kernel_targets = targets;
        self
    }

    /// Sets the targets of both engines for stock kernels.
    const fn user(mut self, targets: &'static [Target]) -> Self {
        self.syscall_targets = targets;
        self.uring(targets)
    }

    const fn uring(mut self, targets: &'static [Target]) -> Self {
        self.uring_targets = targets;
        self
    }

    const fn cpu(mut self) -> Self {
        self.cost = Cost::Cpu;
        self
    }
}
