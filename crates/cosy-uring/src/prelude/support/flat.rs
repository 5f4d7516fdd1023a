//! Items in the slots of a channel, where they have the form that a run gives them in memory.

use std::os::fd::{AsFd, BorrowedFd};

use super::cross::{Cross, Shape, Sink};
use super::source;

const NO_FILES: &str = "an item holds no file";

/// A value that can go through a [`channel`](crate::sync::channel): one of any type that a run can
/// take and return, apart from files, `Vec`s and `String`s.
pub trait Item: Cross {}

impl<T: Cross> Item for T {}

#[inline]
pub(crate) fn bytes<T: Item>() -> usize {
    const {
        assert!(
            T::SHAPE.is_whole,
            "the items of a channel are copied, so they cannot hold a file, a `Vec` or a `String`"
        );
        T::SHAPE.bytes
    }
}

#[inline]
pub(crate) fn read<T: Item>(slots: &[u8], index: usize) -> T {
    source::unpack(&slots[index * bytes::<T>()..]).expect("only values of its type enter a channel")
}

#[inline]
pub(crate) fn write<T: Item>(items: &[T], slots: &mut [u8]) {
    T::put_all(items, &mut Slots(slots));
}

struct Slots<'s>(&'s mut [u8]);

impl<'s> Slots<'s> {
    #[inline]
    fn next(&mut self, len: usize) -> &'s mut [u8] {
        (self.0.split_off_mut(..len)).expect("each item has a slot")
    }
}

impl Sink for Slots<'_> {
    #[inline]
    fn word(&mut self, value: u64, bytes: usize) {
        self.bytes(&value.to_le_bytes()[..bytes]);
    }

    #[inline]
    fn bytes(&mut self, bytes: &[u8]) {
        self.next(bytes.len()).copy_from_slice(bytes);
    }

    #[inline]
    fn skip(&mut self, shape: Shape) {
        self.next(shape.bytes).fill(0);
    }

    fn lend_file(&mut self, _: BorrowedFd<'_>) {
        unreachable!("{NO_FILES}");
    }

    fn give_file(&mut self, _: impl AsFd + Send + Sync + 'static) {
        unreachable!("{NO_FILES}");
    }
}
