//! Compares the harness with real fio, which must be installed. No test looks at a time's value.

mod harness;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread;

use harness::{Folder, HARNESS, counts, fail, number, parse, report, succeed, text};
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
    flags: &str,
    job: &Path,
) -> impl Eq + std::fmt::Debug + use<> {
    let folder = Folder::new();
    let report = report(tool(&folder, flags).arg(job));
    let counts = counts(&report);
    assert!(
        counts.iter().all(|(_, job)| job[1] + job[3] != 0),
        "{job:?}"
    );
    (counts, folder.listing())
}

fn job_files(folder: &str) -> Vec<PathBuf> {
    let entries = Path::new("jobs").join(folder).read_dir().unwrap();
    let paths = entries.map(|entry| entry.unwrap().path().canonicalize().unwrap());
    Vec::from_iter(paths.filter(|path| path.extension().unwrap() == "fio"))
}

#[test]
fn bytes_and_counts_equal_fios() {
    let jobs = job_files("counts");
    assert!(jobs.len() >= 15);
    let compare = |job: &PathBuf| {
        for (theirs, ours) in [("psync", "psync sync cosy"), ("io_uring", "io_uring")] {
            let expected = outcome(fio, &format!("--ioengine={theirs}"), job);
            for ioengine in ours.split(' ') {
                let found = outcome(Folder::harness, &format!("--ioengine={ioengine}"), job);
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

#[test]
fn files_for_libaio_give_fios_counts_there_and_on_other_ioengines() {
    let jobs = [job_files("offsets"), job_files("options")].concat();
    assert!(jobs.len() >= 6);
    let compare = |job: &PathBuf| {
        let expected = outcome(fio, "", job);
        for flags in ["", "--force-ioengine=cosy", "--force-ioengine=io_uring"] {
            let found = outcome(Folder::harness, flags, job);
            assert_eq!(found, expected, "{} {flags}", job.display());
        }
    };
    thread::scope(|scope| {
        for job in &jobs {
            scope.spawn(|| compare(job));
        }
    });
}

#[test]
fn offloaded_jobs_give_fios_counts() {
    let job = Path::new("jobs/offload.fio").canonicalize().unwrap();
    // In this mode fio 3.33 hangs now and then, on a busy machine in one run of six.
    let attempt = |seconds| {
        let folder = Folder::new();
        let mut limited = folder.command("timeout", &format!("-s KILL {seconds} fio"));
        let output = limited
            .args(fio(&folder, "").get_args())
            .arg(&job)
            .output()
            .unwrap();
        output.status.success().then(|| counts(&parse(&output)))
    };
    let expected = [4, 4, 8, 8, 16, 32].into_iter().find_map(attempt).unwrap();
    for ioengine in ["libaio", "cosy", "psync", "sync", "io_uring"] {
        let flag = format!("--force-ioengine={ioengine}");
        let found = counts(&report(Folder::new().harness(&flag).arg(&job)));
        assert_eq!(found, expected, "{ioengine}");
    }
}

#[test]
fn logs_have_fios_names_lines_directions_and_lengths() {
    let job = Path::new("jobs/logs.fio").canonicalize().unwrap();
    let logs = |tool: fn(&Folder, &str) -> Command| {
        let folder = Folder::new();
        let counts = counts(&report(tool(&folder, "").arg(&job)));
        let names = folder.listing().into_iter().map(|file| file.0);
        let logs = names.filter(|name| name.ends_with(".log")).map(|name| {
            let lines = text(&folder.read(&name));
            let rest = |line: &str| line.splitn(3, ", ").nth(2).map(String::from);
            (name, Vec::from_iter(lines.lines().map(rest)))
        });
        (counts, Vec::from_iter(logs))
    };
    let expected = logs(fio);
    assert_eq!(expected.1.len(), 16);
    assert_eq!(logs(Folder::harness), expected);
}

#[test]
fn exitall_ends_the_jobs_that_it_ends_in_fio() {
    let job = Path::new("jobs/exitall.fio").canonicalize().unwrap();
    let finished = |tool: fn(&Folder, &str) -> Command, flags| {
        let jobs = counts(&report(tool(&Folder::new(), flags).arg(&job)));
        Vec::from_iter(jobs.into_iter().filter(|job| job.1[2] > 1))
    };
    for (flags, count) in [("", 2), ("--exit_what=all", 1)] {
        let expected = finished(fio, flags);
        assert_eq!(expected.len(), count);
        assert_eq!(finished(Folder::harness, flags), expected);
    }
}

/// Each file's reads and writes in order, as strace shows them, when a job file runs on `psync`.
fn transfers(tool: &str, job: &Path) -> BTreeMap<String, Vec<String>> {
    let folder = Folder::new();
    let text_of_job = fs::read_to_string(job).unwrap();
    folder.write("job", text_of_job.replace("libaio", "psync"));
    let strace = "-ff --seccomp-bpf -y -s0 -o trace -e trace=pread64,pwrite64";
    let mut command = folder.command("strace", strace);
    succeed(command.args([tool, "--clocksource=clock_gettime", "job"]));
    let mut all = BTreeMap::<_, Vec<_>>::new();
    for (name, _) in folder
        .listing()
        .iter()
        .filter(|file| file.0.starts_with("trace."))
    {
        let trace = text(&folder.read(name));
        // The main thread loads libraries and lays out files.
        if trace.contains(".so") {
            continue;
        }
        for (call, rest) in trace.lines().filter_map(|line| line.split_once('(')) {
            let (path, arguments) = rest.split_once('>').unwrap();
            let file = path.rsplit('/').next().unwrap();
            let arguments = arguments.split(')').next().unwrap();
            all.entry(file.into())
                .or_default()
                .push(format!("{call}{arguments}"));
        }
    }
    all
}

#[test]
fn offsets_and_lengths_equal_fios() {
    for job in job_files("offsets") {
        let [theirs, ours] = ["fio", HARNESS].map(|tool| transfers(tool, &job));
        assert!(
            theirs.len() >= 9 && theirs.keys().eq(ours.keys()),
            "{job:?}"
        );
        for (file, expected) in theirs {
            assert_eq!(ours[&file], expected, "{file}");
        }
    }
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
