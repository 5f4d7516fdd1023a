//! A short, seeded part of what `make -C kernel/fuzz fuzz` does.

use std::process::Command;

#[test]
fn the_kernels_verifier_and_machine_agree_with_rust_under_sanitizers() {
    let output = Command::new("make")
        .args([
            "-C",
            concat!(env!("CARGO_MANIFEST_DIR"), "/../../kernel/fuzz"),
            "fuzz",
        ])
        .args([
            concat!("CARGO=", env!("CARGO")),
            concat!("OUT=", env!("CARGO_TARGET_TMPDIR"), "/fuzz"),
        ])
        .args(["PROFILE=dev", "RUNS=30000", "SEED=1", "STEER=-entropic=0"])
        .output()
        .expect("make is not installed");
    let log = String::from_utf8_lossy(&output.stderr);
    let end = &log[log.floor_char_boundary(log.len().saturating_sub(20_000))..];
    assert!(
        output.status.success() && log.contains("Done 30000 runs"),
        "{end}"
    );
}
