//! The language of `cosy!`, on every engine and against Rust itself.

#[path = "../support/mod.rs"]
mod support;
#[macro_use]
mod twins;

mod calls;
mod closing;
mod constants;
mod control;
mod copying;
mod crossing;
mod errors;
mod fast_paths;
mod files;
mod idioms;
mod integers;
mod large;
mod loops;
mod mounts;
mod outputs;
mod paths;
mod programs;
mod sharing;
mod slices;
mod sockets;
mod surface;
mod times;
mod views;
mod zeroing;
