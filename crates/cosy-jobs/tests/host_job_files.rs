//! How job files and flags are read and refused, and what happens to the files that they name.

mod harness;

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::symlink;
use std::process::Stdio;
use std::time::Duration;

use harness::{Counts, Folder, HARNESS, counts, fail, number, parse, report, succeed, text};
use rustix::process::{Pid, Signal, kill_process};

const CLEAN: &str = "[global]\nsize=96k\nbs=8k\n[a]\nrw=write\nend_fsync\n[b]\nbs=2k\n";

fn clean_counts() -> Vec<Counts> {
    let (a, b) = ([0, 0, 0, 98304, 12, 0], [0, 98304, 48, 0, 0, 0]);
    vec![("a".into(), a), ("b".into(), b)]
}

#[test]
fn files_as_people_save_them_read_as_clean_ones() {
    let utf16 = format!("\u{feff}{CLEAN}");
    let utf16 = utf16.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let saved: [Vec<u8>; 11] = [
        CLEAN.into(),
        CLEAN.trim_end().into(),
        CLEAN.replace('\n', "\r\n").into(),
        CLEAN.replace('\n', "\r").into(),
        format!("\u{feff}{CLEAN}").into(),
        CLEAN.replace('=', " =\t").replace('\n', " \n\n  ").into(),
        CLEAN.replace('\n', " ; size=1\n# bs=1\n").into(),
        CLEAN.replace("96k", "${SIZE}").into(),
        CLEAN.replace("96k", "0.09375m").into(),
        [b"; caf\xe9\n", CLEAN.as_bytes()].concat(),
        utf16,
    ];
    let folder = Folder::new();
    for bytes in saved {
        folder.write("j.fio", &bytes);
        let report = report(folder.harness("j.fio").env("SIZE", "96k"));
        assert_eq!(counts(&report), clean_counts(), "{:?}", text(&bytes));
    }
}

#[test]
fn flags_standard_input_and_sections_make_the_same_jobs() {
    let folder = Folder::new();
    let flags = "--size=96k --bs 8k --name=a --readwrite=write --end_fsync --name=b --bs=2k";
    assert_eq!(counts(&report(&mut folder.harness(flags))), clean_counts());

    folder.write("j.fio", CLEAN);
    let input = fs::File::open(folder.path("j.fio")).unwrap();
    assert_eq!(
        counts(&report(folder.harness("-").stdin(input))),
        clean_counts()
    );

    succeed(&mut folder.harness("--section=b --output=out j.fio"));
    let saved = serde_json::from_slice(&folder.read("out")).unwrap();
    assert_eq!(counts(&saved), clean_counts()[1..]);

    let twice = counts(&report(&mut folder.harness("j.fio j.fio")));
    assert_eq!(
        Vec::from_iter(twice.iter().map(|job| job.1[0])),
        [0, 0, 1, 1]
    );
}

#[test]
fn flags_run_a_file_for_an_unknown_ioengine_and_without_its_options() {
    let folder = Folder::new();
    folder.write(
        "j.fio",
        format!("{CLEAN}ioengine=rbd\npool=p\nio_limit=2k\n"),
    );
    let flags = "--force-ioengine=libaio --ignore=pool,io_size --eta=never j.fio";
    let report = report(&mut folder.harness(flags));
    assert_eq!(counts(&report), clean_counts());
    assert_eq!(
        [0, 1].map(|job| &report["jobs"][job]["ioengine"]),
        ["libaio"; 2]
    );
}

#[test]
fn what_is_not_supported_is_refused_by_file_line_and_name_before_anything_runs() {
    let folder = Folder::new();
    let long = format!("description={}", "x".repeat(9000));
    let huge = "\n".repeat(1 << 20);
    for (lines, parts) in [
        ("write_iolog=b", ["j.fio:5", "`write_iolog`"]),
        ("prioclass=2", ["j.fio:5: prioclass=2", "only 0"]),
        (
            "ioengine=mmap",
            ["j.fio:5: ioengine=mmap", "--force-ioengine"],
        ),
        ("rw=trim", ["j.fio:5: rw=trim", "randrw"]),
        ("rw=write:x", ["j.fio:5: rw=write:x", "stride"]),
        ("rw=randread:4k", ["j.fio:5: rw=randread:4k", "count"]),
        ("rw=randread:0", ["j.fio:5", "from 1 to"]),
        ("bssplit=4k/60:8k/60", ["j.fio:5", "more than 100"]),
        ("random_distribution=zipf:1", ["j.fio:5", "theta"]),
        ("random_distribution=zipf:0,8", ["j.fio:5", "`0,8`"]),
        ("random_distribution=pareto:nan", ["j.fio:5", "`nan`"]),
        ("random_distribution=zoned:50/50", ["j.fio:5", "100"]),
        (
            "random_distribution=zoned_abs:100/1m\nrw=randread\nsize=8k",
            ["job b", "zones"],
        ),
        (
            "random_distribution=zipf\nrandom_generator=lfsr",
            ["j.fio:4", "lfsr"],
        ),
        (
            "rw=write:-6k\nverify=md5\niodepth=2",
            ["j.fio:4", "overlap"],
        ),
        ("rate=1m\nrate_iops=5", ["j.fio:4", "exclude"]),
        ("rate=1k\nrate_min=2k", ["j.fio:4", "rate_min"]),
        ("flow=-8", ["j.fio:5: flow=-8", "whole number"]),
        ("wait_for=c", ["j.fio:4: job b: wait_for=c", "no earlier"]),
        ("wait_for=b", ["j.fio:4: job b: wait_for=b", "own"]),
        ("io_submit_mode=offload\niodepth=2k", ["j.fio:4", "1024"]),
        ("allow_file_create=0\nsize=8k", ["job b: b.0.0", "missing"]),
        ("verify=sha1", ["j.fio:5: verify=sha1", "crc32c"]),
        ("size", ["j.fio:5", "`size` needs a value"]),
        ("size=1,5m", ["j.fio:5: size=1,5m", "whole number"]),
        ("bs=4,096", ["j.fio:5: bs=4,096", "thousands"]),
        ("bs=0", ["j.fio:5: bs=0", "from 1 to"]),
        ("iodepth=5000", ["j.fio:5: iodepth=5000", "4096"]),
        ("size=${COSY_NOT_SET}", ["j.fio:5", "${COSY_NOT_SET}"]),
        ("include j.fio", ["j.fio:5: j.fio:1", "section"]),
        ("include nowhere", ["j.fio:5", "cannot read nowhere"]),
        ("[c", ["j.fio:5", "not a header"]),
        ("write_bw_log\ngtod_reduce", ["j.fio:4: job b", "log"]),
        ("directory=nowhere", ["j.fio:4: job b", "nowhere"]),
        ("numjobs=4096", ["j.fio:4: job b", "limit of 4096"]),
        ("bs=256m\niodepth=64", ["j.fio:4: job b", "limit"]),
        ("", ["job b: b.0.0", "needs a size"]),
        ("size=1k", ["job b", "4096 bytes"]),
        ("filename=.", ["job b", "neither a regular file"]),
        ("filesize=8k\noffset=1m", ["job b", "past the end"]),
        ("size=1p\nrw=randread", ["job b", "norandommap"]),
        (&long, ["j.fio:5", "limit of 8192"]),
        (&huge, ["j.fio", "1048576 bytes"]),
    ] {
        folder.write("j.fio", format!("[a]\nrw=write\nsize=4k\n[b]\n{lines}\n"));
        let output = fail(&mut folder.harness("j.fio"), &parts);
        assert!(
            output.stdout.is_empty() && folder.listing().len() == 1,
            "{lines}"
        );
    }
    fail(
        &mut folder.harness("--name=a --zonesize=5"),
        &["--zonesize"],
    );
    fail(&mut folder.harness("--size=4k"), &["no job"]);
    fail(
        &mut folder.harness("--readonly --name=a --size=4k"),
        &["--readonly"],
    );
    let elsewhere = "--filename=f --name=a --directory=. --size=4k";
    fail(&mut folder.harness(elsewhere), &["set both in one section"]);
    folder.write("again", "include again\n");
    folder.write("j.fio", "[a]\ninclude again\n");
    fail(&mut folder.harness("j.fio"), &["again:1", "limit of 16"]);
}

#[test]
fn no_data_is_lost_outside_of_what_a_job_writes() {
    let folder = Folder::new();
    folder.write("short", "precious");
    succeed(&mut folder.harness("--name=a --filename=short --size=8k"));
    succeed(&mut folder.harness("--name=a --filename=short --rw=write --offset=8k --size=8k"));
    let grown = folder.read("short");
    assert!(grown.starts_with(b"precious") && grown.len() == 16384);

    let too_large = "--name=a --filename=short --size=1p";
    fail(&mut folder.harness(too_large), &["cannot lay out short"]);
    fail(
        &mut folder.harness("--name=a --size=1p"),
        &["cannot lay out a.0.0"],
    );
    assert_eq!(folder.listing(), [("short".into(), 16384)]);

    // fio replaces a file that is too short, which spares whatever it is linked to.
    symlink("short", folder.path("soft")).unwrap();
    fs::hard_link(folder.path("short"), folder.path("hard")).unwrap();
    succeed(&mut folder.harness("--name=a --filename=soft:hard --rw=write --size=64k"));
    // And it puts even an absolute name below the directory.
    let mut below = folder.harness("--name=a --directory=. --rw=write --size=4k --filename");
    succeed(below.arg(folder.path("short")));
    assert_eq!(folder.read("short"), grown);
}

#[test]
fn unlink_removes_the_files_of_the_job() {
    let folder = Folder::new();
    let job =
        "--size=8k --name=a --nrfiles=2 --unlink --name=b --filename_format=$jobname-$filenum";
    succeed(&mut folder.harness(job));
    assert_eq!(folder.listing(), [("b-0".into(), 8192)]);
}

#[test]
fn a_seed_decides_the_offsets() {
    let written = |seed: u32| {
        let folder = Folder::new();
        let job = "--name=a --rw=randwrite --size=1m --number_ios=16 --randseed";
        succeed(folder.harness(job).arg(seed.to_string()));
        let data = folder.read("a.0.0");
        Vec::from_iter(data.chunks(4096).map(|block| block != [0; 4096]))
    };
    assert_eq!(written(1), written(1));
    assert_ne!(written(1), written(2));
}

#[test]
fn a_timed_job_goes_round_its_file_and_leaves_out_its_ramp() {
    for ioengine in ["cosy", "psync", "io_uring"] {
        let job = "--name=a --filename=/dev/zero --size=8k --invalidate=0 --time_based";
        let times = format!("--ramp_time=100ms --runtime=0.1 --ioengine={ioengine}");
        let start = std::time::Instant::now();
        let report = report(&mut Folder::new().harness(&format!("{job} {times}")));
        let (elapsed, runtime) = (start.elapsed(), number(&report, "jobs/0/job_runtime"));
        // Both hold however slow the machine is.
        assert!(runtime >= 100 && elapsed >= Duration::from_millis(runtime + 99));
    }
}

#[test]
fn ctrl_c_prints_the_results_so_far() {
    let folder = Folder::new();
    let jobs = "--size=8k --name=a --rw=write --fallocate=none --time_based --runtime=1h \
                --name=b --stonewall";
    let mut command = folder.harness(jobs);
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let has_written = || fs::metadata(folder.path("a.0.0")).is_ok_and(|file| file.len() == 8192);
    let has_laid_out = || folder.path("b.0.0").exists();
    while !(has_laid_out() && has_written()) {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(Duration::from_millis(10));
    }
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    let output = child.wait_with_output().unwrap();
    let [a, b] = counts(&parse(&output)).try_into().unwrap();
    assert!(a.1[4] >= 2 && a.1[3] == a.1[4] * 4096, "{a:?}");
    assert_eq!(b.1, [1, 0, 0, 0, 0, 0]);
    assert_eq!(output.status.code(), Some(128));
    let last_line = BufReader::new(output.stderr.as_slice()).lines().last();
    assert!(last_line.unwrap().unwrap().contains("interrupted"));
}

#[test]
fn the_normal_output_names_the_engine_and_the_counts() {
    let folder = Folder::new();
    let mut command = folder.command(HARNESS, "--name=a --size=64k --percentile_list=99.999");
    let output = text(&succeed(command.env("COSY_ENGINE", "syscall")).stdout);
    for part in [
        "ioengine=cosy (syscall engine)",
        "total=16,0,0,0",
        "99.999th=",
        "io=64.0KiB",
    ] {
        assert!(output.contains(part), "no {part:?} in\n{output}");
    }
}

#[test]
fn the_manual_has_every_option() {
    let help = text(&succeed(&mut Folder::new().command(HARNESS, "--help")).stdout);
    let manual = fs::read_to_string("../../docs/harness.md").unwrap();
    let flags = help.split("--").skip(1);
    let names = flags.filter_map(|rest| rest.split([' ', '[', ']', ',', '\n']).next());
    for name in names.filter(|name| !["help", "version"].contains(name)) {
        let spellings = [format!("`{name}`"), format!("`--{name}")];
        assert!(spellings.iter().any(|s| manual.contains(s)), "{name}");
    }
}
