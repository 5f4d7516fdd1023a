//! `io_uring` and `libaio`: a request for each I/O, submitted and reaped as fio does it.

use std::fs::File;

use anyhow::Result;
use rustix::fs::{fdatasync, fsync};

use super::backend::Backend;
use crate::config::Spec;
use crate::content;
use crate::meter::Times;
use crate::os::PAGE;
use crate::os::now;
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

pub struct Queued<'a, B> {
    backend: B,
    files: &'a [File],
    /// By cell.
    flights: Vec<Option<Flight>>,
    vacant: Vec<usize>,
    unsubmitted: Vec<usize>,
    /// The I/Os in a submission.
    batch: usize,
    /// The least and the most that are reaped together.
    harvest: (usize, usize),
    /// What a full queue drains to.
    low: usize,
    is_timed: bool,
}

impl<'a, B: Backend<'a>> Queued<'a, B> {
    pub fn new(spec: &Spec, files: &'a [File]) -> Result<Self> {
        let (options, depth) = (&spec.options, spec.engine_depth());
        let cell_bytes = (spec.longest() as usize).next_multiple_of(PAGE);
        let mut backend = B::set_up(spec, files, cell_bytes)?;
        (0..depth).for_each(|cell| content::fill(backend.buffer(cell), options));
        let or_depth = |count: u64| if count == 0 { depth } else { count as usize };
        let least = options.iodepth_batch_complete as usize;
        let most = options.iodepth_batch_complete_max as usize;
        Ok(Queued {
            backend,
            files,
            flights: vec![None; depth],
            vacant: (0..depth).rev().collect(),
            unsubmitted: Vec::new(),
            batch: or_depth(options.iodepth_batch),
            harvest: (least, most.max(least)),
            low: or_depth(options.iodepth_low),
            is_timed: !options.gtod_reduce,
        })
    }

    #[inline]
    fn in_flight(&self) -> usize {
        self.flights.len() - self.vacant.len()
    }

    #[inline]
    fn time(&self) -> u64 {
        if self.is_timed { now() } else { 0 }
    }

    /// Queues what is left of `flight`.
    #[inline]
    fn push(&mut self, cell: usize, flight: Flight) {
        self.backend.push(cell, &flight.io, flight.moved);
        self.flights[cell] = Some(flight);
    }

    #[inline]
    fn start(&mut self, cell: usize, io: Io, pass: &mut Pass<'_>) {
        if io.operation == Operation::Write {
            let block = &mut self.backend.buffer(cell)[..io.len as usize];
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
        pass.meter.stats.started(1, self.in_flight());
    }

    #[inline]
    fn submit(&mut self, pass: &mut Pass<'_>) -> Result<()> {
        if self.unsubmitted.is_empty() {
            return Ok(());
        }
        self.backend.send()?;
        pass.meter.stats.submitted(self.unsubmitted.len());
        let issued = self.time();
        for cell in self.unsubmitted.drain(..) {
            if let Some(flight) = &mut self.flights[cell] {
                flight.issued = issued;
            }
        }
        Ok(())
    }

    /// For a backend that does not queue syncs. As in fio, this waits for no I/O in flight.
    #[cold]
    fn sync(&mut self, io: &Io, pass: &mut Pass<'_>) -> Result<()> {
        self.submit(pass)?;
        pass.meter.stats.started(1, self.in_flight() + 1);
        let (file, issued) = (&self.files[io.file as usize], now());
        let result = match io.operation {
            Operation::Fdatasync => fdatasync(file),
            _ => fsync(file),
        };
        let times = Times {
            made: None,
            issued,
            ended: now(),
        };
        match result {
            Ok(()) => pass.count(io, times),
            Err(errno) => pass.fail(io, errno.raw_os_error()),
        }
        Ok(())
    }

    /// Waits for `least` completions, and takes up to `most`. By default both are 1, so that the
    /// queue is refilled at once and stays deep.
    #[inline]
    fn reap(&mut self, least: usize, most: usize, pass: &mut Pass<'_>) -> Result<()> {
        self.backend.fetch(least.min(self.in_flight()), most)?;
        let (ended, mut count) = (now(), 0);
        while count < most
            && let Some((cell, result)) = self.backend.take()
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
                    pass.complete(&io, times, self.backend.buffer(cell));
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

impl<'a, B: Backend<'a>> Engine for Queued<'a, B> {
    fn run(&mut self, pass: &mut Pass<'_>) -> Result<()> {
        let (least, most) = (self.harvest.0.max(1), self.harvest.1.max(1));
        loop {
            while let Some(&cell) = self.vacant.last()
                && let Some(io) = pass.next()
            {
                if !B::QUEUES_SYNCS && io.len == 0 {
                    self.sync(&io, pass)?;
                    continue;
                }
                self.vacant.pop();
                self.start(cell, io, pass);
                if self.unsubmitted.len() >= self.batch {
                    self.submit(pass)?;
                }
                // This is how fio polls.
                if self.harvest == (0, 0) {
                    self.submit(pass)?;
                    self.reap(1, 1, pass)?;
                }
            }
            self.submit(pass)?;
            if self.in_flight() == 0 {
                return Ok(());
            }
            self.reap(least, most, pass)?;
            while self.in_flight() > self.low {
                self.reap(least, most, pass)?;
            }
        }
    }
}
