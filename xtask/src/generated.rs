//! Builds and runs many generated programs, in chunks and on all cores.
//!
//! It calls the generator and rustc itself. For each chunk, cargo would also rebuild the package's
//! library and programs, and would build only one chunk at a time.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::{env, fs, thread};

use anyhow::{Context, Result, ensure};
use clap::Args;
use serde_json::Value;

use crate::cache;
use crate::tools::{self, Run};

const PACKAGE: &str = "crates/cosy-conformance";
/// The crates that the test names.
const CRATES: [&str; 4] = ["cosy", "fastrand", "rustix", "tempfile"];

#[derive(Args)]
pub struct Options {
    /// The programs, as FIRST..END
    #[arg(value_parser = seeds)]
    seeds: Range<u64>,
    /// Those about integers and slices, instead of those about types and ownership
    #[arg(long)]
    flat: bool,
    /// How many programs go into one binary
    #[arg(long, default_value = "100")]
    chunk: NonZero<usize>,
    /// How many chunks are worked on at once [default: one for each core]
    #[arg(long, short)]
    jobs: Option<NonZero<usize>>,
    /// Keep the chunks that pass too, so that the guest can run them
    #[arg(long)]
    keep: bool,
    /// The profile of the macro and the runtime
    #[arg(long, default_value = "generated")]
    profile: String,
}

fn seeds(text: &str) -> Result<Range<u64>> {
    let (first, end) = text.split_once("..").context("seeds look like 0..400")?;
    Ok(first.parse()?..end.parse()?)
}

/// What cargo has built for all chunks.
struct Parts {
    generator: PathBuf,
    libraries: BTreeMap<String, PathBuf>,
}

pub fn run(options: &Options) -> Result<()> {
    ensure!(!options.seeds.is_empty(), "that range has no seeds");
    let parts = build_parts(&options.profile)?;
    let root = cache::repo().join("target/programs");
    if root.exists() {
        fs::remove_dir_all(&root)?;
    }
    let firsts = Mutex::new(options.seeds.clone().step_by(options.chunk.get()));
    let next = || firsts.lock().ok()?.next();
    let work = || {
        let mut failed = 0;
        while let Some(first) = next() {
            let end = options.seeds.end.min(first + options.chunk.get() as u64);
            let folder = root.join(first.to_string());
            match run_chunk(options, &parts, first..end, &folder) {
                Ok(summary) => println!("{first}..{end}: {summary}"),
                Err(error) => {
                    println!("{first}..{end}: FAILED: {error:#}");
                    failed += 1;
                }
            }
        }
        failed
    };
    let jobs = options
        .jobs
        .map_or_else(thread::available_parallelism, Ok)?;
    let failed: usize = thread::scope(|scope| {
        let workers = Vec::from_iter((0..jobs.get()).map(|_| scope.spawn(work)));
        workers.into_iter().map(|it| it.join().unwrap_or(1)).sum()
    });
    ensure!(
        failed == 0,
        "{failed} chunks failed; see {}",
        root.display()
    );
    println!("all {} programs agree", options.seeds.clone().count());
    Ok(())
}

fn build_parts(profile: &str) -> Result<Parts> {
    let messages = tools::cargo("build --package cosy-conformance --lib")
        .args(["--profile", profile])
        .arg("--message-format=json-render-diagnostics")
        .read()?;
    let (mut generator, mut libraries) = (None, BTreeMap::new());
    for message in messages.lines().flat_map(serde_json::from_str::<Value>) {
        let (target, file) = (&message["target"], message["filenames"][0].as_str());
        let (Some(name), Some(file)) = (target["name"].as_str(), file) else {
            continue;
        };
        let source = Path::new(target["src_path"].as_str().unwrap_or_default());
        if CRATES.contains(&name) {
            libraries.insert(name.to_owned(), file.into());
        } else if source.ends_with(Path::new(PACKAGE).join("build/main.rs")) {
            generator = Some(file.into());
        }
    }
    Ok(Parts {
        generator: generator.context("cargo has not built the generator")?,
        libraries,
    })
}

/// Gives the test's line about what it has run.
fn run_chunk(options: &Options, parts: &Parts, seeds: Range<u64>, folder: &Path) -> Result<String> {
    fs::create_dir_all(folder)?;
    let (seeds, none) = (format!("{seeds:?}"), "0..0".to_owned());
    let (flat, typed) = match options.flat {
        true => (seeds, none),
        false => (none, seeds),
    };
    Command::new(&parts.generator)
        .envs([("COSY_SEEDS", flat), ("COSY_TYPED_SEEDS", typed)])
        .env("OUT_DIR", folder)
        .run_quietly()?;
    let binary = folder.join("test");
    rustc(parts, folder).arg("-o").arg(&binary).run_quietly()?;
    let (passed, text) = Command::new(&binary).arg("--nocapture").capture()?;
    ensure!(passed, "{}", text.trim());
    if !options.keep {
        fs::remove_dir_all(folder)?;
    }
    let summary = text.lines().find(|line| line.contains(" programs, "));
    Ok(summary.context("the test has not run")?.to_owned())
}

fn rustc(parts: &Parts, folder: &Path) -> Command {
    let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()));
    rustc
        .current_dir(cache::repo())
        .env("OUT_DIR", folder)
        .args(["--test", "--edition=2024", "--cap-lints=allow"])
        .arg("--error-format=short")
        .args(["-Ccodegen-units=1", "-Cstrip=symbols", "-Cembed-bitcode=no"])
        .arg(Path::new(PACKAGE).join("tests/generated.rs"));
    for (name, path) in &parts.libraries {
        rustc.arg(format!("--extern={name}={}", path.display()));
        let folder = path.parent().unwrap_or(path);
        rustc.arg(format!("-Ldependency={}", folder.display()));
    }
    rustc
}
