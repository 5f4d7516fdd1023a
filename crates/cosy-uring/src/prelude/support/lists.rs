//! A `Vec` or a `String` as a result: an address in the heap, a length and a capacity.

use super::cross::{Cross, Shape, Sink, Source};

impl<T: Cross> Cross for Vec<T> {
    const SHAPE: Shape = <(u64, u64, u64)>::SHAPE.referring();

    #[inline]
    fn take(source: &mut impl Source) -> Option<Self> {
        let (address, len, _capacity): (u64, u32, u64) =
            (source.word(8)?, source.word(8)? as u32, source.word(8)?);
        match len {
            0 => Some(Vec::new()),
            _ => T::take_list(&mut source.at(address)?, len as usize),
        }
    }

    fn put(&self, _: &mut impl Sink) {
        unreachable!("the compiler refuses a parameter that holds a `Vec`")
    }
}

impl Cross for String {
    const SHAPE: Shape = Vec::<u8>::SHAPE;

    #[inline]
    fn take(source: &mut impl Source) -> Option<Self> {
        String::from_utf8(source.take()?).ok()
    }

    fn put(&self, _: &mut impl Sink) {
        unreachable!("the compiler refuses a parameter that holds a `String`")
    }
}
