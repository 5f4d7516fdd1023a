//! Generates `cosy-sys` from the uapi header.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::tools::{self, Run};
use crate::{cache, files, packages};

const HEADER: &str = "kernel/io_uring_cosy/include/uapi/linux/io_uring_cosy.h";
pub const BINDINGS: &str = "crates/cosy-sys/src/bindings.rs";

/// Pinned, since the output differs between versions.
const BINDGEN_VERSION: &str = "0.72.1";

/// Rewrites the bindings.
pub fn write() -> Result<()> {
    files::write(&cache::repo().join(BINDINGS), generate()?)
}

/// Fails unless the bindings are what the header gives.
pub fn check() -> Result<()> {
    ensure!(
        files::read_text(&cache::repo().join(BINDINGS))? == generate()?,
        "{BINDINGS} does not match the header; run `cargo xtask bindings`"
    );
    Ok(())
}

fn generate() -> Result<String> {
    packages::require(packages::BINDINGS)?;
    Command::new(bindgen()?)
        .arg(HEADER)
        .args(["--allowlist-item", "cosy_.*|COSY_.*|IORING_.*COSY.*"])
        .args(["--rust-target", "1.85", "--rust-edition", "2024"])
        .args(["--use-core", "--no-prepend-enum-name"])
        .args(["--with-derive-default", "--impl-debug"])
        .args(["--", "-fparse-all-comments"])
        .current_dir(cache::repo())
        .read()
}

/// The bindgen program, installed in the cache on first use.
fn bindgen() -> Result<PathBuf> {
    let root = cache::dir()?.join(format!("bindgen-{BINDGEN_VERSION}"));
    let program = root.join("bin/bindgen");
    let _lock = cache::lock(&root)?;
    if !program.exists() {
        eprintln!("xtask: building bindgen {BINDGEN_VERSION}");
        tools::cargo("install --quiet --locked --debug --no-default-features --features runtime")
            .args(["bindgen-cli", "--version", BINDGEN_VERSION, "--root"])
            .arg(&root)
            .run()?;
    }
    Ok(program)
}
