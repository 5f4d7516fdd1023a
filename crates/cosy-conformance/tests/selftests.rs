//! The kernel selftests of the series. They set sysctls, so no other test may share this target.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

const SOURCE: &str = "upstream/tools/testing/selftests/io_uring/cosy_test.c";

#[test]
fn the_selftests_pass_and_none_skips() {
    let tree = env::var_os("COSY_KERNEL_TREE").expect(
        "COSY_KERNEL_TREE should name a kernel's source, for its kselftest_harness.h; \
         `cargo xtask test` sets it",
    );
    let dir = tempfile::tempdir().unwrap();
    // The harness is included from the folder above a test's own.
    let inner = dir.path().join("io_uring");
    fs::create_dir(&inner).unwrap();
    for name in ["kselftest.h", "kselftest_harness.h"] {
        let header = Path::new(&tree).join("tools/testing/selftests").join(name);
        fs::copy(header, dir.path().join(name)).unwrap();
    }
    let binary = inner.join("cosy_test");
    let compiled = Command::new("cc")
        .args(["-Wall", "-Werror", "-Iinclude/uapi", SOURCE, "-o"])
        .arg(&binary)
        .arg("-I")
        .arg(&inner)
        .current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../kernel/io_uring_cosy"))
        .status();
    assert!(compiled.unwrap().success());

    let output = Command::new(binary).output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(output.status.success(), "{text}");
    let planned = text.lines().find_map(|line| line.strip_prefix("1.."));
    let planned: u32 = planned.expect(&text).parse().unwrap();
    let totals = format!("# Totals: pass:{planned} fail:0 xfail:0 xpass:0 skip:0 error:0");
    assert!(planned > 0 && text.contains(&totals), "{text}");
    println!("{totals}");
}
