//! `io_submit_mode=offload`: the job's thread keeps the schedule, and `iodepth` helper threads each
//! do one I/O at a time on an ioengine of their own.

use std::collections::VecDeque;
use std::fs::File;
use std::mem::take;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::{self, Scope};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};

use crate::config::Job;
use crate::crew::Halt;
use crate::engine;
use crate::layout::Layout;
use crate::meter::Times;
use crate::os::now;
use crate::pass::{Engine, Failure, Pass};
use crate::sequence::{Io, Sequence};

/// What each helper works with.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub job: &'a Job,
    pub layout: &'a Layout,
    pub files: &'a [File],
    pub cosy: Option<cosy::Engine>,
    pub halt: Halt<'a>,
}

struct Order {
    io: Io,
    made: u64,
    /// As the job's pass has them.
    checks: bool,
    generation: u64,
}

/// A helper sends one when it is ready, and one for each order.
#[derive(Default)]
struct Receipt {
    helper: usize,
    /// `None` if the job ended first, or the I/O failed.
    done: Option<(Io, Times)>,
    short_ios: u64,
    compounds: u64,
    failure: Option<Failure>,
}

/// The helpers end when this is dropped.
pub struct Offload {
    orders: Vec<Sender<Order>>,
    receipts: Receiver<Receipt>,
    idle: Vec<usize>,
}

impl Offload {
    pub fn new<'a>(scope: &'a Scope<'a, '_>, site: Site<'a>) -> Result<Offload> {
        let (sender, receipts) = channel();
        let mut orders = Vec::new();
        for helper in 0..site.job.spec.depth() {
            let (sender, (order, inbox)) = (sender.clone(), channel());
            let work = move || {
                let served = catch_unwind(AssertUnwindSafe(|| serve(site, helper, inbox, &sender)));
                if let Err(error) = served.unwrap_or_else(|_| Err(anyhow!("a helper panicked"))) {
                    let _ = sender.send(Receipt {
                        helper,
                        failure: Some(error.into()),
                        ..Receipt::default()
                    });
                }
            };
            let spawned = thread::Builder::new().spawn_scoped(scope, work);
            spawned.context("io_submit_mode=offload: cannot start a thread")?;
            if let Some(failure) = receipts.recv()?.failure {
                return Err(failure.error);
            }
            orders.push(order);
        }
        Ok(Offload {
            idle: (0..orders.len()).collect(),
            orders,
            receipts,
        })
    }

    fn settle(&mut self, receipt: Receipt, pass: &mut Pass<'_>) {
        self.idle.push(receipt.helper);
        pass.meter.stats.compounds += receipt.compounds;
        pass.meter.stats.completed(1);
        if let Some((io, times)) = receipt.done {
            pass.count(&io, times);
            if let Some(transfers) = pass.meter.stats.transfers.get_mut(io.operation as usize) {
                transfers.short_ios += receipt.short_ios;
            }
        }
        pass.meter.tick(now());
        pass.failure = pass.failure.take().or(receipt.failure);
    }
}

impl Engine for Offload {
    fn run(&mut self, pass: &mut Pass<'_>) -> Result<()> {
        loop {
            while let Some(&helper) = self.idle.last()
                && let Some(io) = pass.next()
            {
                let order = Order {
                    io,
                    made: now(),
                    checks: pass.checks,
                    generation: pass.content.generation,
                };
                let sent = self.orders[helper].send(order);
                sent.map_err(|_| anyhow!("a helper has ended"))?;
                self.idle.pop();
                let depth = self.orders.len() - self.idle.len();
                pass.meter.stats.started(1, depth);
                pass.meter.stats.submitted(1);
            }
            if self.idle.len() == self.orders.len() {
                return Ok(());
            }
            // This is the point of the mode: what is due does not wait for what is in flight.
            let receipt = match pass.due().filter(|_| !self.idle.is_empty()) {
                Some(due) => {
                    let patience = Duration::from_nanos(due.saturating_sub(now()));
                    self.receipts.recv_timeout(patience).ok()
                }
                None => Some(self.receipts.recv()?),
            };
            if let Some(receipt) = receipt {
                self.settle(receipt, pass);
            }
        }
    }
}

fn serve(
    site: Site<'_>,
    helper: usize,
    orders: Receiver<Order>,
    receipts: &Sender<Receipt>,
) -> Result<()> {
    let Site { job, layout, .. } = site;
    let mut engine = engine::new(&job.spec, site.files, site.cosy)?;
    let mut pass = Pass::new(job, layout, Sequence::without_files(job, layout), site.halt);
    // The job's own thread keeps the time.
    pass.meter.deadline = u64::MAX;
    let mut receipt = Receipt {
        helper,
        ..Receipt::default()
    };
    // The job has ended if either channel is closed.
    while receipts.send(receipt).is_ok()
        && let Ok(order) = orders.recv()
    {
        (pass.checks, pass.content.generation) = (order.checks, order.generation);
        pass.listed
            .get_or_insert_with(VecDeque::new)
            .push_back(order.io);
        engine.run(&mut pass)?;
        let stats = &mut pass.meter.stats;
        let from_order = |times| Times {
            made: Some(order.made),
            ..times
        };
        receipt = Receipt {
            helper,
            done: pass.last.take().map(|times| (order.io, from_order(times))),
            short_ios: (stats.transfers.iter_mut().map(|t| take(&mut t.short_ios))).sum(),
            compounds: take(&mut stats.compounds),
            failure: pass.failure.take(),
        };
    }
    Ok(())
}
