//! Reads values from the registers that a run has left, or from packed bytes.

use std::io;
use std::os::fd::OwnedFd;

use cosy_isa::Reason;
use cosy_isa::machine::Failure;

use super::cross::{Cross, Shape, Source};
use crate::frame::MAX_VALUES;
use crate::results::Results;

/// A run's result. One that does not fit the registers is in memory, with its address in the first.
#[inline]
pub(super) fn result<T: Cross>(results: &mut Results<'_>) -> Option<T> {
    let mut registers = Registers { results, next: 0 };
    match T::SHAPE.values <= MAX_VALUES {
        true => registers.take(),
        false => registers.follow()?.take(),
    }
}

/// A value that has neither files nor errors.
pub(super) fn unpack<T: Cross>(bytes: &[u8]) -> Option<T> {
    let results = None;
    Unpacker { bytes, results }.take()
}

struct Registers<'s, 'r> {
    results: &'s mut Results<'r>,
    next: usize,
}

impl<'r> Registers<'_, 'r> {
    /// The memory at the address in the next register.
    #[inline]
    fn follow(&mut self) -> Option<Unpacker<'_, 'r>> {
        let address = self.word(8)?;
        Unpacker::of(self.results, address)
    }
}

impl Source for Registers<'_, '_> {
    #[inline]
    fn word(&mut self, _: usize) -> Option<u64> {
        self.next += 1;
        Some(self.results.value(self.next - 1))
    }

    fn bytes(&mut self, _: usize) -> Option<&[u8]> {
        None
    }

    #[inline]
    fn skip(&mut self, shape: Shape) {
        self.next += shape.values;
    }

    #[inline]
    fn array<T: Cross, const N: usize>(&mut self) -> Option<[T; N]> {
        self.follow()?.array()
    }

    #[inline]
    fn at(&mut self, address: u64) -> Option<impl Source> {
        Unpacker::of(self.results, address)
    }

    #[inline]
    fn file(&mut self) -> Option<OwnedFd> {
        self.next += 1;
        self.results.take_file(self.next - 1)
    }

    fn made_error(&self, kind: io::ErrorKind, code: i32, detail: u64) -> io::Error {
        made_error(self.results, kind, code, detail)
    }
}

struct Unpacker<'s, 'r> {
    bytes: &'r [u8],
    results: Option<&'s mut Results<'r>>,
}

impl<'s, 'r> Unpacker<'s, 'r> {
    #[inline]
    fn of(results: &'s mut Results<'r>, address: u64) -> Option<Self> {
        Some(Unpacker {
            bytes: results.memory.get(address as usize..)?,
            results: Some(results),
        })
    }
}

impl Source for Unpacker<'_, '_> {
    #[inline]
    fn word(&mut self, bytes: usize) -> Option<u64> {
        let mut word = [0; 8];
        word[..bytes].copy_from_slice(self.bytes(bytes)?);
        Some(u64::from_le_bytes(word))
    }

    #[inline]
    fn bytes(&mut self, len: usize) -> Option<&[u8]> {
        self.bytes.split_off(..len)
    }

    #[inline]
    fn skip(&mut self, shape: Shape) {
        self.bytes = self.bytes.get(shape.bytes..).unwrap_or_default();
    }

    #[inline]
    fn array<T: Cross, const N: usize>(&mut self) -> Option<[T; N]> {
        T::take_array(self)
    }

    fn at(&mut self, address: u64) -> Option<impl Source> {
        Unpacker::of(self.results.as_mut()?, address)
    }

    /// In place of its slot, a file has the number of the register in which it is returned.
    fn file(&mut self) -> Option<OwnedFd> {
        let (register, _is_owned): (usize, u8) = (self.word(8)? as usize, self.word(1)? as u8);
        self.results.as_mut()?.take_file(register)
    }

    fn made_error(&self, kind: io::ErrorKind, code: i32, detail: u64) -> io::Error {
        let made = |results: &&mut Results<'_>| made_error(results, kind, code, detail);
        self.results.as_ref().map_or_else(|| kind.into(), made)
    }
}

/// It holds the [`Error`](crate::Error) with which the run would have ended, had it raised this.
#[cold]
fn made_error(results: &Results<'_>, kind: io::ErrorKind, code: i32, detail: u64) -> io::Error {
    let Some(program) = results.program.as_ref().filter(|_| detail != 0) else {
        return kind.into();
    };
    let failure = Failure {
        reason: Reason::Fail,
        errno: code,
        index: 0,
        detail,
        bound: 0,
    };
    io::Error::new(kind, program.error(failure, &[]))
}
