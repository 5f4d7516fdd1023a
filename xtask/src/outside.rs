//! Uses cosy as a stranger would: from a crate outside the checkout, with the manual's own commands.

use std::path::Path;
use std::process::{self, Command};
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use crate::tools::{self, Run};
use crate::{cache, files};

/// The sections of `docs/install.md` whose commands add the crate.
const SOURCES: &[&str] = &["From a git URL", "From packages"];
/// The section of the guide that has the server.
const SERVER: &str = "A whole connection as one run";
/// What the guide adds the crate from, which each of [`SOURCES`] replaces.
const BY_PATH: &str = " --path ../cosy/crates/cosy-uring";
const SERVER_TIMEOUT_SECONDS: &str = "60";

/// Builds and runs the guide's server on the last commit, once for each of [`SOURCES`].
pub fn run() -> Result<()> {
    let dir = env::temp_dir().join(format!("cosy-outside-{}", process::id()));
    fs::create_dir(&dir).with_context(|| format!("cannot create {}", dir.display()))?;
    try_sources(&dir).with_context(|| format!("the crates are left in {}", dir.display()))?;
    files::remove(&dir)
}

fn try_sources(dir: &Path) -> Result<()> {
    let clone = dir.join("cosy");
    Command::new("git")
        .args(["clone", "--quiet"])
        .args([cache::repo(), &clone])
        .run()?;
    let install = files::read_text(&clone.join("docs/install.md"))?;
    let guide = files::read_text(&clone.join("docs/guide.md"))?;
    let dependencies = code(&guide, "Guide", "sh")?;
    ensure!(
        dependencies.contains(BY_PATH),
        "the guide no longer adds the crate with{BY_PATH}"
    );

    for (number, source) in SOURCES.iter().enumerate() {
        eprintln!("xtask: outside: {source}");
        let name = format!("server{number}");
        let (server, target) = (dir.join(&name), dir.join("target"));
        tools::cargo("new --quiet --vcs=none").arg(&server).run()?;
        shell(code(&install, source, "sh")?, &server)?;
        shell(&dependencies.replace(BY_PATH, ""), &server)?;
        files::write(&server.join("src/main.rs"), code(&guide, SERVER, "rust")?)?;
        tools::cargo("build --quiet --config=profile.dev.debug=false --target-dir")
            .arg(&target)
            .current_dir(&server)
            .run()?;
        // The server's own `main` is its client, and checks the replies.
        Command::new("timeout")
            .arg(SERVER_TIMEOUT_SECONDS)
            .arg(target.join("debug").join(&name))
            .run()?;
    }
    eprintln!("xtask: outside: the server ran from each source");
    Ok(())
}

fn shell(script: &str, dir: &Path) -> Result<()> {
    Command::new("sh")
        .args(["-ec", script])
        .current_dir(dir)
        // The manual looks for the packages in the clone's own target folder.
        .env_remove("CARGO_TARGET_DIR")
        .run_quietly()
}

/// The first block in `language` of the section whose heading ends in `heading`.
fn code<'a>(page: &'a str, heading: &str, language: &str) -> Result<&'a str> {
    let find = || {
        let (_, rest) = page.split_once(&format!(" {heading}\n\n"))?;
        let (prose, rest) = rest.split_once(&format!("```{language}\n"))?;
        let same_section = !prose.lines().any(|line| line.starts_with("##"));
        Some(rest.split_once("```")?.0).filter(|_| same_section)
    };
    find().with_context(|| format!("the manual has no {language} block under \"{heading}\""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manual_has_what_the_task_runs() {
        let page = |name| files::read_text(&cache::repo().join("docs").join(name)).unwrap();
        let (install, guide) = (page("install.md"), page("guide.md"));
        for source in SOURCES {
            let commands = code(&install, source, "sh").unwrap();
            assert!(commands.contains("cargo add cosy-uring"), "{source}");
        }
        assert!(code(&guide, "Guide", "sh").unwrap().contains(BY_PATH));
        assert!(code(&guide, SERVER, "rust").unwrap().contains("accept()"));
    }

    #[test]
    fn a_block_of_a_later_section_is_not_taken() {
        let page = "## One\n\nText\n\n## Two\n\n```sh\nls\n```\n";
        assert!(code(page, "One", "sh").is_err());
        assert_eq!(code(page, "Two", "sh").unwrap(), "ls\n");
    }
}
