//! The runtime on every engine. Programs come from the builder, so the compiler plays no part.

mod allocation;
mod cancelling;
mod chains;
mod executors;
mod failures;
mod file_steps;
mod kit;
mod leases;
mod memory;
mod ownership;
mod panics;
mod readiness;
mod setup;
mod socket_steps;
#[path = "../support/mod.rs"]
mod support;
