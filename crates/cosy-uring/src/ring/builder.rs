//! A ring's settings.

use std::io;
use std::time::Duration;

use crate::engine::Engine;
use crate::error::{Error, ErrorKind};
use crate::limits::Limits;
use crate::os::queue::{Queue, SqPoll};

/// The kernel's limit.
const MAX_QUEUE_DEPTH: u32 = 32768;
const MAX_THREADS: usize = 1024;

/// Sets up a [`Ring`](crate::Ring).
///
/// ```
/// let ring = cosy::Ring::builder().queue_depth(64).pool_bytes(4 << 20).build()?;
/// # Ok::<(), cosy::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct RingBuilder {
    pub(super) engine: Option<Engine>,
    queue_depth: u32,
    pub(super) pool_bytes: usize,
    sqpoll_idle: Option<Duration>,
    pub(super) sqpoll_cpu: Option<u32>,
    pub(super) threads: usize,
    pub(super) limits: Limits,
}

impl Default for RingBuilder {
    fn default() -> Self {
        RingBuilder {
            engine: None,
            queue_depth: 256,
            pool_bytes: usize::MAX,
            sqpoll_idle: None,
            sqpoll_cpu: None,
            threads: 1,
            limits: Limits::default(),
        }
    }
}

impl RingBuilder {
    /// Uses this engine or fails. Without it, `COSY_ENGINE` does the same; and without that, the
    /// best engine that is available is used.
    pub fn engine(mut self, engine: Engine) -> Self {
        self.engine = Some(engine);
        self
    }

    /// The entries of the submission queue, from 1 to 32,768; 256 by default. It bounds the size of
    /// one submission, not the number of runs.
    pub fn queue_depth(mut self, entries: u32) -> Self {
        self.queue_depth = entries;
        self
    }

    /// Caps the memory for the windows of runs, for each thread that drives runs. By default the pool
    /// grows with demand. When a capped pool is used up, new runs wait for it in the order of their
    /// coming, each until its deadline. A run that needs more than all of it gets a window of its own.
    pub fn pool_bytes(mut self, bytes: usize) -> Self {
        self.pool_bytes = bytes;
        self
    }

    /// Has a kernel thread poll the submission queue until it has been empty for `idle`. The
    /// syscall engine ignores this.
    pub fn sqpoll(mut self, idle: Duration) -> Self {
        self.sqpoll_idle = Some(idle);
        self
    }

    /// Pins the thread of [`sqpoll`](Self::sqpoll) to a CPU.
    pub fn sqpoll_cpu(mut self, cpu: u32) -> Self {
        self.sqpoll_cpu = Some(cpu);
        self
    }

    /// The threads that drive the runs of [`Ring::run`](crate::Ring::run),
    /// from 1 (the default) to 1,024. Each starts when it is first needed.
    pub fn threads(mut self, threads: usize) -> Self {
        self.threads = threads;
        self
    }

    /// The default for [`Compound::budget`](crate::Compound::budget).
    pub fn budget(mut self, fuel: u64) -> Self {
        self.limits.set_budget(fuel);
        self
    }

    /// The default for [`Compound::deadline`](crate::Compound::deadline).
    pub fn deadline(mut self, after: Duration) -> Self {
        self.limits.set_deadline(after);
        self
    }

    pub(super) fn check(&self) -> Result<(), Error> {
        let (depth, threads) = (self.queue_depth, self.threads);
        let message = if !(1..=MAX_QUEUE_DEPTH).contains(&depth) {
            format!("the queue depth is {depth}, and must be from 1 to {MAX_QUEUE_DEPTH}")
        } else if !(1..=MAX_THREADS).contains(&threads) {
            format!("the number of threads is {threads}, and must be from 1 to {MAX_THREADS}")
        } else if self.sqpoll_cpu.is_some() && self.sqpoll_idle.is_none() {
            "sqpoll_cpu is set, but sqpoll is not".into()
        } else {
            return Ok(());
        };
        Err(Error::new(ErrorKind::InvalidSetting, libc::EINVAL, message))
    }

    pub(super) fn queue(&self) -> io::Result<Queue> {
        let sqpoll = self.sqpoll_idle.map(|idle| SqPoll {
            idle_ms: idle.as_millis().clamp(1, u32::MAX.into()) as u32,
            cpu: self.sqpoll_cpu,
        });
        Queue::new(self.queue_depth, sqpoll)
    }
}
