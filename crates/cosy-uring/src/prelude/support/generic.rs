//! How tuples, arrays, ranges, `Option` and `Result` cross.

use std::ops::Range;

use super::cross::{Cross, Shape, Sink, Source, Variant};

impl Cross for () {
    const SHAPE: Shape = Shape::sum(&[]).aligned(1);

    #[inline]
    fn take(_: &mut impl Source) -> Option<()> {
        Some(())
    }

    #[inline]
    fn put(&self, _: &mut impl Sink) {}
}

macro_rules! tuples {
    () => {};
    ($First:ident $first:ident $($Rest:ident $rest:ident)*) => {
        tuples!(@one $First $first $($Rest $rest)*);
        tuples!($($Rest $rest)*);
    };
    (@one $($Part:ident $part:ident)*) => {
        impl<$($Part: Cross),*> Cross for ($($Part,)*) {
            const SHAPE: Shape = Shape::sum(&[$($Part::SHAPE),*]);

            #[inline]
            fn take(source: &mut impl Source) -> Option<Self> {
                Some(($($Part::take(source)?,)*))
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn put(&self, sink: &mut impl Sink) {
                let ($($part,)*) = self;
                $($part.put(sink);)*
            }

            fn give(self, sink: &mut impl Sink) {
                let ($($part,)*) = self;
                $($part.give(sink);)*
            }
        }
    };
}

tuples!(A a B b C c D d E e F f G g H h I i J j K k L l M m N n O o P p);

/// In a register, an array is its address. None holds a file.
impl<T: Cross, const N: usize> Cross for [T; N] {
    const SHAPE: Shape = Shape {
        is_whole: T::SHAPE.is_whole,
        align: T::SHAPE.align,
        ..Shape::word(T::SHAPE.bytes * N)
    };

    #[inline]
    fn take(source: &mut impl Source) -> Option<Self> {
        source.array()
    }

    #[inline]
    fn put(&self, sink: &mut impl Sink) {
        T::put_all(self, sink);
    }
}

impl<T: Cross> Cross for Range<T> {
    const SHAPE: Shape = <(T, T)>::SHAPE;

    #[inline]
    fn take(source: &mut impl Source) -> Option<Self> {
        Some(source.take()?..source.take()?)
    }

    #[inline]
    fn put(&self, sink: &mut impl Sink) {
        self.start.put(sink);
        self.end.put(sink);
    }

    fn give(self, sink: &mut impl Sink) {
        (self.start, self.end).give(sink);
    }
}

/// An enum whose variants have at most one field.
macro_rules! enumeration {
    ($ty:ty, <$($T:ident),*>, $($index:literal $Variant:ident $(($field:ident: $Field:ty))?),*) => {
        impl<$($T: Cross),*> Cross for $ty {
            const SHAPE: Shape = Self::VARIANTS[0].shape();
            const VARIANTS: &'static [Variant] =
                &Variant::table([$((None, Shape::sum(&[$(<$Field>::SHAPE)?]))),*]);

            #[inline]
            fn take(source: &mut impl Source) -> Option<Self> {
                let (value, index) = match source.enter(Self::VARIANTS)? {
                    $($index => ($Variant $((<$Field>::take(source)?))?, $index),)*
                    _ => return None,
                };
                source.leave(&Self::VARIANTS[index]);
                Some(value)
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn put(&self, sink: &mut impl Sink) {
                match self {$(
                    $Variant $(($field))? => {
                        sink.enter(&Self::VARIANTS[$index]);
                        $($field.put(sink);)?
                        sink.leave(&Self::VARIANTS[$index]);
                    }
                )*}
            }

            fn give(self, sink: &mut impl Sink) {
                match self {$(
                    $Variant $(($field))? => {
                        sink.enter(&Self::VARIANTS[$index]);
                        $($field.give(sink);)?
                        sink.leave(&Self::VARIANTS[$index]);
                    }
                )*}
            }
        }
    };
}

enumeration!(Option<T>, <T>, 0 None, 1 Some(value: T));
enumeration!(Result<T, E>, <T, E>, 0 Ok(value: T), 1 Err(error: E));
