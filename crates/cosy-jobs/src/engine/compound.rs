//! `cosy`: `iodepth` runs in flight, each of which does `ios_per_compound` I/Os in turn.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::fs::File;
use std::iter;
use std::os::fd::AsFd;

use anyhow::Result;
use cosy::{Compound, Program, Ring};

use super::program::{self, ROW_BYTES, Receipt, Shape};
use crate::config::Spec;
use crate::content::{self, Refresh};
use crate::meter::Times;
use crate::os::PAGE;
use crate::os::now;
use crate::pass::{Engine, Pass};
use crate::sequence::{Io, Operation};

/// A run hands back the I/Os that it has not started by then, so that an interrupt is noticed.
const SLICE_NS: u64 = 250_000_000;
/// With `verify` or `refill_buffers` the data passes through the window. This bounds it for a run,
/// and for all runs.
const VERIFIED_BYTES: (usize, usize) = (256 << 10, 4 << 20);
/// Compounds borrow their tables from an arena, and the queue is drained when that is used up. So
/// it has room for many times `iodepth` of them, within these bounds.
const ARENA_TURNS: usize = 32;
const ARENA_BYTES: (usize, usize) = (64 << 10, 64 << 20);

pub struct Compounds<'a> {
    ring: Ring,
    program: Program,
    shape: Shape<'a>,
    files: &'a [File],
    /// What is written unless each I/O has a cell.
    noise: Vec<u8>,
    arena: Vec<u8>,
}

impl<'a> Compounds<'a> {
    pub fn new(spec: &'a Spec, files: &'a [File], engine: cosy::Engine) -> Result<Self> {
        let (options, depth) = (&spec.options, spec.engine_depth());
        let in_pages = |len: u32| (len as usize).next_multiple_of(PAGE);
        let refills = options.rw.writes && Refresh::of(options) == Refresh::Noise;
        let has_cells = options.verify.is_some() || refills;
        let cell_bytes = has_cells.then(|| in_pages(spec.longest()));
        let most_verified = VERIFIED_BYTES.0.min(VERIFIED_BYTES.1 / depth);
        let most_ios = cell_bytes.map_or(usize::MAX, |cell| (most_verified / cell).max(1));
        let shape = Shape {
            spec,
            files: files.len(),
            ios: most_ios.min(options.ios_per_compound as usize),
            cell_bytes,
        };
        let mut noise = Vec::new();
        if options.rw.writes && cell_bytes.is_none() {
            noise.resize(in_pages(spec.lengths[1].max), 0);
            content::fill(&mut noise, options);
        }
        let round_bytes = depth * borrowed_bytes(&shape);
        let arena_bytes = (ARENA_TURNS * round_bytes).clamp(ARENA_BYTES.0, ARENA_BYTES.1);
        // A forced engine is never left for another, so the report names the one that did the work.
        let ring = Ring::builder().engine(engine).queue_depth(depth as u32);
        Ok(Compounds {
            ring: ring.pool_bytes(usize::MAX / 2).build()?,
            program: shape.build()?,
            shape,
            files,
            noise,
            arena: vec![0; arena_bytes.max(round_bytes)],
        })
    }
}

/// The most that a compound takes from the arena.
fn borrowed_bytes(shape: &Shape<'_>) -> usize {
    let data_bytes = shape.cell_bytes.filter(|_| shape.spec.options.rw.writes);
    shape.ios * (ROW_BYTES + data_bytes.unwrap_or(0))
}

impl Engine for Compounds<'_> {
    fn run(&mut self, pass: &mut Pass<'_>) -> Result<()> {
        let depth = self.shape.spec.engine_depth();
        let feed = RefCell::new(Feed {
            pass,
            program: &self.program,
            shape: &self.shape,
            files: self.files,
            noise: &self.noise,
            slots: vec![None; self.files.len()],
            slotted: Vec::new(),
            returned: VecDeque::new(),
            in_flight: 0,
        });
        loop {
            let (mut arena, mut count) = (self.arena.as_mut_slice(), 0);
            let compounds = iter::from_fn(|| feed.borrow_mut().compound(&mut arena));
            let compounds = compounds.inspect(|_| count += 1);
            let settle = |receipt| feed.borrow_mut().settle(receipt);
            match depth {
                1 => compounds.for_each(|compound| settle(self.ring.run_blocking(compound))),
                _ => (self.ring).run_batch(compounds, depth, |_, receipt| settle(receipt))?,
            }
            if count == 0 {
                return Ok(());
            }
        }
    }
}

/// Makes compounds from the I/Os of a pass, and tells the pass what became of them.
struct Feed<'e, 'p> {
    pass: &'e mut Pass<'p>,
    program: &'e Program,
    shape: &'e Shape<'e>,
    files: &'e [File],
    noise: &'e [u8],
    /// The slot of each file in the compound being made, and the files that have one.
    slots: Vec<Option<u32>>,
    slotted: Vec<usize>,
    /// The I/Os that runs have handed back.
    returned: VecDeque<Io>,
    in_flight: usize,
}

impl<'e> Feed<'e, '_> {
    #[inline]
    fn next_io(&mut self) -> Option<Io> {
        match self.returned.is_empty() || self.pass.is_cut_short() {
            true => self.pass.next(),
            false => self.returned.pop_front(),
        }
    }

    fn compound<'c>(&mut self, arena: &mut &'c mut [u8]) -> Option<Compound<'c, Receipt>>
    where
        'e: 'c,
    {
        let memory = arena.split_off_mut(..borrowed_bytes(self.shape))?;
        let (table, cells) = memory.split_at_mut(self.shape.ios * ROW_BYTES);
        let (mut count, mut writes) = (0, false);
        for row in table.as_chunks_mut().0 {
            let Some(io) = self.next_io() else { break };
            let slot = *self.slots[io.file as usize].get_or_insert_with(|| {
                self.slotted.push(io.file as usize);
                self.slotted.len() as u32 - 1
            });
            program::write_row(row, &io, slot);
            writes |= io.operation == Operation::Write;
            if let (Operation::Write, Some(cell_bytes)) = (io.operation, self.shape.cell_bytes) {
                let block = &mut cells[count * cell_bytes..][..io.len as usize];
                self.pass.content.prepare(block, io.offset);
            }
            count += 1;
        }
        if count == 0 {
            return None;
        }
        self.in_flight += 1;
        self.pass.meter.stats.started(count, self.in_flight);
        self.pass.meter.stats.submitted(count);

        let cells_bytes = count * self.shape.cell_bytes.unwrap_or(0);
        let data = match self.shape.cell_bytes {
            _ if !writes => &[],
            Some(_) => &cells[..cells_bytes],
            None => self.noise,
        };
        let kept_bytes = if self.pass.checks { cells_bytes } else { 0 };
        let time_limit = self.pass.meter.deadline.min(now() + SLICE_NS);
        let table = &table[..count * ROW_BYTES];
        let arguments = program::arguments(table, kept_bytes, time_limit, data);
        let mut files = self.slotted.drain(..).map(|file| {
            self.slots[file] = None;
            self.files[file].as_fd()
        });
        let arguments = match files.len() {
            1 => arguments.file(files.next()?),
            _ => arguments.files(files),
        };
        Some(Compound::new(self.program, arguments, Receipt::decode))
    }

    fn settle(&mut self, receipt: Result<Receipt, cosy::Error>) {
        self.in_flight -= 1;
        let receipt = match receipt {
            Ok(receipt) => receipt,
            Err(error) => {
                let failure = anyhow::Error::from(error).into();
                self.pass.failure.get_or_insert(failure);
                return;
            }
        };
        let (done, left) = receipt.table.as_chunks().0.split_at(receipt.done);
        let untimed = self.shape.spec.options.gtod_reduce.then(now);
        let mut issued = untimed.unwrap_or(receipt.started);
        let mut cells = receipt.kept.chunks(self.shape.cell_bytes.unwrap_or(1));
        for (io, ended) in done.iter().map(program::read_row) {
            let ended = untimed.unwrap_or(ended);
            let data = cells.next().unwrap_or_default();
            let times = Times {
                made: None,
                issued,
                ended,
            };
            self.pass.complete(&io, times, data);
            issued = ended;
        }
        self.pass.meter.stats.compounds += 1;
        self.pass.meter.stats.completed(done.len());
        let mut left = left.iter().map(|row| program::read_row(row).0);
        match receipt.errno {
            0 => self.returned.extend(left),
            errno => {
                let io = left.next().expect("the I/O that failed is not done");
                self.pass.fail(&io, errno);
            }
        }
    }
}
