//! Writes values to the registers of a run, or packs them into bytes.

use std::os::fd::{AsFd, AsRawFd, BorrowedFd};

use super::cross::{Cross, Shape, Sink};
use crate::arguments::Arguments;
use crate::arguments::packed::Target;

const ONLY_WORDS: &str = "the compiler passes arrays and files in memory";

impl Sink for Arguments<'_> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn word(&mut self, value: u64, _: usize) {
        self.push(value);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn skip(&mut self, shape: Shape) {
        for _ in 0..shape.values {
            self.push(0);
        }
    }

    fn bytes(&mut self, _: &[u8]) {
        unreachable!("{ONLY_WORDS}");
    }

    fn lend_file(&mut self, _: BorrowedFd<'_>) {
        unreachable!("{ONLY_WORDS}");
    }

    fn give_file(&mut self, _: impl AsFd + Send + Sync + 'static) {
        unreachable!("{ONLY_WORDS}");
    }
}

/// Makes the bytes of the next argument.
pub(super) struct Packer<'a> {
    arguments: Arguments<'a>,
    bytes: Vec<u8>,
}

impl<'a> Packer<'a> {
    pub(super) fn new(arguments: Arguments<'a>, len: usize) -> Self {
        let bytes = Vec::with_capacity(len);
        Packer { arguments, bytes }
    }

    pub(super) fn of<T: Cross>(arguments: Arguments<'a>, values: &[T]) -> Self {
        let mut packer = Packer::new(arguments, values.len().saturating_mul(T::SHAPE.bytes));
        T::put_all(values, &mut packer);
        packer
    }

    pub(super) fn finish(self, target: Option<Target<'a>>) -> Arguments<'a> {
        self.arguments.packed(self.bytes, target)
    }

    fn file(&mut self, slot: u32, is_owned: bool) {
        self.word(slot.into(), 8);
        self.word(is_owned.into(), 1);
    }
}

impl Sink for Packer<'_> {
    #[inline]
    fn word(&mut self, value: u64, bytes: usize) {
        self.bytes.extend_from_slice(&value.to_le_bytes()[..bytes]);
    }

    #[inline]
    fn skip(&mut self, shape: Shape) {
        self.bytes.resize(self.bytes.len() + shape.bytes, 0);
    }

    #[inline]
    fn bytes(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    fn lend_file(&mut self, file: BorrowedFd<'_>) {
        let slot = self.arguments.add_slot(file.as_raw_fd());
        self.file(slot, false);
    }

    fn give_file(&mut self, file: impl AsFd + Send + Sync + 'static) {
        let slot = self.arguments.add_owned_slot(file);
        self.file(slot, true);
    }
}
