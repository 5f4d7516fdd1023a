//! What running jobs know of each other: `wait_for`, `flow` and `exitall`.

use std::cell::Cell;
use std::collections::HashMap;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};

use crate::config::{Exit, Job};
use crate::interrupt::Interrupt;

pub struct Crew<'a> {
    jobs: &'a [Job],
    interrupt: &'a Interrupt,
    /// One for each job.
    states: Vec<State>,
    /// By `flow_id`.
    flows: HashMap<u64, Flow>,
    /// As in fio, `exitall` in one job holds for all.
    exits_together: bool,
}

#[derive(Default)]
struct State {
    has_started: AtomicBool,
    has_ended: AtomicBool,
    is_dismissed: AtomicBool,
}

/// The sums over the jobs that are in a flow.
#[derive(Default)]
struct Flow {
    weight: AtomicU64,
    ios: AtomicU64,
}

/// Whether a job has been told to end, by a signal or by another job.
#[derive(Clone, Copy)]
pub struct Halt<'a> {
    interrupt: &'a Interrupt,
    is_dismissed: &'a AtomicBool,
}

impl Halt<'_> {
    #[inline]
    pub fn is_due(self) -> bool {
        self.interrupt.has_come() || self.is_dismissed.load(Relaxed)
    }
}

impl<'a> Crew<'a> {
    pub fn new(jobs: &'a [Job], interrupt: &'a Interrupt) -> Self {
        let flow = |job: &Job| (job.spec.options.flow_id, Flow::default());
        Crew {
            jobs,
            interrupt,
            states: jobs.iter().map(|_| State::default()).collect(),
            flows: jobs.iter().map(flow).collect(),
            exits_together: jobs.iter().any(|job| job.spec.options.exitall),
        }
    }

    /// A job is in its flow from now on, so the members of a wave are made before any starts. One
    /// with `wait_for` joins when it starts, or it would hold up the job that it waits for.
    pub fn member(&'a self, job: &'a Job) -> Member<'a> {
        let member = Member {
            crew: self,
            job,
            state: &self.states[job.number as usize - 1],
            flow: &self.flows[&job.spec.options.flow_id],
            weight: Cell::new(0),
            ios: Cell::new(0),
        };
        if job.awaited.is_empty() {
            member.join_flow();
        }
        member
    }
}

/// One job's place in the crew. The job has ended when this is dropped.
pub struct Member<'a> {
    crew: &'a Crew<'a>,
    job: &'a Job,
    state: &'a State,
    flow: &'a Flow,
    /// What it has added to the flow's sums.
    weight: Cell<u64>,
    ios: Cell<u64>,
}

impl<'a> Member<'a> {
    pub fn halt(&self) -> Halt<'a> {
        Halt {
            interrupt: self.crew.interrupt,
            is_dismissed: &self.state.is_dismissed,
        }
    }

    /// Whether all that the job waits for have ended.
    pub fn may_start(&self) -> bool {
        let mut awaited = self.crew.states[self.job.awaited.clone()].iter();
        awaited.all(|state| state.has_ended.load(Acquire))
    }

    pub fn start(&self) {
        self.state.has_started.store(true, Relaxed);
        self.join_flow();
    }

    fn join_flow(&self) {
        let weight = self.job.spec.options.flow;
        let added = weight - self.weight.replace(weight);
        self.flow.weight.fetch_add(added, Relaxed);
    }

    /// Whether the job has had more than its share of the flow's I/Os, the next one included. That
    /// never holds for all jobs at once.
    pub fn is_ahead(&self) -> bool {
        let (weight, ios) = (self.flow.weight.load(Relaxed), self.flow.ios.load(Relaxed));
        u128::from(self.ios.get()) * u128::from(weight)
            > u128::from(self.weight.get()) * u128::from(ios + 1)
    }

    pub fn count_io(&self) {
        self.ios.set(self.ios.get() + 1);
        self.flow.ios.fetch_add(1, Relaxed);
    }

    /// Tells other jobs to end too, if the options ask for that.
    pub fn finish(&self, has_failed: bool) {
        let options = &self.job.spec.options;
        if !(self.crew.exits_together || has_failed && options.exitall_on_error) {
            return;
        }
        for (job, state) in self.crew.jobs.iter().zip(&self.crew.states) {
            let is_meant = match options.exit_what {
                Exit::Group => job.group == self.job.group,
                Exit::Running => state.has_started.load(Relaxed),
                Exit::All => true,
            };
            state.is_dismissed.fetch_or(is_meant, Relaxed);
        }
    }
}

impl Drop for Member<'_> {
    fn drop(&mut self) {
        self.flow.weight.fetch_sub(self.weight.get(), Relaxed);
        self.flow.ios.fetch_sub(self.ios.get(), Relaxed);
        self.state.has_ended.store(true, Release);
    }
}
