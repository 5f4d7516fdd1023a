//! The life of an async run, whichever thread drives it.

use std::cell::Cell;
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};

use super::line::Place;
use crate::call::Call;
use crate::compound::Compound;
use crate::engine::driver::Key;
use crate::engine::job::Job;
use crate::error::Error;
use crate::lease::{Home, Lease};

/// A task gives way after this many runs that ended without a wait.
const RUNS_PER_TURN: u8 = 64;

thread_local! {
    static IMMEDIATE_RUNS: Cell<u8> = const { Cell::new(0) };
}

/// The ring of an async run.
pub(super) trait Host {
    /// Fails in a forked child, where no other method may be called.
    fn check_process(&self) -> Result<(), Error>;

    /// Starts a run, or queues at `place` for a window. The run's files are safe from then on.
    fn launch(
        &mut self,
        call: &mut Call<'_>,
        place: &mut Option<Place>,
        waker: &Waker,
    ) -> Result<Stage, Error>;

    /// Takes a window of `bytes` for a lease, or queues at `place` for one.
    fn window(
        &mut self,
        bytes: usize,
        place: &mut Option<Place>,
        waker: &Waker,
    ) -> Result<Option<Box<Job>>, Error>;

    /// Where such a window returns to.
    fn home(&self) -> Arc<dyn Home>;

    fn leave(&self, place: Place);

    fn poll_ended(&self, key: Key, waker: &Waker) -> Poll<Box<Job>>;

    fn cancel(&self, key: Key);

    /// Nobody will ask for the run's result.
    fn abandon(&self, key: Key);

    fn give_back(&self, job: Box<Job>);
}

pub(super) enum Stage {
    Unstarted,
    Running(Key),
    Ended(Box<Job>),
    Over,
}

pub(super) struct Flight<'a, T, H: Host> {
    host: H,
    compound: Compound<'a, T>,
    stage: Stage,
    place: Option<Place>,
}

impl<'a, T, H: Host> Flight<'a, T, H> {
    #[inline]
    pub(super) fn new(host: H, compound: Compound<'a, T>) -> Self {
        Flight {
            host,
            compound,
            stage: Stage::Unstarted,
            place: None,
        }
    }

    /// Ready once the run has started.
    #[inline]
    pub(super) fn poll_start(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), Error>> {
        self.host.check_process()?;
        if matches!(self.stage, Stage::Unstarted) {
            let call = &mut self.compound.call;
            self.stage = self.host.launch(call, &mut self.place, cx.waker())?;
            if matches!(self.stage, Stage::Unstarted) {
                return Poll::Pending;
            }
            self.leave();
        }
        Poll::Ready(Ok(()))
    }

    #[inline]
    pub(super) fn poll(&mut self, cx: &mut Context<'_>) -> Poll<Result<T, Error>> {
        let fresh = matches!(self.stage, Stage::Unstarted);
        ready!(self.poll_start(cx))?;
        match self.stage {
            Stage::Running(_) if fresh => return Poll::Pending,
            Stage::Running(key) => {
                self.stage = Stage::Ended(ready!(self.host.poll_ended(key, cx.waker())));
            }
            _ if fresh && should_give_way() => {
                cx.waker().wake_by_ref();
                return Poll::Pending;
            }
            _ => {}
        }
        let Stage::Ended(job) = &mut self.stage else {
            panic!("a run was polled after it had given its result");
        };
        let result = self.compound.finish(job);
        if let Stage::Ended(job) = std::mem::replace(&mut self.stage, Stage::Over) {
            self.give_back(job);
        }
        Poll::Ready(result)
    }

    pub(super) async fn cancel(&mut self) -> Result<T, Error> {
        self.host.check_process()?;
        match self.stage {
            Stage::Unstarted | Stage::Over => return Err(Error::canceled_outside_run()),
            Stage::Running(key) => self.host.cancel(key),
            Stage::Ended(_) => {}
        }
        std::future::poll_fn(|cx| self.poll(cx)).await
    }

    pub(super) async fn detach(&mut self) -> Result<(), Error> {
        self.compound.finish_on_drop = true;
        std::future::poll_fn(|cx| self.poll_start(cx)).await
    }

    #[inline]
    fn give_back(&mut self, job: Box<Job>) {
        if let Some(job) = self.compound.call.reclaim(job) {
            self.host.give_back(job);
        }
    }

    #[inline]
    fn leave(&mut self) {
        if let Some(place) = self.place.take() {
            self.host.leave(place);
        }
    }

    #[cold]
    fn give_up(&mut self) {
        if self.host.check_process().is_err() {
            return;
        }
        self.leave();
        match std::mem::replace(&mut self.stage, Stage::Over) {
            Stage::Running(key) => {
                if !self.compound.finish_on_drop {
                    self.host.cancel(key);
                }
                self.host.abandon(key);
            }
            Stage::Ended(job) => self.give_back(job),
            Stage::Unstarted | Stage::Over => {}
        }
    }
}

impl<T, H: Host> Drop for Flight<'_, T, H> {
    #[inline]
    fn drop(&mut self) {
        if !matches!(self.stage, Stage::Over) {
            self.give_up();
        }
    }
}

/// Waits for a buffer of `len` bytes from the pool of `host`.
pub(super) async fn lease<H: Host>(host: H, len: usize) -> Result<Lease, Error> {
    struct InLine<H: Host>(H, Option<Place>);
    impl<H: Host> Drop for InLine<H> {
        fn drop(&mut self) {
            if let Some(place) = self.1.filter(|_| self.0.check_process().is_ok()) {
                self.0.leave(place);
            }
        }
    }
    let (bytes, mut in_line) = (Lease::window_bytes(len)?, InLine(host, None));
    std::future::poll_fn(|cx| {
        let InLine(host, place) = &mut in_line;
        host.check_process()?;
        match host.window(bytes, place, cx.waker())? {
            Some(job) => Poll::Ready(Ok(Lease::new(job, bytes, host.home()))),
            None => Poll::Pending,
        }
    })
    .await
}

#[inline]
fn should_give_way() -> bool {
    let count = IMMEDIATE_RUNS.get().wrapping_add(1);
    IMMEDIATE_RUNS.set(count);
    count.is_multiple_of(RUNS_PER_TURN)
}

/// Gives a public wrapper of a [`Flight`] its methods.
macro_rules! run_future {
    ($name:ident) => {
        impl<T> $name<'_, T> {
            /// Cancels the run and waits until it has ended, its undo blocks included. Its mutable
            /// arguments then hold what it had written.
            ///
            /// # Errors
            ///
            /// [`Canceled`](crate::ErrorKind::Canceled), unless the run ended first: then this is
            /// its own result.
            pub async fn cancel(mut self) -> Result<T, $crate::Error> {
                self.0.cancel().await
            }

            /// Starts the run if it has not started, and lets it go on alone for as long as the
            /// ring lives. Its result is discarded, and the files in it are closed.
            ///
            /// # Errors
            ///
            /// The run could not start.
            pub async fn detach(mut self) -> Result<(), $crate::Error> {
                self.0.detach().await
            }
        }

        impl<T> Future for $name<'_, T> {
            type Output = Result<T, $crate::Error>;

            #[inline]
            fn poll(
                self: std::pin::Pin<&mut Self>,
                cx: &mut std::task::Context<'_>,
            ) -> Poll<Self::Output> {
                self.get_mut().0.poll(cx)
            }
        }

        impl<T> std::fmt::Debug for $name<'_, T> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    };
}

pub(super) use run_future;

/// The owner's side of a started run.
#[derive(Default)]
pub(super) enum Waiter {
    /// Nobody waits.
    #[default]
    Gone,
    Waiting(Waker),
    Served(Box<Job>),
}

impl Waiter {
    /// Takes the job, or else waits for it. A waker that is replaced goes to `stale`, to be dropped
    /// after unlocking.
    #[inline]
    pub(super) fn poll(&mut self, waker: &Waker, stale: &mut Option<Waker>) -> Poll<Box<Job>> {
        match std::mem::take(self) {
            Waiter::Served(job) => return Poll::Ready(job),
            Waiter::Waiting(old) if old.will_wake(waker) => *self = Waiter::Waiting(old),
            Waiter::Waiting(old) => (*self, *stale) = (Waiter::Waiting(waker.clone()), Some(old)),
            Waiter::Gone => *self = Waiter::Waiting(waker.clone()),
        }
        Poll::Pending
    }
}
