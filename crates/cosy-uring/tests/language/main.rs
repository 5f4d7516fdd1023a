//! The language of `cosy!`, on every engine and against Rust itself.

#[path = "../support/mod.rs"]
mod support;
#[macro_use]
mod twins;

mod calls;
mod control;
mod files;
mod idioms;
mod integers;
mod programs;
mod slices;
mod sockets;
mod surface;
mod views;
