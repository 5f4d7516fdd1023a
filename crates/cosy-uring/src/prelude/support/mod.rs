//! What the code that `cosy!` and `#[shared]` write calls. None of this is public API.

pub mod answers;

mod cross;
pub(crate) mod flat;
mod generic;
mod library;
mod lists;
mod scalars;
mod sharing;
mod sink;
mod source;

use std::ffi::OsStr;
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::slice;

use bytemuck::Pod;

use crate::arguments::Arguments;
use crate::arguments::packed::{Target, Unpack};
use crate::compound::{Compound, Decode};
use crate::program::Program;
use crate::sync::{Receiver, Sender};
use sink::Packer;

pub use cosy_dsl::Cross;
#[cfg(not(target_arch = "aarch64"))]
pub use cosy_dsl::{compile, resume};
#[cfg(target_arch = "aarch64")]
pub use cosy_dsl::{compile_for_arm64 as compile, resume_for_arm64 as resume};
pub use cross::{Cross, Shape, Sink, Source, Variant};
pub use sharing::{Laid, print, shared};

/// What the Rust that the macro writes has in scope.
pub mod compiled {
    pub use crate::engine::steps::bare::Os;
    pub use cosy_isa::machine::compiled::*;
}

/// Borrows a variable, or if it is a reference what it refers to, by way of method lookup.
pub trait Lend {
    fn __lend(&self) -> &Self {
        self
    }

    fn __lend_mut(&mut self) -> &mut Self {
        self
    }
}

impl<T: ?Sized> Lend for T {}

/// Gives the `T` of a `Result<T>` that is written with an alias.
pub trait Fallible {
    type Output;
}

impl<T, E> Fallible for Result<T, E> {
    type Output = T;
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn plain(arguments: Arguments<'_>, value: impl Cross) -> Arguments<'_> {
    plain_ref(arguments, &value)
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn plain_ref<'a>(mut arguments: Arguments<'a>, value: &impl Cross) -> Arguments<'a> {
    value.put(&mut arguments);
    arguments
}

pub fn packed<T: Cross>(arguments: Arguments<'_>, value: T) -> Arguments<'_> {
    let mut packer = Packer::new(arguments, T::SHAPE.bytes);
    value.give(&mut packer);
    packer.finish(None)
}

pub fn packed_ref<'a>(arguments: Arguments<'a>, value: &'a impl Cross) -> Arguments<'a> {
    packed_slice(arguments, slice::from_ref(value))
}

pub fn packed_mut<'a>(
    arguments: Arguments<'a>,
    value: &'a mut (impl Cross + Send + Sync),
) -> Arguments<'a> {
    packed_slice_mut(arguments, slice::from_mut(value))
}

pub fn packed_slice<'a, T: Cross>(arguments: Arguments<'a>, values: &'a [T]) -> Arguments<'a> {
    Packer::of(arguments, values).finish(None)
}

impl<T: Cross> Unpack for T {
    fn unpack(values: &mut [T], bytes: &[u8]) {
        for (index, value) in values.iter_mut().enumerate() {
            // A run that is aborted may leave an element half written. That keeps its old value.
            if let Some(new) = source::unpack(&bytes[index * T::SHAPE.bytes..]) {
                *value = new;
            }
        }
    }
}

pub fn packed_slice_mut<'a, T: Cross + Send + Sync>(
    arguments: Arguments<'a>,
    values: &'a mut [T],
) -> Arguments<'a> {
    let packer = Packer::of(arguments, values);
    packer.finish(Some(Target::new(values)))
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn memory<'a>(arguments: Arguments<'a>, value: impl Memory<'a>) -> Arguments<'a> {
    value.push(arguments)
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn file<'a>(arguments: Arguments<'a>, file: &'a impl AsFd) -> Arguments<'a> {
    arguments.file(file.as_fd())
}

pub fn sender<'a, T>(arguments: Arguments<'a>, sender: &'a Sender<T>) -> Arguments<'a> {
    arguments.lent(sender.lend())
}

pub fn receiver<'a, T>(arguments: Arguments<'a>, receiver: &'a mut Receiver<T>) -> Arguments<'a> {
    arguments.lent(receiver.lend())
}

pub fn owned_file(
    arguments: Arguments<'_>,
    file: impl AsFd + Send + Sync + 'static,
) -> Arguments<'_> {
    arguments.owned_file(file)
}

pub fn files<'a>(
    arguments: Arguments<'a>,
    files: impl IntoIterator<Item = &'a (impl AsFd + 'a)>,
) -> Arguments<'a> {
    arguments.files(files.into_iter().map(AsFd::as_fd))
}

pub fn texts<'a, T: Bytes + ?Sized + 'a>(
    arguments: Arguments<'a>,
    texts: &'a [impl AsRef<T>],
) -> Arguments<'a> {
    arguments.byte_lists(texts.iter().map(|text| text.as_ref().bytes()))
}

#[inline]
pub fn compound<'a, T: Cross>(program: &'a Program, arguments: Arguments<'a>) -> Compound<'a, T> {
    let mut compound = Compound::with(program, arguments, Decode::Checked(source::result));
    compound.call.is_compiled = true;
    compound
}

/// What a run sees as bytes.
pub trait Bytes {
    fn bytes(&self) -> &[u8];
}

/// What a run may also change.
pub trait BytesMut: Bytes {
    fn bytes_mut(&mut self) -> &mut [u8];
}

/// A reference whose target is copied into the window.
pub trait Memory<'a> {
    fn push(self, arguments: Arguments<'a>) -> Arguments<'a>;
}

impl<'a, T: Bytes + ?Sized> Memory<'a> for &'a T {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn push(self, arguments: Arguments<'a>) -> Arguments<'a> {
        arguments.bytes(self.bytes())
    }
}

impl<'a, T: BytesMut + ?Sized> Memory<'a> for &'a mut T {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn push(self, arguments: Arguments<'a>) -> Arguments<'a> {
        arguments.bytes_mut(self.bytes_mut())
    }
}

macro_rules! bytes {
    ($([$($generics:tt)*] $ty:ty => $shared:expr $(, $mutable:expr)?;)*) => {$(
        bytes!(@one [$($generics)*] $ty, $shared $(, $mutable)?);
    )*};
    (@one [$($generics:tt)*] $ty:ty, $shared:expr) => {
        impl<$($generics)*> Bytes for $ty {
            fn bytes(&self) -> &[u8] {
                $shared(self)
            }
        }
    };
    (@one [$($generics:tt)*] $ty:ty, $shared:expr, $mutable:expr) => {
        bytes!(@one [$($generics)*] $ty, $shared);
        impl<$($generics)*> BytesMut for $ty {
            fn bytes_mut(&mut self) -> &mut [u8] {
                $mutable(self)
            }
        }
    };
}

bytes! {
    [] str => str::as_bytes;
    [] OsStr => OsStr::as_bytes;
    [T: Pod] [T] => bytemuck::cast_slice, bytemuck::cast_slice_mut;
    [T: Pod, const N: usize] [T; N] => bytemuck::bytes_of, bytemuck::bytes_of_mut;
}

macro_rules! numbers {
    ($($ty:ty)*) => {
        bytes!($([] $ty => bytemuck::bytes_of, bytemuck::bytes_of_mut;)*);
    };
}

numbers!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize f32 f64);

impl Bytes for Path {
    fn bytes(&self) -> &[u8] {
        self.as_os_str().as_bytes()
    }
}
