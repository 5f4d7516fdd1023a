//! How a value goes into a run and comes out of it.
//!
//! A run has a value as the compiler flattens it: an enum's tag, and then the fields of all
//! variants in a row. These integers are in registers, or in memory. There only a `#[repr(C)]`
//! struct of shareable fields has padding.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

/// A type whose values can cross between Rust and a run.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot go into a run or come out of one",
    note = "declare it in the `cosy!` block, or in a module with `#[cosy::shared]`"
)]
pub trait Cross: Sized {
    const SHAPE: Shape;
    /// Those of an enum, from [`Variant::table`].
    const VARIANTS: &'static [Variant] = &[];
    /// Those of a `#[repr(C)]` struct.
    const FIELDS: &'static [Shape] = &[];

    /// Gives `None` unless the source holds a valid value.
    fn take(source: &mut impl Source) -> Option<Self>;

    /// The run borrows the files in the value.
    fn put(&self, sink: &mut impl Sink);

    /// The run owns the files in the value.
    #[inline]
    fn give(self, sink: &mut impl Sink) {
        self.put(sink);
    }

    /// The elements of an array, from a source in memory.
    fn take_array<const N: usize>(source: &mut impl Source) -> Option<[Self; N]> {
        let elements: [_; N] = std::array::from_fn(|_| Self::take(source));
        let is_valid = elements.iter().all(Option::is_some);
        is_valid.then(|| elements.map(|element| element.expect("all are valid")))
    }

    /// The items of a `Vec`, from a source in memory.
    fn take_list(source: &mut impl Source, len: usize) -> Option<Vec<Self>> {
        let mut list = Vec::with_capacity(len);
        for _ in 0..len {
            list.push(Self::take(source)?);
        }
        Some(list)
    }

    /// The elements of an array or slice, to a sink in memory.
    fn put_all(elements: &[Self], sink: &mut impl Sink) {
        for element in elements {
            element.put(sink);
        }
    }
}

/// The room that a value takes in registers, and in memory.
#[derive(Clone, Copy)]
pub struct Shape {
    pub(super) values: usize,
    pub(super) bytes: usize,
    /// The value holds no file, and nothing in a heap.
    pub(super) is_whole: bool,
    /// The alignment of a shareable type, and 0 for any other.
    pub(super) align: usize,
}

impl Shape {
    pub(super) const fn word(bytes: usize) -> Shape {
        Shape {
            values: 1,
            bytes,
            is_whole: true,
            align: 0,
        }
    }

    /// For a value that refers to something which its run has.
    pub(super) const fn referring(self) -> Shape {
        Shape {
            is_whole: false,
            ..self
        }
    }

    /// The same room, for a type that is shareable unless `align` is 0.
    pub(super) const fn aligned(self, align: usize) -> Shape {
        Shape { align, ..self }
    }

    /// That of a `#[repr(C)]` struct.
    pub const fn of_struct<T: Cross>() -> Shape {
        let (sum, mut index) = (Shape::sum(T::FIELDS), 0);
        while index < T::FIELDS.len() {
            if T::FIELDS[index].align == 0 {
                return sum;
            }
            index += 1;
        }
        Shape {
            bytes: size_of::<T>(),
            align: align_of::<T>(),
            ..sum
        }
    }

    /// The padding behind a field of a `#[repr(C)]` struct.
    pub const fn gap<T: Cross>(field: usize) -> Shape {
        let (mut gap, mut end, mut index) = (Shape::sum(&[]), 0usize, 0);
        if T::SHAPE.align == 0 {
            return gap;
        }
        while index <= field {
            end = end.next_multiple_of(T::FIELDS[index].align) + T::FIELDS[index].bytes;
            index += 1;
        }
        gap.bytes = match index < T::FIELDS.len() {
            true => end.next_multiple_of(T::FIELDS[index].align) - end,
            false => T::SHAPE.bytes - end,
        };
        gap
    }

    pub const fn sum(parts: &[Shape]) -> Shape {
        let (mut values, mut bytes, mut is_whole, mut index) = (0, 0, true, 0);
        while index < parts.len() {
            values += parts[index].values;
            bytes += parts[index].bytes;
            is_whole &= parts[index].is_whole;
            index += 1;
        }
        Shape {
            values,
            bytes,
            is_whole,
            align: 0,
        }
    }
}

/// Where a variant of an enum lies in the flattened value.
#[derive(Clone, Copy)]
pub struct Variant {
    /// Its discriminant, as a register has it.
    tag: u64,
    tag_bytes: usize,
    /// The fields of the variants before it, its own, and those of the rest.
    before: Shape,
    own: Shape,
    after: Shape,
}

impl Variant {
    /// From the fields of each variant, with its discriminant if that is written.
    pub const fn table<const N: usize>(written: [(Option<i128>, Shape); N]) -> [Variant; N] {
        let nothing = Shape::sum(&[]);
        let mut table = [Variant {
            tag: 0,
            tag_bytes: 0,
            before: nothing,
            own: nothing,
            after: nothing,
        }; N];
        let (mut index, mut next, mut least, mut most, mut sum) = (0, 0, 0, 0, nothing);
        while index < N {
            let (discriminant, own) = written[index];
            if let Some(discriminant) = discriminant {
                next = discriminant;
            }
            least = if next < least { next } else { least };
            most = if next > most { next } else { most };
            (table[index].tag, table[index].before, table[index].own) = (next as u64, sum, own);
            (index, next, sum) = (index + 1, next.wrapping_add(1), Shape::sum(&[sum, own]));
        }
        let tag_bytes = tag_bytes(least, most);
        sum = nothing;
        while index > 0 {
            index -= 1;
            (table[index].tag_bytes, table[index].after) = (tag_bytes, sum);
            sum = Shape::sum(&[sum, table[index].own]);
        }
        table
    }

    /// That of the whole enum.
    pub const fn shape(&self) -> Shape {
        let tag = Shape::word(self.tag_bytes);
        Shape::sum(&[tag, self.before, self.own, self.after])
    }
}

/// The size of the integer in which the compiler keeps discriminants between these two.
const fn tag_bytes(least: i128, most: i128) -> usize {
    match (least, most) {
        (0.., ..=0xff) | (-0x80.., ..=0x7f) => 1,
        (0.., ..=0xffff) => 2,
        (0.., ..=0xffff_ffff) => 4,
        _ => 8,
    }
}

/// What a run has left, read from the front.
pub trait Source: Sized {
    /// An integer of which only the low `bytes` count.
    fn word(&mut self, bytes: usize) -> Option<u64>;
    /// Bytes of a source in memory.
    fn bytes(&mut self, len: usize) -> Option<&[u8]>;
    fn skip(&mut self, shape: Shape);
    fn array<T: Cross, const N: usize>(&mut self) -> Option<[T; N]>;
    /// The run's memory from an address on.
    fn at(&mut self, address: u64) -> Option<impl Source>;
    fn file(&mut self) -> Option<OwnedFd>;
    /// The error that the program has made, at the place that `detail` blames.
    fn made_error(&self, kind: io::ErrorKind, code: i32, detail: u64) -> io::Error;

    #[inline]
    fn take<T: Cross>(&mut self) -> Option<T> {
        T::take(self)
    }

    /// Goes to the fields of an enum, and gives the index of its variant.
    #[inline]
    fn enter(&mut self, variants: &[Variant]) -> Option<usize> {
        let bytes = variants.first()?.tag_bytes;
        let mask = u64::MAX >> (64 - 8 * bytes.min(8));
        let tag = self.word(bytes)? & mask;
        let matches = |variant: &Variant| variant.tag & mask == tag;
        let index = match variants.get(tag as usize) {
            Some(variant) if matches(variant) => tag as usize,
            _ => variants.iter().position(matches)?,
        };
        self.skip(variants[index].before);
        Some(index)
    }

    /// Goes from the end of a variant's fields to the end of the enum.
    #[inline]
    fn leave(&mut self, variant: &Variant) {
        self.skip(variant.after);
    }
}

/// What a run is going to get. Arrays and files need a sink in memory.
pub trait Sink: Sized {
    /// An integer that is extended to 64 bits from `bytes`.
    fn word(&mut self, value: u64, bytes: usize);
    fn bytes(&mut self, bytes: &[u8]);
    /// Fills with zeros.
    fn skip(&mut self, shape: Shape);
    fn lend_file(&mut self, file: BorrowedFd<'_>);
    fn give_file(&mut self, file: impl AsFd + Send + Sync + 'static);

    #[inline]
    fn put(&mut self, value: &impl Cross) {
        value.put(self);
    }

    #[inline]
    fn give(&mut self, value: impl Cross) {
        value.give(self);
    }

    /// Precedes the fields of a variant.
    #[inline]
    fn enter(&mut self, variant: &Variant) {
        self.word(variant.tag, variant.tag_bytes);
        self.skip(variant.before);
    }

    /// Follows them.
    #[inline]
    fn leave(&mut self, variant: &Variant) {
        self.skip(variant.after);
    }
}
