//! `cargo xtask deb`: builds the kernel's Debian package, and tries it in the guest.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{self, Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use serde_json::Value;

use crate::cache;
use crate::case::{Case, Choice, Config, Version};
use crate::kernel::{self, Kernel};
use crate::nameless::Nameless;
use crate::tools::Run;
use crate::{files, test, vm};

/// Takes a root and a package. Installs it in a copy on the guest's disk, and prints its image.
const INSTALL: &str = r#"
cp -a "$1" /tmp/root
cp "$2" /tmp/root/kernel.deb
cd /tmp/root
mkdir -p dev proc tmp
mount --bind /dev dev
echo root:x:0:0::/:/bin/sh > etc/passwd
echo root:x:0: > etc/group
chroot . dpkg --install kernel.deb >&2
sync
cat boot/vmlinuz-*
"#;

/// Takes a program, and runs it in that root. The running kernel must be the package's.
const TRY: &str = r#"
cp "$1" /tmp/root/example
cd /tmp/root
mount --bind /dev dev
mount -t proc proc proc
chroot . dpkg-query --show --showformat='${Package}: ${Status}\n' "linux-image-$(uname -r)" |
    grep 'install ok installed'
COSY_ENGINE=kernel chroot . /example
"#;

#[derive(clap::Args)]
pub struct Options {
    /// `debian`, `small`, or a file such as /boot/config-$(uname -r). The first two have drivers only for QEMU
    #[arg(long, value_name = "CONFIG", default_value = "debian")]
    config: PathBuf,
    /// The same as `--config small`
    #[arg(long, conflicts_with = "config")]
    guest: bool,
    /// The version of Linux [default: that of --source, else 7.3 for `debian` and 6.12 for the others]
    #[arg(long, value_name = "VERSION")]
    kernel: Option<Version>,
    /// The folder to write to
    #[arg(long, short, value_name = "DIR", default_value = "target/deb")]
    output: PathBuf,
    /// Then install the package in the guest, boot its kernel and run the README's example
    #[arg(long)]
    check: bool,
}

pub fn run(options: &Options, source: Option<&Path>) -> Result<()> {
    let named = match options.guest {
        true => Some(Config::Small),
        false => Config::from_str(&options.config.to_string_lossy(), false).ok(),
    };
    ensure!(
        named.is_some() || !options.check,
        "--check needs --config debian or small, since the guest loads no modules"
    );
    let choice = Choice {
        kernel: options.kernel,
        config: named.unwrap_or_default(),
        ..Choice::default()
    };
    let case = kernel::case(&choice, source)?;
    let file = named.is_none().then_some(&*options.config);
    let package = Kernel::new(case, source)?.build_deb(file, &options.output)?;
    if options.check {
        let installer = Kernel::new(case, source)?.image()?;
        check(&path::absolute(package)?, (&installer, case))?;
    }
    Ok(())
}

/// Two boots on one disk: `installer` runs dpkg, and the kernel that it installed runs the example.
fn check(package: &Path, (installer, case): (&Path, Case)) -> Result<()> {
    let (example, root) = (readme_example()?, vm::root::base()?);
    let machine = vm::Machine::usual(false, vm::DEFAULT_TIMEOUT_S);
    let disk = vm::Disk::create(case.fs)?;
    let boot = |image: &Path, script, paths: &[&Path], output: &mut (dyn Write + Send)| {
        let mut args = Vec::from(["sh", "-e", "-c", script, "sh"].map(OsString::from));
        args.extend(paths.iter().map(OsString::from));
        let job = vm::Job {
            args,
            dir: cache::repo().into(),
            shares: paths.iter().map(PathBuf::from).collect(),
        };
        vm::run_on(&machine, (image, case), &disk, &job, io::empty(), output)
    };

    eprintln!("xtask: installing the package in the guest");
    let installed = Nameless::create()?;
    let status = boot(installer, INSTALL, &[&root, package], &mut installed.file())?;
    ensure!(status == 0, "the package did not install");
    eprintln!("xtask: booting its kernel");
    let status = boot(
        installed.path().as_ref(),
        TRY,
        &[&example],
        &mut io::stderr(),
    )?;
    ensure!(
        status == 0,
        "the README's example failed on the package's kernel"
    );
    eprintln!("xtask: the README's example ran on the package's kernel engine");
    Ok(())
}

/// Compiles the first Rust program in the README, against the library that the tests use.
fn readme_example() -> Result<PathBuf> {
    let readme = files::read_text(&cache::repo().join("README.md"))?;
    let code = first_rust_block(&readme).context("the README has no example in Rust")?;
    let messages = test::cargo("build --quiet --examples")
        .arg("--message-format=json-render-diagnostics")
        .read()?;
    let messages = messages.lines().flat_map(serde_json::from_str::<Value>);
    let library = messages
        .filter(|message| message["target"]["name"] == "cosy")
        .find_map(|message| Some(PathBuf::from(message["filenames"][0].as_str()?)))
        .context("cargo did not name the library")?;
    let dir = library.parent().context("the library is in no folder")?;
    let dir = if dir.ends_with("deps") {
        dir.into()
    } else {
        dir.join("deps")
    };

    let (source, program) = (
        dir.with_file_name("readme.rs"),
        dir.with_file_name("readme"),
    );
    files::write(&source, code)?;
    Command::new("rustc")
        .args([
            "--edition=2024",
            &format!("--extern=cosy={}", library.display()),
        ])
        .arg(format!("-Ldependency={}", dir.display()))
        .args([&source, Path::new("-o"), &program])
        .current_dir(cache::repo())
        .run()?;
    Ok(program)
}

fn first_rust_block(markdown: &str) -> Option<&str> {
    Some(markdown.split_once("```rust\n")?.1.split_once("```")?.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_readme_begins_with_a_whole_program() {
        let readme = files::read_text(&cache::repo().join("README.md")).unwrap();
        assert!(first_rust_block(&readme).unwrap().contains("fn main()"));
    }
}
