//! Every ioengine, and `cosy` on every engine, does the same I/Os and meets the same failures.

mod harness;

use std::collections::BTreeSet;
use std::process::Command;

use harness::{Folder, counts, fail, number, parse, report};

/// An ioengine, and the engine behind it. The guest must have the kernel engine.
fn ioengines() -> Vec<(&'static str, Option<&'static str>)> {
    let mut all = vec![
        ("psync", None),
        ("libaio", None),
        ("cosy", Some("uring")),
        ("cosy", Some("syscall")),
    ];
    match std::env::var_os("COSY_GUEST") {
        Some(_) => all.push(("cosy", Some("kernel"))),
        None => all.extend([("sync", None), ("io_uring", None)]),
    }
    all
}

fn command(folder: &Folder, (ioengine, engine): (&str, Option<&str>), arguments: &str) -> Command {
    let mut command = folder.harness(&format!("--ioengine={ioengine} {arguments}"));
    command.env("COSY_ENGINE", engine.unwrap_or_default());
    command
}

/// Between them, these take every path through the program.
const JOBS: &str = "--size=256k
    --name=read --ios_per_compound=10
    --name=copy --rw=randread --zero_copy=0 --gtod_reduce --iodepth=4 --ios_per_compound=1
    --name=write --rw=write --bs=16k --fdatasync=8 --fixedbufs --iodepth=2
    --name=holes --rw=randwrite --io_size=64k --registerfiles
    --name=mix --rw=randrw --bsrange=1k-16k --nrfiles=3 --fsync=12 --iodepth=3 --ios_per_compound=5
    --name=direct --rw=randrw --direct --verify=crc32c --iodepth=8 --iodepth_batch=3
        --iodepth_batch_complete=5
    --name=verify --rw=randwrite --bsrange=1k-8k --verify=crc32c --nrfiles=2
    --name=offload --rw=randrw --io_submit_mode=offload --iodepth=2 --verify=crc32c --size=64k
    --name=paced --rw=write:-8k --rate_iops=2000 --thinktime=1 --size=64k --zero_buffers
    --name=refill --rw=write --refill_buffers --size=64k
    --name=same --rw=write --scramble_buffers=0 --size=64k";

#[test]
fn all_do_the_same_ios() {
    let mut outcomes = BTreeSet::new();
    for choice in ioengines() {
        let folder = Folder::new();
        let report = report(&mut command(&folder, choice, JOBS));
        assert_eq!(report["engine"].as_str(), choice.1);
        let (read, copy) = (&report["jobs"][0], &report["jobs"][1]);
        let compounds = [read, copy].map(|job| number(job, "compounds"));
        // A run that is held up hands back the rest of its I/Os.
        assert_eq!(compounds[0] >= 7 && compounds[1] == 64, choice.1.is_some());
        let samples = [read, copy].map(|job| number(job, "read/clat_ns/N"));
        assert_eq!(samples, [64, 0]);
        let order = ["min", "percentile/50.000000", "percentile/99.990000", "max"];
        let latencies = order.map(|key| number(read, &format!("read/clat_ns/{key}")));
        assert!(latencies.is_sorted() && latencies[3] != 0, "{read}");
        assert_eq!(number(&report, "jobs/2/sync/lat_ns/N"), 1);

        let written = folder.read("write.0.0");
        assert_eq!(BTreeSet::from_iter(written.chunks(4096)).len(), 64);
        assert_eq!(folder.read("paced.0.0"), [0; 64 << 10]);
        let tails = |name| {
            let data = folder.read(name);
            BTreeSet::from_iter(data.chunks(4096).map(|block| &block[8..])).len()
        };
        assert_eq!([tails("refill.0.0"), tails("same.0.0")], [16, 1]);
        let same = folder.read("same.0.0");
        assert!(same[..4096] == same[4096..8192] && same[..4096] != [0; 4096]);
        let holes = folder.read("holes.0.0");
        let holes = Vec::from_iter(holes.chunks(4096).map(|block| block == [0; 4096]));
        assert_eq!(holes.iter().filter(|&&is_hole| is_hole).count(), 48);
        outcomes.insert((counts(&report), holes));
    }
    assert_eq!(outcomes.len(), 1, "{outcomes:?}");
}

#[test]
fn a_failure_names_the_file_and_the_cause_and_keeps_the_counts() {
    let folder = Folder::new();
    report(&mut folder.harness("--name=a --rw=write --size=64k --verify=crc32c"));
    let good = folder.read("a.0.0");
    let mut damaged = good.clone();
    damaged[30_000] ^= 1;
    folder.write("damaged", damaged);
    folder.write("shifted", &good[4096..]);

    let jobs = "--name=damaged --filename=damaged --verify=crc32c
        --name=shifted --filename=shifted --verify=crc32c
        --name=full --filename=/dev/full --rw=write --size=8k
        --name=empty --filename=/dev/null --size=8k
        --name=lost --filename=/dev/zero --rw=write --size=8k --verify=md5
        --name=good --filename=a.0.0 --verify=crc32c
        --name=helped --filename=damaged --verify=crc32c --io_submit_mode=offload --iodepth=2";
    let causes = [
        "job damaged: damaged: verify: the block at offset 28672 does not match its checksum",
        "job helped: damaged: verify: the block at offset 28672 does not match its checksum",
        "job shifted: shifted: verify: the block at offset 0 belongs at another offset",
        "job full: /dev/full: cannot write 4096 bytes at offset 0: ",
        "job empty: /dev/null: cannot read 4096 bytes at offset 0: the file ends before",
        "job lost: /dev/zero: verify: the block at offset 0 was not written with verify",
    ];
    for choice in ioengines() {
        let report = parse(&fail(&mut command(&folder, choice, jobs), &causes));
        let errors = [0, 1, 2, 3, 4, 5].map(|job| number(&report, &format!("jobs/{job}/error")));
        let (bad, empty) = (libc::EILSEQ, libc::ENODATA);
        // `/dev/full` has no asynchronous write, so the submission itself is refused.
        let full = if choice.0 == "libaio" {
            libc::EINVAL
        } else {
            libc::ENOSPC
        };
        assert_eq!(
            errors.map(|errno| errno as i32),
            [bad, bad, full, empty, bad, 0]
        );
        assert!(number(&report, "jobs/0/read/total_ios") >= 8);
        assert_eq!(number(&report, "jobs/2/write/total_ios"), 0);
        assert_eq!(number(&report, "jobs/5/read/total_ios"), 16);
    }
}
