//! A scratch repository that tracks only the files that the series changes.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fmt, fs};

use anyhow::{Context, Result};

use crate::tools::Run;

/// Who signs the patches and maintains the code.
pub struct Author {
    name: String,
    email: String,
}

impl Author {
    /// Git's user. Only a sign-off needs a real one.
    pub fn find(sign_off: bool) -> Result<Self> {
        let setting = |key| {
            let value = Command::new("git").args(["config", key]).read().ok()?;
            Some(value.trim().to_owned())
        };
        let anonymous = (!sign_off).then(|| ("cosy".into(), "cosy@localhost".into()));
        let (name, email) = (setting("user.name").zip(setting("user.email")))
            .or(anonymous)
            .context("to sign off, set git's user.name and user.email")?;
        Ok(Self { name, email })
    }
}

impl fmt::Display for Author {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} <{}>", self.name, self.email)
    }
}

/// Its git folder lies beside `tree`, where kbuild does not see it.
pub struct Repo<'a> {
    pub tree: PathBuf,
    pub author: &'a Author,
}

impl<'a> Repo<'a> {
    /// Makes `paths` in `tree` the first commit.
    pub fn create(tree: &Path, paths: &[PathBuf], author: &'a Author) -> Result<Self> {
        let tree = tree.to_owned();
        fs::create_dir_all(&tree)?;
        let repo = Self { tree, author };
        repo.git("init").run_quietly()?;
        repo.git("add --force").args(paths).run()?;
        repo.git("commit --message=Linux").run_quietly()?;
        Ok(repo)
    }

    /// `git` with these space-separated arguments, and none of the user's settings.
    pub fn git(&self, args: &str) -> Command {
        let mut git = Command::new("git");
        for (name, _) in env::vars_os() {
            if name.to_string_lossy().starts_with("GIT_") {
                git.env_remove(name);
            }
        }
        git.args(["-c", &format!("user.name={}", self.author.name)])
            .args(["-c", &format!("user.email={}", self.author.email)])
            .args(args.split(' '))
            .env("GIT_CONFIG_GLOBAL", "/dev/null")
            .env("GIT_CONFIG_SYSTEM", "/dev/null")
            .env("GIT_DIR", self.tree.with_extension("git"))
            .env("GIT_WORK_TREE", &self.tree)
            .current_dir(&self.tree);
        git
    }
}
