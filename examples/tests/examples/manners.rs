//! What all the examples have in common.

use std::fs::{self, File};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::Stdio;

use cosy::Engine;
use tempfile::TempDir;

use crate::support::*;

#[test]
fn wrong_arguments_give_the_usage() {
    for name in [
        "cp", "echo", "grep", "http", "kv", "ls", "magic", "proxy", "relay", "resp", "sqlite",
        "wal",
    ] {
        let wrong = example(name, Engine::Syscall, "/").run();
        assert_eq!((wrong.status.code(), &*wrong.stdout), (Some(2), &[][..]));
        assert!(
            wrong
                .stderr
                .starts_with(format!("usage: {name} ").as_bytes())
        );
        let help = example(name, Engine::Syscall, "/").arg("--help").run();
        assert_eq!(help.printed(), wrong.stderr);
    }
}

#[test]
fn tools_name_the_engine_and_tell_a_closed_output_from_a_full_one() {
    let dir = TempDir::new().unwrap();
    fs::write(dir.path().join("a"), "a\n").unwrap();
    example("kv", Engine::Syscall, &dir)
        .args(["build", "tree"])
        .feed(b"1 2")
        .printed();
    for engine in engines() {
        for line in [
            "cp a b",
            "cp a /dev/stdout",
            "grep a .",
            "ls .",
            "magic 0 a",
            "kv get tree 1",
            "kv get --direct tree 1",
        ] {
            let (name, arguments) = line.split_once(' ').unwrap();
            let run = |stdout: Stdio| {
                let mut command = example(name, engine, &dir);
                command.stdin(File::open(dir.path().join("a")).unwrap());
                command
                    .args(arguments.split(' '))
                    .stdout(stdout)
                    .output()
                    .unwrap()
            };
            let named = format!("{name}: on the {engine} engine\n");
            assert_eq!(run(Stdio::piped()).stderr, named.as_bytes(), "{line}");

            let full = File::options().write(true).open("/dev/full").unwrap();
            run(full.into())
                .failed_with(&format!("{name}: standard output: No space left on device"));

            // Unlike a pipe, a socket stays shut while another test's child holds a copy of its
            // other end. But it cannot be opened by name.
            if !line.ends_with("/dev/stdout") {
                let (_peer, closed) = UnixStream::pair().unwrap();
                closed.shutdown(Shutdown::Write).unwrap();
                let quiet = run(OwnedFd::from(closed).into());
                assert_eq!(
                    (quiet.status.code(), &*quiet.stderr),
                    (Some(0), &[][..]),
                    "{line}"
                );
            }
        }
    }
}

#[test]
fn servers_name_an_address_that_is_taken() {
    let dir = TempDir::new().unwrap();
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let taken = &*listener.local_addr().unwrap().to_string();
    for line in [
        &["echo", taken][..],
        &["http", taken, "."],
        &["proxy", taken, taken],
        &["relay", taken, taken],
        &["resp", taken],
        &["wal", "serve", taken, "log"],
    ] {
        let output = example(line[0], Engine::Syscall, &dir)
            .args(&line[1..])
            .run();
        output.failed_with(&format!("{}: {taken}: Address already in use", line[0]));
    }
}
