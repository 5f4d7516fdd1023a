//! The language of `cosy!`, on every engine and against Rust itself.

#[path = "../support/mod.rs"]
mod support;
#[macro_use]
mod twins;

mod control;
mod files;
mod integers;
mod programs;
mod slices;
mod sockets;
mod surface;
