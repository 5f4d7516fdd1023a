//! Finds files that depend on each other. `docs/development.md` says what counts.

pub mod kernel;
mod modules;
mod resolve;
#[cfg(test)]
mod tests;

use std::path::Path;

use anyhow::{Result, ensure};

use super::graph::Graph;
use crate::workspace;

/// Checks every target of every package of the workspace in `dir`.
pub fn check(dir: &Path) -> Result<()> {
    let (dir, roots) = (dir.canonicalize()?, workspace::roots(dir)?);
    ensure!(!roots.is_empty(), "cargo names no targets");
    let mut graph = Graph::default();
    for root in roots {
        resolve::add_links(&modules::read(&dir, &root)?, &mut graph);
    }
    graph.check()
}
