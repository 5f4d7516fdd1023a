//! The example `wal`.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::os::unix::fs::FileExt;
use std::process::Command;
use std::sync::mpsc;
use std::time::Duration;

use cosy::Engine;
use rustix::process::Resource;
use tempfile::TempDir;

use crate::server::Server;
use crate::support::*;

fn serve(engine: Engine, dir: &TempDir) -> Command {
    let mut command = example("wal", engine, dir);
    command.args(["serve", "127.0.0.1:0", "log"]);
    command
}

fn dump(dir: &TempDir) -> std::process::Output {
    example("wal", Engine::Syscall, dir)
        .args(["dump", "log"])
        .run()
}

/// Sends records until the server dies, and reports each one that was acknowledged.
fn append(client: TcpStream, seed: u64, acknowledged: mpsc::Sender<(usize, String)>) {
    let (mut random, mut acks) = (fastrand::Rng::with_seed(seed), BufReader::new(&client));
    loop {
        let record = format!("{}{}", random.u64(..), "x".repeat(random.usize(..3000)));
        let mut ack = String::new();
        let sent = (&client).write_all(format!("{record}\n").as_bytes());
        if sent.and_then(|()| acks.read_line(&mut ack)).is_err() || ack.pop() != Some('\n') {
            return;
        }
        acknowledged.send((ack.parse().unwrap(), record)).unwrap();
    }
}

#[test]
fn a_kill_at_any_point_loses_no_acknowledged_record() {
    for engine in engines() {
        let (dir, mut random) = (TempDir::new().unwrap(), fastrand::Rng::with_seed(5));
        let mut acknowledged = Vec::new();
        for _ in 0..size(100, 5) {
            let server = Server::start(&mut serve(engine, &dir));
            let (report, reports) = mpsc::channel();
            for _ in 0..8 {
                let (client, seed, report) = (server.connect(), random.u64(..), report.clone());
                std::thread::spawn(move || append(client, seed, report));
            }
            drop(report);
            acknowledged.extend((0..random.usize(1..20)).map(|_| reports.recv().unwrap()));
            std::thread::sleep(Duration::from_micros(random.u64(..2000)));
            drop(server);
            acknowledged.extend(reports);
        }
        let log = String::from_utf8(dump(&dir).printed()).unwrap();
        let log: Vec<_> = log.lines().collect();
        for (number, record) in acknowledged {
            assert!(log[number - 1] == record, "record {number}");
        }
    }
}

/// The fixture is from the `wal` of commit 6a00fca, which was sent `commits` by one client each.
#[test]
fn reads_and_writes_the_files_of_its_first_version() {
    let fixture = include_bytes!("four.wal");
    let commits: [&[u8]; 3] = [b"first\nsecond\n", b"\n", b"\xffwal\0\n"];
    for engine in engines() {
        let dir = TempDir::new().unwrap();
        fs::write(dir.path().join("log"), fixture).unwrap();
        assert_eq!(dump(&dir).printed(), commits.concat());
        let server = Server::start(&mut serve(engine, &dir));
        assert_eq!(server.exchange(b"fifth\n"), b"5\n");

        let dir = TempDir::new().unwrap();
        let server = Server::start(&mut serve(engine, &dir));
        for records in commits {
            server.exchange(records);
        }
        assert_eq!(fs::read(dir.path().join("log")).unwrap(), fixture);
    }
}

#[test]
fn a_client_may_flood_vanish_or_send_too_much() {
    for engine in engines() {
        let dir = TempDir::new().unwrap();
        let server = Server::start(&mut serve(engine, &dir));
        server.vanish_after(b"no newline");
        let longest = "x".repeat((1 << 20) - 1) + "\n";
        let refusal = server.exchange(longest.replace('\n', "x").as_bytes());
        assert_eq!(refusal, b"error: a record has over 1048576 bytes\n");
        let records = longest + &"r\n".repeat(20_000);
        let acks: String = (1..=20_001).map(|number| format!("{number}\n")).collect();
        assert!(server.exchange(records.as_bytes()) == acks.as_bytes());
        assert!(dump(&dir).printed() == records.as_bytes());
    }
}

#[test]
fn a_failed_write_is_not_acknowledged_and_its_remains_are_dropped() {
    for engine in engines() {
        let dir = TempDir::new().unwrap();
        let mut server = Server::start(serve(engine, &dir).limit(Resource::Fsize, 6000));
        assert_eq!(server.exchange(b"first\n"), b"1\n");
        assert_eq!(server.exchange(("x".repeat(8192) + "\n").as_bytes()), b"");
        assert_eq!(server.child.wait().unwrap().code(), Some(1));
        assert!(server.stop().ends_with("wal: log: File too large\n"));
        assert_eq!(
            Server::start(&mut serve(engine, &dir)).exchange(b"second\n"),
            b"2\n"
        );
        assert_eq!(dump(&dir).printed(), b"first\nsecond\n");
    }
}

#[test]
fn a_damaged_or_foreign_file_is_left_as_it_is() {
    let (dir, engine) = (TempDir::new().unwrap(), Engine::Syscall);
    let path = dir.path().join("log");
    let server = Server::start(&mut serve(engine, &dir));
    assert_eq!(
        [server.exchange(b"one\n"), server.exchange(b"two\n")],
        [b"1\n", b"2\n"]
    );
    serve(engine, &dir)
        .run()
        .failed_with("wal: log: another server has it");
    drop(server);
    for (offset, failure) in [(22, "damaged at byte 10"), (0, "not a wal file")] {
        File::options()
            .write(true)
            .open(&path)
            .unwrap()
            .write_all_at(b"?", offset)
            .unwrap();
        let before = fs::read(&path).unwrap();
        serve(engine, &dir)
            .run()
            .failed_with(&format!("wal: log: {failure}"));
        dump(&dir).failed_with(&format!("wal: log: {failure}"));
        assert_eq!(fs::read(&path).unwrap(), before);
    }
}
