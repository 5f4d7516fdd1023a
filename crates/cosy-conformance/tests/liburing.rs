//! The C header and its example. They are compiled where the test runs, which is the host and the guest.

use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::{env, fs};

fn compile(source: &Path, dir: &Path) -> PathBuf {
    let kernel = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../kernel");
    let binary = dir.join("program");
    let mut cc = Command::new("cc");
    cc.args([
        "-Wall",
        "-Wextra",
        "-Werror",
        "-Iliburing",
        "-Iio_uring_cosy/include/uapi",
    ])
    .current_dir(kernel);
    assert!(
        cc.arg(source)
            .arg("-luring")
            .arg("-o")
            .arg(&binary)
            .status()
            .unwrap()
            .success()
    );
    binary
}

fn text(output: Output) -> (Option<i32>, Vec<u8>, String) {
    (
        output.status.code(),
        output.stdout,
        String::from_utf8(output.stderr).unwrap(),
    )
}

#[test]
fn the_example_copies_or_says_that_the_patch_is_missing() {
    let dir = tempfile::tempdir().unwrap();
    let binary = compile(Path::new("liburing/cosy-head.c"), dir.path());
    let (input, bytes) = (
        dir.path().join("input"),
        Vec::from_iter((0..10_000).map(|i| (i % 251) as u8)),
    );
    fs::write(&input, &bytes).unwrap();
    let head = |blocks| {
        text(
            Command::new(&binary)
                .arg(blocks)
                .stdin(fs::File::open(&input).unwrap())
                .output()
                .unwrap(),
        )
    };

    assert_eq!(head("0").0, Some(2));
    if env::var_os("COSY_GUEST").is_some() {
        assert_eq!(
            head("2"),
            (
                Some(0),
                bytes[..8192].to_vec(),
                "8192 bytes, 1 completion\n".into()
            )
        );
        assert_eq!(
            head("9"),
            (Some(0), bytes, "10000 bytes, 1 completion\n".into())
        );
    } else {
        let missing = "cosy-head: this kernel lacks the cosy patch (CONFIG_IO_URING_COSY)\n";
        assert_eq!(head("2"), (Some(1), vec![], missing.into()));
    }
}

#[test]
fn every_helper_makes_the_instruction_that_it_names() {
    let dir = tempfile::tempdir().unwrap();
    let binary = compile(Path::new("liburing/test-helpers.c"), dir.path());
    let (status, bytes, errors) = text(Command::new(binary).stdin(Stdio::null()).output().unwrap());
    let loaded = if env::var_os("COSY_GUEST").is_some() {
        "loaded and ran\n"
    } else {
        ""
    };
    assert_eq!((status, &errors[..]), (Some(0), loaded));
    let sqes = bytes
        .as_chunks()
        .0
        .iter()
        .map(|&bytes| cosy_isa::Sqe(bytes))
        .collect();
    let listing = cosy_isa::Program::from_sqes("helpers", sqes, 0).to_string();
    assert_eq!(listing, include_str!("helpers.txt"));
}
