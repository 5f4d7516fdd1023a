//! The cases of `cargo xtask test --all`.

use std::io;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::boot::{Boot, build};
use super::outcome::{Outcome, stage};
use super::selection::Selection;
use super::transcript::Transcript;
use crate::case::{Arch, Case, Config, Fs, Version};
use crate::kernel::Kernel;
use crate::tools::{self, Run};
use crate::{cache, vm};

const OLD: Case = Case::small(Version::V6_12);
const NEW: Case = Case::small(Version::V7_3);
const NEW_DEBUG: Case = Case { debug: true, ..NEW };

const CASES: &[Case] = &[
    OLD,
    Case { debug: true, ..OLD },
    NEW,
    NEW_DEBUG,
    Case { fs: Fs::Xfs, ..NEW },
    Case {
        fs: Fs::Btrfs,
        ..NEW
    },
    Case {
        fs: Fs::Overlay,
        ..NEW
    },
    Case {
        config: Config::Debian,
        ..NEW
    },
    Case {
        arch: Arch::Arm64,
        ..NEW
    },
];

const STRESS_SEED: &str = "1";
const STRESS_S: u64 = 1800;

/// Runs every case but `done` and its debug kernel, then the stress. `source` is of `done`'s version.
pub fn run_the_rest(selection: &Selection, done: Case, source: Option<&Path>) -> Vec<Outcome> {
    let source_of = |case: Case| source.filter(|_| case.version == done.version);
    let mut outcomes = Vec::new();
    for &case in CASES {
        if (Case {
            debug: false,
            ..case
        }) != done
        {
            outcomes.push(stage(case, Transcript::shown(), |output| {
                let binaries = build(selection, case.arch)?;
                Boot::prepare(case, &binaries, selection, source_of(case))?.run(output)
            }));
        }
    }
    outcomes.push(stage("stress", Transcript::shown(), |output| {
        stress(selection, source_of(NEW_DEBUG), output)
    }));
    outcomes
}

fn stress(selection: &Selection, source: Option<&Path>, output: &mut Transcript) -> Result<()> {
    let messages = tools::cargo("build --release --package cosy-conformance --bin stress")
        .arg("--message-format=json-render-diagnostics")
        .read()?;
    let mut messages = messages.lines().flat_map(serde_json::from_str::<Value>);
    let program = messages
        .find_map(|message| Some(message["executable"].as_str()?.to_owned()))
        .context("cargo did not name the stress program")?;
    let job = vm::Job {
        args: vec![
            program.into(),
            STRESS_SEED.into(),
            STRESS_S.to_string().into(),
        ],
        dir: cache::repo().into(),
        shares: Vec::new(),
    };
    let image = Kernel::new(NEW_DEBUG, source)?.image()?;
    let machine = vm::Machine::usual(selection.no_jit, 2 * STRESS_S);
    let status = vm::run(&machine, (&image, NEW_DEBUG), &job, io::empty(), output)?;
    ensure!(status == 0, "the stress ended with status {status}");
    Ok(())
}
