//! Says which engine this machine gives and why, and what to change for a better one.

mod facts;
mod findings;

use std::io::{self, Write};

use anyhow::{Result, bail};

use self::facts::Facts;

#[derive(clap::Args)]
pub struct Options {
    /// Only make the calls of io_uring, for which a seccomp filter may kill the process
    #[arg(long, hide = true)]
    probe: bool,
}

pub fn run(options: &Options) -> Result<()> {
    if options.probe {
        facts::try_engines();
        return Ok(());
    }
    let (facts, mut out) = (Facts::gather(), io::stdout().lock());
    match &facts.trials.chosen {
        Ok(engine) => writeln!(out, "Programs get the {engine} engine.\n")?,
        Err(_) => writeln!(out, "Programs get no engine.\n")?,
    }
    for finding in findings::of(&facts) {
        writeln!(out, "{:<12} {}", finding.topic, finding.state)?;
        if let Some(cure) = finding.cure {
            writeln!(out, "{:<12} -> {cure}", "")?;
        }
    }
    if let Err(refusal) = facts.trials.chosen {
        bail!("no ring can be made: {}", refusal.message);
    }
    Ok(())
}
