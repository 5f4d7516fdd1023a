//! Where in one file the next read or write goes, and how long it is.

use std::os::unix::ffi::OsStrExt;

use super::blocks::Visited;
use super::lfsr::Lfsr;
use super::skew::{Shape, Skew, hash_of_name};
use crate::config::{Amount, Distribution, Generator, Job, Lengths, Spec, Zone};
use crate::layout::Region;
use crate::random::{Stream, Streams};

/// How random blocks are drawn.
enum Draw {
    /// Any block at any time, or any of a zone.
    Free,
    /// Each block once.
    Mapped(Visited),
    Lfsr(Lfsr),
    Skewed(Box<Skew>),
}

/// How far a pass has come in one file. A pair is for reads and writes.
pub struct Cursor<'a> {
    spec: &'a Spec,
    region: &'a Region,
    /// Where in the region the last I/O started, and where it ended.
    starts: [u64; 2],
    ends: [u64; 2],
    /// The offsets that a random I/O can have.
    choices: [u64; 2],
    draw: Draw,
    /// Whether fio would have the file open.
    pub is_open: bool,
}

/// One for each of a job's regions.
pub fn cursors<'a>(job: &'a Job, regions: &'a [Region], offset_seed: u64) -> Vec<Cursor<'a>> {
    let (spec, options) = (&*job.spec, &job.spec.options);
    let unit = u64::from(spec.shortest());
    // A shape can take a second to work out, and most files of a job have the same.
    let mut last_shape = None::<Shape>;
    let cursor = |region: &'a Region| {
        let usable = region.usable();
        let draw = match options.random_distribution {
            _ if !options.rw.random => Draw::Free,
            Distribution::Skewed(curve, centre) => {
                let blocks = usable.div_ceil(unit).max(1);
                last_shape.take_if(|shape| shape.blocks != blocks);
                let shape = *last_shape.get_or_insert_with(|| Shape::new(curve, blocks));
                let name = region.path.as_os_str().as_bytes();
                let seed = match Streams::repeat(job) {
                    true => u64::from(hash_of_name(name)) * job.number,
                    false => offset_seed,
                };
                Draw::Skewed(Box::new(Skew::new(shape, centre, seed)))
            }
            _ if options.random_generator == Generator::Lfsr => {
                Draw::Lfsr(Lfsr::new(usable / unit, offset_seed))
            }
            _ if spec.is_mapped() => Draw::Mapped(Visited::new(usable / unit)),
            _ => Draw::Free,
        };
        let choices = [0, 1].map(|direction| {
            let alignment = spec.alignments[direction];
            let overhang = spec.lengths[direction].min.saturating_sub(alignment);
            usable.saturating_sub(overhang.into()) / u64::from(alignment)
        });
        Cursor {
            spec,
            region,
            starts: [0; 2],
            ends: [0; 2],
            choices,
            draw,
            is_open: false,
        }
    };
    regions.iter().map(cursor).collect()
}

impl Cursor<'_> {
    pub fn rewind(&mut self) {
        (self.starts, self.ends) = ([0; 2], [0; 2]);
        match &mut self.draw {
            Draw::Mapped(visited) => visited.clear(),
            Draw::Lfsr(lfsr) => lfsr.rewind(),
            Draw::Free | Draw::Skewed(_) => {}
        }
    }

    /// The offset and length of the next I/O, or `None` if the pass is done with the file. A random
    /// job draws an offset only if one `is_due`.
    #[inline]
    pub fn next(
        &mut self,
        direction: usize,
        is_due: bool,
        streams: &mut Streams,
    ) -> Option<(u64, u64)> {
        let (options, region) = (&self.spec.options, self.region);
        let share = options.percentage_random[direction];
        let is_drawn = options.rw.random
            && is_due
            && (share == 100 || streams.randomness[direction].below(100) < share);
        let alignment = u64::from(self.spec.alignments[direction]);
        let followed = match is_drawn {
            true => None,
            false if !options.rw.random => Some(self.following(direction)?),
            false if !is_due && options.repeats_offset => Some(self.starts[direction]),
            false => self.following(direction),
        };
        let (block, position) = match followed {
            Some(position) => (0, position),
            None => {
                let block = self.drawn(direction, streams)?;
                (block, block.checked_mul(alignment)?)
            }
        };
        let room = region.len.checked_sub(position).filter(|&room| room != 0)?;
        let lengths = &self.spec.lengths[direction];
        let mut len = draw_length(lengths, &mut streams.lengths[direction], room)?;
        let offset = region.start + position;
        if offset + len > region.file_size {
            return None;
        }
        if let (Draw::Mapped(visited), true) = (&mut self.draw, is_drawn) {
            let unit = u64::from(lengths.min);
            let blocks = if len == unit { 1 } else { len.div_ceil(unit) };
            len = len.min(visited.visit(block, blocks) * unit);
        }
        (self.starts[direction], self.ends[direction]) = (position, position + len);
        self.is_open = true;
        Some((offset, len))
    }

    /// The position in the region that is a stride behind the last I/O. It may lie outside.
    ///
    /// A stride that leaves the file goes round. Like fio, this mixes up positions in the region
    /// with those in the file when it does, which shows in a job with an `offset`.
    #[inline]
    fn following(&self, direction: usize) -> Option<u64> {
        let (region, stride) = (self.region, self.spec.options.rw.stride);
        let mut end = self.ends[direction];
        if region.start + end >= region.file_size {
            return None;
        }
        if stride < 0 && end == 0 && region.start != 0 {
            end = region.usable().wrapping_sub(region.start);
        }
        if stride == 0 || end == 0 {
            return Some(end);
        }
        Some(match end.wrapping_add_signed(stride) {
            position if position < region.file_size => position,
            _ if stride > 0 => region.start,
            _ => region.usable().wrapping_add_signed(stride),
        })
    }

    /// A random block, whose length is the alignment.
    #[inline]
    fn drawn(&mut self, direction: usize, streams: &mut Streams) -> Option<u64> {
        let alignment = u64::from(self.spec.alignments[direction]);
        let choices = Some(self.choices[direction]).filter(|&choices| choices != 0)?;
        Some(
            match (&mut self.draw, &self.spec.options.random_distribution) {
                (Draw::Mapped(visited), _) => visited.free_from(streams.offsets.below(choices))?,
                (Draw::Lfsr(lfsr), _) => lfsr.block()?,
                (Draw::Skewed(skew), _) => skew.block(),
                (Draw::Free, Distribution::Zoned(zones)) if !zones[direction].is_empty() => {
                    let percentile = streams.zones.below(100);
                    let (first, count) = zone(&zones[direction], percentile, choices, alignment);
                    first + streams.offsets.below(count)
                }
                (Draw::Free, _) => streams.offsets.below(choices),
            },
        )
    }
}

/// The first block and the number of blocks of the zone that gets this percentile of the accesses.
fn zone(zones: &[Zone], percentile: u64, blocks: u64, block_bytes: u64) -> (u64, u64) {
    let (mut accesses, mut before) = (0, 0);
    for zone in zones {
        accesses += zone.accesses;
        let (Amount::Bytes(size) | Amount::Percent(size)) = zone.size;
        if percentile < accesses {
            let Amount::Bytes(_) = zone.size else {
                return (Amount::Percent(before).of(blocks), zone.size.of(blocks));
            };
            let first = before / block_bytes;
            return (first, (before + size) / block_bytes - first);
        }
        before += size;
    }
    unreachable!("the accesses add up to 100")
}

/// As in fio, a fixed length may reach past the region's `room`, and a drawn one may not.
#[inline]
fn draw_length(lengths: &Lengths, stream: &mut Stream, room: u64) -> Option<u64> {
    let (min, max) = (u64::from(lengths.min), u64::from(lengths.max));
    if min == max {
        return Some(min);
    }
    if room < min {
        return None;
    }
    loop {
        let drawn = match lengths.split.as_slice() {
            [] => min + stream.below(max),
            split => pick(split, stream, room).into(),
        };
        let len = (drawn - drawn % min).min(max);
        if len <= room {
            return Some(len);
        }
    }
}

/// The length in whose share of all words a drawn one lies, or the next that fits in `room`.
fn pick(split: &[(u32, u32)], stream: &mut Stream, room: u64) -> u32 {
    let (word, mut percent) = (stream.word(), 0);
    let found = split.iter().find(|&&(length, share)| {
        percent += u64::from(share);
        share != 0 && word / percent <= stream.max_word() / 100 && u64::from(length) <= room
    });
    found.unwrap_or(&split[split.len() - 1]).0
}
