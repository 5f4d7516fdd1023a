//! The kernel's configuration: `make tinyconfig` or Debian's, with our fragments on top.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};

use super::{Tree, debian};
use crate::case::{Arch, Case, Config, Version};
use crate::tools::Run;
use crate::{cache, files};

/// Where a configuration takes shape, so that `.config` is touched only if it changes.
const DRAFT: &str = "cosy.draft";

/// The fragments of a case, in the order in which they apply. Debian's has its base first.
pub fn fragments(case: Case) -> Result<Vec<String>> {
    let dir = cache::repo().join("kernel/config");
    let read = |name| files::read_text(&dir.join(name));
    if case.config == Config::Debian {
        return Ok(vec![debian::config()?, read("debian.config")?]);
    }
    let names = [
        ("guest.config", true),
        ("7.3.config", case.version == Version::V7_3),
        ("filesystems.config", case.has_all_file_systems()),
        ("arm64.config", case.arch == Arch::Arm64),
        ("debug.config", case.debug),
    ];
    let names = names.into_iter().filter(|&(_, wanted)| wanted);
    names.map(|(name, _)| read(name)).collect()
}

/// Writes the build's `.config`, unless it was made from the same fragments and Kconfig files.
pub fn configure(tree: &Tree, fragments: &[String], kconfig: &[&[u8]]) -> Result<()> {
    let (stamp, config) = (tree.build.join("cosy.stamp"), tree.build.join(".config"));
    let key = cache::key((fragments, kconfig));
    if config.exists() && fs::read_to_string(&stamp).is_ok_and(|old| old == key) {
        return Ok(());
    }
    eprintln!("xtask: configuring {}", tree.build.display());
    files::remove(&stamp)?;
    let draft = tree.build.join(DRAFT);
    let make = |target| {
        let mut make = tree.make();
        make.arg(target).env("KCONFIG_CONFIG", DRAFT).run_quietly()
    };
    let (debians, fragments) = match tree.case.config {
        Config::Debian => (Some(&fragments[0]), &fragments[1..]),
        Config::Small => (None, fragments),
    };
    match debians {
        Some(debians) => files::write(&draft, debians)?,
        None => make("tinyconfig")?,
    }
    for fragment in fragments {
        files::write(&tree.build.join("cosy.config"), fragment)?;
        Command::new(tree.src.join("scripts/kconfig/merge_config.sh"))
            .args(["-m", DRAFT, "cosy.config"])
            .env("KCONFIG_CONFIG", DRAFT)
            .current_dir(&tree.build)
            .run_quietly()?;
    }
    make("olddefconfig")?;

    let made = files::read_text(&draft)?;
    let lost = lost_options(&fragments.join("\n"), &made);
    ensure!(
        lost.is_empty(),
        "the kernel did not take {}; add what it depends on to kernel/config",
        lost.join(", ")
    );
    if let Some(debians) = debians {
        debian::check_kept(debians, &made)?;
    }
    files::write(&config, made)?;
    files::write(&stamp, key)
}

/// The settings of `wanted` that `config` does not have. A later line overrides an earlier one.
pub fn lost_options(wanted: &str, config: &str) -> Vec<String> {
    let actual = settings(config);
    settings(wanted)
        .into_iter()
        .filter(|(name, value)| actual.get(name).unwrap_or(&"n") != value)
        .map(|(name, value)| format!("CONFIG_{name}={value}"))
        .collect()
}

/// Each option's value, by its name without `CONFIG_`.
pub fn settings(config: &str) -> BTreeMap<&str, &str> {
    config
        .lines()
        .filter_map(|line| match line.strip_prefix("# CONFIG_") {
            Some(rest) => Some((rest.strip_suffix(" is not set")?, "n")),
            None => line.strip_prefix("CONFIG_")?.split_once('='),
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lost_options_are_named() {
        let wanted = "# Title\nCONFIG_A=y\nCONFIG_B=8\nCONFIG_C=y\n# CONFIG_D is not set\n";
        let config = "CONFIG_A=y\nCONFIG_B=2\nCONFIG_D=y\n";
        let lost = ["CONFIG_B=8", "CONFIG_C=y", "CONFIG_D=n"];
        assert_eq!(lost_options(wanted, config), lost);
    }

    #[test]
    fn the_last_setting_counts_and_an_absent_option_is_off() {
        assert!(lost_options("CONFIG_A=y\n# CONFIG_A is not set\n", "").is_empty());
    }
}
