//! The kernel's configuration: `make tinyconfig` or Debian's, with our fragments on top.

use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};

use super::debian;
use super::settings::lost_options;
use super::tree::Tree;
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
