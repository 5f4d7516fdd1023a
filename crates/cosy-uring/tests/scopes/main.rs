//! `thread::scope` and `race` in `cosy!`, on every engine and against Rust's threads.

#[path = "../support/mod.rs"]
mod support;
#[macro_use]
#[path = "../language/twins.rs"]
#[allow(unused_macros, reason = "the tests of the language use the rest")]
mod twins;

mod cancelling;
mod captures;
mod loops;
mod programs;
mod races;
mod sharing;
