//! Times each stage, and reports how they all went.

use std::fmt;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::transcript::Transcript;

/// How a stage went.
pub struct Outcome {
    pub stage: String,
    pub result: Result<()>,
    pub time: Duration,
    pub output: Transcript,
}

pub fn stage(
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
pub fn report(outcomes: &[Outcome]) -> Result<()> {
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
