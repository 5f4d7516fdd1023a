//! The checks of the C code, with the kernel's own tools.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use clap::ValueEnum;

use crate::case::{Case, Version};
use crate::kernel::{COSY_DIR, Kernel};
use crate::tools::Run;
use crate::{cache, files, packages};

/// checkpatch's advice that holds only inside the kernel.
const KERNEL_ONLY: &str = "AVOID_EXTERNS,NEW_TYPEDEFS,PREFER_DEFINED_ATTRIBUTE_MACRO,\
                           PREFER_FALLTHROUGH,STRCPY,STRNCPY,VOLATILE";

/// Checks that the hooks apply to each version but that of `case`, which the other checks patch.
pub fn hooks(case: Case) -> Result<()> {
    let versions = Version::value_variants().iter();
    versions
        .filter(|&&version| version != case.version)
        .try_for_each(|&version| Kernel::new(Case::small(version), None)?.check_hooks())
}

pub fn checkpatch(case: Case, source: Option<&Path>) -> Result<()> {
    let src = Kernel::new(case, source)?.tree()?.src;
    let dir = cache::repo().join("kernel");
    let mut failed = Vec::new();
    for file in files::list(&dir)? {
        let Some(options) = checkpatch_options(&file) else {
            continue;
        };
        let mut checkpatch = Command::new(src.join("scripts/checkpatch.pl"));
        checkpatch
            .args(["--quiet", "--terse", "--no-summary", "--show-types"])
            .arg("--root")
            .arg(&src)
            .args(options)
            .arg(&file)
            .current_dir(&dir);
        if !checkpatch.start()?.wait()?.success() {
            failed.push(file.display().to_string());
        }
    }
    ensure!(failed.is_empty(), "see above for {}", failed.join(", "));
    Ok(())
}

/// How to check `file`, a path under `kernel`. Returns `None` if it is neither C nor a patch.
fn checkpatch_options(file: &Path) -> Option<&'static [&'static str]> {
    let in_kernel =
        file.starts_with("io_uring_cosy") && !file.starts_with("io_uring_cosy/upstream");
    // Trace events have a customary layout that the strict checks reject.
    let events = file.starts_with("io_uring_cosy/include/trace");
    // User space has no `BIT()`.
    let uapi = file.starts_with("io_uring_cosy/include/uapi");
    Some(match file.extension()?.to_str()? {
        "patch" => &[
            "--strict",
            "--no-signoff",
            "--ignore=COMMIT_MESSAGE,DIFF_IN_COMMIT_MSG,FILE_PATH_CHANGES",
        ],
        "c" | "h" if events => &["--file"],
        "c" | "h" if uapi => &["--file", "--strict", "--ignore=BIT_MACRO"],
        "c" | "h" if in_kernel => &["--file", "--strict"],
        "c" | "h" => &["--file", "--ignore", KERNEL_ONLY],
        _ => return None,
    })
}

pub fn sparse(case: Case, source: Option<&Path>) -> Result<()> {
    packages::require(packages::SPARSE)?;
    let tree = Kernel::new(case, source)?.tree()?;
    tree.make().arg("prepare").run_quietly()?;
    let (built, output) = tree
        .make()
        .arg("C=2")
        .arg(format!("{COSY_DIR}/"))
        .capture()?;
    ensure!(built, "cosy's files did not build:\n{output}");

    // kbuild goes on without a checker that it finds too old.
    let checked = |line: &str| Some(PathBuf::from(line.strip_prefix("  CHECK ")?.trim()));
    let ours = tree.src.join(COSY_DIR);
    let mut checked = output.lines().filter_map(checked);
    ensure!(
        checked.any(|file| file.starts_with(&ours)),
        "kbuild did not run sparse:\n{output}"
    );
    let findings = sparse_findings(&output, &tree.src.to_string_lossy());
    ensure!(findings.is_empty(), "\n{}", findings.join("\n"));
    Ok(())
}

/// Sparse's lines about our files, and its errors in any file: after one it reports no warnings.
fn sparse_findings(output: &str, src: &str) -> Vec<String> {
    let lines = output.lines().filter(|line| !line.starts_with("  "));
    lines
        .map(|line| line.replace(&format!("{src}/"), ""))
        .filter(|line| match line.split_once(':') {
            Some((_, rest)) if rest.starts_with(" note: ") => false,
            Some((file, rest)) => {
                file.contains("cosy") && !file.contains("/../") || rest.contains(": error: ")
            }
            None => false,
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sparse_findings_are_our_warnings_and_all_errors() {
        let output = "make[1]: Entering directory '/cosy/guest'\n  \
                      CHECK   /cosy/src/io_uring/cosy/run.c\n\
                      /cosy/src/io_uring/cosy/run.c: note: in included file:\n\
                      /cosy/src/io_uring/cosy/../rsrc.h:1:2: warning: theirs\n\
                      /cosy/src/include/linux/fs.h:1:2: warning: theirs\n\
                      /cosy/src/include/linux/mm.h:1:2: error: fatal\n\
                      /cosy/src/io_uring/cosy/run.c:3:4: warning: ours\n";
        let expected = [
            "include/linux/mm.h:1:2: error: fatal",
            "io_uring/cosy/run.c:3:4: warning: ours",
        ];
        assert_eq!(sparse_findings(output, "/cosy/src"), expected);
    }
}
