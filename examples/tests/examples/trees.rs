//! `grep`, `ls` and `magic` against GNU grep, find and head, on whole trees.

use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::*;

/// `magic` looks for this at offset 3, and `grep` anywhere.
const WORD: &str = "SPDX";
const HEAD_BYTES: usize = 3 + WORD.len();

/// The paths of the regular files below `tree`, one on each line.
fn regular_files(dir: &Path) -> Vec<u8> {
    let mut find = system("find", dir);
    find.args(["tree", "-type", "f"]).run().printed()
}

fn paths(lines: &[u8]) -> Vec<&Path> {
    let lines = lines.trim_ascii_end().split(|&byte| byte == b'\n');
    lines.map(name).collect()
}

/// The lines that `magic` should print, going by `head`.
fn starts_with_word(dir: &Path, paths: &[&Path]) -> Vec<u8> {
    let mut lines = Vec::new();
    for paths in paths.chunks(2000) {
        let mut head = system("head", dir);
        let heads = head.arg(format!("-qc{HEAD_BYTES}")).args(paths).run();
        let heads = heads.printed();
        let mut rest = &*heads;
        for path in paths {
            let len = fs::metadata(dir.join(path)).unwrap().len() as usize;
            let head = rest.split_off(..len.min(HEAD_BYTES)).unwrap();
            if head.get(3..) == Some(WORD.as_bytes()) {
                lines.extend([path.as_os_str().as_bytes(), b"\n"].concat());
            }
        }
    }
    lines
}

/// Takes the files' data out of the cache. In the guest, names and inodes go too.
fn chill_all(dir: &Path, paths: &[&Path]) {
    rustix::fs::syncfs(File::open(dir).unwrap()).unwrap();
    if in_guest() && is_full_size() {
        fs::write("/proc/sys/vm/drop_caches", "3").unwrap();
    } else {
        paths.iter().for_each(|path| evict(&dir.join(path)));
    }
}

/// Compares the three tools on `dir/tree`, first with a cold cache and then with a warm one.
fn compare(dir: &Path) {
    let files = regular_files(dir);
    let paths = paths(&files);
    let output = |command: &mut Command| command.run().printed();
    let sizes = [
        "tree",
        "-mindepth",
        "1",
        "-maxdepth",
        "1",
        "-printf",
        "%s %f\n",
    ];
    let cases: [(_, &[&str], &[u8], _); 3] = [
        (
            "grep",
            &[WORD, "tree"],
            b"",
            output(system("grep", dir).args(["-rlF", WORD, "tree"])),
        ),
        (
            "ls",
            &["tree"],
            b"",
            output(system("find", dir).args(sizes)),
        ),
        ("magic", &["3", WORD], &files, starts_with_word(dir, &paths)),
    ];
    for (tool, arguments, input, expected) in cases {
        let expected = sorted_lines(&expected);
        println!(
            "{tool}: {} lines for {} files in {dir:?}",
            expected.len(),
            paths.len()
        );
        assert!(!expected.is_empty());
        for engine in engines() {
            chill_all(dir, &paths);
            for cache in ["cold", "warm"] {
                let printed = example(tool, engine, dir)
                    .args(arguments)
                    .feed(input)
                    .printed();
                assert!(sorted_lines(&printed) == expected, "{tool}, {cache}");
            }
        }
    }
}

#[test]
fn the_tools_agree_with_gnu_on_a_source_tree() {
    let own = Path::new(env!("CARGO_MANIFEST_DIR")).join("../kernel");
    let source = std::env::var_os("COSY_TREE").map_or(own, PathBuf::from);
    for dir in folders() {
        let mut copy = system("cp", &dir);
        copy.arg("-RH").arg(&source).arg("tree").run().printed();
        compare(dir.path());
    }
}

#[test]
fn the_tools_agree_with_gnu_on_a_folder_of_many_odd_files() {
    for dir in folders() {
        let tree = dir.path().join("tree");
        fs::create_dir(&tree).unwrap();
        for index in 0..size(50_000, 120) {
            let file_name = [&b"\xff\xfe "[index % 4..], index.to_string().as_bytes()].concat();
            let file = File::create(tree.join(name(&file_name))).unwrap();
            // One in a hundred has a hole before its text, and one has a hole behind it.
            let offset = if index % 100 == 1 { 300_000 } else { 0 };
            let text = [
                "// SPDX",
                "/* SPDX */",
                "// SPD",
                "",
                "    SPDX",
                "none",
                "SPDX",
            ][index % 7];
            file.write_all_at(text.as_bytes(), offset).unwrap();
            if index % 100 == 2 {
                file.set_len(200_000).unwrap();
            }
        }
        compare(dir.path());
    }
}
