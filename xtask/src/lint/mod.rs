//! The static checks, on Rust and on C.

mod c;
mod circles;
mod graph;
mod map;

use std::path::Path;

use anyhow::{Result, ensure};

use crate::case::Case;
use crate::tools::{self, Run};
use crate::{api, bindings, cache, crates};

/// One check.
#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Check {
    Rustfmt,
    Clippy,
    Circles,
    Map,
    Features,
    Api,
    Package,
    Bindings,
    Hooks,
    Checkpatch,
    Sparse,
}

/// Runs every one of `checks`, and fails if any did.
pub fn run(checks: &[Check], case: Case, source: Option<&Path>) -> Result<()> {
    let mut failed = Vec::new();
    for check in checks {
        let name = format!("{check:?}").to_lowercase();
        eprintln!("xtask: lint: {name}");
        let result = match check {
            Check::Rustfmt => tools::cargo("fmt --all --check").run(),
            Check::Clippy => clippy(),
            Check::Circles => {
                circles::check(cache::repo()).and(circles::kernel::check(cache::repo()))
            }
            Check::Map => map::check(cache::repo()),
            Check::Features => crates::check_features(),
            Check::Api => api::run(api::Mode::Check),
            Check::Package => crates::check_archives(),
            Check::Bindings => bindings::check(),
            Check::Hooks => c::hooks(case),
            Check::Checkpatch => c::checkpatch(case, source),
            Check::Sparse => c::sparse(case, source),
        };
        if let Err(error) = result {
            eprintln!("xtask: {name}: {error:#}");
            failed.push(name);
        }
    }
    ensure!(failed.is_empty(), "lints failed: {}", failed.join(", "));
    Ok(())
}

fn clippy() -> Result<()> {
    // `--all-targets` leaves out the kernel tests, which are declared `test = false`.
    for targets in ["--all-targets", "--test=*"] {
        tools::cargo("clippy --quiet --workspace --all-features")
            .args([targets, "--", "--deny", "warnings"])
            .run()?;
    }
    Ok(())
}
