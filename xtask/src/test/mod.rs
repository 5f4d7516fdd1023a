//! The whole test suite, stage by stage.

mod binaries;
mod guest;
mod matrix;
mod transcript;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};
use std::{fmt, io, thread};

use anyhow::{Result, ensure};
use clap::ValueEnum;

use crate::case::{Arch, Case, Choice, Config};
use crate::kernel::{self, Kernel};
use crate::tools::Run;
use crate::{lint, packages, vm};
use binaries::Binary;
pub use binaries::cargo;
use transcript::Transcript;

/// The time that the guest stage has on arm64 and on Debian's config.
const SLOW_TIMEOUT_S: u64 = 7200;

/// A part of the suite.
#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Stage {
    /// The static checks
    Lint,
    /// Every test that runs on this machine's kernel
    Host,
    /// The engines' tests on the patched kernel
    Guest,
    /// Those of the raw ABI, of safety and of the runtime on the debug kernel
    Debug,
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// Which tests to run.
#[derive(clap::Args)]
pub struct Selection {
    #[command(flatten)]
    choice: Choice,
    /// Run the whole matrix of kernels, architectures and file systems, which takes hours
    #[arg(long, conflicts_with_all = ["kernel", "config", "arch", "fs", "only", "target", "image", "filter"])]
    all: bool,
    /// Run only these stages
    #[arg(long, value_name = "STAGE", value_delimiter = ',')]
    only: Vec<Stage>,
    /// In the guest, run only this test target
    #[arg(long = "test", value_name = "NAME")]
    target: Option<String>,
    /// Boot this image and build no kernel; needs `--only guest` or `--only debug`
    #[arg(long, env = "COSY_KERNEL_IMAGE", value_name = "PATH")]
    image: Option<PathBuf>,
    /// Make the patched kernels interpret programs instead of compiling them
    #[arg(long)]
    no_jit: bool,
    /// Fail a guest after this long; 0 for never [default: 1800, or 7200 on arm64 and Debian's config]
    #[arg(long = "timeout", value_name = "SECONDS")]
    timeout_s: Option<u64>,
    /// Run only the tests whose names contain this
    filter: Option<String>,
}

/// How a stage went.
struct Outcome {
    stage: String,
    result: Result<()>,
    time: Duration,
    output: Transcript,
}

/// Runs the stages, also after one has failed, and ends with a count of the tests.
pub fn run(selection: &Selection, source: Option<&Path>) -> Result<()> {
    let case = kernel::case(&selection.choice, source)?;
    let mut outcomes = run_case(selection, case, source)?;
    if selection.all {
        outcomes.extend(matrix::run_the_rest(selection, case, source));
    }
    report(&outcomes)
}

fn run_case(selection: &Selection, case: Case, source: Option<&Path>) -> Result<Vec<Outcome>> {
    let debug_case = case.with_debug(true);
    let has_debug = debug_case.is_ok();
    let chosen = |stage| match selection.only.is_empty() {
        true => stage != Stage::Debug || has_debug,
        false => selection.only.contains(&stage),
    };
    let debug_case = chosen(Stage::Debug).then_some(debug_case).transpose()?;
    ensure!(
        selection.image.is_none() || !(chosen(Stage::Guest) && chosen(Stage::Debug)),
        "one image cannot be both kernels; unset COSY_KERNEL_IMAGE or choose a stage with --only"
    );
    let mut outcomes = Vec::new();
    if chosen(Stage::Lint) {
        let small = Case::small(case.version);
        let lint = |_: &mut _| lint::run(lint::Check::value_variants(), small, source);
        outcomes.push(stage(Stage::Lint, Transcript::shown(), lint));
    }
    if [Stage::Host, Stage::Guest, Stage::Debug]
        .into_iter()
        .any(chosen)
    {
        let binaries = build(selection, case.arch)?;
        let prepare = |case| Boot::prepare(case, &binaries, selection, source);
        let guest = chosen(Stage::Guest).then(|| prepare(case)).transpose()?;
        let debug = debug_case.map(prepare).transpose()?;
        // The debug kernel boots and scans for leaks on one core, and many tests wait.
        let alone = guest.is_none() && !chosen(Stage::Host);
        thread::scope(|scope| {
            let debug = debug.map(|boot| {
                let output = if alone {
                    Transcript::shown()
                } else {
                    Transcript::held()
                };
                scope.spawn(move || stage(Stage::Debug, output, |output| boot.run(output)))
            });
            if chosen(Stage::Host) {
                let host = |output: &mut _| on_host(selection, output);
                outcomes.push(stage(Stage::Host, Transcript::shown(), host));
            }
            if let Some(boot) = guest {
                let guest = |output: &mut _| boot.run(output);
                outcomes.push(stage(Stage::Guest, Transcript::shown(), guest));
            }
            outcomes.extend(debug.map(|thread| thread.join().expect("a stage does not panic")));
        });
    }
    Ok(outcomes)
}

fn build(selection: &Selection, arch: Arch) -> Result<BTreeSet<Binary>> {
    packages::require(packages::TESTS)?;
    let start = Instant::now();
    let binaries = binaries::build(arch, selection.target.as_deref())?;
    eprintln!("xtask: built the tests in {} s", start.elapsed().as_secs());
    Ok(binaries)
}

fn stage(
    stage: impl fmt::Display,
    mut output: Transcript,
    work: impl FnOnce(&mut Transcript) -> Result<()>,
) -> Outcome {
    eprintln!("xtask: stage {stage}");
    let start = Instant::now();
    let result = work(&mut output);
    Outcome {
        stage: stage.to_string(),
        result,
        time: start.elapsed(),
        output,
    }
}

/// A stage that fails with no failed test, as by a lint or a kernel's report, counts as one.
fn report(outcomes: &[Outcome]) -> Result<()> {
    outcomes
        .iter()
        .try_for_each(|outcome| outcome.output.show_held())?;
    let (mut passed, mut failed) = (0, 0);
    for Outcome {
        stage,
        result,
        time,
        output,
    } in outcomes
    {
        let seconds = time.as_secs();
        passed += output.count("passed");
        match result {
            Ok(()) => eprintln!("xtask: stage {stage} passed in {seconds} s"),
            Err(error) => {
                eprintln!("xtask: stage {stage} failed in {seconds} s: {error:#}");
                failed += output.count("failed").max(1);
            }
        }
    }
    let total = format!("{passed} passed, {failed} failed");
    ensure!(failed == 0, "the tests failed\n{total}");
    println!("{total}");
    Ok(())
}

fn on_host(selection: &Selection, output: &mut Transcript) -> Result<()> {
    let mut cargo = binaries::cargo("test --no-fail-fast")
        .args(&selection.filter)
        .stdout(Stdio::piped())
        .start()?;
    io::copy(&mut cargo.stdout.take().expect("stdout is piped"), output)?;
    ensure!(cargo.wait()?.success(), "tests failed on the host");
    Ok(())
}

/// A kernel, and the tests to run on it.
struct Boot<'a> {
    machine: vm::Machine,
    case: Case,
    image: PathBuf,
    binaries: Vec<&'a Binary>,
    filter: &'a str,
    /// Has the headers for the test target `selftests`.
    kernel_tree: Option<PathBuf>,
}

impl<'a> Boot<'a> {
    fn prepare(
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

    fn run(&self, output: &mut Transcript) -> Result<()> {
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
