//! Datagrams, locks, vectored I/O, links and attributes, on every engine and against Rust itself.

#[path = "../support/mod.rs"]
mod support;
#[macro_use]
#[path = "../language/twins.rs"]
mod twins;

mod datagrams;
mod links;
mod locks;
mod log;
mod vectored;
