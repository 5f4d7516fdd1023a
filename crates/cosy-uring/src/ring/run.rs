//! The life of an async run, whichever thread drives it.

use std::cell::Cell;
use std::task::{Context, Poll, Waker, ready};

use super::host::{Host, Stage};
use super::supply::{Demand, Place};
use crate::compound::Compound;
use crate::engine::job::Job;
use crate::engine::leash::Parting;
use crate::error::{Error, ErrorKind};
use crate::stats::tally::Tally;

/// A task gives way after this many runs in a row that ended without a wait.
const RUNS_PER_TURN: u8 = 64;

thread_local! {
    static IMMEDIATE_RUNS: Cell<u8> = const { Cell::new(0) };
}

pub(super) struct Flight<'a, T, H: Host> {
    host: H,
    compound: Compound<'a, T>,
    stage: Stage,
    place: Option<Place>,
    /// That of a counted run, while it has a `place`.
    tally: Option<Box<Tally>>,
}

impl<'a, T, H: Host> Flight<'a, T, H> {
    #[inline]
    pub(super) fn new(host: H, compound: Compound<'a, T>) -> Self {
        Flight {
            host,
            compound,
            stage: Stage::Unstarted,
            place: None,
            tally: None,
        }
    }

    /// Whether the run is to take its data only inside a poll.
    #[inline]
    fn is_careful(&self) -> bool {
        let program = self.compound.call.program.loaded();
        program.is_ok_and(|program| program.profile.takes_once) && !self.compound.finish_on_drop
    }

    /// Ready once the run has started.
    #[inline]
    fn poll_start(&mut self, careful: bool, waker: &Waker) -> Poll<Result<(), Error>> {
        let (host, call, place) = (&mut self.host, &mut self.compound.call, &mut self.place);
        host.open(call.lease.as_deref())?;
        // The window that it has waited for is that of its first plan.
        let counts = place.map_or_else(|| host.setup().counts(), |_| self.tally.is_some());
        let (mut plan, defaults) = (host.plan(call, counts)?, host.setup().limits);
        let taken = host.supply(|supply| {
            if !careful {
                plan = plan.loaded(&supply.pool, &call.arguments)?;
            }
            let (need, deadline_ns) = (plan.need, call.limits.or(defaults).deadline_ns);
            match call.own_job(plan) {
                None => supply.take(Demand {
                    need,
                    deadline_ns,
                    place,
                    waker,
                }),
                own => Ok(own),
            }
        });
        let mut tally = None;
        if counts {
            tally = (self.tally.take()).or_else(|| plan.tally(call, &host.setup().ledger));
        }
        let Some(mut job) = taken? else {
            tally
                .iter_mut()
                .for_each(|it| it.has_waited_for_memory = true);
            self.tally = tally;
            return Poll::Pending;
        };
        if let Some(place) = place.take() {
            call.limits.end_by(place.deadline);
        }
        call.fill_in_task((plan, tally), &mut job, defaults, careful);
        Poll::Ready(self.start(job, !self.compound.finish_on_drop, waker))
    }

    #[inline(always)]
    fn start(&mut self, job: Box<Job>, may_borrow: bool, waker: &Waker) -> Result<(), Error> {
        match self.host.start(job, may_borrow, waker) {
            Ok(stage) => self.stage = stage,
            Err((job, error)) => {
                self.stage = Stage::Over;
                self.give_back(job);
                return Err(error);
            }
        }
        Ok(())
    }

    #[inline]
    pub(super) fn poll(&mut self, cx: &mut Context<'_>) -> Poll<Result<T, Error>> {
        self.host.setup().check_process()?;
        match self.stage {
            Stage::Unstarted => {
                // Between the end of a careful run and its result, the future could be dropped.
                let careful = self.is_careful();
                if careful {
                    ready!(give_way_if_due(cx));
                }
                ready!(self.poll_start(careful, cx.waker()))?;
                if matches!(self.stage, Stage::Running(_)) {
                    IMMEDIATE_RUNS.with(Cell::take);
                    return Poll::Pending;
                }
                IMMEDIATE_RUNS.with(|count| count.set(count.get() + 1));
                if !careful {
                    ready!(give_way_if_due(cx));
                }
            }
            Stage::Running(key) => {
                let job = ready!(self.host.poll_back(key, cx.waker()));
                match job.has_ended() {
                    true => self.stage = Stage::Back(job),
                    false => self.start(job, true, cx.waker())?,
                }
            }
            Stage::Back(_) | Stage::Over => {}
        }
        let result = match &mut self.stage {
            Stage::Back(job) => self.compound.finish(job),
            Stage::Running(_) => return Poll::Pending,
            _ => panic!("a run was polled after it had given its result"),
        };
        if let Stage::Back(job) = std::mem::replace(&mut self.stage, Stage::Over) {
            self.give_back(job);
        }
        Poll::Ready(result)
    }

    pub(super) async fn cancel(&mut self) -> Result<T, Error> {
        self.host.setup().check_process()?;
        match self.stage {
            Stage::Unstarted | Stage::Over => return Err(Error::canceled_outside_run()),
            Stage::Running(key) => _ = self.host.part(key, Parting::Cancel),
            Stage::Back(_) => {}
        }
        std::future::poll_fn(|cx| self.poll(cx)).await
    }

    pub(super) async fn detach(&mut self) -> Result<(), Error> {
        self.host.setup().check_process()?;
        self.compound.finish_on_drop = true;
        if matches!(self.stage, Stage::Unstarted) {
            std::future::poll_fn(|cx| self.poll_start(false, cx.waker())).await?;
        }
        self.let_go()
    }

    #[inline]
    fn give_back(&mut self, job: Box<Job>) {
        if let Some(job) = self.compound.call.reclaim(job) {
            self.host.give_back(job);
        }
    }

    /// Ends the future's part in the run, and with it the run's use of what that has borrowed.
    #[cold]
    fn let_go(&mut self) -> Result<(), Error> {
        if let Some(place) = self.place.take() {
            self.host.supply(|supply| supply.leave(place));
        }
        let (detached, mut complete) = (self.compound.finish_on_drop, true);
        let parting = if detached {
            Parting::Detach
        } else {
            Parting::Drop
        };
        let program = self.compound.call.program.loaded();
        let goes_on = detached || program.is_ok_and(|program| program.profile.undoes);
        // Whether any other run has ended by now is chance, which is not to decide about its lease.
        let returns_lease = self.is_careful() || matches!(self.stage, Stage::Back(_));
        loop {
            match std::mem::replace(&mut self.stage, Stage::Over) {
                Stage::Running(key) => {
                    if let Some(leash) = self.host.part(key, parting) {
                        complete &= leash.let_go(goes_on);
                    }
                    self.stage = self.host.abandon(key).map_or(Stage::Over, Stage::Back);
                }
                Stage::Back(job) if job.has_ended() && returns_lease => self.give_back(job),
                Stage::Back(job) if job.has_ended() => self.host.give_back(job),
                Stage::Back(mut job) => {
                    job.part(parting);
                    complete &= job.leash().let_go(goes_on);
                    self.start(job, false, Waker::noop())?;
                    if let Stage::Running(key) = self.stage {
                        self.stage = self.host.abandon(key).map_or(Stage::Over, Stage::Back);
                    }
                }
                Stage::Unstarted | Stage::Over if complete => return Ok(()),
                Stage::Unstarted | Stage::Over => {
                    let cause = "cannot hold a borrowed file: no fd is free".into();
                    return Err(Error::new(ErrorKind::Io, libc::EMFILE, cause));
                }
            }
        }
    }
}

impl<T, H: Host> Drop for Flight<'_, T, H> {
    #[inline]
    fn drop(&mut self) {
        if !matches!(self.stage, Stage::Over) && self.host.setup().check_process().is_ok() {
            let _ = self.let_go();
        }
    }
}

#[inline]
fn give_way_if_due(cx: &Context<'_>) -> Poll<()> {
    if IMMEDIATE_RUNS.get() < RUNS_PER_TURN {
        return Poll::Ready(());
    }
    IMMEDIATE_RUNS.set(0);
    cx.waker().wake_by_ref();
    Poll::Pending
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
            pub async fn cancel(mut self) -> Result<T, $crate::error::Error> {
                self.0.cancel().await
            }

            /// Starts the run if it has not started, and lets it go on alone for as long as the
            /// ring lives. Its result is discarded, and the files in it are closed.
            ///
            /// # Errors
            ///
            /// The run could not start.
            pub async fn detach(mut self) -> Result<(), $crate::error::Error> {
                self.0.detach().await
            }
        }

        impl<T> Future for $name<'_, T> {
            type Output = Result<T, $crate::error::Error>;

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
