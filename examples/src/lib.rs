//! What the examples share with each other and with the benchmarks.

#![warn(missing_docs)]

pub mod btree;
pub mod http;
pub mod net;
pub mod proxy;
pub mod relay;
pub mod resp;
pub mod tool;

/// Runs the examples of the README and the guide.
#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
#[doc = include_str!("../../docs/guide.md")]
struct Manual;
