//! Undo blocks.

use std::fmt;

/// Runs `block` when the guard goes out of scope, unless it is [dismissed](Undo::dismiss) first.
///
/// In a run, the block also runs when a trap, a cancel or the deadline ends the run.
pub fn undo<F: FnOnce()>(block: F) -> Undo<F> {
    Undo(Some(block))
}

/// The guard that [`undo`] gives.
#[must_use = "without a variable, the block runs at once"]
pub struct Undo<F: FnOnce()>(Option<F>);

impl<F: FnOnce()> Undo<F> {
    /// Keeps the block from running, because there is nothing left to undo.
    pub fn dismiss(mut self) {
        self.0 = None;
    }
}

impl<F: FnOnce()> Drop for Undo<F> {
    fn drop(&mut self) {
        if let Some(block) = self.0.take() {
            block();
        }
    }
}

impl<F: FnOnce()> fmt::Debug for Undo<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Undo").finish_non_exhaustive()
    }
}
