//! What needs Debian's configuration of the kernel: `cargo xtask test --config debian`.

mod apparmor;
mod audit_log;
#[path = "../support/mod.rs"]
mod support;
