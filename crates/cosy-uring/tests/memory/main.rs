//! Shared memory, atomics and mutexes in `cosy!`, on every engine and against Rust itself.

#[path = "../support/mod.rs"]
mod support;
#[macro_use]
#[path = "../language/twins.rs"]
#[allow(unused_macros, reason = "the tests of the language use the rest")]
mod twins;

mod atomics;
mod guards;
mod imports;
mod layouts;
mod server;
mod tables;
