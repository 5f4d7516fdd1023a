//! Searches, checksums and aligned buffers.

use std::ops::{Deref, DerefMut};
use std::str::FromStr;

use super::sealed::Sealed;

/// An integer of up to 64 bits.
pub trait Integer: Sealed + Copy + Ord + FromStr {
    /// The integer at the start of `bytes`.
    #[doc(hidden)]
    fn __load(bytes: &[u8], big_endian: bool) -> Self;
}

macro_rules! integers {
    ($($ty:ty)*) => {$(
        impl Sealed for $ty {}
        impl Integer for $ty {
            fn __load(bytes: &[u8], big_endian: bool) -> Self {
                let value: Self = bytemuck::pod_read_unaligned(&bytes[..size_of::<Self>()]);
                if big_endian { Self::from_be(value) } else { Self::from_le(value) }
            }
        }
    )*};
}
integers!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize);

/// Bulk work on bytes. In a run, each method is one native instruction.
pub trait BytesExt: Sealed {
    /// The first index of `needle`.
    fn find(&self, needle: &[u8]) -> Option<usize>;

    /// The first index of `byte`.
    fn find_byte(&self, byte: u8) -> Option<usize>;

    /// The CRC32C (Castagnoli) checksum.
    fn crc32c(&self) -> u32 {
        self.crc32c_append(0)
    }

    /// The checksum of earlier bytes whose checksum is `crc`, followed by these.
    fn crc32c_append(&self, crc: u32) -> u32;

    /// The decimal number, as [`str::parse`] reads it.
    fn parse_decimal<T: Integer>(&self) -> Option<T>;

    /// How many of `count` sorted little-endian keys are less than `key`. The first key is at the
    /// start of the slice, and each further one `stride` bytes on.
    ///
    /// # Panics
    /// If a key lies outside the slice, or `count` or `stride` needs more than 32 bits.
    fn lower_bound_le<T: Integer>(&self, count: usize, stride: usize, key: T) -> usize;

    /// As [`lower_bound_le`](Self::lower_bound_le), but it also counts keys that equal `key`.
    fn upper_bound_le<T: Integer>(&self, count: usize, stride: usize, key: T) -> usize;

    /// As [`lower_bound_le`](Self::lower_bound_le), for big-endian keys.
    fn lower_bound_be<T: Integer>(&self, count: usize, stride: usize, key: T) -> usize;

    /// As [`upper_bound_le`](Self::upper_bound_le), for big-endian keys.
    fn upper_bound_be<T: Integer>(&self, count: usize, stride: usize, key: T) -> usize;
}

impl BytesExt for [u8] {
    fn find(&self, needle: &[u8]) -> Option<usize> {
        memchr::memmem::find(self, needle)
    }

    fn find_byte(&self, byte: u8) -> Option<usize> {
        memchr::memchr(byte, self)
    }

    fn crc32c_append(&self, crc: u32) -> u32 {
        crc32c::crc32c_append(crc, self)
    }

    fn parse_decimal<T: Integer>(&self) -> Option<T> {
        str::from_utf8(self).ok()?.parse().ok()
    }

    fn lower_bound_le<T: Integer>(&self, count: usize, stride: usize, key: T) -> usize {
        search(self, count, stride, false, |found: T| found < key)
    }

    fn upper_bound_le<T: Integer>(&self, count: usize, stride: usize, key: T) -> usize {
        search(self, count, stride, false, |found: T| found <= key)
    }

    fn lower_bound_be<T: Integer>(&self, count: usize, stride: usize, key: T) -> usize {
        search(self, count, stride, true, |found: T| found < key)
    }

    fn upper_bound_be<T: Integer>(&self, count: usize, stride: usize, key: T) -> usize {
        search(self, count, stride, true, |found: T| found <= key)
    }
}

/// Halves as the `SEARCH` instruction does, so that unsorted keys give the same answer too.
fn search<T: Integer>(
    bytes: &[u8],
    count: usize,
    stride: usize,
    big_endian: bool,
    is_before: impl Fn(T) -> bool,
) -> usize {
    let fits = || count == 0 || (count - 1) * stride + size_of::<T>() <= bytes.len();
    assert!(
        count | stride <= u32::MAX as usize && fits(),
        "a key lies outside the slice"
    );
    let (mut low, mut high) = (0, count);
    while low < high {
        let middle = low + (high - low) / 2;
        match is_before(T::__load(&bytes[middle * stride..], big_endian)) {
            true => low = middle + 1,
            false => high = middle,
        }
    }
    low
}

/// A buffer that starts on a multiple of 4,096 bytes, as `O_DIRECT` needs.
#[derive(Clone, Copy, Debug)]
#[repr(align(4096))]
pub struct Aligned<const N: usize>([u8; N]);

impl<const N: usize> Aligned<N> {
    /// A buffer with this content.
    pub const fn new(bytes: [u8; N]) -> Self {
        Aligned(bytes)
    }
}

impl<const N: usize> Deref for Aligned<N> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl<const N: usize> DerefMut for Aligned<N> {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.0
    }
}
