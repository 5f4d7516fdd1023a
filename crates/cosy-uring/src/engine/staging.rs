//! Direct I/O on a slice of the caller's that is not aligned for it.
//!
//! A slice whose length suits `O_DIRECT` is promised an address that suits it too, which its room in
//! the window has. So a step that is refused in place is made again there.

use cosy_isa::argument_address;
use cosy_isa::machine::{Action, Extent, Regions};
use cosy_sys::{COSY_REGION_SHIFT, COSY_REGION_WINDOW};

use crate::arguments::{alignment, bits};
use crate::frame::Frame;

/// Where the slices of a run that works in place have room in its window.
#[derive(Clone, Copy)]
pub(super) struct Room {
    pub(super) frame: Frame,
    /// A bit for each value of the frame that is the offset of one.
    pub(super) slices: u16,
}

/// A read whose bytes arrive in the window.
#[derive(Clone, Copy)]
pub(super) struct Staged {
    from: Extent,
    to: Extent,
    /// How many have, once the step has ended.
    pub(super) arrived: u32,
}

impl Room {
    /// Gives a step that has moved nothing a buffer in the window, if that is better aligned.
    #[cold]
    pub(super) fn stage(
        self,
        action: &mut Action,
        regions: &mut Regions<'_>,
    ) -> Option<Option<Staged>> {
        let is_read = matches!(action, Action::Read { .. });
        let (Action::Read { buffer, .. } | Action::Write { buffer, .. }) = action else {
            return None;
        };
        let number = buffer
            .region
            .checked_sub((argument_address(0) >> COSY_REGION_SHIFT) as u32)?;
        let index = bits(self.slices).nth(number as usize)?;
        let (region, len) = (COSY_REGION_WINDOW, self.frame.window_bytes() as u32);
        let (_, record) = self.frame.split(regions.bytes_mut(Extent {
            region,
            start: 0,
            len,
        }));
        let (offset, size) = (record.value(index) as u32, record.value(index + 1) as usize);
        let (own, start) = (*buffer, offset + buffer.start);
        let address = regions.bytes(own).as_ptr().addr() - own.start as usize;
        if address.is_multiple_of(alignment(size)) || !size.is_multiple_of(512) {
            return None;
        }
        *buffer = Extent {
            region,
            start,
            ..own
        };
        if !is_read {
            regions.copy(*buffer, own);
        }
        Some(is_read.then_some(Staged {
            from: *buffer,
            to: own,
            arrived: 0,
        }))
    }
}

impl Staged {
    #[cold]
    pub(super) fn deliver(self, regions: &mut Regions<'_>) {
        let len = self.arrived;
        regions.copy(Extent { len, ..self.to }, Extent { len, ..self.from });
    }
}
