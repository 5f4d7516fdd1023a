//! The choice of a ring's engine, and what each thread that drives its runs is equipped with.

use std::io;
use std::os::fd::AsFd;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use super::builder::RingBuilder;
use crate::engine::Engine;
use crate::engine::driver::state::Driver;
use crate::error::{Error, ErrorKind};
use crate::limits::Limits;
use crate::os::fork::Process;
use crate::os::queue::Queue;
use crate::permit::{self, Permit};
use crate::pool::Pool;
use crate::pool::pinning::Pinning;
use crate::stats::ledger::Ledger;
use crate::stats::tally::Tally;

const ENGINE_VARIABLE: &str = "COSY_ENGINE";

/// The settings of a ring whose engine has been chosen.
pub(crate) struct Setup {
    engine: Engine,
    fallback: Option<Error>,
    permit: Arc<Permit>,
    /// The batches whose next run waits for a window.
    pub(super) batches_waiting: AtomicUsize,
    pub(super) ledger: Arc<Ledger>,
    pub(super) limits: Limits,
    pub(super) threads: usize,
    pub(super) process: Process,
    settings: RingBuilder,
}

impl Setup {
    /// Picks the engine, and keeps the queue with which it was tried.
    pub(super) fn choose(mut settings: RingBuilder) -> Result<(Setup, Option<Queue>), Error> {
        settings.check()?;
        if settings.engine.is_none() {
            settings.engine = engine_from_environment()?;
        }
        let (engine, queue, fallback) = match settings.engine {
            Some(Engine::Syscall) => (Engine::Syscall, None, None),
            wanted => match (settings.queue(), settings.sqpoll_cpu) {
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
        match (settings.engine, fallback) {
            (Some(wanted), Some(reason)) => {
                Err(reason.in_context(&format!("the {wanted} engine is not available")))
            }
            (_, fallback) => {
                let setup = Setup {
                    engine,
                    fallback,
                    permit: Arc::new(Permit::new(settings.engine.is_none())),
                    batches_waiting: AtomicUsize::new(0),
                    ledger: Arc::new(Ledger::new()),
                    limits: settings.limits,
                    threads: settings.threads,
                    process: Process::current(),
                    settings,
                };
                Ok((setup, queue))
            }
        }
    }

    pub(super) fn engine(&self) -> Engine {
        self.permit.lost().map_or(self.engine, |_| Engine::Uring)
    }

    pub(super) fn fallback_reason(&self) -> Option<&Error> {
        self.permit.lost().or(self.fallback.as_ref())
    }

    /// Whether a run that starts now is to be counted.
    #[inline(always)]
    pub(super) fn counts(&self) -> bool {
        Tally::is_wanted(&self.ledger)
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

    /// A pool for runs outside the kernel.
    pub(super) fn plain_pool(&self) -> Pool {
        Pool::new(self.settings.pool_bytes, None)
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

pub(super) fn cannot_set_up(error: &io::Error) -> Error {
    Error::from_io(ErrorKind::Unavailable, "cannot set up the ring", error)
}
