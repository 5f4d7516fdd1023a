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
