//! The whole test suite, stage by stage.

mod binaries;
mod guest;
mod transcript;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};
use std::{fmt, io, thread};

use anyhow::{Result, ensure};
use clap::ValueEnum;

use crate::kernel::{Flavor, Kernel};
use crate::tools::Run;
use crate::{lint, packages, vm};
use binaries::Binary;
use transcript::Transcript;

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
    /// Run only the tests whose names contain this
    filter: Option<String>,
}

/// How a stage went.
struct Outcome {
    stage: Stage,
    result: Result<()>,
    time: Duration,
    output: Transcript,
}

/// Runs the stages, also after one has failed, and ends with a count of the tests.
pub fn run(selection: &Selection, source: Option<&Path>) -> Result<()> {
    let chosen = |stage| selection.only.is_empty() || selection.only.contains(&stage);
    ensure!(
        selection.image.is_none() || !(chosen(Stage::Guest) && chosen(Stage::Debug)),
        "one image cannot be both kernels; unset COSY_KERNEL_IMAGE or choose a stage with --only"
    );
    let mut outcomes = Vec::new();
    if chosen(Stage::Lint) {
        let lint = |_: &mut _| lint::run(lint::Check::value_variants(), source);
        outcomes.push(stage(Stage::Lint, Transcript::shown(), lint));
    }
    if [Stage::Host, Stage::Guest, Stage::Debug]
        .into_iter()
        .any(chosen)
    {
        packages::require(packages::TESTS)?;
        let start = Instant::now();
        binaries::build_examples()?;
        let binaries = binaries::build()?;
        eprintln!("xtask: built the tests in {} s", start.elapsed().as_secs());

        let prepare = |stage, flavor| {
            let boot = || Boot::prepare(flavor, &binaries, selection, source);
            chosen(stage).then(boot).transpose()
        };
        let guest = prepare(Stage::Guest, Flavor::Guest)?;
        let debug = prepare(Stage::Debug, Flavor::Debug)?;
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
    report(&outcomes)
}

fn stage(
    stage: Stage,
    mut output: Transcript,
    work: impl FnOnce(&mut Transcript) -> Result<()>,
) -> Outcome {
    eprintln!("xtask: stage {stage}");
    let start = Instant::now();
    let result = work(&mut output);
    Outcome {
        stage,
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
    flavor: Flavor,
    image: PathBuf,
    binaries: Vec<&'a Binary>,
    filter: &'a str,
}

impl<'a> Boot<'a> {
    fn prepare(
        flavor: Flavor,
        binaries: &'a BTreeSet<Binary>,
        selection: &'a Selection,
        source: Option<&Path>,
    ) -> Result<Self> {
        let wanted = |binary: &&Binary| match &selection.target {
            Some(target) => binary.name == *target,
            None => binary.runs_on(flavor),
        };
        let binaries: Vec<_> = binaries.iter().filter(wanted).collect();
        ensure!(!binaries.is_empty(), "the guest has no such test target");
        let image = match &selection.image {
            Some(image) => image.clone(),
            None => Kernel::new(flavor, source)?.image()?,
        };
        let filter = selection.filter.as_deref().unwrap_or_default();
        Ok(Self {
            machine: vm::Machine::usual(selection.no_jit),
            flavor,
            image,
            binaries,
            filter,
        })
    }

    fn run(&self, output: &mut Transcript) -> Result<()> {
        guest::run(
            &self.machine,
            (&self.image, self.flavor),
            &self.binaries,
            self.filter,
            output,
        )
    }
}
