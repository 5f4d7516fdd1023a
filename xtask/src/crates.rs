//! The crates that users get, and the checks that they are fit to publish.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::tools::{self, Run};
use crate::{cache, files};

/// What every archive must hold.
const NOTICES: &[&str] = &["LICENSE-APACHE", "LICENSE-MIT", "README.md"];

/// A package that is not marked `publish = false`.
pub struct Crate {
    pub name: String,
    pub features: Vec<String>,
    version: String,
}

fn metadata(workspace: &Path) -> Result<Value> {
    let mut cargo = tools::cargo("metadata --format-version=1 --no-deps");
    Ok(serde_json::from_str(&cargo.current_dir(workspace).read()?)?)
}

/// The first file of each target of each package, published or not.
pub fn roots(workspace: &Path) -> Result<Vec<PathBuf>> {
    let metadata = metadata(workspace)?;
    let packages = metadata["packages"].as_array().into_iter().flatten();
    let targets = packages.filter_map(|package| package["targets"].as_array());
    let root = |target: &Value| target["src_path"].as_str().map(PathBuf::from);
    let roots: Option<_> = targets.flatten().map(root).collect();
    roots.context("cargo's metadata lacks a field")
}

/// The folder in which cargo builds.
pub fn target_dir() -> Result<PathBuf> {
    let metadata = metadata(cache::repo())?;
    let dir = metadata["target_directory"].as_str();
    Ok(dir.context("cargo names no target folder")?.into())
}

pub fn published() -> Result<Vec<Crate>> {
    let metadata = metadata(cache::repo())?;
    let describe = |package: &Value| {
        Some(Crate {
            name: package["name"].as_str()?.into(),
            version: package["version"].as_str()?.into(),
            features: package["features"].as_object()?.keys().cloned().collect(),
        })
    };
    let packages = metadata["packages"].as_array().into_iter().flatten();
    let crates = packages.filter(|package| package["publish"].is_null());
    let crates: Option<_> = crates.map(describe).collect();
    crates.context("cargo's metadata lacks a field")
}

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
