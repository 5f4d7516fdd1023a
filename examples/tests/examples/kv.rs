//! The example `kv`.

use std::fs;
use std::os::unix::fs::FileExt;

use cosy::{Engine, Ring};
use cosy_examples::btree::{self, page};
use tempfile::TempDir;

use crate::support::*;

#[test]
fn gets_what_was_built() {
    let (dir, mut random) = (TempDir::new().unwrap(), fastrand::Rng::with_seed(1));
    let keys: Vec<_> = (0..size(70_000, 1000))
        .map(|_| random.u64(..) | 1)
        .chain([0, u64::MAX])
        .collect();
    let lines: String = keys.iter().map(|key| format!("{key} {}\n", !key)).collect();
    let input = format!("\u{feff}0 7\r\n\n{lines}");
    let built = example("kv", Engine::Syscall, &dir)
        .args(["build", "tree"])
        .feed(input.as_bytes());
    assert_eq!(
        built.printed(),
        format!("{} keys, depth {}\n", keys.len(), size(3, 2)).as_bytes()
    );
    let wanted: String = keys.iter().map(|key| format!("{key}\n")).collect();
    for engine in engines() {
        for get in [&["get", "tree"][..], &["get", "--direct", "tree"]] {
            let all = example("kv", engine, &dir)
                .args(get)
                .feed(wanted.as_bytes());
            assert!(all.printed() == lines.as_bytes());
            let some = example("kv", engine, &dir).args(get).args(["2", "0"]).run();
            assert_eq!(
                some.failed_with("kv: tree: no key 2"),
                b"0 18446744073709551615\n"
            );
            assert_eq!(example("kv", engine, &dir).args(get).run().printed(), b"");
        }
    }
}

#[test]
fn a_multi_get_prints_what_comes_before_the_first_damage() {
    let dir = TempDir::new().unwrap();
    let tree = fs::File::create(dir.path().join("tree")).unwrap();
    btree::build(&tree, (0..100).map(|key| (key, key)), 10).unwrap();
    // The leaf of the keys from 50 is damaged, and that of the keys from 90 is gone.
    tree.write_all_at(b"x", 6 * 4096 + 100).unwrap();
    tree.set_len(10 * 4096).unwrap();
    let lines: String = (0..50).map(|key| format!("{key} {key}\n")).collect();
    for engine in engines() {
        let got = example("kv", engine, &dir)
            .args(["get", "tree", "--direct"])
            .args((0..100).map(|key| key.to_string()))
            .run();
        let printed = got.failed_with("kv: tree: a page has a wrong checksum");
        assert_eq!(printed, lines.as_bytes());
        let [batch, direct] = [&["get"][..], &["get", "--direct"]].map(|get| {
            example("kv", engine, &dir)
                .args(get)
                .args(["tree", "1", "95"])
                .run()
        });
        assert_eq!(
            (direct.status.code(), &*direct.stdout),
            (Some(1), &b"1 1\n"[..])
        );
        assert_eq!(direct, batch);
    }
}

/// The fixture is from the `kv` of commit 6a00fca:
/// `seq 300 | awk '{ print 3 * $1, $1 * $1 }' | kv build squares.kv`
#[test]
fn reads_and_writes_the_files_of_its_first_version() {
    let (dir, fixture) = (TempDir::new().unwrap(), include_bytes!("squares.kv"));
    fs::write(dir.path().join("old"), fixture).unwrap();
    let keys: String = (1..=300).map(|n| format!("{}\n", 3 * n)).collect();
    let lines: String = (1..=300)
        .map(|n| format!("{} {}\n", 3 * n, n * n))
        .collect();
    for engine in engines() {
        let got = example("kv", engine, &dir)
            .args(["get", "old"])
            .feed(keys.as_bytes());
        assert!(got.printed() == lines.as_bytes());
    }
    let built = example("kv", Engine::Syscall, &dir)
        .args(["build", "new"])
        .feed(lines.as_bytes());
    assert_eq!(built.printed(), b"300 keys, depth 2\n");
    assert!(fs::read(dir.path().join("new")).unwrap() == fixture);
}

#[test]
fn a_tree_of_any_shape_holds_its_keys_and_no_others() {
    for engine in engines() {
        let ring = Ring::builder().engine(engine).build().unwrap();
        for (count, depth) in [(0, 1), (3, 1), (4, 2), (27, 3), (28, 4)] {
            let tree = tempfile::tempfile().unwrap();
            assert_eq!(
                btree::build(&tree, (0..count).map(|n| (2 * n + 1, n)), 3).unwrap(),
                depth
            );
            for key in 0..2 * count + 2 {
                let expected = (key % 2 == 1 && key < 2 * count).then_some(key / 2);
                assert_eq!(
                    ring.run_blocking(btree::lookup(&tree, key))
                        .unwrap()
                        .unwrap(),
                    expected
                );
            }
        }
    }
}

#[test]
fn damage_is_an_error_and_a_failed_build_destroys_nothing() {
    for engine in engines() {
        let dir = TempDir::new().unwrap();
        let kv = |arguments: &[&str], input: &str| {
            example("kv", engine, &dir)
                .args(arguments)
                .feed(input.as_bytes())
        };
        fs::write(dir.path().join("text"), "1 2\n").unwrap();
        kv(&["build", "text"], "1 2\n").failed_with("kv: text: not a kv file");
        assert_eq!(fs::read(dir.path().join("text")).unwrap(), b"1 2\n");
        kv(&["build", "tree"], "1 2\n").printed();
        let failure = "kv: standard input: line 2 is not KEY VALUE, in decimal and below 2^64";
        kv(&["build", "tree"], "1 3\n4 -5\n").failed_with(failure);
        assert_eq!(kv(&["get", "tree", "1"], "").printed(), b"1 2\n");

        let branch_to = |value| page::encode(1, &[page::Entry { key: 0, value }]);
        let mut flipped = branch_to(1);
        flipped[100] ^= 1;
        for (root, cause) in [
            (flipped, "a page has a wrong checksum"),
            (branch_to(0), "a page is malformed"),
            (branch_to(u64::MAX), "a page is malformed"),
        ] {
            fs::write(dir.path().join("tree"), root).unwrap();
            kv(&["get", "tree", "1"], "").failed_with(&format!("kv: tree: {cause}"));
        }
    }
}
