//! The records in `api/` of what must last: the crate `cosy` and the kernel ABI.
//!
//! A record has one fact on each line. It may gain lines, and a line that goes is a break.

mod abi;
mod facts;
mod rustdoc;

use anyhow::{Result, bail};

use crate::{bindings, cache, crates, files, workspace};
use facts::Facts;

/// What to do about a difference from the records.
#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// Change nothing, and fail on a break.
    Check,
    /// Record what is new, and fail on a break.
    Extend,
    /// Record the present state, whatever it breaks.
    Replace,
}

/// Compares the checkout with the records.
pub fn run(mode: Mode) -> Result<()> {
    let mut rust = rustdoc::facts(&crates::document()?.join("cosy"))?;
    let published = workspace::published()?;
    let features = published.iter().filter(|each| each.name == "cosy-uring");
    let features = features.flat_map(|each| &each.features);
    rust.extend(features.map(|feature| format!("feature {feature}")));
    let abi = abi::facts(&files::read_text(&cache::repo().join(bindings::BINDINGS))?);

    let mut broken = String::new();
    for (name, facts) in [("api/rust.txt", rust), ("api/kernel.txt", abi)] {
        let path = cache::repo().join(name);
        if mode != Mode::Replace {
            let record = files::read_text(&path)?;
            let lost = lost(&record, &facts);
            if !lost.is_empty() {
                broken += &format!("\n{name}:\n    {}", lost.join("\n    "));
                continue;
            }
            let new = facts.len().saturating_sub(record.lines().count());
            if mode == Mode::Check && new > 0 {
                eprintln!("xtask: {name} lacks {new} new lines; `cargo xtask api` adds them");
            }
        }
        if mode != Mode::Check {
            let lines: String = facts.iter().map(|fact| format!("{fact}\n")).collect();
            files::write(&path, lines)?;
        }
    }
    if !broken.is_empty() {
        bail!(
            "these lines are no longer true:{broken}\n\
             If no user can tell, or the break is meant, run `cargo xtask api --replace`."
        );
    }
    Ok(())
}

fn lost<'a>(record: &'a str, facts: &Facts) -> Vec<&'a str> {
    let lines = record.lines();
    lines.filter(|line| !facts.contains(*line)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_may_grow_but_not_lose_or_change_a_line() {
        let facts = ["A = 1", "B = 3", "D = 4"].map(String::from).into();
        assert!(lost("A = 1\n", &facts).is_empty());
        assert_eq!(lost("A = 1\nB = 2\nC = 3\n", &facts), ["B = 2", "C = 3"]);
    }
}
