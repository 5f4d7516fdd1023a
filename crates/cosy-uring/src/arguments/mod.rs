//! The arguments of a run.

mod copying;
mod layout;
mod memories;
pub(crate) mod notes;
pub(crate) mod packed;
mod packing;

use std::fmt;
use std::marker::PhantomData;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, RawFd};
use std::panic::RefUnwindSafe;
use std::sync::Arc;

use cosy_isa::SMALL_SLICE_BYTES;
use cosy_sys::COSY_MAX_SLOTS;

use crate::frame::MAX_VALUES;
use crate::shared::{Hold, Shared};
use crate::sync::pages::Lendable;
use packed::Packed;

const TABLE_ROW_BYTES: usize = 16;

/// The arguments of a [`Compound`](crate::Compound). Each takes the next registers, from 1 up.
///
/// There is room for 16 registers, 1,024 files and 6 shared memories. A compound with more is refused when it is run.
/// A program that is given these works on copies of the bytes, in the run's window.
///
/// `cosy!` makes them itself. They are for programs from [`build`](crate::build):
///
/// ```
/// use cosy::build::{Builder, Reg, Span, Step};
/// use cosy::{Arguments, Compound, Program, Ring};
/// use std::os::fd::AsFd;
///
/// let [slot, address, len] = [1, 2, 3].map(Reg::new);
/// let mut builder = Builder::new("read");
/// builder.step(Reg::new(1), Step::read(slot, Span::new(address, len)));
/// builder.exit(1);
/// let program = Program::new(builder.finish()?)?;
///
/// let (file, mut magic) = (std::fs::File::open("/proc/self/exe")?, [0; 4]);
/// let arguments = Arguments::new().file(file.as_fd()).bytes_mut(&mut magic);
/// let compound = Compound::new(&program, arguments, |results| results.value(0));
/// assert_eq!(Ring::new()?.run_blocking(compound)?, 4);
/// assert_eq!(&magic, b"\x7fELF");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use]
pub struct Arguments<'a> {
    /// A value; or a slice's address and length; or a file's slot in the high half and its fd in
    /// the low half.
    words: [u64; MAX_VALUES],
    /// One bit for each word that is a slice's address.
    slices: u16,
    /// The subset of `slices` that is mutable.
    outputs: u16,
    /// One bit for each word that is a file.
    files: u16,
    /// The largest alignment that a slice needs.
    align: u16,
    word_count: u32,
    file_count: u32,
    /// The window bytes that the slices take.
    slice_bytes: usize,
    /// Those that the maps of the outputs take, if the program notes what it writes.
    map_bytes: usize,
    lists: Option<Box<Lists<'a>>>,
    borrows: PhantomData<(&'a mut [u8], BorrowedFd<'a>)>,
}

// Its shared memories give no access through a reference to it.
impl<'a> RefUnwindSafe for Arguments<'a> {}

/// The arguments that have no fixed size.
#[derive(Default)]
struct Lists<'a> {
    files: Vec<(u32, RawFd)>,
    owned: Vec<Hold>,
    /// Each list of slices, with the index of its first word.
    tables: Vec<(usize, Vec<&'a [u8]>)>,
    table_bytes: usize,
    packed: Vec<Packed>,
    memories: Vec<Arc<dyn Lendable>>,
}

/// A slice whose length suits `O_DIRECT` gets an address that suits it too.
#[inline]
pub(crate) fn alignment(len: usize) -> usize {
    match len {
        0 => 8,
        _ if len.is_multiple_of(4096) => 4096,
        _ if len.is_multiple_of(512) => 512,
        _ => 8,
    }
}

/// The size of a map with a bit for each byte of a slice, or 0 if the slice is too small to need one.
#[inline]
fn map_bytes(len: usize) -> usize {
    if len > SMALL_SLICE_BYTES {
        len.div_ceil(64) * 8
    } else {
        0
    }
}

#[inline]
pub(crate) fn align_up(offset: usize, align: usize) -> usize {
    offset.saturating_add(align - 1) & !(align - 1)
}

/// The indices of the bits that are set.
#[inline]
pub(crate) fn bits(mut mask: u16) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let index = (mask != 0).then(|| mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(index)
    })
}

impl<'a> Arguments<'a> {
    /// No arguments.
    #[inline]
    pub fn new() -> Self {
        Arguments {
            words: [0; MAX_VALUES],
            slices: 0,
            outputs: 0,
            files: 0,
            align: 8,
            word_count: 0,
            file_count: 0,
            slice_bytes: 0,
            map_bytes: 0,
            lists: None,
            borrows: PhantomData,
        }
    }

    /// An integer, in one register.
    #[inline]
    pub fn value(mut self, value: u64) -> Self {
        self.push(value);
        self
    }

    #[inline]
    pub(crate) fn push(&mut self, value: u64) {
        if let Some(word) = self.words.get_mut(self.word_count as usize) {
            *word = value;
        }
        self.word_count = self.word_count.saturating_add(1);
    }

    /// A copy of `bytes`, in two registers: its address and its length.
    ///
    /// The copy is aligned to 4,096 or 512 bytes if its length is a multiple of that.
    #[inline]
    pub fn bytes(self, bytes: &'a [u8]) -> Self {
        self.slice(bytes.as_ptr().expose_provenance(), bytes.len())
    }

    /// As [`bytes`](Self::bytes), and copied back when the run ends, also after an error.
    #[inline]
    pub fn bytes_mut(mut self, bytes: &'a mut [u8]) -> Self {
        self.mark_output(bytes.len());
        self.slice(bytes.as_mut_ptr().expose_provenance(), bytes.len())
    }

    /// A file, in one register: its slot.
    #[inline]
    pub fn file(self, file: BorrowedFd<'a>) -> Self {
        self.raw_file(file.as_raw_fd())
    }

    /// As [`file`](Self::file), and dropped when the run closes it or ends.
    pub fn owned_file(mut self, file: impl AsFd + Send + Sync + 'static) -> Self {
        let hold = Shared::new(file).into_hold();
        let fd = hold.fd();
        self.lists.get_or_insert_default().owned.push(hold);
        self.raw_file(fd)
    }

    /// Files in consecutive slots, in two registers: the first slot and their number.
    pub fn files(mut self, files: impl IntoIterator<Item = BorrowedFd<'a>>) -> Self {
        let first = self.file_count;
        let lists = self.lists.get_or_insert_default();
        // One file past the limit is enough for the refusal.
        let files = files.into_iter().take(COSY_MAX_SLOTS as usize + 1);
        lists.files.reserve(files.size_hint().0);
        for file in files {
            lists.files.push((self.file_count, file.as_raw_fd()));
            self.file_count = self.file_count.saturating_add(1);
        }
        let count = self.file_count - first;
        self.value(first.into()).value(count.into())
    }

    /// Copies of byte strings, in two registers: the address of a table and its number of rows.
    /// A row is an address and a length, of 64 bits each.
    pub fn byte_lists(mut self, items: impl IntoIterator<Item = &'a [u8]>) -> Self {
        let items: Vec<_> = items.into_iter().collect();
        let count = items.len();
        let lists = self.lists.get_or_insert_default();
        let add_row = |sum: usize, item: &&[u8]| sum.saturating_add(TABLE_ROW_BYTES + item.len());
        lists.table_bytes = align_up(items.iter().fold(lists.table_bytes, add_row), 8);
        lists.tables.push((self.word_count as usize, items));
        self.value(0).value(count as u64)
    }

    #[inline]
    fn next_bit(&self) -> u16 {
        1u16.checked_shl(self.word_count).unwrap_or(0)
    }

    /// Makes the next slice mutable.
    #[inline]
    fn mark_output(&mut self, len: usize) {
        self.outputs |= self.next_bit();
        self.map_bytes = self.map_bytes.saturating_add(map_bytes(len));
    }

    #[inline]
    fn slice(mut self, address: usize, len: usize) -> Self {
        self.slices |= self.next_bit();
        self.make_room(len);
        self.value(address as u64).value(len as u64)
    }

    #[inline]
    fn make_room(&mut self, len: usize) {
        let align = alignment(len);
        self.align = self.align.max(align as u16);
        self.slice_bytes = align_up(self.slice_bytes, align).saturating_add(len);
    }

    #[inline]
    fn raw_file(mut self, fd: RawFd) -> Self {
        let slot = self.file_count;
        self.files |= self.next_bit();
        self.file_count = slot.saturating_add(1);
        self.value(u64::from(slot) << 32 | u64::from(fd as u32))
    }

    /// Takes the owned files, which must stay open until their run holds them.
    #[inline]
    pub(crate) fn take_owned(&mut self) -> Option<Vec<Hold>> {
        let owned = self
            .lists
            .as_mut()
            .map(|lists| std::mem::take(&mut lists.owned));
        owned.filter(|owned| !owned.is_empty())
    }

    /// A bit for each value that is the address of a slice of the caller's.
    #[inline]
    pub(crate) fn slice_bits(&self) -> u16 {
        self.slices
    }

    /// Whether the arguments are still needed once they have been copied in.
    #[inline]
    pub(crate) fn outlast_start(&self) -> bool {
        self.outputs != 0 || self.lists.is_some()
    }
}

impl Default for Arguments<'_> {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Arguments<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Arguments")
            .field("registers", &self.word_count)
            .field("files", &self.file_count)
            .finish_non_exhaustive()
    }
}
