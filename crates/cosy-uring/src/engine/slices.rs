//! How a job gets the slices among its arguments: as copies in its window, or in place.
//!
//! Compiled code knows each slice as a region of its own, so it cannot tell the two apart.

use std::ptr::{self, NonNull};

use cosy_isa::machine::Region;
use cosy_isa::{Writes, argument_address};

use super::job::Job;
use crate::arguments::{Arguments, bits, notes};

impl Job {
    /// Gives a job that is laid out its arguments, with copies of their slices.
    #[inline(always)]
    pub(crate) fn copy_arguments(&mut self, arguments: &Arguments<'_>) {
        let code = &self.program.as_ref().expect("the job is laid out").code;
        let window = self.window.bytes();
        arguments.lay_out(window, code, self.frame);
        arguments.lay_out_lists(window, code, self.frame, |_| None);
        arguments.copy_in(window, code, 0);
        self.is_in_place = false;
    }

    /// Whether the run can work on the slices themselves. One that is lent lies in the window already.
    #[inline(always)]
    pub(crate) fn can_borrow(&self, arguments: &Arguments<'_>) -> bool {
        !self.is_for_kernel()
            && self
                .compiled
                .is_some_and(|it| it.slices == arguments.slice_bits())
    }

    /// As [`copy_arguments`](Self::copy_arguments) with no copies, if the job [can](Self::can_borrow)
    /// do without. With `for_good` that goes for the byte strings of lists too.
    ///
    /// # Safety
    /// The slices must stay borrowed until the run has ended, or unless `for_good` until
    /// [`stop_borrowing`](Self::stop_borrowing).
    #[inline(always)]
    pub(crate) unsafe fn borrow_arguments(&mut self, arguments: &Arguments<'_>, for_good: bool) {
        let code = &self.program.as_ref().expect("the job is laid out").code;
        let (window, slices) = (self.window.bytes(), &mut self.slices);
        arguments.lay_out(window, code, self.frame);
        // The frame has room for them all, so no length is past 32 bits.
        let region = |start: *mut u8, len: usize, is_mutable| {
            Region::new(
                NonNull::new(start).unwrap_or(NonNull::dangling()),
                len as u32,
                is_mutable,
            )
        };
        slices.clear();
        for it in arguments.slices(code) {
            slices.push(region(
                ptr::with_exposed_provenance_mut(it.address),
                it.len,
                it.is_mutable,
            ));
        }
        arguments.lay_out_lists(window, code, self.frame, |bytes| {
            for_good.then(|| {
                slices.push(region(bytes.as_ptr().cast_mut(), bytes.len(), false));
                argument_address(slices.len() as u32 - 1)
            })
        });
        self.is_in_place = true;
    }

    /// Moves a run that has paused from the caller's slices to copies.
    pub(crate) fn stop_borrowing(&mut self, arguments: &Arguments<'_>) {
        let code = &self.program.as_ref().expect("the job is laid out").code;
        let progress = self.runner.as_ref().map_or(0, |it| it.moved());
        arguments.copy_in(self.window.bytes(), code, progress);
        self.is_in_place = false;
        self.find_copies();
    }

    /// Readies the slices for a run that is to begin outside the kernel.
    #[inline(always)]
    pub(super) fn open_slices(&mut self) {
        let (Some(compiled), Some(program)) = (self.compiled, &self.program) else {
            return;
        };
        if program.code.noted_slices() != 0 {
            let (memory, record) = self.frame.split(self.window.bytes());
            for (index, number) in bits(compiled.slices).zip(0..) {
                if let Writes::Noted(cells) = program.code.slice_use(index).writes {
                    notes::shift(
                        memory,
                        cells,
                        argument_address(number) - record.value(index),
                    );
                }
            }
        }
        if !self.is_in_place {
            self.find_copies();
        }
    }

    /// Gives compiled code the slices that the frame names in the window.
    #[inline]
    fn find_copies(&mut self) {
        self.slices.clear();
        for index in bits(self.compiled.map_or(0, |compiled| compiled.slices)) {
            let (_, record) = self.frame.split(self.window.bytes());
            let (offset, len) = (record.value(index), record.value(index + 1));
            self.slices.push(self.window.region(offset, len));
        }
    }
}
