//! What the examples share with each other and with the benchmarks.

#![warn(missing_docs)]

pub mod btree;
pub mod http;
pub mod net;
pub mod proxy;
pub mod relay;
pub mod resp;
pub mod tool;
