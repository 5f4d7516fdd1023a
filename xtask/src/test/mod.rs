//! The whole test suite, stage by stage.

mod binaries;
mod guest;

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::ValueEnum;

use crate::kernel::{Flavor, Kernel};
use crate::tools::{self, Run};
use crate::{lint, packages};

/// A part of the suite.
#[derive(Clone, Copy, Debug, ValueEnum)]
enum Stage {
    /// The static checks
    Lint,
    /// Every test that runs on this machine's kernel
    Host,
    /// The engines' tests on the patched kernel
    Guest,
    /// The same on the debug kernel
    Debug,
}

/// Which tests to run.
#[derive(clap::Args)]
pub struct Selection {
    /// Run only these stages
    #[arg(long, value_name = "STAGE", value_delimiter = ',')]
    only: Vec<Stage>,
    /// In the guest, run only this test target
    #[arg(long = "test", value_name = "NAME")]
    target: Option<String>,
    /// Boot this image and build no kernel; needs `--only guest` or `--only debug`
    #[arg(long, env = "COSY_KERNEL_IMAGE", value_name = "PATH")]
    image: Option<PathBuf>,
    /// Run only the tests whose names contain this
    filter: Option<String>,
}

/// Runs the stages in turn, up to the first that fails.
pub fn run(selection: &Selection, source: Option<&Path>) -> Result<()> {
    let stages = match selection.only.as_slice() {
        [] => Stage::value_variants(),
        only => only,
    };
    let boots = stages
        .iter()
        .filter(|s| matches!(s, Stage::Guest | Stage::Debug));
    ensure!(
        selection.image.is_none() || boots.count() < 2,
        "one image cannot be both kernels; unset COSY_KERNEL_IMAGE or choose a stage with --only"
    );
    for stage in stages {
        let (name, start) = (format!("{stage:?}").to_lowercase(), Instant::now());
        eprintln!("xtask: stage {name}");
        match stage {
            Stage::Lint => lint::run(lint::Check::value_variants(), source)?,
            Stage::Host => on_host(selection)?,
            Stage::Guest => in_guest(Flavor::Guest, selection, source)?,
            Stage::Debug => in_guest(Flavor::Debug, selection, source)?,
        }
        let seconds = start.elapsed().as_secs();
        eprintln!("xtask: stage {name} passed in {seconds} s");
    }
    Ok(())
}

fn on_host(selection: &Selection) -> Result<()> {
    packages::require(packages::TESTS)?;
    binaries::build_examples()?;
    tools::cargo("test --workspace --all-features --no-fail-fast")
        .args(&selection.filter)
        .run()
}

fn in_guest(flavor: Flavor, selection: &Selection, source: Option<&Path>) -> Result<()> {
    packages::require(packages::TESTS)?;
    binaries::build_examples()?;
    let mut binaries = Vec::from_iter(binaries::build()?);
    binaries.retain(|binary| flavor == Flavor::Debug || !binary.name.starts_with("kernel_debug"));
    if let Some(target) = &selection.target {
        binaries.retain(|binary| binary.name == *target);
        ensure!(
            !binaries.is_empty(),
            "the guest has no test target {target}"
        );
    }
    let image = match &selection.image {
        Some(image) => image.clone(),
        None => Kernel::new(flavor, source)?.image()?,
    };
    let filter = selection.filter.as_deref().unwrap_or_default();
    guest::run(&image, flavor, &binaries, filter)
}
