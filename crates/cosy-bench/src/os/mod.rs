//! What the peers need from Linux. All of the crate's `unsafe` code is here.

pub mod bpf_loop;
mod child;
mod clock;
pub mod libbpf;
mod library;
mod mapping;
mod policy;
pub mod sqlite;
pub mod tracer;
pub mod uring;

pub use cosy_jobs::os::buffer;

pub use child::end_with_parent;
pub use clock::CpuClock;
pub use mapping::{cached_pages, map, map_mut};
