//! What the code that `cosy!` writes calls, to pack arguments and unpack results.
//!
//! The order of values is that of the compiler's flattened types. None of this is public API.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{PipeReader, PipeWriter};
use std::net::{Ipv6Addr, SocketAddr, SocketAddrV6, TcpListener, TcpStream, UdpSocket};
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::time::Duration;

use bytemuck::Pod;

use crate::arguments::Arguments;
use crate::compound::Compound;
use crate::program::Program;
use crate::results::Results;

pub use cosy_dsl::compile;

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

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn plain(arguments: Arguments<'_>, value: impl Plain) -> Arguments<'_> {
    value.push(arguments)
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn memory<'a>(arguments: Arguments<'a>, value: impl Memory<'a>) -> Arguments<'a> {
    value.push(arguments)
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn file<'a>(arguments: Arguments<'a>, file: &'a impl AsFd) -> Arguments<'a> {
    arguments.file(file.as_fd())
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
pub fn compound<'a, T: Output>(program: &'a Program, arguments: Arguments<'a>) -> Compound<'a, T> {
    let mut compound = Compound::new(program, arguments, |results| T::take(results, 0));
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

impl Bytes for Path {
    fn bytes(&self) -> &[u8] {
        self.as_os_str().as_bytes()
    }
}

/// A type that comes out of a run in `VALUES` registers.
pub trait Output {
    const VALUES: usize;
    fn take(results: &mut Results<'_>, at: usize) -> Self;
}

/// A type that also goes into a run, in as many registers.
pub trait Plain: Output {
    fn push(self, arguments: Arguments<'_>) -> Arguments<'_>;
}

macro_rules! one_value {
    ($ty:ty, $encode:expr, $decode:expr) => {
        impl Output for $ty {
            const VALUES: usize = 1;
            #[inline]
            fn take(results: &mut Results<'_>, at: usize) -> Self {
                $decode(results.value(at))
            }
        }

        impl Plain for $ty {
            #[cfg_attr(not(debug_assertions), inline(always))]
            fn push(self, arguments: Arguments<'_>) -> Arguments<'_> {
                arguments.value($encode(self))
            }
        }
    };
}

macro_rules! integers {
    ($($ty:ty)*) => {$(
        one_value!($ty, |value| value as u64, |value| value as $ty);
        bytes!([] $ty => bytemuck::bytes_of, bytemuck::bytes_of_mut;);
    )*};
}

integers!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize);
one_value!(bool, u64::from, |value| value != 0);

impl Output for Duration {
    const VALUES: usize = 2;
    #[inline]
    fn take(results: &mut Results<'_>, at: usize) -> Self {
        let (seconds, nanos) = Output::take(results, at);
        Duration::new(seconds, nanos)
    }
}

impl Plain for Duration {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn push(self, arguments: Arguments<'_>) -> Arguments<'_> {
        (self.as_secs(), self.subsec_nanos()).push(arguments)
    }
}

impl<T: Output> Output for Option<T> {
    const VALUES: usize = 1 + T::VALUES;
    #[inline]
    fn take(results: &mut Results<'_>, at: usize) -> Self {
        bool::take(results, at).then(|| T::take(results, at + 1))
    }
}

impl<T: Plain> Plain for Option<T> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn push(self, arguments: Arguments<'_>) -> Arguments<'_> {
        match self {
            Some(value) => value.push(arguments.value(1)),
            None => (0..Self::VALUES).fold(arguments, |arguments, _| arguments.value(0)),
        }
    }
}

impl Output for () {
    const VALUES: usize = 0;
    fn take(_: &mut Results<'_>, _: usize) {}
}

impl Plain for () {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn push(self, arguments: Arguments<'_>) -> Arguments<'_> {
        arguments
    }
}

macro_rules! tuples {
    () => {};
    ($First:ident $first:ident $($Rest:ident $rest:ident)*) => {
        impl<$First: Output, $($Rest: Output),*> Output for ($First, $($Rest,)*) {
            const VALUES: usize = $First::VALUES $(+ $Rest::VALUES)*;
            #[inline]
            fn take(results: &mut Results<'_>, at: usize) -> Self {
                let $first = $First::take(results, at);
                let ($($rest,)*) = Output::take(results, at + $First::VALUES);
                ($first, $($rest,)*)
            }
        }

        impl<$First: Plain, $($Rest: Plain),*> Plain for ($First, $($Rest,)*) {
            #[cfg_attr(not(debug_assertions), inline(always))]
            fn push(self, arguments: Arguments<'_>) -> Arguments<'_> {
                let ($first, $($rest,)*) = self;
                Plain::push(($($rest,)*), $first.push(arguments))
            }
        }

        tuples!($($Rest $rest)*);
    };
}

tuples!(A a B b C c D d E e F f G g H h I i J j K k L l M m N n O o P p);

impl<T: Pod, const N: usize> Output for [T; N] {
    const VALUES: usize = 1;
    #[inline]
    fn take(results: &mut Results<'_>, at: usize) -> Self {
        bytemuck::pod_read_unaligned(results.bytes(results.value(at), size_of::<Self>() as u64))
    }
}

macro_rules! files {
    ($($ty:ty)*) => {$(
        impl Output for $ty {
            const VALUES: usize = 1;
            #[inline]
            fn take(results: &mut Results<'_>, at: usize) -> Self {
                results.take_file(at).expect("a compiled program returns its files as fds").into()
            }
        }
    )*};
}

files!(File TcpStream TcpListener UnixStream UnixListener UdpSocket PipeReader PipeWriter);

/// The words of a `struct sockaddr_in` or `sockaddr_in6`, padded with zeros.
type RawAddress = (u64, u64, u64, u32);

impl Output for SocketAddr {
    const VALUES: usize = RawAddress::VALUES;
    #[inline]
    fn take(results: &mut Results<'_>, at: usize) -> Self {
        let (head, high, low, scope) = RawAddress::take(results, at);
        let (port, word) = (u16::from_be((head >> 16) as u16), (head >> 32) as u32);
        if i32::from(head as u16) == libc::AF_INET {
            return SocketAddr::from((word.to_le_bytes(), port));
        }
        let ip = Ipv6Addr::from(bytemuck::cast::<_, [u8; 16]>([high, low]));
        SocketAddrV6::new(ip, port, word, scope).into()
    }
}

impl Plain for SocketAddr {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn push(self, arguments: Arguments<'_>) -> Arguments<'_> {
        let (family, word, [high, low], scope) = match self {
            SocketAddr::V4(v4) => (
                libc::AF_INET,
                u32::from_le_bytes(v4.ip().octets()),
                [0; 2],
                0,
            ),
            SocketAddr::V6(v6) => (
                libc::AF_INET6,
                v6.flowinfo(),
                bytemuck::cast(v6.ip().octets()),
                v6.scope_id(),
            ),
        };
        let head = family as u64 | u64::from(self.port().to_be()) << 16 | u64::from(word) << 32;
        let raw: RawAddress = (head, high, low, scope);
        raw.push(arguments)
    }
}
