//! One case of the matrix: which kernel the guest boots, and what it has at `/tmp`.

use std::fmt;

use anyhow::{Result, bail, ensure};
use clap::ValueEnum;

/// A version of Linux that has hooks in `kernel/io_uring_cosy/hooks`.
#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Version {
    #[value(name = "6.12")]
    V6_12,
    #[value(name = "7.3")]
    V7_3,
}

/// What the kernel's configuration starts from.
#[derive(Clone, Copy, Debug, Default, PartialEq, ValueEnum)]
pub enum Config {
    /// `make tinyconfig`, and what the tests need
    #[default]
    Small,
    /// Debian's own, less the drivers that the guest lacks
    Debian,
}

/// The guest's processor.
#[derive(Clone, Copy, Debug, Default, PartialEq, ValueEnum)]
pub enum Arch {
    #[default]
    #[value(name = "x86_64")]
    X86_64,
    Arm64,
}

/// The file system at the guest's `/tmp`.
#[derive(Clone, Copy, Debug, Default, PartialEq, ValueEnum)]
pub enum Fs {
    #[default]
    Ext4,
    Xfs,
    Btrfs,
    /// overlayfs, with its layers on ext4
    Overlay,
}

/// Each is shown as the command line spells it.
macro_rules! display_as_value {
    ($($kind:ty),*) => {$(
        impl fmt::Display for $kind {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(self.to_possible_value().expect("none is hidden").get_name())
            }
        }
    )*};
}
display_as_value!(Version, Config, Arch, Fs);

/// The options that choose a case.
#[derive(Clone, Copy, Default, clap::Args)]
pub struct Choice {
    /// The version of Linux [default: that of --source, else 6.12, or 7.3 where only that is offered]
    #[arg(long, value_name = "VERSION")]
    pub kernel: Option<Version>,
    /// The kernel's configuration
    #[arg(long, default_value_t)]
    pub config: Config,
    /// The guest's processor
    #[arg(long, default_value_t)]
    pub arch: Arch,
    /// The file system at the guest's /tmp
    #[arg(long, default_value_t)]
    pub fs: Fs,
}

impl Choice {
    /// The case, where `source` is the version of a tree that the user named, such as "6.12".
    pub fn case(&self, source: Option<&str>) -> Result<Case> {
        let known = source.and_then(|source| Version::from_str(source, false).ok());
        let version = match (self.kernel, known, source) {
            (Some(asked), Some(found), _) if asked != found => {
                bail!("--kernel asks for {asked}, but the source is Linux {found}")
            }
            (Some(version), ..) | (_, Some(version), _) => version,
            (.., Some(other)) => bail!(
                "the source is Linux {other}, and there are hooks for 6.12 and 7.3; \
                 --kernel says which to try"
            ),
            _ if self.config == Config::Debian || self.arch == Arch::Arm64 => Version::V7_3,
            _ => Version::V6_12,
        };
        Case {
            config: self.config,
            arch: self.arch,
            fs: self.fs,
            ..Case::small(version)
        }
        .offered()
    }
}

/// A kernel and a guest for it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Case {
    pub version: Version,
    pub config: Config,
    pub arch: Arch,
    pub fs: Fs,
    /// With KASAN, lockdep, kmemleak and fault injection.
    pub debug: bool,
}

impl Case {
    /// The small kernel of this version, for x86-64 and with ext4.
    pub const fn small(version: Version) -> Self {
        Self {
            version,
            config: Config::Small,
            arch: Arch::X86_64,
            fs: Fs::Ext4,
            debug: false,
        }
    }

    /// The same on the debug kernel, or on the other one.
    pub fn with_debug(self, debug: bool) -> Result<Self> {
        Self { debug, ..self }.offered()
    }

    fn offered(self) -> Result<Self> {
        let (debian, arm64) = (self.config == Config::Debian, self.arch == Arch::Arm64);
        for (asked, option) in [(debian, "--config debian"), (arm64, "--arch arm64")] {
            ensure!(
                !asked || self.version == Version::V7_3,
                "{option} is offered only for Linux 7.3"
            );
            ensure!(!asked || !self.debug, "{option} has no debug kernel");
        }
        ensure!(
            !(debian && arm64),
            "--config debian is offered only for x86_64"
        );
        Ok(self)
    }

    /// Whether the kernel has XFS and btrfs. Most builds are spared them until they are asked for.
    pub fn has_all_file_systems(&self) -> bool {
        self.always_has_them() || matches!(self.fs, Fs::Xfs | Fs::Btrfs)
    }

    fn always_has_them(&self) -> bool {
        self.version == Version::V7_3 && self.arch == Arch::X86_64
    }

    /// The name of the kernel's build folder.
    pub fn build_name(&self) -> String {
        let name = match (self.config, self.arch, self.debug) {
            (Config::Debian, ..) => "debian",
            (_, Arch::Arm64, _) => "arm64",
            (.., true) => "debug",
            (.., false) => "guest",
        };
        let apart = self.has_all_file_systems() && !self.always_has_them();
        format!("{name}{}", if apart { "-fs" } else { "" })
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.version)?;
        match self.debug {
            true => write!(f, " debug")?,
            false => write!(f, " {}", self.config)?,
        }
        write!(f, " {} {}", self.arch, self.fs)
    }
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    #[derive(Parser)]
    struct Options {
        #[command(flatten)]
        choice: Choice,
    }

    fn case(options: &str, source: Option<&str>) -> Result<Case> {
        let words = ["xtask"].into_iter().chain(options.split_whitespace());
        Options::parse_from(words).choice.case(source)
    }

    #[test]
    fn each_case_has_its_build_folder() {
        for (options, shown, folder) in [
            ("", "6.12 small x86_64 ext4", "guest"),
            ("--fs overlay", "6.12 small x86_64 overlay", "guest"),
            ("--fs xfs", "6.12 small x86_64 xfs", "guest-fs"),
            ("--kernel 7.3 --fs btrfs", "7.3 small x86_64 btrfs", "guest"),
            ("--config debian", "7.3 debian x86_64 ext4", "debian"),
            ("--arch arm64", "7.3 small arm64 ext4", "arm64"),
        ] {
            let case = case(options, None).unwrap();
            assert_eq!((&*case.to_string(), &*case.build_name()), (shown, folder));
        }
    }

    #[test]
    fn a_named_source_gives_the_version() {
        assert_eq!(case("", Some("7.3")).unwrap().version, Version::V7_3);
        let tried = case("--kernel 7.3", Some("7.4")).unwrap();
        assert_eq!(tried.version, Version::V7_3);
    }

    #[test]
    fn refusals_name_their_cause() {
        for (options, source, cause) in [
            ("--kernel 6.12 --config debian", None, "only for Linux 7.3"),
            ("--arch arm64", Some("6.12"), "only for Linux 7.3"),
            ("--arch arm64 --config debian", None, "only for x86_64"),
            ("--kernel 6.12", Some("7.3"), "the source is Linux 7.3"),
            ("", Some("6.1"), "the source is Linux 6.1,"),
        ] {
            let error = case(options, source).unwrap_err().to_string();
            assert!(error.contains(cause), "{options}: {error}");
        }
        let debian = case("--config debian", None).unwrap();
        assert!(debian.with_debug(true).is_err());
    }
}
