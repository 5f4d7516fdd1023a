//! The kernel ABI of cosy, compound programs for io_uring.
//!
//! Everything here is generated from `linux/io_uring_cosy.h` and keeps its C name. The result is
//! committed, so building needs neither libclang nor kernel headers. Applications use
//! `cosy-uring` instead.

#![no_std]
#![deny(missing_docs)]

#[allow(
    missing_docs,
    non_camel_case_types,
    unsafe_op_in_unsafe_fn,
    clippy::all,
    clippy::undocumented_unsafe_blocks
)]
mod bindings;

pub use bindings::*;
