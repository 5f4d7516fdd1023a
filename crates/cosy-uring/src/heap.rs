//! The heap of a run, which lies behind its frame.
//!
//! A window has address space for all that the limit allows. Only what a run touches becomes memory,
//! and the kernel engine locks that as it goes.

use cosy_isa::HeapCell;
use cosy_sys::COSY_MAX_WINDOW;

use crate::frame::Frame;

pub(crate) const DEFAULT_LIMIT: u32 = 256 << 20;
/// This much of a heap is locked before its run starts.
const FIRST_BYTES: usize = 8 << 10;
/// A window whose heap has grown past this is unmapped, and not used again.
pub(crate) const KEPT_BYTES: u32 = 1 << 20;

/// What a run needs of a window.
#[derive(Clone, Copy)]
pub(crate) struct Need {
    /// What counts against the pool, and is locked for the kernel engine.
    pub(crate) bytes: usize,
    /// With a heap, the size with all of that. Otherwise 0.
    pub(crate) reach: usize,
}

impl Need {
    #[inline(always)]
    pub(crate) fn plain(bytes: usize) -> Need {
        Need { bytes, reach: 0 }
    }

    /// This need with a heap of at most `limit` bytes behind `frame`.
    pub(crate) fn with_heap(self, frame: Frame, limit: u32) -> Need {
        let reach = (start(frame) + limit as usize).min(COSY_MAX_WINDOW as usize);
        let bytes = self.bytes.max(reach.min(start(frame) + FIRST_BYTES));
        Need { bytes, reach }
    }
}

fn start(frame: Frame) -> usize {
    frame.window_bytes().next_multiple_of(16)
}

/// Makes the rest of `window` an empty heap, whose cells are at that address.
pub(crate) fn clear(window: &mut [u8], cells: u32, frame: Frame) {
    let (start, end) = (start(frame), window.len());
    let cells = &mut window[cells as usize..][..HeapCell::BYTES];
    cells.fill(0);
    for (cell, value) in [
        (HeapCell::Start, start),
        (HeapCell::End, end),
        (HeapCell::Top, start),
    ] {
        cells[cell.offset()..][..4].copy_from_slice(&(value as u32).to_le_bytes());
    }
}

/// Whether the last run in `window` has touched more memory than is worth keeping.
pub(crate) fn has_swollen(window: &[u8], cells: u32) -> bool {
    let read = |cell: HeapCell| {
        let bytes = window[cells as usize + cell.offset()..].first_chunk();
        bytes.map_or(0, |&bytes| u32::from_le_bytes(bytes))
    };
    read(HeapCell::Peak).saturating_sub(read(HeapCell::Start)) > KEPT_BYTES
}
