//! The types that can be in shared memory.

use std::sync::atomic::{
    AtomicBool, AtomicI8, AtomicI16, AtomicI32, AtomicI64, AtomicIsize, AtomicU8, AtomicU16,
    AtomicU32, AtomicU64, AtomicUsize,
};

use super::mutex::Mutex;

/// A type that can be in a [`Memory`](super::Memory), since runs and Rust lay it out alike.
///
/// The macros implement it for each `#[repr(C)]` struct of a block or a shared module whose fields
/// have it.
///
/// # Safety
///
/// The type has the C layout, all zeros is a value of it, and it has no pointers and no `Drop`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be in shared memory",
    note = "that takes integers of up to 64 bits, floats, `bool`, atomics, `cosy::sync::Mutex`, arrays, and \
            `#[repr(C)]` structs of these that are declared in a `cosy!` block or a `#[cosy::shared]` module"
)]
pub unsafe trait Shareable: Send + Sync + Sized + 'static {}

macro_rules! shareable {
    ($($ty:ty)*) => {$(
        // SAFETY: it is one number, which may be 0.
        unsafe impl Shareable for $ty {}
    )*};
}

shareable!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize f32 f64 bool AtomicBool);
shareable!(AtomicU8 AtomicU16 AtomicU32 AtomicU64 AtomicUsize);
shareable!(AtomicI8 AtomicI16 AtomicI32 AtomicI64 AtomicIsize);

// SAFETY: it has no bytes.
unsafe impl Shareable for () {}
// SAFETY: it has nothing but its elements.
unsafe impl<T: Shareable, const N: usize> Shareable for [T; N] {}
// SAFETY: it is `repr(C)`, and a word of 0 means unlocked.
unsafe impl<T: Shareable> Shareable for Mutex<T> {}
