//! From job files and flags to the list of jobs. Nothing here creates or changes a file.

mod flags;
mod options;
mod spec;
mod syntax;
mod value;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

pub use self::flags::Flags;
pub use self::options::{Checksum, IoEngine, Options, Written};
pub use self::spec::{Job, Spec};
pub use self::value::{Amount, Lengths, MAX_BYTES};

use self::options::{Definition, MAX_JOBS};
use self::syntax::{Entry, Section};
use self::value::Value;

const MAX_FILES_IN_ALL: u64 = 1 << 20;

#[derive(Default)]
pub struct Config {
    pub jobs: Vec<Job>,
    /// What the global sections have set.
    pub globals: Written,
    /// With any, only the sections of these names become jobs.
    chosen: Vec<String>,
    files: u64,
}

impl Config {
    /// Each file starts from the defaults that the flags set, and waits for the jobs before it.
    pub fn read(flags: &Flags, paths: &[PathBuf], chosen: &[String]) -> Result<Config> {
        let mut config = Config {
            chosen: chosen.into(),
            ..Config::default()
        };
        let defaults = config.add_sections(&flags.0, Options::new())?;
        for path in paths {
            let sections = syntax::read(path)?;
            ensure!(
                sections.iter().any(|section| !section.is_global()),
                "{}: there is no job; add a section such as [job]",
                path.display()
            );
            config.add_sections(&sections, defaults.clone())?;
        }
        for name in chosen {
            let mut jobs = config.jobs.iter();
            ensure!(
                jobs.any(|job| job.spec.section == *name),
                "--section: there is no job [{name}]"
            );
        }
        ensure!(
            !config.jobs.is_empty(),
            "there is no job; name a job file, or start one with --name"
        );
        Ok(config)
    }

    /// Returns the defaults that hold after the sections.
    fn add_sections(&mut self, sections: &[Section], mut defaults: Options) -> Result<Options> {
        let mut is_first = true;
        for section in sections {
            if section.is_global() {
                self.globals.extend(apply(section, &mut defaults)?);
            } else if self.chosen.is_empty() || self.chosen.contains(&section.name) {
                let mut options = defaults.clone();
                let written = apply(section, &mut options)?;
                options.stonewall |= std::mem::take(&mut is_first);
                let spec = Spec::new(&section.name, options, written);
                let added = spec.and_then(|spec| self.add_clones(spec));
                added.with_context(|| format!("{}: job {}", section.place, section.name))?;
            }
        }
        Ok(defaults)
    }

    fn add_clones(&mut self, spec: Spec) -> Result<()> {
        let Options {
            numjobs,
            stonewall,
            new_group,
            ..
        } = spec.options;
        self.files += numjobs * spec.file_count();
        ensure!(
            self.jobs.len() as u64 + numjobs <= MAX_JOBS,
            "there are more jobs than the limit of {MAX_JOBS}"
        );
        ensure!(
            self.files <= MAX_FILES_IN_ALL,
            "the jobs have more files than the limit of {MAX_FILES_IN_ALL}"
        );
        let last = self.jobs.last();
        let group = last.map_or(0, |job| job.group + u32::from(stonewall || new_group));
        let wave = last.map_or(0, |job| job.wave + u32::from(stonewall));
        let spec = Arc::new(spec);
        // In this order fio makes them, and so seeds them.
        for clone in [0].into_iter().chain((1..numjobs).rev()) {
            self.jobs.push(Job {
                spec: spec.clone(),
                number: self.jobs.len() as u64 + 1,
                clone,
                group,
                wave,
            });
        }
        Ok(())
    }
}

fn apply(section: &Section, options: &mut Options) -> Result<Written> {
    let directory = options.directory.clone();
    // A section's `kb_base` holds also for the lines above it.
    let is_base = |entry: &&Entry| entry.key == "kb_base";
    let others = section.entries.iter().filter(|entry| !is_base(entry));
    let mut written = Written::new();
    for entry in section.entries.iter().filter(is_base).chain(others) {
        let name = set(entry, options).with_context(|| entry.place.to_string())?;
        written.insert(name, entry.value.clone().unwrap_or_default());
    }
    let inherits_names = !options.filename.is_empty() && !written.contains_key("filename");
    ensure!(
        !inherits_names || options.directory == directory,
        "{}: fio does not apply this section's `directory` to the `filename` of an earlier one; \
         set both in one section",
        section.place
    );
    Ok(written)
}

/// Returns the option's main name.
fn set(Entry { key, value, .. }: &Entry, options: &mut Options) -> Result<&'static str> {
    let Some(definition) = Definition::find(key) else {
        bail!("the option `{key}` is not supported; `--help` lists those that are");
    };
    let text = match value {
        Some(text) => text,
        None if definition.is_switch() => "1",
        None => bail!("`{key}` needs a value: {key}={}", definition.value_name),
    };
    let kb_base = options.kb_base;
    (definition.set)(options, Value { text, kb_base }).with_context(|| format!("{key}={text}"))?;
    Ok(definition.names[0])
}
