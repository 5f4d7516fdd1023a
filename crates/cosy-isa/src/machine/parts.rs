//! The list of ranges that a vectored step names.

use super::memory::{BadAddress, Memory, Notes};
use super::regions::{Extent, Regions};
use cosy_sys as sys;

/// The size of an entry, which is an address and a length.
const ENTRY_BYTES: u64 = 16;

/// A list whose entries were all valid when its step began.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Parts {
    address: u64,
    count: u16,
    is_destination: bool,
    /// What its addresses mean.
    views: [(u32, u32); sys::COSY_MAX_VIEWS as usize],
}

impl Parts {
    pub(super) fn new(
        memory: &Memory,
        address: u64,
        count: u16,
        is_destination: bool,
    ) -> Result<Parts, BadAddress> {
        memory.source(address, u64::from(count) * ENTRY_BYTES)?;
        let parts = Parts {
            address,
            count,
            is_destination,
            views: memory.notes.views,
        };
        parts.walk(memory, |_| {})?;
        Ok(parts)
    }

    /// The ranges in their order. It gives `None` if the list has been changed to name a bad one.
    pub fn extents(&self, regions: &mut Regions<'_>) -> Option<Vec<Extent>> {
        let notes = &mut Notes {
            views: self.views,
            ..Notes::default()
        };
        let mut extents = Vec::with_capacity(self.count.into());
        let walked = self.walk(&Memory { regions, notes }, |extent| extents.push(extent));
        walked.ok().map(|()| extents)
    }

    fn walk(&self, memory: &Memory, mut each: impl FnMut(Extent)) -> Result<(), BadAddress> {
        for entry in (0..self.count.into()).map(|index: u64| self.address + index * ENTRY_BYTES) {
            let (address, len) = (memory.load::<8>(entry)?, memory.load::<8>(entry + 8)?);
            each(match self.is_destination {
                true => memory.destination(address, len)?,
                false => memory.source(address, len)?,
            });
        }
        Ok(())
    }
}
