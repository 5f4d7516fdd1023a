//! A job as the user-space engines take it: how each kind of thread drives its runner.

use cosy_isa::Reason;
use cosy_isa::machine::{Failure, Regions};

use super::job::{Job, Phase};
use super::leash::Parting;
use super::pause::{Context, Pause};
use super::runner::{Runner, Surroundings};
use super::staging::Room;
use super::strands::table::Strands;
use crate::error::{Error, ErrorKind};
use crate::os::clock::{NEVER, now};
use crate::os::request::Request;
use crate::os::syscalls;
use crate::sync::ticket::Ticket;
use crate::trace::Tracer;

impl Job {
    /// Takes the run to its end in this thread, or to where its strands need a driver. Those of a
    /// cancelled run never do.
    pub(crate) fn run_blocking(&mut self, mut tracer: Option<Tracer<'_>>) {
        if self.has_ended() {
            return;
        }
        self.hold_files();
        self.begin();
        let leash = (self.limits.deadline_ns != 0).then(|| self.leash().clone());
        let time = self.parts().0.alarm_time();
        let _stay = leash.as_ref().map(|leash| leash.stay(time));
        loop {
            let (fd, events) = match self.go_on(Context::Caller, &mut tracer) {
                Pause::Ended | Pause::Strands => return,
                Pause::Poll(interest) => (interest.fd, interest.events),
                Pause::Sleep => (-1, 0),
                Pause::Ticket => {
                    self.ticket().sleep(self.wake_time());
                    continue;
                }
                _ => continue,
            };
            let until = Some(self.wake_time()).filter(|&time| time != NEVER);
            match syscalls::poll(fd, events, until.map(|time| time.saturating_sub(now()))) {
                Ok(_) | Err(libc::EINTR) => {}
                Err(errno) => self.fail_step(errno),
            }
        }
    }

    /// Does as much as a poll of the run's future can do, unless the run is for the kernel.
    pub(crate) fn try_in_task(&mut self) -> Option<Pause> {
        (self.has_ended() || !self.is_for_kernel()).then(|| self.advance(Context::Task))
    }

    /// Lets the run go on after its caller has got control back. Unless it `may_borrow` from its
    /// future, it can also outlive that.
    #[inline]
    pub(crate) fn secure_files(&mut self, may_borrow: bool) -> Result<(), Error> {
        match self.slots.has_borrows() {
            true => self.secure_borrows(may_borrow),
            false => Ok(()),
        }
    }

    #[inline(never)]
    fn secure_borrows(&mut self, may_borrow: bool) -> Result<(), Error> {
        match self.slots.secure_borrows(may_borrow) {
            Ok(loans) if loans.is_empty() => {}
            Ok(loans) => self.leash().set_loans(loans),
            Err(cause) => {
                // The steps so far may have armed undo blocks, and the borrows still hold.
                self.part(Parting::Cancel);
                self.run_blocking(None);
                let what = "cannot hold a borrowed file";
                return Err(Error::from_io(ErrorKind::Io, what, &cause));
            }
        }
        self.update_fds();
        Ok(())
    }

    /// Advances the run, which has begun, for as long as it has use for a thread that may block.
    pub(crate) fn advance_on_worker(&mut self) -> Pause {
        let leash = self.leash().clone();
        let _stay = leash.stay(self.parts().0.alarm_time());
        self.advance(Context::Worker)
    }

    /// Advances the run until it ends or cannot go on in `context`.
    #[inline(never)]
    pub(crate) fn advance(&mut self, context: Context) -> Pause {
        let pause = self.go_on(context, &mut None);
        // From now on others may be in flight beside it.
        self.slots.expects_hits = false;
        pause
    }

    #[inline(always)]
    fn go_on(&mut self, context: Context, tracer: &mut Option<Tracer<'_>>) -> Pause {
        if self.has_ended() {
            return Pause::Ended;
        }
        self.begin();
        let frame = self.frame;
        let (runner, strands, mut around) = self.all_parts();
        let advanced = match around.program.profile.has_strands {
            false => runner.advance(&mut around, context, tracer),
            true => {
                let strands = strands.get_or_insert_with(Strands::new);
                strands.advance(runner, &mut around, context, tracer)
            }
        };
        let outcome = match advanced {
            Ok(outcome) => outcome,
            Err(pause) => return pause,
        };
        self.sharing.held.abandon();
        let (_, mut record) = frame.split(self.window.bytes());
        let results = self.runner.as_ref().map_or(&[][..], |it| it.results());
        for (index, &value) in results.iter().enumerate() {
            record.set_value(index, value);
        }
        match outcome {
            Ok(files) if files.is_empty() => {}
            Ok(files) => self.result_files = files,
            Err(failure) => {
                self.failure = Some(failure);
                self.sharing.recover();
            }
        }
        self.slots.close_made_by_run();
        self.phase = Phase::Ended;
        Pause::Ended
    }

    #[inline(always)]
    fn begin(&mut self) {
        if self.phase == Phase::Unstarted {
            self.open_slices();
            let (frame, (_, record)) = (self.frame, self.frame.split(self.window.bytes()));
            let runner = self.runner.get_or_insert_with(Runner::new);
            runner.begin(
                &record,
                frame.value_count.into(),
                self.limits,
                self.compiled,
            );
            self.phase = Phase::Running;
        }
    }

    #[inline]
    fn parts(&mut self) -> (&mut Runner, Surroundings<'_>) {
        let (runner, _, around) = self.all_parts();
        (runner, around)
    }

    #[inline]
    fn all_parts(
        &mut self,
    ) -> (
        &mut Box<Runner>,
        &mut Option<Box<Strands>>,
        Surroundings<'_>,
    ) {
        let program = self.program.as_ref().expect("the job has been filled");
        let (window, data) = (self.window.region(0, u64::MAX), program.verified.data());
        let around = Surroundings {
            program,
            code: self.compiled.map(|compiled| compiled.code),
            // SAFETY: the window is the job's, which stays borrowed. The slices are parts of it, or
            // else are the caller's for as long as `is_in_place` says so. The job has a count
            // on each memory, and whoever passed that has vouched for the program's use of it.
            regions: unsafe {
                Regions::with_arguments(window, data, &self.slices)
                    .with_shared(&self.sharing.regions)
            },
            room: (self.compiled.filter(|_| self.is_in_place)).map(|it| Room {
                frame: self.frame,
                slices: it.slices,
            }),
            slots: &mut self.slots,
            held: &mut self.sharing.held,
            tally: self.tally.as_deref_mut(),
        };
        (
            self.runner.get_or_insert_with(Runner::new),
            &mut self.strands,
            around,
        )
    }

    /// The request that the run has paused for.
    #[inline]
    pub(crate) fn request(&self) -> &Request {
        &self
            .runner
            .as_ref()
            .expect("the run has begun")
            .scratch
            .request
    }

    /// The ticket that the run has paused for.
    pub(crate) fn ticket(&self) -> &Ticket {
        let ticket = self
            .runner
            .as_ref()
            .and_then(|it| it.scratch.ticket.as_ref());
        ticket.expect("the step has taken a ticket")
    }

    /// Takes the completion of the request that the run has paused for.
    pub(crate) fn complete_request(&mut self, result: i32) {
        let (runner, mut around) = self.parts();
        runner.complete_request(&mut around, result);
    }

    /// Fails the step that the run has paused for.
    pub(crate) fn fail_step(&mut self, errno: i32) {
        let (runner, mut around) = self.parts();
        let due = runner.due.expect("the run has paused for a step");
        runner.end_step(&due, Err(errno), &mut around);
    }

    /// When a paused run has to be advanced again, whatever it waits for.
    #[inline]
    pub(crate) fn wake_time(&self) -> u64 {
        let running = self
            .runner
            .as_ref()
            .filter(|_| self.phase == Phase::Running);
        running.map_or(NEVER, |runner| runner.wake_time())
    }

    /// The same for a run that has paused for its strands, which have times of their own.
    #[inline]
    pub(super) fn deadline_of_strands(&mut self) -> u64 {
        let is_working = self.strands().is_working();
        let runner = self.runner.as_ref().filter(|_| is_working);
        runner.map_or(NEVER, |runner| runner.deadline)
    }

    /// Tells a run that the kernel does not have what its owner wants.
    pub(crate) fn part(&mut self, parting: Parting) {
        if self.phase == Phase::Unstarted && parting != Parting::Detach {
            let (reason, errno) = (Reason::Canceled, libc::ECANCELED);
            self.failure = Some(Failure {
                index: 0,
                reason,
                errno,
                detail: 0,
                bound: 0,
            });
            self.phase = Phase::Ended;
        }
        self.leash().pull(parting);
    }
}
