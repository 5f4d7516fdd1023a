//! A read or write step is one call, with the count, the error and the atomicity of its syscall.

use crate::*;
use cosy_isa::view_address;
use rustix::fs::{Advice, OFlags, fadvise, fcntl_setfl};
use rustix::process::{Resource, Rlimit, setrlimit};
use std::io::Seek;
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;

const PAGE: usize = 4096;
const VIEW: u64 = view_address(0);

/// One write to slot 0.
pub fn write_once(offset: Option<u64>, buffer: Span) -> Step {
    Step::Write {
        file: 0.into(),
        buffer,
        offset: offset.map(Operand::from),
        all: false,
    }
}

fn write(len: usize) -> Vec<Sqe> {
    build(|b| {
        b.step(R1, write_once(None, Span::new(0, len)));
        b.exit(1);
    })
}

#[test]
fn a_write_across_the_file_size_limit_gives_a_short_count() {
    const LIMIT: u64 = 17 * PAGE as u64;
    const LEN: usize = 25 * PAGE;
    const MARK: &str = "COSY_LIMITED";
    // The limit is the whole process's, and a second call would kill that.
    if std::env::var_os(MARK).is_none() {
        let test = "whole_calls::a_write_across_the_file_size_limit_gives_a_short_count";
        let mut limited = Command::new(std::env::current_exe().unwrap());
        let output = limited.args(["--exact", test]).env(MARK, "1").output();
        let output = output.unwrap();
        let text = String::from_utf8_lossy(&output.stdout);
        assert!(text.contains(" 1 passed"), "{}\n{text}", output.status);
        return;
    }
    let (source, limit) = (file_with(&pattern(LEN)), Some(LIMIT));
    let limit = Rlimit {
        current: limit,
        maximum: limit,
    };
    setrlimit(Resource::Fsize, limit).unwrap();
    let program = build(|b| {
        let range = Span::new(0, LEN);
        b.push(Instruction::View { view: 0, range });
        b.step(R1, Step::read_at(1, Span::new(VIEW, LEN), 0));
        b.step(R1, write_once(Some(0), Span::new(VIEW, R1)));
        b.exit(1);
    });
    for mut rig in Rig::all() {
        for flags in [OFlags::empty(), OFlags::DIRECT] {
            // Blocks that are there already can be overwritten without a worker.
            let target = file_with(&[0; LIMIT as usize]);
            target.sync_all().unwrap();
            fadvise(&target, 0, None, Advice::DontNeed).unwrap();
            fcntl_setfl(&target, flags).unwrap();
            let run = Run::new(0).file(&target).file(&source);
            assert_eq!(rig.run(&run, &program).values(), [LIMIT]);
            fcntl_setfl(&target, OFlags::empty()).unwrap();
            assert!(contents(&target) == pattern(LIMIT as usize));
        }
    }
}

#[test]
fn nothing_comes_between_the_cached_and_the_cold_part_of_a_read() {
    let bytes = pattern(6 * PAGE);
    let read = build(|b| b.step(R0, Step::read(0, Span::new(0, 2 * PAGE))));
    let seek = build(|b| {
        let (file, offset, whence) = (0.into(), (4 * PAGE).into(), libc::SEEK_SET as u32);
        b.step(
            R0,
            Step::Seek {
                file,
                offset,
                whence,
            },
        );
    });
    for mut rig in Rig::asynchronous() {
        let file = file_with(&bytes);
        file.sync_all().unwrap();
        fadvise(&file, 0, None, Advice::DontNeed).unwrap();
        file.write_all_at(&bytes[..PAGE], 0).unwrap();
        let [read, seek] = [&read, &seek].map(|program| rig.load(program));
        // The seek runs while the read is on its way to a worker.
        let [reader, seeker] = [0, 1].map(|number| Run::new(number).file(&file));
        rig.submit(&[rig.head(&reader, &read), rig.head(&seeker, &seek)]);
        assert_eq!(rig.wait_for(2), [(0, 0), (1, 0)]);
        let found = rig.window.read(0, 2 * PAGE);
        assert!(found == bytes[..2 * PAGE] || found == bytes[4 * PAGE..]);
    }
}

#[test]
fn direct_io_moves_the_position_and_appends_once() {
    let bytes = pattern(3 * PAGE);
    let program = build(|b| {
        for block in 0..3 {
            b.step(R0, write_once(None, Span::new(block * PAGE, PAGE)));
        }
        b.step(R0, Step::write_all_at(1, Span::new(0, bytes.len()), 0));
        for block in 3..9 {
            b.step(R0, Step::read(2, Span::new(block * PAGE, PAGE)));
        }
    });
    for mut rig in Rig::all() {
        let named = tempfile::NamedTempFile::new_in("/tmp").unwrap();
        let [mut writer, appender, mut reader] = [0, libc::O_APPEND, 0].map(|flags| {
            let mut options = File::options();
            options.read(true).write(true);
            let opened = options.custom_flags(libc::O_DIRECT | flags).open(&named);
            opened.unwrap()
        });
        rig.window.write(0, &bytes);
        let run = Run::new(0).file(&writer).file(&appender).file(&reader);
        rig.run(&run, &program).unwrap();
        assert!(contents(named.as_file()) == bytes.repeat(2));
        assert!(rig.window.read(0, 9 * PAGE) == bytes.repeat(3));
        let positions = [&mut writer, &mut reader].map(|file| file.stream_position().unwrap());
        assert_eq!(positions, [3 * PAGE as u64, 6 * PAGE as u64]);
    }
}

#[test]
fn a_write_to_a_pipe_is_short_only_if_the_pipe_does_not_block() {
    const LEN: usize = 200_000;
    let bytes = pattern(LEN);
    for mut rig in Rig::all() {
        rig.window.write(0, &bytes);
        let (mut reader, writer) = std::io::pipe().unwrap();
        let drained = std::thread::spawn(move || {
            let mut all = Vec::new();
            reader.read_to_end(&mut all).map(|_| all).unwrap()
        });
        let count = rig.run(&Run::new(0).file(&writer), &write(LEN)).values();
        drop(writer);
        assert_eq!(count, [LEN as u64]);
        assert!(drained.join().unwrap() == bytes);

        let (_reader, writer) = std::io::pipe().unwrap();
        fcntl_setfl(&writer, OFlags::NONBLOCK).unwrap();
        let count = rig.run(&Run::new(0).file(&writer), &write(LEN)).values();
        assert_eq!(count, [65_536]);
    }
}

/// Whether a thread of this process that has this name sleeps uninterruptibly.
fn is_stuck(name: &str) -> bool {
    let threads = std::fs::read_dir("/proc/self/task").unwrap();
    threads
        .flat_map(|thread| std::fs::read_to_string(thread.unwrap().path().join("stat")))
        .any(|stat| stat.contains(&format!("({name}) D")))
}

#[test]
fn a_read_that_ends_after_its_cancel_leaves_the_position_alone() {
    const FIFREEZE: libc::Ioctl = 0xc004_5877;
    const FITHAW: libc::Ioctl = 0xc004_5878;
    let (mut rig, dir) = (Rig::new(Mode::Plain, 1), tempfile::tempdir().unwrap());
    let _mounted = FileSystem::Ext4.mount_small(dir.path());
    let mut file = &File::create_new(dir.path().join("mounted/file")).unwrap();
    file.write_all_at(&pattern(PAGE), 0).unwrap();
    // SAFETY: neither request takes an argument.
    let ask = |request| assert_eq!(unsafe { libc::ioctl(file.as_raw_fd(), request, 0) }, 0);
    let worker = format!("iou-wrk-{}", rustix::thread::gettid().as_raw_nonzero());

    // A write to the frozen file system keeps the position's lock, and so holds the read up.
    ask(FIFREEZE);
    let mut same = file.try_clone().unwrap();
    let writer = std::thread::Builder::new().name("frozen".into());
    let writer = writer.spawn(move || same.write_all(b"x")).unwrap();
    rig.until("the write is stuck", |_| is_stuck("frozen"));
    let read = build(|b| b.step(R0, Step::read(0, Span::new(0, 100))));
    rig.start(&Run::new(0).file(file), &read);
    rig.until("the read is stuck", |_| is_stuck(&worker));
    rig.submit(&[cancel(io_uring::types::CancelBuilder::user_data(0))]);
    let canceled = rig.wait();
    ask(FITHAW);
    writer.join().unwrap().unwrap();
    assert_eq!((canceled.0, rig.wait()), (CANCEL, (0, -ECANCELED)));
    assert_eq!(file.stream_position().unwrap(), 1);
}
