//! The example `grep`.

use std::fs::{self, File};
use std::os::unix::fs::{FileExt, PermissionsExt, symlink};
use std::path::Path;

use rustix::fs::{Mode, OFlags, mkdirat, openat};
use rustix::process::Resource;
use tempfile::TempDir;

use crate::support::*;

/// The size of grep's buffer.
const BUFFER: u64 = 128 * 1024;

/// A sparse file with `text` at `offset`.
fn plant(path: &Path, offset: u64, text: &[u8]) {
    File::create(path)
        .unwrap()
        .write_all_at(text, offset)
        .unwrap();
}

#[track_caller]
fn agrees_with_gnu_grep(dir: &TempDir, arguments: &[&str], matches: usize, before: impl Fn()) {
    let expected = system("grep", dir).arg("-rlF").args(arguments).run();
    assert_eq!(sorted_lines(&expected.stdout).len(), matches);
    for engine in engines() {
        before();
        let found = example("grep", engine, dir)
            .args(arguments)
            .limit(Resource::Nofile, 64)
            .run();
        assert_eq!(
            sorted_lines(&found.stdout),
            sorted_lines(&expected.stdout),
            "{found:?}"
        );
        assert_eq!(found.status, expected.status);
    }
}

#[test]
fn finds_what_gnu_grep_finds_in_a_tree_of_odd_files() {
    for dir in folders() {
        let tree = dir.path().join("tree");
        fs::create_dir_all(tree.join(name(b"\xfe/empty"))).unwrap();
        plant(&tree.join(name(b"\xfe/\xff needle")), 0, b"a needle");
        plant(&tree.join("sparse"), 1 << 20, b"needle");
        plant(&tree.join("near"), 0, b"needl\needle thread");
        plant(&tree.join("empty"), 0, b"");
        let seams = (0..=6).map(|cut| (tree.join(format!("seam{cut}")), BUFFER - cut));
        seams
            .clone()
            .for_each(|(path, offset)| plant(&path, offset, b"needle"));
        symlink("sparse", tree.join("link")).unwrap();
        symlink("..", tree.join("circle")).unwrap();
        make_fifo(&tree.join("fifo"));
        let cold = || seams.clone().for_each(|(path, _)| chill(&path));
        agrees_with_gnu_grep(&dir, &["needle", "tree"], 9, cold);
        agrees_with_gnu_grep(
            &dir,
            &["needle", "tree//", "tree/link", "./tree/circle/"],
            19,
            || (),
        );
        agrees_with_gnu_grep(&dir, &["thread\na n", "tree/."], 2, || ());
        agrees_with_gnu_grep(&dir, &["", "tree"], 10, || ());
        agrees_with_gnu_grep(&dir, &["nowhere", "tree"], 0, || ());
    }
}

#[test]
fn has_no_limit_on_files_depth_or_the_pattern() {
    let (dir, files) = (TempDir::new().unwrap(), size(5000, 600));
    for index in 0..files {
        plant(
            &dir.path().join(index.to_string()),
            0,
            [b"hay", b"pin"][index % 2],
        );
    }
    // The path grows past 4,096 bytes, and there are more folders than grep may have fds.
    let (mut folder, step) = (
        rustix::fs::open(dir.path(), OFlags::RDONLY, Mode::empty()).unwrap(),
        "d".repeat(60),
    );
    for _ in 0..100 {
        mkdirat(&folder, &step, Mode::RWXU).unwrap();
        folder = openat(&folder, &step, OFlags::RDONLY, Mode::empty()).unwrap();
        let file = openat(&folder, "file", OFlags::WRONLY | OFlags::CREATE, Mode::RWXU).unwrap();
        rustix::io::write(file, b"pin").unwrap();
    }
    agrees_with_gnu_grep(&dir, &["pin", "."], files / 2 + 100, || ());

    let long = "0123456789".repeat(1000) + "!";
    plant(
        &dir.path().join("0"),
        BUFFER - 5000,
        ("0123456789".to_owned() + &long).as_bytes(),
    );
    plant(&dir.path().join("1"), 0, long.replace('!', "?").as_bytes());
    agrees_with_gnu_grep(&dir, &[&long, "0", "1"], 1, || ());
}

#[test]
fn reads_a_fifo_that_is_named_and_finds_a_match_in_pieces() {
    let dir = TempDir::new().unwrap();
    make_fifo(&dir.path().join("fifo"));
    for engine in engines() {
        let mut writer = system("sh", &dir);
        writer.args([
            "-c",
            "for s in hayn e ed le; do printf $s; sleep 0.05; done > fifo",
        ]);
        let mut writer = writer.spawn().unwrap();
        let found = example("grep", engine, &dir)
            .args(["needle", "fifo", "-"])
            .feed(b"needle");
        assert_eq!(found.printed(), b"fifo\n(standard input)\n");
        writer.wait().unwrap();
    }
}

#[test]
fn reports_what_it_cannot_read_and_goes_on() {
    let dir = TempDir::new().unwrap();
    fs::create_dir(dir.path().join("tree")).unwrap();
    plant(&dir.path().join("tree/secret"), 0, b"pin");
    plant(&dir.path().join("open"), 0, b"pin");
    fs::set_permissions(
        dir.path().join("tree/secret"),
        PermissionsExt::from_mode(0o0),
    )
    .unwrap();
    for engine in engines() {
        let output = example("grep", engine, &dir)
            .args(["pin", "gone", "tree", "open"])
            .unprivileged()
            .run();
        let failures =
            "grep: gone: No such file or directory\ngrep: tree/secret: Permission denied";
        assert_eq!(output.failed_with(failures), b"open\n");
    }
}
