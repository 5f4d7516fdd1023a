//! From job files and flags to the list of jobs. Nothing here creates or changes a file.

mod checks;
mod choices;
mod distribution;
mod flags;
mod options;
mod spec;
mod syntax;
mod table;
mod value;

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

pub use self::checks::notes;
pub use self::choices::{Checksum, Exit, Generator, IoEngine};
pub use self::distribution::{Curve, Distribution, Zone};
pub use self::flags::Flags;
pub use self::options::{Options, Written};
pub use self::spec::{Job, Spec};
pub use self::value::{Amount, Lengths, MAX_BYTES};

use self::syntax::{Entry, Section};
use self::table::{Definition, MAX_JOBS};
use self::value::Value;

const MAX_FILES_IN_ALL: u64 = 1 << 20;

/// The flags that change how sections are read.
#[derive(Clone, Default, clap::Args)]
pub struct Overrides {
    /// Run only this job of the job files; may be repeated
    #[arg(long, value_name = "NAME")]
    section: Vec<String>,
    /// Run every job on this ioengine, whichever it names
    #[arg(long, value_name = "NAME", value_parser = IoEngine::parse)]
    force_ioengine: Option<IoEngine>,
    /// Skip these options wherever they stand, such as those that are not supported
    #[arg(long, value_name = "OPTION,...", value_delimiter = ',')]
    ignore: Vec<String>,
}

impl Overrides {
    fn skips(&self, key: &str) -> bool {
        let aliases = Definition::find(key).map_or(&[][..], |option| option.names);
        let is_ignored = |name: &String| name == key || aliases.contains(&name.as_str());
        self.ignore.iter().any(is_ignored) || key == "ioengine" && self.force_ioengine.is_some()
    }
}

#[derive(Default)]
pub struct Config {
    pub jobs: Vec<Job>,
    /// What the global sections have set.
    pub globals: Written,
    overrides: Overrides,
    files: u64,
}

impl Config {
    /// Each file starts from the defaults that the flags set, and waits for the jobs before it.
    pub fn read(flags: &Flags, paths: &[PathBuf], overrides: &Overrides) -> Result<Config> {
        let mut config = Config {
            overrides: overrides.clone(),
            ..Config::default()
        };
        let defaults = Options {
            ioengine: overrides.force_ioengine.unwrap_or_default(),
            ..Options::new()
        };
        let defaults = config.add_sections(&flags.0, defaults)?;
        for path in paths {
            let sections = syntax::read(path)?;
            ensure!(
                sections.iter().any(|section| !section.is_global()),
                "{}: there is no job; add a section such as [job]",
                path.display()
            );
            config.add_sections(&sections, defaults.clone())?;
        }
        for name in &overrides.section {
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
            let (overrides, chosen) = (&self.overrides, &self.overrides.section);
            if section.is_global() {
                self.globals
                    .extend(apply(section, overrides, &mut defaults)?);
            } else if chosen.is_empty() || chosen.contains(&section.name) {
                let mut options = defaults.clone();
                let written = apply(section, overrides, &mut options)?;
                options.stonewall |= std::mem::take(&mut is_first);
                let spec = Spec::new(&section.name, options, written);
                let added = checks::check(&spec).and_then(|()| self.add_clones(spec));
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
        let awaited = self.awaited(&spec)?;
        let spec = Arc::new(spec);
        // In this order fio makes them, and so seeds them.
        for clone in [0].into_iter().chain((1..numjobs).rev()) {
            self.jobs.push(Job {
                spec: spec.clone(),
                number: self.jobs.len() as u64 + 1,
                clone,
                group,
                wave,
                awaited: awaited.clone(),
            });
        }
        Ok(())
    }

    fn awaited(&self, spec: &Spec) -> Result<Range<usize>> {
        let Some(name) = &spec.options.wait_for else {
            return Ok(0..0);
        };
        ensure!(name != spec.name(), "wait_for={name}: that is its own name");
        let is_meant = |job: &&Job| job.clone == 0 && job.spec.name() == name;
        match Vec::from_iter(self.jobs.iter().filter(is_meant))[..] {
            [job] => {
                let first = job.number as usize - 1;
                Ok(first..first + job.spec.options.numjobs as usize)
            }
            [] => bail!("wait_for={name}: no earlier job has that name"),
            _ => bail!("wait_for={name}: several jobs have that name"),
        }
    }
}

fn apply(section: &Section, overrides: &Overrides, options: &mut Options) -> Result<Written> {
    let directory = options.directory.clone();
    // A section's `kb_base` holds also for the lines above it.
    let is_base = |entry: &&Entry| entry.key == "kb_base";
    let others = section.entries.iter().filter(|entry| !is_base(entry));
    let mut written = Written::new();
    let entries = section.entries.iter().filter(is_base).chain(others);
    for entry in entries.filter(|entry| !overrides.skips(&entry.key)) {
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
        bail!(
            "the option `{key}` is not supported; --help lists those that are, \
             and --ignore={key} runs the job without it"
        );
    };
    let Some(text) = value.as_deref().or(definition.bare_value()) else {
        bail!("`{key}` needs a value: {key}={}", definition.value_name);
    };
    let kb_base = options.kb_base;
    (definition.set)(options, Value { text, kb_base }).with_context(|| format!("{key}={text}"))?;
    Ok(definition.names[0])
}
