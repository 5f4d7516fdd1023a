//! Ctrl-C and `SIGTERM`.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Result, ensure};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

/// Whether one of the signals has come.
pub struct Interrupt(Arc<AtomicBool>);

impl Interrupt {
    /// The first signal lets the work be wound up; a second ends the process at once.
    pub fn catch() -> Result<Interrupt> {
        let has_come = Arc::default();
        for signal in [SIGINT, SIGTERM] {
            flag::register_conditional_default(signal, Arc::clone(&has_come))?;
            flag::register(signal, Arc::clone(&has_come))?;
        }
        Ok(Interrupt(has_come))
    }

    #[inline]
    pub fn has_come(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }

    pub fn check(&self) -> Result<()> {
        ensure!(!self.has_come(), "interrupted");
        Ok(())
    }
}
