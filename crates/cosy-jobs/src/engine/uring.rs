//! `io_uring`: an SQE for each I/O, used as fio uses it.

use std::fs::File;

use anyhow::{Context, Result};

use crate::config::Spec;
use crate::meter::{Times, now};
use crate::os::PAGE;
use crate::os::queue::Queue;
use crate::pass::{END_OF_FILE, Engine, Pass};
use crate::sequence::{Io, Operation};

/// An I/O in flight.
#[derive(Clone, Copy)]
struct Flight {
    io: Io,
    made: u64,
    issued: u64,
    moved: u32,
}

pub struct Uring<'a> {
    queue: Queue<'a>,
    /// By cell.
    flights: Vec<Option<Flight>>,
    vacant: Vec<usize>,
    unsubmitted: Vec<usize>,
    /// The I/Os in a submission, and those that are reaped together.
    batch: usize,
    harvest: usize,
    is_timed: bool,
}

impl<'a> Uring<'a> {
    pub fn new(spec: &Spec, files: &'a [File]) -> Result<Self> {
        let (options, depth) = (&spec.options, spec.depth());
        let cell_bytes = (spec.longest() as usize).next_multiple_of(PAGE);
        let mut queue = Queue::new(files, depth, cell_bytes).context("cannot set up io_uring")?;
        (0..depth).for_each(|cell| fastrand::fill(queue.cell(cell)));
        if options.fixedbufs {
            let registered = queue.register_cells();
            registered.context("fixedbufs: cannot lock the buffers (see ulimit -l)")?;
        }
        if options.registerfiles {
            queue.register_files().context("registerfiles")?;
        }
        Ok(Uring {
            queue,
            flights: vec![None; depth],
            vacant: (0..depth).rev().collect(),
            unsubmitted: Vec::new(),
            batch: match options.iodepth_batch {
                0 => depth,
                batch => batch as usize,
            },
            harvest: options.iodepth_batch_complete as usize,
            is_timed: !options.gtod_reduce,
        })
    }

    #[inline]
    fn time(&self) -> u64 {
        if self.is_timed { now() } else { 0 }
    }

    /// Queues what is left of `flight`.
    #[inline]
    fn push(&mut self, cell: usize, flight: Flight) {
        let Flight { io, moved, .. } = flight;
        let (rest, offset) = (moved..io.len, io.offset + u64::from(moved));
        match io.operation {
            Operation::Read => self.queue.read(cell, io.file, rest, offset),
            Operation::Write => self.queue.write(cell, io.file, rest, offset),
            Operation::Fsync => self.queue.sync(cell, io.file, false),
            Operation::Fdatasync => self.queue.sync(cell, io.file, true),
        }
        self.flights[cell] = Some(flight);
    }

    #[inline]
    fn start(&mut self, cell: usize, io: Io, pass: &mut Pass<'_>) {
        if io.operation == Operation::Write {
            let block = &mut self.queue.cell(cell)[..io.len as usize];
            pass.content.prepare(block, io.offset);
        }
        let made = self.time();
        let flight = Flight {
            io,
            made,
            issued: made,
            moved: 0,
        };
        self.push(cell, flight);
        self.unsubmitted.push(cell);
        let depth = self.flights.len() - self.vacant.len();
        pass.meter.stats.started(1, depth);
    }

    #[inline]
    fn submit(&mut self, pass: &mut Pass<'_>) -> Result<()> {
        if self.unsubmitted.is_empty() {
            return Ok(());
        }
        self.queue.enter(0)?;
        pass.meter.stats.submitted(self.unsubmitted.len());
        let issued = self.time();
        for cell in self.unsubmitted.drain(..) {
            if let Some(flight) = &mut self.flights[cell] {
                flight.issued = issued;
            }
        }
        Ok(())
    }

    /// Takes no more than it has to, so that the queue is refilled at once and stays deep.
    #[inline]
    fn reap(&mut self, pass: &mut Pass<'_>) -> Result<()> {
        let wanted = self.harvest.min(self.flights.len() - self.vacant.len());
        if self.queue.completions() < wanted {
            self.queue.enter(wanted)?;
        }
        let (ended, mut count) = (now(), 0);
        while count < wanted
            && let Some((cell, result)) = self.queue.completion()
        {
            let mut flight = self.flights[cell].take().expect("the cell was in flight");
            let (io, made, issued) = (flight.io, Some(flight.made), flight.issued);
            flight.moved += result.max(0) as u32;
            match result {
                ..0 => pass.fail(&io, -result),
                _ if flight.moved == io.len => {
                    let issued = if self.is_timed { issued } else { ended };
                    let times = Times {
                        made,
                        issued,
                        ended,
                    };
                    pass.complete(&io, times, self.queue.cell(cell));
                }
                0 => pass.fail(&io, END_OF_FILE),
                _ => {
                    pass.meter.stats.transfers[io.operation as usize].short_ios += 1;
                    self.push(cell, flight);
                    continue;
                }
            }
            self.vacant.push(cell);
            count += 1;
        }
        pass.meter.stats.completed(count);
        Ok(())
    }
}

impl Engine for Uring<'_> {
    fn run(&mut self, pass: &mut Pass<'_>) -> Result<()> {
        loop {
            while let Some(&cell) = self.vacant.last()
                && let Some(io) = pass.next()
            {
                self.vacant.pop();
                self.start(cell, io, pass);
                if self.unsubmitted.len() >= self.batch {
                    self.submit(pass)?;
                }
            }
            self.submit(pass)?;
            if self.vacant.len() == self.flights.len() {
                return Ok(());
            }
            self.reap(pass)?;
        }
    }
}
