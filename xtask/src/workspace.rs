//! What cargo says about the workspace.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::Value;

use crate::cache;
use crate::tools::{self, Run};

/// A package that is not marked `publish = false`.
pub struct Crate {
    pub name: String,
    pub features: Vec<String>,
    pub version: String,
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
