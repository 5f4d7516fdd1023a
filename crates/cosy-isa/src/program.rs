//! A program, with what an engine needs to run it and to explain its failures.

use cosy_sys::COSY_MAX_VALUES;

use crate::bounds::BoundsCheck;
use crate::slices::{SliceUse, Writes};
use crate::sqe::Sqe;

/// An array of SQEs, with its name, its need for memory and its source map.
///
/// Formatting it with `{}` disassembles it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Program {
    pub(crate) name: String,
    pub(crate) file: String,
    pub(crate) memory_bytes: u32,
    pub(crate) memory_align: u32,
    /// Indexed by value.
    pub(crate) slices: [SliceUse; COSY_MAX_VALUES as usize],
    /// A bit for each of those whose writes are noted.
    pub(crate) noted_slices: u16,
    /// The address of its [`HeapCell`](crate::HeapCell)s.
    #[doc(hidden)]
    pub heap: Option<u32>,
    pub(crate) sqes: Vec<Sqe>,
    /// In order of `first`. Each covers the SQEs up to the next.
    pub(crate) places: Vec<Place>,
    pub(crate) operations: Vec<String>,
    /// Each with the index of its `ASSERT`.
    pub(crate) bounds_checks: Vec<(u32, BoundsCheck)>,
}

/// Where a stretch of SQEs came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Place {
    pub first: u32,
    pub line: u32,
    pub column: u32,
    /// An index of `Program::operations`.
    pub operation: u32,
}

/// The source of an SQE.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Location<'a> {
    /// The source file, if it is not [`Program::file`].
    pub file: Option<&'a str>,
    /// The line, from 1.
    pub line: u32,
    /// The column, from 1.
    pub column: u32,
    /// What the source calls the operation, such as `File::open`. It may be empty.
    pub operation: &'a str,
}

/// The greatest alignment of a program's memory.
pub(crate) const MAX_ALIGN: u32 = 4096;

impl Location<'_> {
    /// What to give [`Builder::locate`](crate::Builder::locate) for an operation in another file.
    #[doc(hidden)]
    pub fn operation_in(file: &str, operation: &str) -> String {
        format!("\0{file}\0{operation}")
    }
}

impl Program {
    /// A program of SQEs that were made elsewhere, and are not verified yet. It has no source map.
    pub fn from_sqes(name: &str, sqes: Vec<Sqe>, memory_bytes: u32) -> Self {
        Self {
            name: name.to_owned(),
            file: String::new(),
            memory_bytes,
            memory_align: 8,
            slices: [SliceUse::ANY; _],
            noted_slices: 0,
            heap: None,
            sqes,
            places: Vec::new(),
            operations: Vec::new(),
            bounds_checks: Vec::new(),
        }
    }

    /// The name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The source file.
    pub fn file(&self) -> &str {
        &self.file
    }

    /// The SQEs.
    pub fn sqes(&self) -> &[Sqe] {
        &self.sqes
    }

    /// How many bytes the program uses at the start of its window. Their content is unspecified when a run starts.
    #[inline]
    pub fn memory_bytes(&self) -> u32 {
        self.memory_bytes
    }

    /// The alignment that the window needs: a power of two, at least 8.
    pub fn memory_align(&self) -> u32 {
        self.memory_align
    }

    /// What it does with a slice whose address is the value at `index` of a run's arguments.
    #[doc(hidden)]
    #[inline]
    pub fn slice_use(&self, index: usize) -> SliceUse {
        self.slices[index % self.slices.len()]
    }

    /// A bit for each value whose [`slice_use`](Self::slice_use) has cells.
    #[doc(hidden)]
    #[inline]
    pub fn noted_slices(&self) -> u16 {
        self.noted_slices
    }

    /// Sets one [`slice_use`](Self::slice_use), which is [`SliceUse::ANY`] so far.
    #[doc(hidden)]
    pub fn set_slice_use(&mut self, index: usize, slice: SliceUse) {
        self.slices[index] = slice;
        self.noted_slices |= u16::from(matches!(slice.writes, Writes::Noted(_))) << index;
    }

    /// The slices of which anything is known, with the indices of their values.
    pub(crate) fn known_slices(&self) -> impl Iterator<Item = (usize, SliceUse)> {
        let slices = self.slices.into_iter().enumerate();
        slices.filter(|&(_, slice)| slice != SliceUse::ANY)
    }

    /// What the `ASSERT` at `index` checks, if that is known.
    #[doc(hidden)]
    pub fn bounds_check(&self, index: u32) -> Option<BoundsCheck> {
        let found = self.bounds_checks.iter().find(|(at, _)| *at == index);
        found.map(|&(_, check)| check)
    }

    /// The source of the SQE at `index`.
    #[doc(hidden)]
    pub fn location(&self, index: u32) -> Option<Location<'_>> {
        self.sqes.get(index as usize)?;
        let after = self.places.partition_point(|place| place.first <= index);
        let place = self.places[..after].last()?;
        let text = self.operations[place.operation as usize].as_str();
        let parts = text
            .strip_prefix('\0')
            .and_then(|rest| rest.split_once('\0'));
        Some(Location {
            file: parts.map(|(file, _)| file),
            line: place.line,
            column: place.column,
            operation: parts.map_or(text, |(_, operation)| operation),
        })
    }
}
