//! The options of `cargo xtask test`.

use std::fmt;
use std::path::PathBuf;

use clap::ValueEnum;

use crate::case::Choice;

/// A part of the suite.
#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub(super) enum Stage {
    /// The static checks
    Lint,
    /// Every test that runs on this machine's kernel
    Host,
    /// The engines' tests on the patched kernel
    Guest,
    /// Those of the raw ABI, of safety and of the runtime on the debug kernel
    Debug,
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// Which tests to run.
#[derive(clap::Args)]
pub struct Selection {
    #[command(flatten)]
    pub(super) choice: Choice,
    /// Run the whole matrix of kernels, architectures and file systems, which takes hours
    #[arg(long, conflicts_with_all = ["kernel", "config", "arch", "fs", "only", "target", "image", "filter"])]
    pub(super) all: bool,
    /// Run only these stages
    #[arg(long, value_name = "STAGE", value_delimiter = ',')]
    pub(super) only: Vec<Stage>,
    /// In the guest, run only this test target
    #[arg(long = "test", value_name = "NAME")]
    pub(super) target: Option<String>,
    /// Boot this image and build no kernel; needs `--only guest` or `--only debug`
    #[arg(long, env = "COSY_KERNEL_IMAGE", value_name = "PATH")]
    pub(super) image: Option<PathBuf>,
    /// Make the patched kernels interpret programs instead of compiling them
    #[arg(long)]
    pub(super) no_jit: bool,
    /// Fail a guest after this long; 0 for never [default: 1800, or 7200 on arm64 and Debian's config]
    #[arg(long = "timeout", value_name = "SECONDS")]
    pub(super) timeout_s: Option<u64>,
    /// Run only the tests whose names contain this
    pub(super) filter: Option<String>,
}
