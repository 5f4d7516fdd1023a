//! The options of jobs as flags, where `--name` starts a section.

use clap::error::ErrorKind;
use clap::{Arg, ArgAction, ArgMatches, Args, Command, Error, FromArgMatches};

use super::syntax::{Entry, Place, Section, expand};
use super::table::TABLE;

/// The first section holds the flags before any `--name`, and is global.
pub struct Flags(pub Vec<Section>);

impl Args for Flags {
    fn augment_args(command: Command) -> Command {
        command.args(TABLE.iter().map(|option| {
            let flag = Arg::new(option.names[0])
                .long(option.names[0])
                .visible_aliases(option.names[1..].iter().copied())
                .value_name(option.value_name)
                .help(option.help)
                .help_heading("Options of a job, also in a job file")
                .action(ArgAction::Append);
            match option.bare_value() {
                Some(value) => flag
                    .num_args(0..=1)
                    .require_equals(true)
                    .default_missing_value(value),
                None => flag,
            }
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Flags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, Error> {
        let mut given = Vec::new();
        for key in TABLE.iter().map(|option| option.names[0]) {
            let positions = matches.indices_of(key).into_iter().flatten();
            let values = matches.get_many::<String>(key).into_iter().flatten();
            given.extend(positions.zip(values).map(|(at, value)| (at, key, value)));
        }
        given.sort_unstable();

        let mut sections = Vec::new();
        let mut section = Section::new(Place::CommandLine, "global");
        for (_, key, value) in given {
            let value = expand(value.trim()).map_err(|error| {
                Error::raw(ErrorKind::InvalidValue, format!("--{key}: {error}"))
            })?;
            if key == "name" {
                let next = Section::new(Place::CommandLine, &value);
                sections.push(std::mem::replace(&mut section, next));
                if section.is_global() {
                    continue;
                }
            }
            section.entries.push(Entry {
                place: Place::CommandLine,
                key: key.into(),
                value: Some(value),
            });
        }
        sections.push(section);
        Ok(Flags(sections))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}
