//! Strands, on every engine and in every way to run. The programs are from the builder.

#[path = "../runtime/kit.rs"]
#[allow(dead_code, reason = "these tests use a part")]
mod kit;
#[path = "../support/mod.rs"]
mod support;

mod ending;
mod family;
mod parts;
mod slices;
mod stopping;
mod together;
