//! The example `cp`.

use std::fs;
use std::os::unix::fs::symlink;

use cosy::Engine;
use tempfile::TempDir;

use crate::support::*;

#[test]
fn copies_any_size_over_a_longer_file() {
    for dir in folders() {
        let (from, to) = (dir.path().join(name(b"\xff from")), dir.path().join("to"));
        for engine in engines() {
            for len in [1_000_001, 131_073, 131_072, 4096, 1, 0] {
                fs::write(&from, noise(len)).unwrap();
                chill(&from);
                let printed = example("cp", engine, &dir)
                    .args([&from, &to])
                    .run()
                    .printed();
                assert_eq!(printed, format!("{len} bytes\n").as_bytes());
                assert!(fs::read(&to).unwrap() == noise(len));
            }
        }
    }
}

#[test]
fn copies_into_a_folder_and_through_pipes() {
    for engine in engines() {
        let dir = TempDir::new().unwrap();
        example("cp", engine, &dir)
            .args(["/etc/passwd", "."])
            .run()
            .printed();
        assert_eq!(
            fs::read(dir.path().join("passwd")).unwrap(),
            fs::read("/etc/passwd").unwrap()
        );
        let piped = example("cp", engine, &dir)
            .args(["/dev/stdin", "/dev/stdout"])
            .feed(&noise(300_000));
        assert!(piped.printed() == noise(300_000));
    }
}

#[test]
fn a_failure_names_the_file_and_destroys_nothing() {
    let dir = TempDir::new().unwrap();
    let file = dir.path().join("file");
    fs::write(&file, "precious").unwrap();
    fs::hard_link(&file, dir.path().join("hard")).unwrap();
    symlink("file", dir.path().join("soft")).unwrap();
    for engine in engines() {
        for (from, to, failure) in [
            ("file", "file", "file: is the same file as the source"),
            ("file", "hard", "hard: is the same file as the source"),
            ("file", "soft", "soft: is the same file as the source"),
            ("file", ".", "./file: is the same file as the source"),
            (".", "file", ".: Is a directory"),
            (
                "no\nfile",
                "file",
                "\"no\\nfile\": No such file or directory",
            ),
            ("file", "no/file", "no/file: No such file or directory"),
            ("file", "/dev/full", "/dev/full: No space left on device"),
            (
                "/proc/self/mem",
                "new",
                "/proc/self/mem: Input/output error",
            ),
        ] {
            let output = example("cp", engine, &dir).args([from, to]).run();
            assert_eq!(output.failed_with(&format!("cp: {failure}")), b"");
            assert_eq!(fs::read(&file).unwrap(), b"precious");
        }
    }
}

#[test]
fn only_the_kernel_engine_needs_no_more_syscalls_for_a_large_file() {
    let dir = TempDir::new().unwrap();
    fs::write(dir.path().join("small"), noise(4096)).unwrap();
    if is_full_size() {
        fs::copy(
            "/usr/src/linux-source-6.12.tar.xz",
            dir.path().join("large"),
        )
        .unwrap();
    } else {
        fs::write(dir.path().join("large"), noise(2 << 20)).unwrap();
    }
    for engine in engines() {
        let [small, large] = ["small", "large"].map(|from| {
            chill(&dir.path().join(from));
            let mut strace = system("strace", &dir);
            strace
                .env("COSY_ENGINE", engine.to_string())
                .args(["-f", "-o", "trace"]);
            strace.arg(binary("cp")).args([from, "to"]).run().printed();
            system("cmp", &dir).args([from, "to"]).run().printed();
            fs::remove_file(dir.path().join("to")).unwrap();
            fs::read_to_string(dir.path().join("trace"))
                .unwrap()
                .lines()
                .count()
        });
        println!("{small} and {large} syscalls");
        assert_eq!(large <= small, engine == Engine::Kernel);
    }
}
