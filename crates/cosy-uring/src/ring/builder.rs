//! A ring's settings, and the choice of its engine.

use std::io;
use std::os::fd::AsFd;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::time::Duration;

use super::Ring;
use crate::call::Limits;
use crate::engine::Engine;
use crate::engine::driver::Driver;
use crate::error::{Error, ErrorKind};
use crate::os::fork::Process;
use crate::os::queue::{Queue, SqPoll};
use crate::permit::{self, Permit};
use crate::pool::{Pinning, Pool};

const ENGINE_VARIABLE: &str = "COSY_ENGINE";
/// The kernel's limit.
const MAX_QUEUE_DEPTH: u32 = 32768;
const MAX_THREADS: usize = 1024;

/// Sets up a [`Ring`].
///
/// ```
/// let ring = cosy::Ring::builder().queue_depth(64).pool_bytes(4 << 20).build()?;
/// # Ok::<(), cosy::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct RingBuilder {
    engine: Option<Engine>,
    queue_depth: u32,
    pool_bytes: usize,
    sqpoll_idle: Option<Duration>,
    sqpoll_cpu: Option<u32>,
    threads: usize,
    limits: Limits,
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

    /// The threads that drive the runs of [`Ring::run`], from 1 (the default) to 1,024. Each starts
    /// when it is first needed.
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

    /// Makes the ring.
    ///
    /// # Errors
    ///
    /// A setting is invalid, or the engine that was asked for is not available.
    pub fn build(self) -> Result<Ring, Error> {
        let (setup, queue) = self.choose()?;
        Ring::with(setup, queue)
    }

    /// Makes a ring for this thread. See [`LocalRing::new`](crate::LocalRing::new).
    ///
    /// # Errors
    ///
    /// As for [`build`](Self::build).
    #[cfg(feature = "tokio")]
    pub fn build_local(self) -> Result<crate::LocalRing, Error> {
        let (setup, queue) = self.choose()?;
        crate::LocalRing::with(setup, queue)
    }

    fn check(&self) -> Result<(), Error> {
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

    fn queue(&self) -> io::Result<Queue> {
        let sqpoll = self.sqpoll_idle.map(|idle| SqPoll {
            idle_ms: idle.as_millis().clamp(1, u32::MAX.into()) as u32,
            cpu: self.sqpoll_cpu,
        });
        Queue::new(self.queue_depth, sqpoll)
    }

    /// Picks the engine, and keeps the queue with which it was tried.
    fn choose(mut self) -> Result<(Setup, Option<Queue>), Error> {
        self.check()?;
        if self.engine.is_none() {
            self.engine = engine_from_environment()?;
        }
        let (engine, queue, fallback) = match self.engine {
            Some(Engine::Syscall) => (Engine::Syscall, None, None),
            wanted => match (self.queue(), self.sqpoll_cpu) {
                (Err(error), Some(cpu)) if error.raw_os_error() == Some(libc::EINVAL) => {
                    let message = format!("cannot pin the SQPOLL thread to CPU {cpu}");
                    return Err(Error::from_io(ErrorKind::InvalidSetting, &message, &error));
                }
                (Err(error), _) => (Engine::Syscall, None, Some(no_uring(&error))),
                (Ok(queue), _) if wanted == Some(Engine::Uring) => {
                    (Engine::Uring, Some(queue), None)
                }
                (Ok(queue), _) => match permit::ask(queue.as_fd()) {
                    Ok(()) => (Engine::Kernel, Some(queue), None),
                    Err(reason) => (Engine::Uring, Some(queue), Some(reason)),
                },
            },
        };
        match (self.engine, fallback) {
            (Some(wanted), Some(reason)) => {
                Err(reason.in_context(&format!("the {wanted} engine is not available")))
            }
            (_, fallback) => {
                let setup = Setup {
                    engine,
                    fallback,
                    permit: Arc::new(Permit::new(self.engine.is_none())),
                    batches_waiting: AtomicUsize::new(0),
                    limits: self.limits,
                    threads: self.threads,
                    process: Process::current(),
                    settings: self,
                };
                Ok((setup, queue))
            }
        }
    }
}

fn engine_from_environment() -> Result<Option<Engine>, Error> {
    let name = std::env::var_os(ENGINE_VARIABLE).filter(|name| !name.is_empty());
    let engine = name.map(|name| name.to_string_lossy().parse()).transpose();
    engine.map_err(|error: Error| error.in_context(ENGINE_VARIABLE))
}

fn no_uring(error: &io::Error) -> Error {
    let message = match error.raw_os_error() {
        Some(libc::EPERM | libc::EACCES) => {
            "io_uring is forbidden, by a seccomp filter or the sysctl kernel.io_uring_disabled"
        }
        Some(libc::ENOSYS) => "io_uring is missing from the kernel or hidden by a seccomp filter",
        Some(libc::ENOMEM) => "io_uring found no memory for its queues (see ulimit -l)",
        _ => "io_uring cannot be set up",
    };
    Error::from_io(ErrorKind::Unavailable, message, error)
}

/// The settings of a ring whose engine has been chosen.
pub(crate) struct Setup {
    engine: Engine,
    fallback: Option<Error>,
    permit: Arc<Permit>,
    /// The batches whose next run waits for a window.
    pub(super) batches_waiting: AtomicUsize,
    pub(super) limits: Limits,
    pub(super) threads: usize,
    pub(super) process: Process,
    settings: RingBuilder,
}

impl Setup {
    pub(super) fn engine(&self) -> Engine {
        self.permit.lost().map_or(self.engine, |_| Engine::Uring)
    }

    pub(super) fn fallback_reason(&self) -> Option<&Error> {
        self.permit.lost().or(self.fallback.as_ref())
    }

    #[inline]
    pub(super) fn check_process(&self) -> Result<(), Error> {
        #[cold]
        fn forked() -> Error {
            let message = "the ring belongs to the parent process; make a new one after a fork";
            Error::new(ErrorKind::Unavailable, libc::ECHILD, message.into())
        }
        if self.process.is_current() {
            Ok(())
        } else {
            Err(forked())
        }
    }

    /// A driver, on `queue` or on a new one, and a pool whose windows it can use. Unless the engine
    /// was asked for, they do without what the process may no longer have.
    pub(super) fn equip(&self, queue: Option<Queue>) -> Result<(Driver, Pool), Error> {
        let optional = self.permit.optional;
        let queue = match queue {
            None if self.engine != Engine::Syscall => match self.settings.queue() {
                Err(_) if optional => None,
                made => Some(made.map_err(|error| no_uring(&error))?),
            },
            queue => queue,
        };
        let pinning = match queue.as_ref().filter(|_| self.engine() == Engine::Kernel) {
            Some(queue) => match permit::ask(queue.as_fd()) {
                Ok(()) => Some(Pinning::new(queue, self.permit.clone())),
                Err(error) if error.errno() == libc::EPERM && self.permit.lose() => None,
                Err(error) => return Err(error),
            },
            None => None,
        };
        let pinning = pinning.transpose().map_err(|error| cannot_set_up(&error))?;
        let driver = Driver::new(queue, self.permit.clone());
        let driver = driver.map_err(|error| cannot_set_up(&error))?;
        Ok((driver, Pool::new(self.settings.pool_bytes, pinning)))
    }

    /// A pool for runs that are interpreted.
    pub(super) fn plain_pool(&self) -> Pool {
        Pool::new(self.settings.pool_bytes, None)
    }
}

pub(super) fn cannot_set_up(error: &io::Error) -> Error {
    Error::from_io(ErrorKind::Unavailable, "cannot set up the ring", error)
}
