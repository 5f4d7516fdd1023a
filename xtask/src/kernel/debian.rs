//! Debian's Linux 7.3, and the rules that fit its configuration to the guest.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::settings::settings;
use crate::archive::{self, Order};
use crate::case::Arch;
use crate::tools::Run;
use crate::{cache, files};

const ORDER: Order = Order {
    suite: "trixie-backports",
    arch: Arch::X86_64,
    packages: &["linux-source-7.3", "linux-config-7.3"],
    with_dependencies: false,
};

/// The menu of Kconfig that holds the drivers.
const DRIVERS: &str = "Device Drivers";

/// The source's archive, and its version in full.
pub fn source() -> Result<(PathBuf, String)> {
    let dir = fetched()?;
    let version = files::read_text(&dir.join("version"))?;
    let archive = dir.join("usr/src/linux-source-7.3.tar.xz");
    Ok((archive, version.trim().into()))
}

/// Debian's configuration for amd64, with its modules and its drivers switched off.
pub fn config() -> Result<String> {
    let path = fetched()?.join("usr/src/linux-config-7.3/config.amd64_none_amd64.xz");
    without_drivers(&Command::new("xz").arg("-dc").arg(path).read()?)
}

fn fetched() -> Result<PathBuf> {
    archive::unpacked("linux-7.3", &ORDER, |dir, debs| {
        debs.iter().try_for_each(|deb| archive::extract(deb, dir))?;
        let version = upstream_version(debs.last().context("apt fetched nothing")?)?;
        files::write(&dir.join("version"), version)
    })
}

fn upstream_version(deb: &Path) -> Result<String> {
    let mut dpkg = Command::new("dpkg-deb");
    let version = dpkg.arg("--field").arg(deb).arg("Version").read()?;
    Ok(version.split('-').next().unwrap_or_default().into())
}

fn without_drivers(config: &str) -> Result<String> {
    let (start, end) = (format!("# {DRIVERS}"), format!("# end of {DRIVERS}"));
    ensure!(
        config.contains(&start) && config.contains(&end),
        "Debian's configuration has no menu \"{DRIVERS}\""
    );
    let mut in_drivers = false;
    let lines = config.lines().map(|line| {
        in_drivers = line == start || in_drivers && line != end;
        match line.split_once('=') {
            Some((option, value)) if value == "m" || value == "y" && in_drivers => {
                format!("# {option} is not set\n")
            }
            _ => format!("{line}\n"),
        }
    });
    Ok(lines.collect())
}

/// Fails unless `config` agrees with Debian's in all that `kernel/config/debian.kept` lists.
pub fn check_kept(debians: &str, config: &str) -> Result<()> {
    let list = files::read_text(&cache::repo().join("kernel/config/debian.kept"))?;
    let changed = changed(&list, debians, config)?;
    ensure!(
        changed.is_empty(),
        "the configuration differs from Debian's in {}; \
         add what that depends on to kernel/config/debian.config",
        changed.join(", ")
    );
    Ok(())
}

fn changed(list: &str, debians: &str, config: &str) -> Result<Vec<String>> {
    let (debians, ours) = (settings(debians), settings(config));
    let lines = list.lines().filter(|line| !line.starts_with('#'));
    let mut changed = Vec::new();
    for pattern in lines.flat_map(str::split_whitespace) {
        let matches = |name: &str| match pattern.strip_suffix('*') {
            Some(prefix) => name.starts_with(prefix),
            None => name == pattern,
        };
        let kept: Vec<_> = debians.iter().filter(|(name, _)| matches(name)).collect();
        ensure!(
            !kept.is_empty(),
            "kernel/config/debian.kept lists {pattern}, which Debian's configuration lacks"
        );
        for (name, value) in kept {
            if ours.get(name).unwrap_or(&"n") != value {
                changed.push(format!("CONFIG_{name}"));
            }
        }
    }
    Ok(changed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn modules_and_drivers_go_and_the_rest_stays() {
        let config = "CONFIG_A=y\nCONFIG_B=m\n# Device Drivers\nCONFIG_C=y\nCONFIG_D=8\n\
                      # end of Device Drivers\nCONFIG_E=y\n";
        let config = without_drivers(config).unwrap();
        let expected = [("A", "y"), ("B", "n"), ("C", "n"), ("D", "8"), ("E", "y")];
        assert_eq!(settings(&config), expected.into());
        assert!(without_drivers("CONFIG_A=y\n").is_err());
    }

    #[test]
    fn only_listed_options_count_as_changed() {
        let debians = "CONFIG_A=y\nCONFIG_AB=y\nCONFIG_C_X=y\n# CONFIG_C_Y is not set\n";
        let changed = |list| changed(list, debians, "CONFIG_A=y\nCONFIG_C_Y=y\n");
        let found = changed("# AB\nA C_*\n").unwrap();
        assert_eq!(found, ["CONFIG_C_X", "CONFIG_C_Y"]);
        assert!(changed("MISSPELT").is_err());
    }
}
