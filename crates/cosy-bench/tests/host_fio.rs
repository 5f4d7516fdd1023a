//! Compares the harness with real fio, which must be installed. No test looks at a time's value.

mod harness;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread;

use harness::{Folder, HARNESS, counts, fail, number, report, succeed, text};
use serde_json::Value;

/// fio mostly sleeps.
const THREADS: usize = 8;

fn fio(folder: &Folder, arguments: &str) -> Command {
    let fixed = "--output-format=json --clocksource=clock_gettime";
    folder.command("fio", &format!("{fixed} {arguments}"))
}

/// The counts of a job file's jobs, and the files that it leaves.
fn outcome(
    tool: fn(&Folder, &str) -> Command,
    ioengine: &str,
    job: &Path,
) -> impl Eq + std::fmt::Debug + use<> {
    let folder = Folder::new();
    let report = report(tool(&folder, &format!("--ioengine={ioengine}")).arg(job));
    let counts = counts(&report);
    assert!(
        counts.iter().all(|(_, job)| job[1] + job[3] != 0),
        "{job:?}"
    );
    (counts, folder.listing())
}

#[test]
fn bytes_and_counts_equal_fios() {
    let entries = Path::new("jobs/counts").read_dir().unwrap();
    let paths = entries.map(|entry| entry.unwrap().path().canonicalize().unwrap());
    let jobs = Vec::from_iter(paths.filter(|path| path.extension().unwrap() == "fio"));
    assert!(jobs.len() >= 15);
    let compare = |job: &PathBuf| {
        for (theirs, ours) in [("psync", "psync sync cosy"), ("io_uring", "io_uring")] {
            let expected = outcome(fio, theirs, job);
            for ioengine in ours.split(' ') {
                let found = outcome(Folder::harness, ioengine, job);
                assert_eq!(found, expected, "{} on {ioengine}", job.display());
            }
        }
    };
    thread::scope(|scope| {
        for share in jobs.chunks(jobs.len().div_ceil(THREADS)) {
            scope.spawn(|| share.iter().for_each(compare));
        }
    });
}

/// Runs a job under strace. It gives the job's report, and how often each of its files was synced
/// after the first write.
fn fsyncs(tool: &str, job: &str) -> (Value, Vec<u64>) {
    let folder = Folder::new();
    let strace = "-f --seccomp-bpf -y -o trace -e trace=fsync,pwrite64";
    let fixed = "--output-format=json --name=a --ioengine=psync --size=64k --bs=8k --rw=write";
    let mut command = folder.command("strace", strace);
    command.arg(tool).args(fixed.split(' '));
    command.args((tool == "fio").then_some("--clocksource=clock_gettime"));
    let mut report = report(command.args(job.split(' ')));
    let trace = text(&folder.read("trace"));
    let calls = trace.lines().skip_while(|call| !call.contains("pwrite64("));
    let calls = Vec::from_iter(calls.filter(|call| call.contains("fsync(")));
    let count = |file| {
        let name = format!("a.0.{file}>");
        calls.iter().filter(|call| call.contains(&name)).count() as u64
    };
    (report["jobs"][0].take(), (0..4).map(count).collect())
}

#[test]
fn files_are_synced_at_their_end_and_close_as_often_as_by_fio() {
    let jobs = [
        "--end_fsync=1 --time_based --runtime=200ms",
        "--fsync_on_close=1 --time_based --runtime=200ms --invalidate=0",
        "--fsync_on_close=1 --time_based --runtime=200ms --nrfiles=4 --rw=randwrite",
        "--end_fsync=1 --loops=2 --nrfiles=4",
        "--fsync_on_close=1 --loops=2 --nrfiles=4",
        "--fsync_on_close=1 --nrfiles=4 --file_service_type=sequential",
        "--fsync_on_close=1 --io_size=160k --nrfiles=2",
        "--fsync_on_close=1 --fsync=4 --loops=2",
        "--fsync_on_close=1 --verify=crc32c --verify_state_save=0 --nrfiles=2 --loops=2",
    ];
    let compare = |job| {
        let [theirs, ours] = ["fio", HARNESS].map(|tool| {
            let (report, syncs) = fsyncs(tool, job);
            (number(&report, "sync/lat_ns/N"), syncs)
        });
        assert_eq!(ours, theirs, "{job}");
    };
    thread::scope(|scope| {
        for job in jobs {
            scope.spawn(move || compare(job));
        }
    });
}

#[test]
fn a_timed_job_on_several_files_syncs_them_on_every_lap_as_fio_does() {
    for (option, per_lap) in [("end_fsync", 1), ("fsync_on_close", 2)] {
        let job = format!("--{option}=1 --nrfiles=4 --invalidate=0 --time_based --runtime=400ms");
        for tool in ["fio", HARNESS] {
            let (report, syncs) = fsyncs(tool, &job);
            // The time may run out anywhere in the last lap.
            let laps = number(&report, "write/total_ios") / 8;
            let expected = (per_lap * laps).saturating_sub(1)..=per_lap * laps + 1;
            let all_fit = syncs.iter().all(|count| expected.contains(count));
            assert!(all_fit, "{tool} {job}: {syncs:?} in {laps} laps");
        }
    }
}

/// The path and kind of every value, but for the options.
fn shape(value: &Value, path: &str, all: &mut BTreeSet<String>) {
    match value {
        Value::Object(_) if path.ends_with("options") => {}
        Value::Object(fields) => {
            for (key, field) in fields {
                shape(field, &format!("{path}/{key}"), all);
            }
        }
        Value::Array(items) => items.iter().for_each(|item| shape(item, path, all)),
        _ => _ = all.insert(format!("{path} {} {}", value.is_f64(), value.is_u64())),
    }
}

#[test]
fn the_json_has_every_key_of_fios_with_its_type() {
    let job = "--name=a --rw=rw --size=64k --fsync=4 --description=text";
    let (mut theirs, mut ours) = (BTreeSet::new(), BTreeSet::new());
    let folder = Folder::new();
    shape(&report(&mut fio(&folder, job)), "", &mut theirs);
    shape(&report(&mut folder.harness(job)), "", &mut ours);
    theirs.retain(|key| !key.starts_with("/disk_util") && !ours.contains(key));
    assert_eq!(theirs, BTreeSet::new());
}

#[test]
fn each_tool_verifies_what_the_other_wrote() {
    for checksum in ["crc32c", "md5"] {
        let job = format!("--name=a --size=64k --bs=8k --verify={checksum} --verify_state_save=0");
        let (write, read) = (format!("{job} --rw=randwrite"), format!("{job} --rw=read"));
        let folder = Folder::new();
        succeed(&mut folder.harness(&write));
        succeed(&mut fio(&folder, &read));
        succeed(&mut fio(&folder, &write));
        succeed(&mut folder.harness(&read));

        let mut data = folder.read("a.0.0");
        data[20_000] ^= 1;
        folder.write("a.0.0", data);
        assert!(!fio(&folder, &read).output().unwrap().status.success());
        fail(&mut folder.harness(&read), &["offset 16384", "checksum"]);
    }
}

#[test]
fn compare_shows_both_tools_and_leaves_nothing() {
    let folder = Folder::new();
    folder.write("j.fio", "[j]\nsize=1m\n");
    let output = succeed(&mut folder.command(HARNESS, "compare --rounds 1 --dir . j.fio"));
    let table = text(&output.stdout);
    let rows = table.lines().filter_map(|line| line.strip_prefix("j.fio"));
    let rows = Vec::from_iter(rows.map(|row| Vec::from_iter(row.split_whitespace())));
    assert_eq!(rows.len(), 3, "{table}");
    for row in &rows[..2] {
        assert_eq!(row[4], "equal");
        let [own, real, ratio] = [1, 2, 3].map(|column| row[column].parse::<f64>().unwrap());
        assert!(
            (own / real - ratio).abs() < 0.01 * ratio.max(1.0),
            "{table}"
        );
    }
    assert_eq!(folder.listing().len(), 1);

    // Every run draws other lengths.
    folder.write(
        "j.fio",
        "[j]\nsize=1m\nbsrange=1k-64k\nrandrepeat=0\nnumber_ios=20\n",
    );
    let output = succeed(&mut folder.command(HARNESS, "compare --rounds 3 --dir . j.fio"));
    assert_eq!(text(&output.stdout).matches("differ").count(), 2);

    folder.write("j.fio", "[j]\nsize=1m\nioengine=sync\n");
    fail(
        &mut folder.command(HARNESS, "compare j.fio"),
        &["no ioengine"],
    );
}

#[test]
fn the_suite_runs_fio_beside_plain_reads_and_writes_and_is_charted() {
    let folder = Folder::new();
    let suite =
        "suite --json --only bonnie-read,bonnie-write --scale 0.25 --rounds 1 --no-syscalls";
    let mut results = report(&mut folder.command(HARNESS, suite));
    let beside = results["fio"].as_array().unwrap();
    assert_eq!(beside.len(), 4);
    assert!(
        beside.iter().all(|row| row["ns_per_op"].is_f64()),
        "{beside:?}"
    );

    results["speed_ups"][0]["speed_up"] = 0.8999.into();
    results["speed_ups"][0]["peer"] = "<b>&".into();
    results["machine"]["emulated"] = true.into();
    folder.write("suite.json", results.to_string());
    let chart = text(&succeed(&mut folder.command(HARNESS, "chart suite.json")).stdout);
    for part in [
        ">bonnie-write<",
        ">0.89x<",
        ">&lt;b&gt;&amp;, target 0.95x missed<",
        "not hardware figures",
    ] {
        assert!(chart.contains(part), "no {part:?} in {chart}");
    }
    folder.write("other.json", "{}");
    fail(
        &mut folder.command(HARNESS, "chart other.json"),
        &["other.json", "suite --json"],
    );
}

#[test]
fn the_suite_goes_on_without_fio() {
    let suite = "suite --only bonnie-read --scale 0.01 --rounds 1 --no-syscalls";
    let output = succeed(
        Folder::new()
            .command(HARNESS, suite)
            .env("PATH", "/nowhere"),
    );
    assert!(text(&output.stdout).contains("not run: cannot start fio"));
}
