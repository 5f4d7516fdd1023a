//! Where the arguments of a run lie in its window.
//!
//! Behind the program's own memory come the slices, the tables, the maps, the records of a counted
//! run, and the frame.

use std::ops::Range;
use std::os::fd::RawFd;

use cosy_isa::{Program, Writes};
use cosy_sys::{COSY_MAX_SHARED, COSY_MAX_SLOTS, COSY_MAX_VALUES};

use super::notes;
use super::{Arguments, Lists, TABLE_ROW_BYTES, align_up, alignment, bits, map_bytes};
use crate::error::{Error, ErrorKind};
use crate::frame::Frame;
use crate::heap;

/// A slice among the arguments.
#[derive(Clone, Copy)]
pub(crate) struct PlacedSlice {
    /// The index of the value that is its address.
    pub(crate) index: usize,
    /// Where the caller has it. Its provenance is exposed.
    pub(crate) address: usize,
    pub(crate) len: usize,
    pub(crate) is_mutable: bool,
    /// Where the window has room for it, which is the address that the program is given.
    pub(crate) offset: usize,
}

impl Arguments<'_> {
    /// All on which the [`frame`](Self::frame) depends, if that is little.
    #[inline(always)]
    pub(crate) fn sizes(&self) -> Option<[u64; 3]> {
        let small = u16::try_from(self.word_count).ok()?;
        let counts = u64::from(small) | u64::from(self.align) << 16;
        let counts = counts | u64::from(self.file_count) << 32;
        (self.lists.is_none()).then_some([counts, self.slice_bytes as u64, self.map_bytes as u64])
    }

    /// Places the frame. It leaves room for the maps, unless the window would then be too large.
    #[inline(always)]
    pub(crate) fn frame(&self, program: &Program) -> Result<Frame, Error> {
        self.frame_within(program, cosy_sys::COSY_MAX_WINDOW as usize)
    }

    #[inline(always)]
    fn frame_within(&self, program: &Program, limit: usize) -> Result<Frame, Error> {
        let memories = self.memories().len();
        if self.word_count > COSY_MAX_VALUES
            || self.file_count > COSY_MAX_SLOTS
            || memories > COSY_MAX_SHARED as usize
        {
            return Err(too_many(self.word_count, memories));
        }
        let (values, files) = (self.word_count as u8, self.file_count as u16);
        let mut frame = Frame::new(self.maps_start(program), values, files, memories as u8)?;
        if program.noted_slices() != 0
            && self.map_bytes <= limit.saturating_sub(frame.window_bytes())
        {
            frame.offset += self.map_bytes as u32;
        }
        Ok(frame)
    }

    /// Passes the slices that lie in `lent` by address: `lent` is the window from `room` on. It
    /// changes nothing unless the rest of the arguments and their frame, which it returns, fit
    /// before that, with `record_bytes`. [`frame`](Self::frame) must have succeeded.
    pub(crate) fn keep_in_place(
        &mut self,
        lent: Range<usize>,
        room: usize,
        record_bytes: usize,
        program: &Program,
    ) -> Option<Frame> {
        let mut rest = Arguments {
            align: 8,
            slice_bytes: 0,
            map_bytes: 0,
            lists: self.lists.take(),
            ..*self
        };
        for slice in self.slices(program) {
            if lent.start <= slice.address && slice.address + slice.len <= lent.end {
                rest.words[slice.index] = (room + (slice.address - lent.start)) as u64;
                rest.slices &= !(1 << slice.index);
            } else {
                rest.make_room(slice.len);
                rest.map_bytes += usize::from(slice.is_mutable) * map_bytes(slice.len);
            }
        }
        rest.outputs &= rest.slices;
        let frame = rest.frame_within(program, room).ok();
        let frame = frame.and_then(|frame| frame.behind(record_bytes, room));
        match frame {
            Some(_) => *self = rest,
            None => self.lists = rest.lists,
        }
        frame
    }

    #[inline]
    fn slices_start(&self, program: &Program) -> usize {
        align_up(program.memory_bytes() as usize, self.align.into())
    }

    #[inline]
    fn tables_start(&self, program: &Program) -> usize {
        align_up(
            self.slices_start(program).saturating_add(self.slice_bytes),
            8,
        )
    }

    #[inline]
    fn maps_start(&self, program: &Program) -> usize {
        let table_bytes = self.lists.as_ref().map_or(0, |lists| lists.table_bytes);
        self.tables_start(program).saturating_add(table_bytes)
    }

    /// The slices, in order of their offsets. [`frame`](Self::frame) must have succeeded.
    #[inline]
    pub(crate) fn slices(&self, program: &Program) -> impl Iterator<Item = PlacedSlice> + use<'_> {
        let mut end = self.slices_start(program);
        bits(self.slices).map(move |index| {
            let len = self.words[index + 1] as usize;
            let offset = align_up(end, alignment(len));
            end = offset + len;
            PlacedSlice {
                index,
                address: self.words[index] as usize,
                len,
                is_mutable: self.outputs >> index & 1 == 1,
                offset,
            }
        })
    }

    /// Readies `window`, for which [`frame`](Self::frame) gave `frame`, but for the bytes of the
    /// [`slices`](Self::slices).
    #[inline(always)]
    pub(crate) fn lay_out(&self, window: &mut [u8], program: &Program, frame: Frame) {
        if let Some(cells) = program.heap {
            heap::clear(window, cells, frame);
        }
        let (memory, mut record) = frame.split(window);
        record.set_values(&self.words);
        for index in bits(self.files) {
            let slot = self.words[index] >> 32;
            record.set_value(index, slot);
            record.set_fd(slot as usize, self.words[index] as RawFd);
        }
        let mut unstarted = program.noted_slices();
        if self.slices != 0 {
            let mut map = self.maps_start(program) + self.map_bytes;
            // Where the maps have not fitted, records that did are smaller than they.
            let has_maps = unstarted != 0 && map <= frame.offset as usize;
            for slice in self.slices(program) {
                record.set_value(slice.index, slice.offset as u64);
                if has_maps
                    && slice.is_mutable
                    && let Writes::Noted(cells) = program.slice_use(slice.index).writes
                    && let bytes @ 1.. = map_bytes(slice.len)
                {
                    map -= bytes;
                    notes::start(memory, cells, slice.offset..slice.offset + slice.len, map);
                    unstarted &= !(1 << slice.index);
                }
            }
        }
        for index in bits(unstarted) {
            if let Writes::Noted(cells) = program.slice_use(index).writes {
                notes::ignore(memory, cells, record.value(index));
            }
        }
    }

    /// Fills in the lists, after [`lay_out`](Self::lay_out). A byte string is copied unless `place`
    /// gives an address for it.
    #[inline(always)]
    pub(crate) fn lay_out_lists(
        &self,
        window: &mut [u8],
        program: &Program,
        frame: Frame,
        place: impl FnMut(&[u8]) -> Option<u64>,
    ) {
        if let Some(lists) = &self.lists {
            lists.copy_in(window, self.tables_start(program), frame, place);
        }
    }
}

#[cold]
fn too_many(registers: u32, memories: usize) -> Error {
    let message = if registers > COSY_MAX_VALUES {
        format!("the arguments take {registers} registers, and the limit is {COSY_MAX_VALUES}")
    } else if memories > COSY_MAX_SHARED as usize {
        format!(
            "the arguments have {memories} shared memories and channel ends, and the limit is {COSY_MAX_SHARED}"
        )
    } else {
        format!("the arguments hold more files than the limit of {COSY_MAX_SLOTS}")
    };
    Error::new(ErrorKind::Limit, libc::E2BIG, message)
}

impl Lists<'_> {
    fn copy_in(
        &self,
        window: &mut [u8],
        mut end: usize,
        frame: Frame,
        mut place: impl FnMut(&[u8]) -> Option<u64>,
    ) {
        let (memory, mut record) = frame.split(window);
        for &(slot, fd) in &self.files {
            record.set_fd(slot as usize, fd);
        }
        for (index, items) in &self.tables {
            let table = align_up(end, 8);
            record.set_value(*index, table as u64);
            end = table + items.len() * TABLE_ROW_BYTES;
            for (row, item) in items.iter().enumerate() {
                let address = place(item).unwrap_or_else(|| {
                    memory[end..][..item.len()].copy_from_slice(item);
                    end as u64
                });
                let row = &mut memory[table + row * TABLE_ROW_BYTES..][..TABLE_ROW_BYTES];
                row[..8].copy_from_slice(&address.to_ne_bytes());
                row[8..].copy_from_slice(&(item.len() as u64).to_ne_bytes());
                end += item.len();
            }
        }
    }
}
