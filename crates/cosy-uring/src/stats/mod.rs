//! What runs have done, by program and by source line.
//!
//! A counted run has a [`tally`], which the kernel or the runner adds to. At its end that goes to its
//! ring's [`ledger`] and to its span. Any other run pays only for the tests that it has none.

pub(crate) mod counts;
pub(crate) mod ledger;
pub(crate) mod outline;
pub(crate) mod report;
#[cfg(feature = "tracing")]
mod span;
mod table;
pub(crate) mod tally;
