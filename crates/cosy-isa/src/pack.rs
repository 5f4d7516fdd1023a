//! The compact form in which the macro embeds a program. It is private, and changes with this crate's version.
//!
//! Numbers are LEB128, and a list is its length and then its items. An SQE is two levels of bitmap: one byte for which
//! of its eight words are not zero, and for each such word a byte for which of its bytes are, followed by those.

use crate::bounds::{Bound, BoundsCheck};
use crate::program::{MAX_ALIGN, Place, Program};
use crate::slices::{SliceUse, Writes};
use crate::sqe::Sqe;
use std::fmt;

const MAGIC: &[u8] = concat!("cosy", env!("CARGO_PKG_VERSION"), "\0").as_bytes();

/// The bytes did not come from [`Program::to_bytes`] of this version.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FormatError;

impl fmt::Display for FormatError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "the bytes are not a program that cosy-isa {} packed",
            env!("CARGO_PKG_VERSION")
        )
    }
}

impl std::error::Error for FormatError {}

impl Program {
    /// Packs the program in a form that only the same version of this crate reads.
    #[doc(hidden)]
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut w = Writer(MAGIC.to_vec());
        w.text(&self.name);
        w.text(&self.file);
        w.number(self.memory_bytes);
        w.number(self.memory_align);
        w.number(self.heap.map_or(0, |cells| cells + 1));
        w.list(&self.sqes, Writer::sqe);
        w.list(&self.operations, |w, operation| w.text(operation));
        w.list(&self.places, |w, place| {
            for number in [place.first, place.line, place.column, place.operation] {
                w.number(number);
            }
        });
        w.list(&self.bounds_checks, Writer::bounds_check);
        w.list(&Vec::from_iter(self.known_slices()), Writer::slice);
        w.0
    }

    /// Unpacks what [`Program::to_bytes`] made. It does not verify the SQEs.
    ///
    /// # Errors
    /// If `bytes` are anything else.
    #[doc(hidden)]
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, FormatError> {
        unpack(bytes).ok_or(FormatError)
    }
}

fn unpack(bytes: &[u8]) -> Option<Program> {
    let mut r = Reader(bytes.strip_prefix(MAGIC)?);
    let mut program = Program {
        name: r.text()?,
        file: r.text()?,
        memory_bytes: r.number()?,
        memory_align: r
            .number()
            .filter(|align| align.is_power_of_two() && *align <= MAX_ALIGN)?,
        slices: [SliceUse::ANY; _],
        noted_slices: 0,
        heap: r.number()?.checked_sub(1),
        sqes: r.list(Reader::sqe)?,
        operations: r.list(Reader::text)?,
        places: r.list(|r| {
            Some(Place {
                first: r.number()?,
                line: r.number()?,
                column: r.number()?,
                operation: r.number()?,
            })
        })?,
        bounds_checks: r.list(Reader::bounds_check)?,
    };
    for (index, slice) in r.list(Reader::slice)? {
        program.slices.get(index)?;
        program.set_slice_use(index, slice);
    }
    let named = program
        .places
        .iter()
        .all(|place| (place.operation as usize) < program.operations.len());
    (r.0.is_empty() && named).then_some(program)
}

fn bitmap(set: impl DoubleEndedIterator<Item = bool>) -> u8 {
    set.rfold(0, |map, bit| map << 1 | u8::from(bit))
}

fn bits(map: u8) -> impl Iterator<Item = usize> {
    (0..8).filter(move |bit| map >> bit & 1 != 0)
}

struct Writer(Vec<u8>);

impl Writer {
    fn number(&mut self, mut number: u32) {
        while number >= 0x80 {
            self.0.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.0.push(number as u8);
    }

    fn list<T>(&mut self, items: &[T], write: impl Fn(&mut Self, &T)) {
        self.number(items.len() as u32);
        items.iter().for_each(|item| write(self, item));
    }

    fn text(&mut self, text: &str) {
        self.list(text.as_bytes(), |w, &byte| w.0.push(byte));
    }

    fn slice(&mut self, &(index, slice): &(usize, SliceUse)) {
        self.number(index as u32);
        self.number(slice.read_bytes);
        self.number(match slice.writes {
            Writes::Nothing => 0,
            Writes::Any => 1,
            Writes::Noted(cells) => cells + 2,
        });
    }

    fn bounds_check(&mut self, &(index, check): &(u32, BoundsCheck)) {
        self.number(index);
        self.number((check.bound as u32) << 1 | u32::from(check.is_swapped));
        self.number(check.shift as u32);
        self.number((check.shift >> 32) as u32);
    }

    fn sqe(&mut self, sqe: &Sqe) {
        let words = sqe.0.as_chunks::<8>().0;
        self.0
            .push(bitmap(words.iter().map(|word| *word != [0; 8])));
        for word in words.iter().filter(|word| **word != [0; 8]) {
            self.0.push(bitmap(word.iter().map(|&byte| byte != 0)));
            self.0.extend(word.iter().filter(|&&byte| byte != 0));
        }
    }
}

struct Reader<'a>(&'a [u8]);

impl Reader<'_> {
    fn byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    fn number(&mut self) -> Option<u32> {
        let mut number = 0u64;
        for shift in (0..32).step_by(7) {
            let byte = self.byte()?;
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return number.try_into().ok();
            }
        }
        None
    }

    fn list<T>(&mut self, read: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        (0..self.number()?).map(|_| read(self)).collect()
    }

    fn text(&mut self) -> Option<String> {
        String::from_utf8(self.list(Self::byte)?).ok()
    }

    fn slice(&mut self) -> Option<(usize, SliceUse)> {
        let (index, read_bytes) = (self.number()?, self.number()?);
        let writes = match self.number()? {
            0 => Writes::Nothing,
            1 => Writes::Any,
            number => Writes::Noted(number - 2),
        };
        Some((index as usize, SliceUse { read_bytes, writes }))
    }

    fn bounds_check(&mut self) -> Option<(u32, BoundsCheck)> {
        let (index, form) = (self.number()?, self.number()?);
        let check = BoundsCheck {
            bound: *Bound::ALL.get(form as usize >> 1)?,
            is_swapped: form & 1 == 1,
            shift: u64::from(self.number()?) | u64::from(self.number()?) << 32,
        };
        Some((index, check))
    }

    fn sqe(&mut self) -> Option<Sqe> {
        let mut sqe = Sqe::new(0);
        for word in bits(self.byte()?) {
            for byte in bits(self.byte()?) {
                sqe.0[8 * word + byte] = self.byte()?;
            }
        }
        Some(sqe)
    }
}
