//! Builds a Debian package of the patched kernel, with the kernel's own `bindeb-pkg`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::build::Kernel;
use super::settings;
use super::tree::{Tree, run_with_progress};
use crate::case::Config;
use crate::tools::Run;
use crate::{cache, files, packages};

/// Ends the kernel's release, so that the package stands beside the distribution's.
const SUFFIX: &str = "LOCALVERSION=-cosy";

/// Options that name key files, which a distribution keeps to itself.
const KEYS: &[&str] = &[
    "CONFIG_MODULE_SIG_KEY=",
    "CONFIG_SYSTEM_REVOCATION_KEYS=",
    "CONFIG_SYSTEM_TRUSTED_KEYS=",
];

impl Kernel {
    /// Writes packages into `output`, built from the `.config` at `config` or else as the guest.
    /// Returns the path of the one with the image.
    ///
    /// With Debian's config it takes the guest's objects. Any other has a tree of its own, since
    /// its release differs from the guest's and its build can take hours.
    pub fn build_deb(mut self, config: Option<&Path>, output: &Path) -> Result<PathBuf> {
        let config = config.map(read_config).transpose()?;
        fs::create_dir_all(output)
            .with_context(|| format!("cannot create {}", output.display()))?;
        packages::require(packages::DEB)?;
        let as_guest = self.case.config == Config::Debian;
        if !as_guest {
            self.root.push("deb");
        }
        let tree = match config {
            Some(config) => self.configured(&config)?,
            None => self.tree()?,
        };
        built(&self.root)?
            .iter()
            .try_for_each(|old| files::remove(old))?;

        let mut make = tree.make();
        if as_guest {
            eprintln!("xtask: building the package");
            // The revision is the kernel's build number, which `Tree::make` fixes.
            let version = tree.make().args(["-s", "kernelversion"]).read()?;
            let version = version.trim().replace("-rc", "~rc");
            make.args([
                &format!("KDEB_PKGVERSION={version}-1"),
                "KDEB_COMPRESS=gzip",
            ]);
        } else {
            eprintln!(
                "xtask: building the package; a distribution's config takes hours on few cores"
            );
            make.arg(SUFFIX);
        }
        make.args(["bindeb-pkg", "KDEB_CHANGELOG_DIST=unstable"])
            .env("DEB_BUILD_PROFILES", "pkg.linux-upstream.nokerneldbg");
        run_with_progress(&mut make, "packaged")?;

        let mut image = None;
        for path in built(&self.root)? {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            if name.starts_with("linux-image-") || name.starts_with("linux-headers-") {
                let copy = output.join(&*name);
                files::write(&copy, files::read(&path)?)?;
                println!("{}", copy.display());
                if name.starts_with("linux-image-") {
                    image = Some(copy);
                }
            }
        }
        image.context("the build made no linux-image package")
    }

    fn configured(&self, config: &str) -> Result<Tree> {
        let tree = self.unconfigured("custom", &self.changes)?;
        let path = tree.build.join(".config");
        files::write(&path, with_cosy(config))?;
        tree.make().arg("olddefconfig").run_quietly()?;
        ensure!(
            settings::lost_options("CONFIG_IO_URING_COSY=y", &files::read_text(&path)?).is_empty(),
            "this config cannot have CONFIG_IO_URING_COSY, which needs IO_URING, NET, MMU and 64BIT"
        );
        Ok(tree)
    }
}

fn read_config(path: &Path) -> Result<String> {
    let config = files::read_text(path)?;
    ensure!(
        config.lines().any(|line| line.starts_with("CONFIG_")),
        "{} is no kernel config",
        path.display()
    );
    let fragments = cache::repo().join("kernel/config").canonicalize()?;
    ensure!(
        !path
            .canonicalize()
            .is_ok_and(|path| path.starts_with(fragments)),
        "{} is only a part of a config; use --config small or --config debian",
        path.display()
    );
    Ok(config)
}

/// `config` with cosy switched on, and without the names of keys that are not on this machine.
fn with_cosy(config: &str) -> String {
    let missing_key = |line: &str| {
        let value = KEYS.iter().find_map(|key| line.strip_prefix(key));
        value.is_some_and(|value| {
            let path = Path::new(value.trim_matches('"'));
            !(path.is_absolute() && path.exists() || value.starts_with("\"pkcs11:"))
        })
    };
    let ours = |line: &str| {
        line.split([' ', '='])
            .any(|word| word == "CONFIG_IO_URING_COSY")
    };
    let lines = config
        .lines()
        .filter(|line| !missing_key(line) && !ours(line));
    let lines = lines.chain(["CONFIG_IO_URING_COSY=y"]);
    lines.map(|line| format!("{line}\n")).collect()
}

/// The packages that kbuild has left in `root`, the parent of its build folder.
fn built(root: &Path) -> Result<Vec<PathBuf>> {
    let paths = fs::read_dir(root)?.map(|entry| Ok(entry?.path()));
    let mut paths = paths.collect::<Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "deb"));
    paths.sort();
    Ok(paths)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_config_gains_cosy_and_loses_only_keys_that_are_missing() {
        let config = "CONFIG_NET=y\r\n\
                      # CONFIG_IO_URING_COSY is not set\n\
                      CONFIG_SYSTEM_TRUSTED_KEYS=\"debian/certs/vendor.pem\"\n\
                      CONFIG_MODULE_SIG_KEY=\"/dev/null\"";
        let expected =
            "CONFIG_NET=y\nCONFIG_MODULE_SIG_KEY=\"/dev/null\"\nCONFIG_IO_URING_COSY=y\n";
        assert_eq!(with_cosy(config), expected);
    }
}
