//! Fetches packages from Debian's archive into the cache, and leaves the host's own alone.
//!
//! apt does the work, with the host's mirror, proxy and keyring, but with state of its own.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::case::Arch;
use crate::tools::Run;
use crate::{cache, files, packages};

/// Packages of one suite.
pub struct Order<'a> {
    pub suite: &'a str,
    pub arch: Arch,
    pub packages: &'a [&'a str],
    /// Whether all that they depend on comes too.
    pub with_dependencies: bool,
}

/// The folder `name` in the cache. Unless it exists, `fill` makes it from the ordered `.deb` files.
pub fn unpacked(
    name: &str,
    order: &Order,
    fill: impl FnOnce(&Path, &[PathBuf]) -> Result<()>,
) -> Result<PathBuf> {
    let shelf = cache::dir()?.join("debian");
    let dir = shelf.join(name);
    if dir.exists() {
        return Ok(dir);
    }
    let _lock = cache::lock(&shelf)?;
    if !dir.exists() {
        let work = shelf.join("partial");
        files::remove(&work)?;
        let (names, suite) = (order.packages.join(" "), order.suite);
        eprintln!("xtask: fetching {names} from Debian's {suite}");
        let debs = fetch(order, &work)
            .with_context(|| format!("cannot fetch {names} from Debian's {suite}"))?;
        let filled = work.join("filled");
        fs::create_dir_all(&filled)?;
        fill(&filled, &debs)?;
        fs::rename(filled, &dir)?;
        files::remove(&work)?;
    }
    Ok(dir)
}

/// Unpacks a package's files into `dir`, and runs none of its scripts.
pub fn extract(deb: &Path, dir: &Path) -> Result<()> {
    // `dpkg-deb --extract` would replace a link such as /bin with a folder.
    let script =
        r#"dpkg-deb --fsys-tarfile "$1" | tar -x --no-same-owner --keep-directory-symlink"#;
    Command::new("bash")
        .args(["-o", "pipefail", "-c", script, "bash"])
        .arg(deb)
        .current_dir(dir)
        .run_quietly()
}

/// The name of the host's release, such as "bookworm".
pub fn host_suite() -> Result<String> {
    let release = files::read_text("/etc/os-release".as_ref())?;
    let value = |key| release.lines().find_map(|line| line.strip_prefix(key));
    ensure!(
        value("ID=") == Some("debian"),
        "this needs a Debian host, whose apt names the mirror"
    );
    let suite = value("VERSION_CODENAME=").context("/etc/os-release names no release")?;
    Ok(suite.into())
}

fn fetch(order: &Order, work: &Path) -> Result<Vec<PathBuf>> {
    let host_suite = host_suite()?;
    packages::require(packages::ARCHIVE)?;
    let sources = Command::new("apt-get")
        .args(["indextargets", "--no-release-info"])
        .args(["--format", "$(RELEASE) $(COMPONENT) $(REPO_URI)"])
        .read()?;
    let mirror = mirror(&sources, &host_suite)
        .with_context(|| format!("apt has no source for the main part of {host_suite}"))?;

    let debs = work.join("archives");
    fs::create_dir_all(debs.join("partial"))?;
    fs::create_dir_all(work.join("lists/partial"))?;
    fs::create_dir_all(work.join("empty"))?;
    let (keyring, suite) = (packages::KEYRING.1, order.suite);
    let source = format!("deb [signed-by={keyring} target=Packages] {mirror} {suite} main\n");
    files::write(&work.join("sources.list"), source)?;
    files::write(&work.join("status"), "")?;
    files::write(&work.join("apt.conf"), private_settings(work, order.arch))?;
    let apt_get = || {
        let mut apt = Command::new("apt-get");
        apt.args(["-qq", "--config-file"])
            .arg(work.join("apt.conf"))
            .current_dir(&debs);
        apt
    };
    apt_get().args(["update", "--error-on=any"]).run_quietly()?;
    let verb: &[&str] = match order.with_dependencies {
        true => &["install", "--download-only", "--no-install-recommends"],
        false => &["download"],
    };
    apt_get().args(verb).args(order.packages).run_quietly()?;

    let mut found = files::list(&debs)?;
    found.retain(|name| name.extension() == Some("deb".as_ref()));
    Ok(found.iter().map(|name| debs.join(name)).collect())
}

/// The address from which apt takes the host's own release. Each line is a suite, a part and an address.
fn mirror<'a>(sources: &'a str, host_suite: &str) -> Option<&'a str> {
    let suites = [host_suite, "stable", "oldstable", "testing", "sid"];
    suites.into_iter().find_map(|suite| {
        let start = format!("{suite} main ");
        sources.lines().find_map(|line| line.strip_prefix(&start))
    })
}

/// Read after the host's settings: moves all state under `work`, and drops the host's hooks.
fn private_settings(work: &Path, arch: Arch) -> String {
    let work = work.display();
    let arch = match arch {
        Arch::X86_64 => "amd64",
        Arch::Arm64 => "arm64",
    };
    format!(
        r#"Dir::State "{work}";
Dir::State::lists "{work}/lists";
Dir::State::status "{work}/status";
Dir::Cache "{work}";
Dir::Cache::archives "{work}/archives";
Dir::Log "{work}";
Dir::Etc::sourcelist "{work}/sources.list";
Dir::Etc::sourceparts "{work}/empty";
Dir::Etc::preferences "{work}/empty/preferences";
Dir::Etc::preferencesparts "{work}/empty";
#clear APT::Update;
#clear APT::Install;
#clear AptCli::Hooks;
#clear DPkg;
#clear APT::Default-Release;
#clear APT::Architectures;
APT::Architecture "{arch}";
APT::Architectures "{arch}";
"#
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_mirror_is_that_of_the_release_itself() {
        let sources = "stable main https://vendor.example/\n\
                       bookworm-security main http://security.example/\n\
                       bookworm contrib http://other.example/\n\
                       bookworm main http://mirror.example/debian/\n";
        let found = mirror(sources, "bookworm");
        assert_eq!(found, Some("http://mirror.example/debian/"));
        assert_eq!(mirror("nodistro main http://x.example/\n", "trixie"), None);
    }
}
