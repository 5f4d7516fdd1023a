//! How numbers, `bool` and `char` cross.

use super::cross::{Cross, Shape, Sink, Source};

/// Types that have the same bytes in a run as in Rust.
macro_rules! numbers {
    ($($($ty:ty)* => $encode:expr, $decode:expr;)*) => {$($(
        impl Cross for $ty {
            const SHAPE: Shape = Shape::word(size_of::<Self>()).aligned(size_of::<Self>());

            #[inline]
            fn take(source: &mut impl Source) -> Option<Self> {
                source.word(size_of::<Self>()).map($decode)
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn put(&self, sink: &mut impl Sink) {
                sink.word($encode(*self), size_of::<Self>());
            }

            #[inline]
            fn take_array<const N: usize>(source: &mut impl Source) -> Option<[Self; N]> {
                source.bytes(size_of::<[Self; N]>()).map(bytemuck::pod_read_unaligned)
            }

            #[inline]
            fn take_list(source: &mut impl Source, len: usize) -> Option<Vec<Self>> {
                source.bytes(len * size_of::<Self>()).map(bytemuck::pod_collect_to_vec)
            }

            #[inline]
            fn put_all(elements: &[Self], sink: &mut impl Sink) {
                sink.bytes(bytemuck::cast_slice(elements));
            }
        }
    )*)*};
}

numbers! {
    u8 u16 u32 u64 usize i8 i16 i32 i64 isize => |value| value as _, |word| word as _;
    f32 => |value: f32| value.to_bits().into(), |word| f32::from_bits(word as u32);
    f64 => f64::to_bits, f64::from_bits;
}

/// Types that a run has as a value of another type. One that is shareable has its alignment behind a `|`.
macro_rules! as_other {
    ($($ty:ty as $other:ty $(| $align:literal)? => $encode:expr, $decode:expr;)*) => {$(
        impl Cross for $ty {
            const SHAPE: Shape = <$other>::SHAPE.aligned(0)$(.aligned($align))?;

            #[inline]
            fn take(source: &mut impl Source) -> Option<Self> {
                source.take::<$other>().and_then($decode)
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn put(&self, sink: &mut impl Sink) {
                let encode: fn(Self) -> $other = $encode;
                encode(*self).put(sink);
            }
        }
    )*};
}

pub(super) use as_other;

as_other! {
    bool as u8 | 1 => u8::from, |byte| (byte < 2).then_some(byte == 1);
    char as u32 => u32::from, char::from_u32;
    u128 as (u64, u64) =>
        |value| ((value >> 64) as u64, value as u64),
        |(high, low)| Some(u128::from(high) << 64 | u128::from(low));
    i128 as (i64, u64) =>
        |value| ((value >> 64) as i64, value as u64),
        |(high, low)| Some(i128::from(high) << 64 | i128::from(low));
}
