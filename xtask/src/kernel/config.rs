//! The kernel's configuration: `make tinyconfig` with our fragments on top.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};

use super::{Flavor, Tree};
use crate::tools::Run;
use crate::{cache, files};

/// The fragments of a flavor, in the order in which they apply.
pub fn fragments(flavor: Flavor) -> Result<Vec<String>> {
    let names: &[&str] = match flavor {
        Flavor::Guest => &["guest.config"],
        Flavor::Debug => &["guest.config", "debug.config"],
    };
    let dir = cache::repo().join("kernel/config");
    let read = |name| files::read_text(&dir.join(name));
    names.iter().map(read).collect()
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
    tree.make().arg("tinyconfig").run_quietly()?;
    for fragment in fragments {
        files::write(&tree.build.join("cosy.config"), fragment)?;
        Command::new(tree.src.join("scripts/kconfig/merge_config.sh"))
            .args(["-m", ".config", "cosy.config"])
            .current_dir(&tree.build)
            .run_quietly()?;
    }
    tree.make().arg("olddefconfig").run_quietly()?;

    let lost = lost_options(&fragments.join("\n"), &files::read_text(&config)?);
    ensure!(
        lost.is_empty(),
        "the kernel did not take {}; add what it depends on to kernel/config",
        lost.join(", ")
    );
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

fn settings(config: &str) -> BTreeMap<&str, &str> {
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
