//! Builds the tests and the kernel that one guest needs.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Result, ensure};

use super::binaries::{self, Binary};
use super::guest;
use super::selection::Selection;
use super::transcript::Transcript;
use crate::case::{Arch, Case, Config};
use crate::kernel::Kernel;
use crate::{packages, vm};

/// The time that the guest stage has on arm64 and on Debian's config.
const SLOW_TIMEOUT_S: u64 = 7200;

pub fn build(selection: &Selection, arch: Arch) -> Result<BTreeSet<Binary>> {
    packages::require(packages::TESTS)?;
    let start = Instant::now();
    let binaries = binaries::build(arch, selection.target.as_deref())?;
    eprintln!("xtask: built the tests in {} s", start.elapsed().as_secs());
    Ok(binaries)
}

/// A kernel, and the tests to run on it.
pub struct Boot<'a> {
    machine: vm::Machine,
    case: Case,
    image: PathBuf,
    binaries: Vec<&'a Binary>,
    filter: &'a str,
    /// Has the headers for the test target `selftests`.
    kernel_tree: Option<PathBuf>,
}

impl<'a> Boot<'a> {
    pub fn prepare(
        case: Case,
        binaries: &'a BTreeSet<Binary>,
        selection: &'a Selection,
        source: Option<&Path>,
    ) -> Result<Self> {
        let wanted = |binary: &&Binary| match &selection.target {
            Some(target) => binary.name == *target,
            None => binary.runs_in(case),
        };
        let binaries: Vec<_> = binaries.iter().filter(wanted).collect();
        ensure!(!binaries.is_empty(), "the guest has no such test target");
        let image = match &selection.image {
            Some(image) => image.clone(),
            None => Kernel::new(case, source)?.image()?,
        };
        let kernel_tree = (binaries.iter().any(|binary| binary.name == "selftests"))
            .then(|| Kernel::new(case, source)?.selftest_harness())
            .transpose()?;
        let filter = selection.filter.as_deref().unwrap_or_default();
        if case.config == Config::Debian {
            packages::require(packages::DEBIAN_TESTS)?;
        }
        let slow = case.config == Config::Debian || case.arch == Arch::Arm64;
        let usual_s = if slow {
            SLOW_TIMEOUT_S
        } else {
            vm::DEFAULT_TIMEOUT_S
        };
        Ok(Self {
            machine: vm::Machine::usual(selection.no_jit, selection.timeout_s.unwrap_or(usual_s)),
            case,
            image,
            binaries,
            filter,
            kernel_tree,
        })
    }

    pub fn run(&self, output: &mut Transcript) -> Result<()> {
        guest::run(
            &self.machine,
            (&self.image, self.case),
            &self.binaries,
            self.filter,
            self.kernel_tree.as_deref(),
            output,
        )
    }
}
