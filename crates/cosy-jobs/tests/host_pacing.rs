//! What options do to the order and pace of I/Os, and how logs show it.
//! Every bound holds however slow the machine is.

mod harness;

use std::collections::BTreeSet;

use harness::{Folder, HARNESS, counts, fail, number, parse, report, succeed, text};
use serde_json::Value;

const IO_ENGINES: [&str; 4] = ["cosy", "psync", "io_uring", "libaio"];

/// The reports of jobs that read `/dev/zero`, on each ioengine.
fn on_each(jobs: &str) -> [Value; 4] {
    let on = |ioengine| {
        let flags = format!("--ioengine={ioengine} --filename=/dev/zero {jobs}");
        move || report(&mut Folder::new().harness(&flags))
    };
    let threads = IO_ENGINES.map(|ioengine| std::thread::spawn(on(ioengine)));
    threads.map(|thread| thread.join().unwrap())
}

#[test]
fn rates_and_think_times_hold_a_job_back() {
    let jobs = "--size=44k --iodepth=4
        --name=ios --rate_iops=100
        --name=bytes --rate=400k
        --name=offloaded --rate_iops=100 --io_submit_mode=offload
        --name=thinks --thinktime=20ms --thinktime_blocks=2 --iodepth=1
        --name=timed --rate_iops=50 --time_based --runtime=100ms
        --name=slow --rate=1 --runtime=100ms";
    for report in on_each(jobs) {
        for job in report["jobs"].as_array().unwrap() {
            assert!(number(job, "job_runtime") >= 100, "{job}");
        }
        let reads = Vec::from_iter(counts(&report).iter().map(|job| job.1[2]));
        assert!(matches!(reads[..], [11, 11, 11, 11, _, ..=1]), "{reads:?}");
        let timed_ms = number(&report, "jobs/4/job_runtime");
        assert!(reads[4] <= 1 + timed_ms / 20, "{reads:?}");
    }
}

#[test]
fn a_flow_keeps_jobs_in_the_ratio_of_their_weights() {
    // The first job ends the others before it leaves the flow.
    let jobs = "--iodepth=4 --flow_sleep=10 --exitall
        --name=leader --flow=1 --size=400k --startdelay=20ms
        --name=follower --flow=4 --size=1t
        --name=apart --flow=1000 --flow_id=1 --size=4k --new_group";
    for report in on_each(jobs) {
        let reads = Vec::from_iter(counts(&report).iter().map(|job| job.1[2]));
        assert!(matches!(reads[..], [100, 395..=405, 1]), "{reads:?}");
    }
}

#[test]
fn a_flow_waits_for_no_job_that_comes_later() {
    let jobs = "--size=64k --flow=1 --name=a --name=b --wait_for=a --name=c --stonewall";
    for report in on_each(jobs) {
        assert!(counts(&report).iter().all(|job| job.1[2] == 16));
    }
}

#[test]
fn a_job_below_its_least_rate_fails_and_ends_its_group() {
    let jobs = "--filename=/dev/zero --size=1t --thinktime=10ms
        --name=a --rate_iops_min=1000 --rate_cycle=20 --exitall_on_error --name=b";
    let output = fail(
        &mut Folder::new().harness(jobs),
        &["job a: rate_iops_min=1000 is not met"],
    );
    let errors = ["jobs/0/error", "jobs/1/error"].map(|key| number(&parse(&output), key));
    assert_eq!(errors, [libc::EIO as u64, 0]);
}

/// The lines of strace for these calls, each with its thread's id first.
fn trace(calls: &str, job: &str) -> Vec<String> {
    let folder = Folder::new();
    let mut command = folder.command("strace", &format!("-f --seccomp-bpf -o trace -e {calls}"));
    succeed(
        command
            .args([HARNESS, "--name=a", "--size=64k"])
            .args(job.split(' ')),
    );
    let trace = text(&folder.read("trace"));
    let lines = trace.lines().filter(|line| line.contains('('));
    lines.map(String::from).collect()
}

#[test]
fn libaio_submits_and_reaps_in_the_batches_asked_for() {
    for (options, expected) in [
        ("--iodepth=2", "S1 S1 G1 S1 G1 S1 G1 G1"),
        (
            "--iodepth=4 --iodepth_batch=2 --iodepth_batch_complete=4",
            "S2 S2 G4",
        ),
        (
            "--iodepth=2 --iodepth_batch_complete_max=2",
            "S1 S1 G2 S1 S1 G2",
        ),
        (
            "--iodepth=3 --iodepth_batch=0 --iodepth_low=1",
            "S3 G1 G1 S1 G1 G1",
        ),
    ] {
        // A buffered write is complete when it has been submitted.
        let job = format!("--ioengine=libaio --rw=write --number_ios=4 {options}");
        let calls = trace("io_submit,io_getevents", &job);
        let calls = Vec::from_iter(calls.iter().map(|line| {
            let letter = if line.contains("io_submit") { 'S' } else { 'G' };
            format!("{letter}{}", line.rsplit(' ').next().unwrap())
        }));
        assert_eq!(calls.join(" "), expected, "{options}");
    }
}

#[test]
fn offloaded_ios_are_done_by_other_threads_than_the_pinned_jobs() {
    let job = "--ioengine=psync --rw=write --io_submit_mode=offload --iodepth=4 --cpus_allowed=0";
    let calls = trace("pwrite64,sched_setaffinity", job);
    let threads = |call| {
        let lines = calls.iter().filter(|line| line.contains(call));
        BTreeSet::from_iter(lines.map(|line| line.split(' ').next()))
    };
    let (job, helpers) = (threads("[0])"), threads("pwrite64("));
    assert!(
        job.len() == 1 && helpers.len() == 4 && job.is_disjoint(&helpers),
        "{calls:?}"
    );
}

#[test]
fn logs_add_up_to_the_report() {
    let folder = Folder::new();
    let jobs = "--filename=/dev/zero --size=160k --iodepth=4 --ios_per_compound=3
        --name=each --write_lat_log
        --name=windows --thinktime=2ms --log_avg_msec=1 --write_iops_log --write_bw_log";
    let report = report(&mut folder.harness(jobs));
    let values = |name| {
        let log = text(&folder.read(name));
        let field = |line: &str, index| line.split(", ").nth(index).unwrap().parse().unwrap();
        assert!(log.lines().map(|line| field(line, 0)).is_sorted());
        Vec::<u64>::from_iter(log.lines().map(|line| field(line, 1)))
    };
    let longest = values("each_clat.1.log").into_iter().max();
    assert_eq!(longest, Some(number(&report, "jobs/0/read/clat_ns/max")));
    // The job thinks after its last I/O too, so every window with an I/O is whole.
    let sums =
        ["windows_iops.2.log", "windows_bw.2.log"].map(|log| values(log).iter().sum::<u64>());
    assert_eq!(sums, [40_000, 160_000]);
}
