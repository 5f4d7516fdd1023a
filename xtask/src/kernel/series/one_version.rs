//! Settles the tests of the kernel's version, since code in the kernel's own tree has none.

use anyhow::{Context, Result, ensure};

const TEST: &str = "#if LINUX_VERSION_MAJOR >= ";
const INCLUDE: &str = "#include <linux/version.h>\n";

/// `text` with only those parts that Linux `version`, such as "7.3", compiles.
pub fn settle(text: &str, version: &str) -> Result<String> {
    let mut kept = String::new();
    // How deep we are in conditionals, counting from a test, and whether its present arm is taken
    let (mut depth, mut taken) = (0, true);
    let mut after_cut = false;
    for line in text.split_inclusive('\n') {
        let mut keep = taken && line != INCLUDE;
        if depth == 0 {
            if let Some(least) = line.strip_prefix(TEST) {
                (depth, taken, keep) = (1, major(version)? >= major(least)?, false);
            }
        } else if line.starts_with("#if") {
            depth += 1;
        } else if depth == 1 && line.starts_with("#else") {
            (taken, keep) = (!taken, false);
        } else if depth == 1 && line.starts_with("#endif") {
            (depth, taken, keep) = (0, true, false);
        } else if line.starts_with("#endif") {
            depth -= 1;
        } else {
            ensure!(
                depth > 1 || !line.starts_with("#elif"),
                "a version test has an #elif"
            );
        }
        if keep && !(after_cut && line == "\n" && kept.ends_with("\n\n")) {
            kept += line;
        }
        after_cut = !keep;
    }
    ensure!(
        !kept.contains("LINUX_VERSION_"),
        "a version test must begin with `{TEST}`"
    );
    Ok(kept)
}

/// The major number of "7.3" or "7".
fn major(text: &str) -> Result<u32> {
    let text = text.trim();
    let major = text.split_once('.').map_or(text, |(major, _)| major);
    major
        .parse()
        .with_context(|| format!("{text} is no version"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_version_keeps_its_arm() {
        let new = "#ifdef A\na\n#else\nb\n#endif\n";
        let text = format!("x\n\n{INCLUDE}\n{TEST}7\n\n{new}\n#else\n\nold\n\n#endif\n\ny\n");
        assert_eq!(settle(&text, "7.3").unwrap(), format!("x\n\n{new}\ny\n"));
        assert_eq!(settle(&text, "6.12").unwrap(), "x\n\nold\n\ny\n");
    }

    #[test]
    fn another_form_of_test_is_refused() {
        assert!(settle("#if LINUX_VERSION_CODE < 1\n#endif\n", "7.3").is_err());
        assert!(settle(&format!("{TEST}7\n#elif A\n#endif\n"), "7.3").is_err());
    }
}
