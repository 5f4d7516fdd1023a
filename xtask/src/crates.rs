//! The checks that the crates which users get are fit to publish.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::files;
use crate::tools::{self, Run};
use crate::workspace::{Crate, published, target_dir};

/// What every archive must hold.
const NOTICES: &[&str] = &["LICENSE-APACHE", "LICENSE-MIT", "README.md"];

/// Builds the workspace's manuals, in which a warning fails, and returns their folder.
pub fn document() -> Result<PathBuf> {
    // The whole workspace, so that the dependencies are those that clippy has checked.
    tools::cargo("doc --quiet --workspace --all-features --no-deps --lib")
        .env("RUSTDOCFLAGS", "--deny warnings")
        .run()?;
    Ok(target_dir()?.join("doc"))
}

/// Checks each crate that has features with none, and with each alone.
pub fn check_features() -> Result<()> {
    for each in published()?.iter().filter(|each| !each.features.is_empty()) {
        for feature in each.features.iter().map(String::as_str).chain([""]) {
            tools::cargo("clippy --quiet --no-default-features --package")
                .args([&each.name, "--features", feature])
                .args(["--", "--deny", "warnings"])
                .run()?;
        }
    }
    Ok(())
}

/// Makes the archives, and checks that they carry the licences.
pub fn check_archives() -> Result<()> {
    let (crates, dir) = (published()?, target_dir()?.join("package"));
    files::remove(&dir)?;
    package(&crates).run_quietly()?;
    for Crate { name, version, .. } in &crates {
        let listing = Command::new("tar")
            .args(["--list", "--file"])
            .arg(dir.join(format!("{name}-{version}.crate")))
            .read()?;
        for notice in NOTICES {
            let path = format!("{name}-{version}/{notice}");
            let present = listing.lines().any(|line| line == path);
            ensure!(present, "the archive of {name} lacks {notice}");
        }
    }
    Ok(())
}

fn package(crates: &[Crate]) -> Command {
    // To verify them, cargo would build every crate and its dependencies once more.
    let mut cargo = tools::cargo("package --allow-dirty --no-verify");
    cargo.args(crates.iter().map(|each| format!("--package={}", each.name)));
    cargo
}
