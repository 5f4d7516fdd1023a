//! Copies between the caller's slices and the window, of no more than a run needs.

use std::{ptr, slice};

use cosy_isa::machine::Failure;
use cosy_isa::{Program, Reason, Writes};

use super::Arguments;
use super::notes::{Written, copy_marked};

impl Arguments<'_> {
    /// About how many bytes [`copy_in`](Self::copy_in) copies at the start of a run.
    #[inline(always)]
    pub(crate) fn bytes_to_copy(&self, program: &Program) -> usize {
        let read = |index| program.slice_use(index).read_bytes as usize;
        self.slices(program)
            .map(|slice| slice.len.min(read(slice.index)))
            .sum()
    }

    /// Gives a window that is [laid out](Self::lay_out) the bytes of the slices that the run may
    /// read, and those that it has written if it has begun on the slices themselves. Such a run
    /// must have noted all its writes but that of its latest step, which has moved at most `progress`.
    #[inline(always)]
    pub(crate) fn copy_in(&self, window: &mut [u8], program: &Program, progress: u64) {
        if self.slices == 0 {
            return;
        }
        for slice in self.slices(program) {
            let start = ptr::with_exposed_provenance::<u8>(slice.address);
            // SAFETY: the address and the length came from a slice that is borrowed for `'a`.
            let from = unsafe { slice::from_raw_parts(start, slice.len) };
            let (usage, place) = (
                program.slice_use(slice.index),
                slice.offset..slice.offset + slice.len,
            );
            let mut len = slice.len.min(usage.read_bytes as usize);
            if let Writes::Noted(cells) = usage.writes {
                match Written::read(window, cells, slice.len, || progress) {
                    Some(written) if written.extent.is_empty() && written.map.is_empty() => {}
                    Some(written) => copy_written_in(window, slice.offset, from, written),
                    None => len = slice.len,
                }
            }
            if len != 0 {
                window[place][..len].copy_from_slice(&from[..len]);
            }
        }
    }

    /// Gives the mutable slices what a run that has ended has written to them in `window`.
    #[inline(always)]
    pub(crate) fn copy_out(&mut self, window: &[u8], program: &Program, failure: Option<&Failure>) {
        if self.outputs == 0 {
            return;
        }
        for slice in self.slices(program).filter(|slice| slice.is_mutable) {
            let place = slice.offset..slice.offset + slice.len;
            let written = match program.slice_use(slice.index).writes {
                Writes::Nothing => continue,
                Writes::Noted(cells) => {
                    Written::read(window, cells, slice.len, || progress(failure))
                }
                Writes::Any => None,
            };
            let Written { extent, map } = written.unwrap_or(Written {
                extent: 0..slice.len,
                map: 0..0,
            });
            let start = ptr::with_exposed_provenance_mut(slice.address);
            // SAFETY: the address and the length came from a slice that is borrowed mutably for `'a`.
            let to = unsafe { slice::from_raw_parts_mut(start, slice.len) };
            let from = &window[place];
            to[extent.clone()].copy_from_slice(&from[extent]);
            if !map.is_empty() {
                copy_marked(to, from, window.get(map).unwrap_or_default());
            }
        }
    }
}

#[inline(never)]
fn copy_written_in(window: &mut [u8], offset: usize, from: &[u8], written: Written) {
    let (Written { extent, map }, end) = (written, offset + from.len());
    let (before, behind) = window.split_at_mut(end);
    let to = &mut before[offset..];
    to[extent.clone()].copy_from_slice(&from[extent]);
    let map = behind.get(map.start.wrapping_sub(end)..map.end.wrapping_sub(end));
    copy_marked(to, from, map.unwrap_or_default());
}

/// The bytes moved by the step in which a run has failed.
fn progress(failure: Option<&Failure>) -> u64 {
    use Reason::{Canceled, Deadline, Step};
    let in_step = failure.filter(|failure| matches!(failure.reason, Step | Canceled | Deadline));
    in_step.map_or(0, |failure| failure.detail)
}
