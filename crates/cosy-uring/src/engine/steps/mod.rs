//! The steps of the user-space engines.
//!
//! An attempt does as much of a step as its thread allows, and otherwise says what the step needs.
//! It is made again, on any thread, until it gives a result.

pub(super) mod attempt;
pub(crate) mod bare;
pub(super) mod careful;
mod datagrams;
mod files;
mod flock;
mod futexes;
mod links;
mod messages;
mod open;
mod perform;
pub(super) mod progress;
pub(super) mod requests;
mod sockets;
pub(super) mod stop;
mod storage;
mod transfer;
mod vectored;
mod waits;
