//! Runs `cosy-bench` as a user does, at tiny sizes. No test looks at a time's value.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Output, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

const TINY: &str = "--scale 0.02 --rounds 1 --no-syscalls --no-fio";

/// Each workload's variants, apart from `cosy`, and from nginx and Redis, which need not be installed.
const PEERS: &[(&str, &str)] = &[
    ("null", "syscalls"),
    ("vector-open", "syscalls io_uring"),
    ("magic", "syscalls io_uring mmap"),
    ("db", "syscalls io_uring mmap"),
    ("bonnie-read", "syscalls io_uring mmap"),
    ("bonnie-rewrite", "syscalls io_uring mmap"),
    ("bonnie-write", "syscalls io_uring"),
    ("ls", "syscalls io_uring"),
    ("ls-large", "syscalls io_uring"),
    ("grep", "syscalls mmap"),
    ("copy", "syscalls copy_file_range io_uring mmap"),
    ("scan", "syscalls mmap"),
    ("filter", "syscalls mmap"),
    ("sqlite-scan", "syscalls mmap shown-sqlite"),
    ("sqlite-lookup", "syscalls mmap shown-sqlite"),
    ("buffer-blocking", "small-buffer"),
    ("buffer-batch", "small-buffer"),
    ("buffer-async", "small-buffer"),
    ("btree", "syscalls io_uring mmap"),
    ("btree-blocking", "syscalls mmap"),
    ("btree-async", "tokio-uring pread spawn_blocking"),
    ("btree-direct", "syscalls io_uring"),
    ("multi-get", "syscalls io_uring"),
    ("read-ahead", "syscalls io_uring shown-on-demand"),
    ("http", "tokio tokio-uring"),
    ("proxy", "tokio tokio-uring"),
    ("resp", "tokio tokio-uring"),
    ("wal", "syscalls io_uring"),
    ("write-local", "spawn_blocking"),
    ("write-local-64", "spawn_blocking"),
    ("write-ring", "spawn_blocking"),
    ("write-ring-64", "spawn_blocking"),
    ("memfd-shared", "on-disk"),
    ("memfd-borrowed", "on-disk"),
    ("tmpfs-opened", "on-disk"),
    ("loop-hash", "rust"),
    ("loop-varints", "rust"),
    ("loop-sort", "rust"),
    ("loop-crc", "rust"),
    ("loop-states", "rust"),
];

/// The best engine here. The guest must have the kernel engine.
fn engine() -> &'static str {
    std::env::var_os("COSY_GUEST").map_or("uring", |_| "kernel")
}

fn command(engine: &str, args: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_cosy-bench"));
    command.args(args.split(' ')).env("COSY_ENGINE", engine);
    // Only `kernel_debian` loads BPF, and only in the guest.
    command.env("CLANG", "/no/such/clang");
    command
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into()
}

fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", text(&output.stderr));
    text(&output.stdout)
}

fn json(command: &mut Command) -> Value {
    serde_json::from_str(&succeed(command)).unwrap()
}

fn results(report: &Value) -> &[Value] {
    report["results"].as_array().unwrap()
}

fn is_empty(dir: &Path) -> bool {
    dir.read_dir().unwrap().next().is_none()
}

#[test]
fn every_variant_of_every_workload_gives_the_same_checksum() {
    let dir = tempfile::tempdir().unwrap();
    let report = json(command(engine(), &format!("suite --json {TINY} --dir")).arg(dir.path()));
    assert_eq!(report["engine"], engine());
    assert!(report["compiled"].is_boolean());
    let mut rows = BTreeMap::<_, (BTreeSet<_>, BTreeSet<_>)>::new();
    for result in results(&report) {
        assert!(result["ns_per_op"].is_f64(), "{result}");
        let (variants, checksums) = rows
            .entry(result["workload"].as_str().unwrap())
            .or_default();
        variants.insert(result["variant"].as_str().unwrap());
        checksums.insert(result["checksum"].as_str().unwrap());
    }
    assert_eq!(rows.len(), PEERS.len());
    for (workload, peers) in PEERS {
        let (mut variants, checksums) = rows.remove(workload).unwrap();
        variants.remove("nginx");
        variants.remove("shown-redis");
        assert_eq!(
            variants,
            peers.split(' ').chain(["cosy"]).collect(),
            "{workload}"
        );
        assert_eq!(checksums.len(), 1, "{workload}");
        assert!(!checksums.contains("0000000000000000"), "{workload}");
    }
    assert!(is_empty(dir.path()));
}

#[test]
fn checksums_are_the_same_on_another_engine_and_follow_the_work() {
    let checksums = |engine, scale| {
        let only = "--only db,magic,ls,btree,proxy --variant cosy --rounds 1 --no-syscalls";
        let report = json(&mut command(
            engine,
            &format!("suite --json {only} --scale {scale}"),
        ));
        Vec::from_iter(
            results(&report)
                .iter()
                .map(|result| result["checksum"].clone()),
        )
    };
    let small = checksums(engine(), 0.01);
    assert_eq!(small.len(), 5);
    assert_eq!(small, checksums("syscall", 0.01));
    for (small, large) in small.iter().zip(&checksums(engine(), 0.02)) {
        assert_ne!(small, large);
    }
}

#[test]
fn syscalls_are_counted() {
    let report = json(&mut command(
        engine(),
        "suite --json --only bonnie-read --scale 0.0625 --rounds 1 --no-fio",
    ));
    let count = |variant: &str| {
        let result = results(&report)
            .iter()
            .find(|r| r["variant"] == variant)
            .unwrap();
        assert_eq!(result["ops"], 256);
        result["syscalls_per_op"].as_f64().unwrap() * 256.0
    };
    // Talking to the tracer adds a few, and more on a busy machine.
    assert!((256.0..=288.0).contains(&count("syscalls")), "{report}");
    assert!((4.0..=36.0).contains(&count("io_uring")), "{report}");
    assert_eq!(count("cosy") <= 32.0, engine() == "kernel", "{report}");
}

#[test]
fn the_speed_up_is_over_the_best_peer_and_never_over_mmap() {
    let report = json(&mut command(
        engine(),
        &format!("suite --json --only btree {TINY}"),
    ));
    let cost = |variant: &str| {
        let result = results(&report).iter().find(|r| r["variant"] == variant);
        result.unwrap()["ns_per_op"].as_f64().unwrap()
    };
    // The target of the engines for stock kernels names one peer.
    let best = match engine() {
        "kernel" => cost("syscalls").min(cost("io_uring")),
        _ => cost("syscalls"),
    };
    let expected = best / cost("cosy");
    let reported = report["speed_ups"][0]["speed_up"].as_f64().unwrap();
    assert!((reported / expected - 1.0).abs() < 1e-9, "{report}");
}

#[test]
fn the_table_names_the_engine_and_owns_up_to_emulation() {
    let mut command = command(engine(), &format!("suite --only db {TINY}"));
    let table = succeed(command.env("COSY_GUEST_CPU", "icount"));
    let engine = format!("The {} engine on Linux", engine());
    for part in [
        &engine,
        "not hardware figures",
        "guest instructions",
        "target",
    ] {
        assert!(table.contains(part), "no {part:?} in\n{table}");
    }
}

#[test]
fn an_absent_peer_gets_one_line_with_the_reason() {
    let args = format!("suite --only null,btree,proxy --variant bpf-loop {TINY}");
    let table = succeed(&mut command(engine(), &args));
    let lines = Vec::from_iter(table.lines().filter(|line| line.contains("bpf-loop")));
    assert_eq!(lines.len(), 3, "{table}");
    for line in lines {
        let reasons = ["this kernel has no BPF loop", "cannot run /no/such/clang"];
        let reason = line.split_once("not run: ").unwrap().1;
        assert!(reasons.iter().any(|r| reason.starts_with(r)), "{line}");
    }
}

#[test]
fn bad_arguments_are_refused_by_name() {
    for (args, cause) in [
        ("--only null,nonesuch", "'nonesuch'"),
        (
            "--only null --variant nginx",
            "`nginx`; they have bpf-loop, cosy, shown-bpf-nop, syscalls",
        ),
        ("--scale 0", "above 0"),
        ("--scale NaN", "above 0"),
        ("--scale 101", "at most 100"),
        ("--rounds 0", "--rounds"),
        ("--dir /no/such/folder", "/no/such/folder: No such file"),
    ] {
        let Output { status, stderr, .. } = command(engine(), &format!("suite {args}"))
            .output()
            .unwrap();
        assert!(matches!(status.code(), Some(1 | 2)), "{args}: {status}");
        assert!(text(&stderr).contains(cause), "{args}: {}", text(&stderr));
    }
}

#[test]
fn an_interrupt_removes_the_fixtures() {
    let dir = tempfile::tempdir().unwrap();
    let mut command = command(
        engine(),
        "suite --only db --scale 0.05 --rounds 100000 --dir",
    );
    command
        .arg(dir.path())
        .stdout(Stdio::null())
        .stderr(Stdio::piped());
    let mut suite = command.spawn().unwrap();
    while is_empty(dir.path()) && suite.try_wait().unwrap().is_none() {
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    kill_process(Pid::from_child(&suite), Signal::TERM).unwrap();
    let last_line = BufReader::new(suite.stderr.take().unwrap()).lines().last();
    assert_eq!(last_line.unwrap().unwrap(), "cosy-bench: db: interrupted");
    assert_eq!(suite.wait().unwrap().code(), Some(1));
    assert!(is_empty(dir.path()));
}
