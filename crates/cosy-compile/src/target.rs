//! The machine that a block is compiled for. The macro runs on the one that builds.

/// Whose constants a program gets. Where they are not the target's, rustc refuses the block.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Target {
    /// Those of the machine that builds.
    #[default]
    Builder,
    /// Those of arm64, which differs from x86-64 in four flags of `open`.
    Arm64,
}

impl Target {
    /// The value of a constant of `libc`, which is `builders` on the machine that builds.
    pub(crate) fn constant(self, name: &str, builders: i64) -> i64 {
        match (self, name) {
            (Self::Arm64, "O_DIRECTORY") => 0o40_000,
            (Self::Arm64, "O_NOFOLLOW") => 0o100_000,
            (Self::Arm64, "O_DIRECT") => 0o200_000,
            (Self::Arm64, "O_TMPFILE") => 0o20_040_000,
            _ => builders,
        }
    }
}
