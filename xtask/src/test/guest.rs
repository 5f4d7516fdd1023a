//! Runs test binaries in one boot of the guest.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Result, ensure};

use super::binaries::Binary;
use crate::kernel::Flavor;
use crate::{cache, vm};

/// Takes a filter, then a folder and a binary for each target. Goes on after a failure.
const SCRIPT: &str = r#"
filter=$1
shift
failed=
while [ $# -gt 0 ]; do
    echo "     Running ${2##*/}"
    (cd "$1" && CARGO_MANIFEST_DIR=$1 exec "$2" ${filter:+"$filter"}) || failed="$failed ${2##*/}"
    shift 2
done
[ -z "$failed" ] || { echo "failed:$failed" >&2; exit 1; }
"#;

/// Runs those tests in `binaries` whose names contain `filter`. Fails if there are none.
pub fn run(image: &Path, flavor: Flavor, binaries: &[Binary], filter: &str) -> Result<()> {
    let mut args = Vec::from(["sh", "-c", SCRIPT, "sh", filter].map(OsString::from));
    for binary in binaries {
        args.extend([&binary.dir, &binary.path].map(OsString::from));
    }
    let job = vm::Job {
        args,
        dir: cache::repo().into(),
        shares: binaries.iter().map(|binary| binary.path.clone()).collect(),
    };
    let (machine, mut output) = (vm::Machine::default(), Transcript(Vec::new()));
    let status = vm::run(&machine, (image, flavor), &job, io::empty(), &mut output)?;
    ensure!(status == 0, "tests failed on the {flavor} kernel");
    let passed = count_passed(&String::from_utf8_lossy(&output.0));
    ensure!(passed > 0, "no test ran on the {flavor} kernel");
    eprintln!("xtask: {passed} tests passed on the {flavor} kernel");
    Ok(())
}

/// Standard output, with a copy kept.
struct Transcript(Vec<u8>);

impl Write for Transcript {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        self.0.extend(data);
        io::stdout().write_all(data).map(|()| data.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stdout().flush()
    }
}

fn count_passed(output: &str) -> usize {
    let count = |line: &str| {
        let (count, _) = line.strip_prefix("test result: ok. ")?.split_once(' ')?;
        count.parse::<usize>().ok()
    };
    output.lines().filter_map(count).sum()
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;
    use crate::tools::Run;

    #[test]
    fn passes_are_summed_over_binaries() {
        let output = "test result: ok. 12 passed; 0 failed; 1 ignored\n\
                      test a ... ok\n\
                      test result: ok. 0 passed; 0 failed; 7 filtered out\n\
                      test result: ok. 3 passed; 0 failed\n";
        assert_eq!(count_passed(output), 15);
    }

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
