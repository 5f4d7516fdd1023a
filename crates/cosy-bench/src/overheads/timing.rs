//! Times a piece of work.

use std::time::Instant;

use anyhow::Result;

use crate::median::median_ns;

pub const ROUNDS: usize = 7;

/// The median time of `work`, after a warm-up.
pub fn time_ns(mut work: impl FnMut() -> Result<()>) -> Result<f64> {
    work()?;
    let once = |_| {
        let start = Instant::now();
        work().map(|()| start.elapsed())
    };
    Ok(median_ns(
        &(0..ROUNDS).map(once).collect::<Result<Vec<_>>>()?,
    ))
}
