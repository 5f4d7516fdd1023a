//! The [cells](Cell) in which a program notes what it writes to a slice.

use std::ops::Range;

use cosy_isa::Cell;

type Cells = [[u8; 8]; Cell::COUNT];

#[inline(always)]
fn set(window: &mut [u8], cells: u32, values: [(Cell, u64); 5]) {
    let mut words = [[0; 8]; Cell::COUNT];
    for (cell, value) in values {
        words[cell as usize] = value.to_ne_bytes();
    }
    window[cells as usize..][..size_of::<Cells>()].copy_from_slice(words.as_flattened());
}

/// Has the program note its writes to `slice`, which is a range of the window, in the map at `map`.
#[inline(always)]
pub(super) fn start(window: &mut [u8], cells: u32, slice: Range<usize>, map: usize) {
    let (base, limit) = (slice.start as u64, slice.end as u64);
    let values = [
        (Cell::Start, base),
        (Cell::End, base),
        (Cell::Base, base),
        (Cell::Limit, limit),
        (Cell::Map, map as u64),
    ];
    set(window, cells, values);
}

/// Has the program use no map for the slice at `address`, whose notes nobody is going to read.
#[inline(always)]
pub(super) fn ignore(window: &mut [u8], cells: u32, address: u64) {
    let values = [
        (Cell::Start, address),
        (Cell::End, address),
        (Cell::Base, 0),
        (Cell::Limit, 0),
        (Cell::Map, 0),
    ];
    set(window, cells, values);
}

/// Tells a program that has not begun that the slice's addresses are higher by `distance`.
#[inline]
pub(crate) fn shift(window: &mut [u8], cells: u32, distance: u64) {
    let words = window[cells as usize..][..size_of::<Cells>()]
        .as_chunks_mut()
        .0;
    let bounds = distance * u64::from(words[Cell::Limit as usize] != [0; 8]);
    for (cell, by) in [
        (Cell::Start, distance),
        (Cell::End, distance),
        (Cell::Base, bounds),
        (Cell::Limit, bounds),
    ] {
        let word = &mut words[cell as usize];
        *word = u64::from_ne_bytes(*word).wrapping_add(by).to_ne_bytes();
    }
}

/// The bytes of a slice that a run has written.
pub(super) struct Written {
    /// Some of them, as a range of the slice.
    pub(super) extent: Range<usize>,
    /// The part of the window that has a bit for the others. It is usually empty.
    pub(super) map: Range<usize>,
}

impl Written {
    /// Gives `None` if the notes were [ignored](ignore). `progress` gives the bytes moved by the
    /// step in which the run has stopped.
    #[inline(always)]
    pub(super) fn read(
        window: &[u8],
        cells: u32,
        len: usize,
        progress: impl FnOnce() -> u64,
    ) -> Option<Written> {
        let cells: &Cells = window[cells as usize..].as_chunks().0.first_chunk()?;
        let get = |cell: Cell| u64::from_ne_bytes(cells[cell as usize]) as usize;
        if get(Cell::Limit) == 0 {
            return None;
        }
        let mut end = get(Cell::End).max(get(Cell::High));
        if get(Cell::Step) != 0 {
            let moved = get(Cell::Arrived).max(progress() as usize);
            end = end.max(get(Cell::Step).saturating_add(moved));
        }
        let end = end.saturating_sub(get(Cell::Base)).min(len);
        let start = get(Cell::Start).saturating_sub(get(Cell::Base)).min(end);
        Some(Written {
            extent: start..end,
            map: get(Cell::Map)..get(Cell::Map).saturating_add(get(Cell::MapBytes)),
        })
    }
}

/// Copies the bytes whose bits are set in `map`. The two slices have the same length.
#[inline(never)]
pub(super) fn copy_marked(to: &mut [u8], from: &[u8], map: &[u8]) {
    let mut copy = |run: Range<usize>| {
        let run = run.start.min(to.len())..run.end.min(to.len());
        to[run.clone()].copy_from_slice(&from[run]);
    };
    // Where the run of set bits that has not been copied yet starts.
    let mut open = None;
    for (index, word) in map.as_chunks().0.iter().enumerate() {
        let word = u64::from_le_bytes(*word);
        let mut edges = word ^ (word << 1 | u64::from(open.is_some()));
        while edges != 0 {
            let at = index * 64 + edges.trailing_zeros() as usize;
            match open.take() {
                Some(start) => copy(start..at),
                None => open = Some(at),
            }
            edges &= edges - 1;
        }
    }
    if let Some(start) = open {
        copy(start..map.len() * 8);
    }
}
