//! Builds the tests and finds those that run in the guest.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::case::{Arch, Case, Config, Fs, Version};
use crate::tools::{self, Run};
use crate::{cache, packages};

/// The packages whose tests use an engine, and their folders.
const GUEST_PACKAGES: &[(&str, &str)] = &[
    ("cosy-uring", "crates/cosy-uring"),
    ("cosy-conformance", "crates/cosy-conformance"),
    ("cosy-jobs", "crates/cosy-jobs"),
    ("cosy-bench", "crates/cosy-bench"),
    ("cosy-manual", "crates/cosy-manual"),
    ("cosy-examples", "examples"),
];

const ARM64_TARGET: &str = "aarch64-unknown-linux-gnu";

/// Begins the names of test targets that need cargo or rustc.
const HOST_ONLY: &str = "host";

/// The test target that needs fault injection, an LSM or cgroups.
const DEBUG_ONLY: &str = "kernel_debug";

/// The test target that needs Linux 7.3.
const V7_3_ONLY: &str = "kernel_7_3";

/// The test target that needs Debian's configuration.
const DEBIAN_ONLY: &str = "kernel_debian";

/// The test targets that compute or use sockets, and so are run only with ext4.
const NOT_ABOUT_FILES: &[&str] = &[
    "bench",
    "doctor",
    "doctor_sysctls",
    "generated",
    "library",
    "messages",
    "numbers",
    "runtimes",
    "stats",
    "sync",
    "types",
];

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
    /// Whether it runs in this case unless targets are chosen by name.
    pub fn runs_in(&self, case: Case) -> bool {
        match &*self.name {
            DEBUG_ONLY => case.debug,
            V7_3_ONLY => case.version == Version::V7_3,
            DEBIAN_ONLY => case.config == Config::Debian,
            name if case.debug => DEBUG_TOO.contains(&name),
            name => case.fs == Fs::Ext4 || !NOT_ABOUT_FILES.contains(&name),
        }
    }
}

/// cargo with these arguments, and the options with which all stages share one build.
pub fn cargo(args: &str) -> Command {
    let mut cargo = tools::cargo(args);
    cargo.args(["--workspace", "--all-features", "--profile=ci"]);
    cargo
}

/// As [`cargo`], for a guest of this architecture.
fn cargo_for(arch: Arch, args: &str) -> Command {
    if arch == Arch::X86_64 {
        return cargo(args);
    }
    let mut cargo = tools::cargo(args);
    cargo
        .args(GUEST_PACKAGES.iter().flat_map(|&(name, _)| ["-p", name]))
        .args(["--all-features", "--profile=ci", "--target", ARM64_TARGET])
        .env(
            "CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER",
            "aarch64-linux-gnu-gcc",
        );
    cargo
}

fn require_arm64_tools() -> Result<()> {
    packages::require(packages::CROSS)?;
    let libraries = Command::new("rustc")
        .args(["--print=target-libdir", "--target", ARM64_TARGET])
        .current_dir(cache::repo())
        .read()?;
    ensure!(
        Path::new(libraries.trim()).exists(),
        "Rust's library for arm64 is missing; run\n    rustup target add {ARM64_TARGET}"
    );
    Ok(())
}

/// Builds the tests, or at least the target `only`, and returns those for the guest.
pub fn build(arch: Arch, only: Option<&str>) -> Result<BTreeSet<Binary>> {
    if arch == Arch::Arm64 {
        require_arm64_tools()?;
    }
    // Tests run the examples as programs.
    cargo_for(arch, "build --examples").run()?;
    let selections = match only.filter(|name| is_integration_test(name)) {
        Some(name) => vec![format!("--test={name}")],
        // Only a pattern selects the kernel tests, and `--tests` overrides patterns.
        None => vec!["--tests".into(), "--test=*".into()],
    };
    let mut binaries = BTreeSet::new();
    for targets in selections {
        let messages = cargo_for(arch, "test --quiet --no-run")
            .args([&targets, "--message-format=json-render-diagnostics"])
            .read()?;
        let messages = messages.lines().flat_map(serde_json::from_str);
        binaries.extend(messages.filter_map(|message| guest_binary(&message, cache::repo())));
    }
    Ok(binaries)
}

fn is_integration_test(name: &str) -> bool {
    GUEST_PACKAGES.iter().any(|(_, dir)| {
        let path = cache::repo().join(dir).join("tests").join(name);
        path.join("main.rs").exists() || path.with_extension("rs").exists()
    })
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
            .any(|(_, package)| repo.join(package) == dir);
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
    fn some_targets_run_only_in_their_case() {
        let (old, new) = (Case::small(Version::V6_12), Case::small(Version::V7_3));
        let debian = Case {
            config: Config::Debian,
            ..new
        };
        let cases = [
            old,
            new,
            debian,
            Case { debug: true, ..new },
            Case { fs: Fs::Xfs, ..old },
        ];
        for (name, expected) in [
            ("kernel", [true, true, true, true, true]),
            ("kernel_7_3", [false, true, true, true, false]),
            ("kernel_debian", [false, false, true, false, false]),
            ("kernel_debug", [false, false, false, true, false]),
            ("steps", [true, true, true, false, true]),
            ("numbers", [true, true, true, false, false]),
        ] {
            let binary = Binary {
                dir: PathBuf::new(),
                name: name.into(),
                path: PathBuf::new(),
            };
            assert_eq!(cases.map(|case| binary.runs_in(case)), expected, "{name}");
        }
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
