//! The whole test suite, stage by stage.

mod binaries;
mod boot;
mod guest;
mod matrix;
mod outcome;
mod selection;
mod transcript;

use std::path::Path;
use std::process::Stdio;
use std::{io, thread};

use anyhow::{Result, ensure};
use clap::ValueEnum;

use crate::case::Case;
use crate::tools::Run;
use crate::{kernel, lint};
pub use binaries::cargo;
use boot::{Boot, build};
use outcome::{Outcome, report, stage};
pub use selection::Selection;
use selection::Stage;
use transcript::Transcript;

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

fn on_host(selection: &Selection, output: &mut Transcript) -> Result<()> {
    let mut cargo = binaries::cargo("test --no-fail-fast")
        .args(&selection.filter)
        .stdout(Stdio::piped())
        .start()?;
    io::copy(&mut cargo.stdout.take().expect("stdout is piped"), output)?;
    ensure!(cargo.wait()?.success(), "tests failed on the host");
    Ok(())
}
