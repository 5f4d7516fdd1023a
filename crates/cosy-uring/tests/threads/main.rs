//! A run does what a thread does: it gives the same bytes, waits as long and leaves as little behind.

#[path = "../support/mod.rs"]
mod support;

mod blocking;
mod cancel_safety;
mod computing;
mod drops;
mod fifos;
mod fixtures;
mod locks;
mod machine_code;
mod memory;
mod oddities;
mod placement;
mod positions;
mod privileges;
mod signals;
mod stable_bytes;
mod timeouts;
mod waking;
mod watch;
mod writes;
