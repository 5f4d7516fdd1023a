//! Races.

use std::sync::{Mutex, PoisonError};
use std::thread;

/// Does two things at once, and gives the result of the one that ends first.
///
/// In a run, the loser is stopped at the step that it waits in, or else at its next. It then leaves
/// its scopes as a `return` would: its files close, its undo blocks run, and its mutexes are
/// poisoned and unlocked. If it has a result all the same, that is dropped.
///
/// In ordinary Rust nothing can stop a thread. There, each closure runs on a scoped thread, and
/// `race` waits for the loser to end by itself.
///
/// # Panics
/// If either closure does.
pub fn race<T: Send>(first: impl FnOnce() -> T + Send, second: impl FnOnce() -> T + Send) -> T {
    let winner = Mutex::new(None);
    let finish = |value| {
        let mut winner = winner.lock().unwrap_or_else(PoisonError::into_inner);
        winner.get_or_insert(value);
    };
    thread::scope(|scope| {
        scope.spawn(|| finish(first()));
        scope.spawn(|| finish(second()));
    });
    let winner = winner.into_inner().unwrap_or_else(PoisonError::into_inner);
    winner.expect("both threads have ended without a panic")
}
