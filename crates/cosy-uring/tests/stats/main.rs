//! What `Ring::stats` and the spans say of runs, on every engine and in every way to run.

mod kit;
mod lines;
mod runs;
mod spans;
#[path = "../support/mod.rs"]
mod support;
