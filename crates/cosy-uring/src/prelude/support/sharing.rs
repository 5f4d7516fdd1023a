//! Passes shared memories, once rustc has confirmed the layout for which the program was compiled.

use std::sync::atomic::{
    AtomicBool, AtomicI8, AtomicI16, AtomicI32, AtomicI64, AtomicIsize, AtomicU8, AtomicU16,
    AtomicU32, AtomicU64, AtomicUsize,
};

use crate::arguments::Arguments;
use crate::sync::{Memory, Mutex};

/// A shareable type whose layout is known.
#[diagnostic::on_unimplemented(
    message = "cosy! does not know the layout of `{Self}`",
    note = "a `Mutex` in shared memory is that of `cosy::sync`"
)]
pub trait Laid {
    /// A hash of its size, its alignment and its offsets, at any depth.
    const PRINT: u64;
}

/// That of a type, from the offset and the print of each field.
pub const fn print<T>(parts: &[u64]) -> u64 {
    cosy_isa::layout_print(size_of::<T>() as u64, align_of::<T>() as u64, parts)
}

macro_rules! laid {
    ($($ty:ty)* => $parts:tt) => {$(
        impl Laid for $ty {
            const PRINT: u64 = laid!(@print $parts);
        }
    )*};
    (@print plain) => { print::<Self>(&[]) };
    // To the compiler, an atomic is a struct of one number.
    (@print atomic) => { print::<Self>(&[0, print::<Self>(&[])]) };
}

laid!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize f32 f64 bool => plain);
laid!(() => plain);
laid!(AtomicBool AtomicU8 AtomicU16 AtomicU32 AtomicU64 AtomicUsize => atomic);
laid!(AtomicI8 AtomicI16 AtomicI32 AtomicI64 AtomicIsize => atomic);

impl<T: Laid, const N: usize> Laid for [T; N] {
    const PRINT: u64 = print::<Self>(&[T::PRINT]);
}

impl<T: Laid> Laid for Mutex<T> {
    const PRINT: u64 = print::<Self>(&[0, AtomicU32::PRINT, Self::DATA_OFFSET as u64, T::PRINT]);
}

const fn confirm(of_rustc: u64, of_program: u64) {
    assert!(
        of_rustc == of_program,
        "rustc and cosy! lay out the type in this `Memory` differently; \
         write each `#[repr]` out, and not through `cfg_attr`"
    );
}

/// A slice is laid out as its elements are.
impl<T: Laid> Laid for [T] {
    const PRINT: u64 = T::PRINT;
}

/// Only the macro calls this, with the `PRINT` for which it has compiled the program.
///
/// ```compile_fail,E0080
/// cosy::cosy! {
///     #[repr(C)]
///     #[cfg_attr(unix, repr(align(64)))]
///     struct Line(u8);
///
///     fn second(lines: &Memory<[Line]>) -> u8 { lines[1].0 }
/// }
/// let _ = second(&cosy::sync::Memory::zeroed_slice(2).unwrap());
/// ```
#[inline]
pub fn shared<'a, T: Laid + ?Sized, const PRINT: u64>(
    arguments: Arguments<'a>,
    memory: &'a Memory<T>,
) -> Arguments<'a> {
    const { confirm(T::PRINT, PRINT) };
    // SAFETY: rustc has checked the block, in which the memory is a `&T` of the same layout. An
    // abort can leave a write half done, but `bool` is the only type here that has invalid values,
    // and that is one byte.
    unsafe { arguments.memory(memory) }
}
