//! Runs test binaries in one boot of the guest.

use std::ffi::OsString;
use std::io;
use std::path::Path;

use anyhow::{Result, ensure};

use super::binaries::Binary;
use super::transcript::Transcript;
use crate::case::Case;
use crate::{cache, vm};

/// Takes a filter, then a folder and a binary for each target. Goes on after a failure.
const SCRIPT: &str = r#"
exec 2>&1
filter=$1
shift
failed=
while [ $# -gt 0 ]; do
    echo "     Running ${2##*/}"
    (cd "$1" && CARGO_MANIFEST_DIR=$1 exec "$2" ${filter:+"$filter"}) || failed="$failed ${2##*/}"
    shift 2
done
[ -z "$failed" ] || { echo "failed:$failed"; exit 1; }
"#;

/// Runs those tests in `binaries` whose names contain `filter`. Fails if there are none.
pub fn run(
    machine: &vm::Machine,
    (image, case): (&Path, Case),
    binaries: &[&Binary],
    filter: &str,
    kernel_tree: Option<&Path>,
    output: &mut Transcript,
) -> Result<()> {
    let mut args = vec![OsString::from("env")];
    args.extend(kernel_tree.map(|tree| format!("COSY_KERNEL_TREE={}", tree.display()).into()));
    args.extend(["sh", "-c", SCRIPT, "sh", filter].map(OsString::from));
    for binary in binaries {
        args.extend([&binary.dir, &binary.path].map(OsString::from));
    }
    let paths = binaries.iter().map(|binary| &*binary.path);
    let job = vm::Job {
        args,
        dir: cache::repo().into(),
        shares: paths.chain(kernel_tree).map(Path::to_owned).collect(),
    };
    let status = vm::run(machine, (image, case), &job, io::empty(), output)?;
    ensure!(status == 0, "tests failed on {case}");
    ensure!(output.count("passed") > 0, "no test ran on {case}");
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;
    use crate::tools::Run;

    #[test]
    fn the_script_goes_on_after_a_failure_and_reports_it() {
        let (success, output) = Command::new("sh")
            .args(["-c", SCRIPT, "sh", "a  b", "/", "false", "/", "echo"])
            .capture()
            .unwrap();
        assert!(!success);
        assert!(output.ends_with("a  b\nfailed: false\n"), "{output}");
    }
}
