//! Builds the tests and finds those that run in the guest.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use serde_json::Value;

use crate::cache;
use crate::kernel::Flavor;
use crate::tools::{self, Run};

/// The folders of the packages whose tests use an engine.
const GUEST_PACKAGES: &[&str] = &[
    "crates/cosy-uring",
    "crates/cosy-conformance",
    "crates/cosy-bench",
    "examples",
];

/// Begins the names of test targets that need cargo or rustc.
const HOST_ONLY: &str = "host";

/// The test target that needs fault injection, an LSM or cgroups.
const DEBUG_ONLY: &str = "kernel_debug";

/// The test targets that reach the most kernel code for their time. The debug kernel is slow.
const DEBUG_TOO: &[&str] = &["kernel", "runtime"];

/// A compiled test target.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Binary {
    /// Its package's folder, where cargo would run it.
    pub dir: PathBuf,
    /// The target's name.
    pub name: String,
    pub path: PathBuf,
}

impl Binary {
    /// Whether it runs on this kernel unless targets are chosen by name.
    pub fn runs_on(&self, flavor: Flavor) -> bool {
        match flavor {
            Flavor::Guest => self.name != DEBUG_ONLY,
            Flavor::Debug => self.name == DEBUG_ONLY || DEBUG_TOO.contains(&&*self.name),
        }
    }
}

/// cargo with these arguments, and the options with which all stages share one build.
pub fn cargo(args: &str) -> Command {
    let mut cargo = tools::cargo(args);
    cargo.args(["--workspace", "--all-features", "--profile=ci"]);
    cargo
}

/// Builds the examples, which tests run as programs.
pub fn build_examples() -> Result<()> {
    cargo("build --examples").run()
}

/// Builds the tests, and returns those for the guest.
pub fn build() -> Result<BTreeSet<Binary>> {
    let mut binaries = BTreeSet::new();
    // Only a pattern selects the kernel tests, and `--tests` overrides patterns.
    for targets in ["--tests", "--test=*"] {
        let messages = cargo("test --quiet --no-run")
            .args([targets, "--message-format=json-render-diagnostics"])
            .read()?;
        let messages = messages.lines().flat_map(serde_json::from_str);
        binaries.extend(messages.filter_map(|message| guest_binary(&message, cache::repo())));
    }
    Ok(binaries)
}

/// The binary that a message from cargo announces, if that is a test for the guest.
fn guest_binary(message: &Value, repo: &Path) -> Option<Binary> {
    let dir = Path::new(message["manifest_path"].as_str()?).parent()?;
    let name = message["target"]["name"].as_str()?;
    let path = message["executable"].as_str()?;
    let wanted = message["profile"]["test"] == true
        && !name.starts_with(HOST_ONLY)
        && GUEST_PACKAGES
            .iter()
            .any(|package| repo.join(package) == dir);
    wanted.then(|| Binary {
        dir: dir.into(),
        name: name.into(),
        path: path.into(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn runs_in_guest(package: &str, name: &str, test: bool) -> bool {
        let message = serde_json::json!({
            "manifest_path": format!("/repo/{package}/Cargo.toml"),
            "target": { "name": name },
            "profile": { "test": test },
            "executable": "/repo/target/binary",
        });
        guest_binary(&message, Path::new("/repo")).is_some()
    }

    #[test]
    fn the_guest_gets_the_tests_that_use_an_engine() {
        assert!(runs_in_guest("crates/cosy-uring", "kernel_chain", true));
        assert!(runs_in_guest("examples", "cp", true));
        assert!(!runs_in_guest("examples", "cp", false));
        assert!(!runs_in_guest("crates/cosy-uring", "host_errors", true));
        assert!(!runs_in_guest("crates/cosy-isa", "verifier", true));
    }
}
