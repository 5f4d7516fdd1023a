//! Opens that wait, and others that must not be held up by them.

use crate::*;
use io_uring::types::CancelBuilder;
use libc::{O_RDONLY, O_WRONLY};

#[test]
fn a_fifo_is_waited_for_at_the_open() {
    for mut rig in Rig::asynchronous() {
        let (fifo, run) = (Fifo::new(), Run::new(0));
        let program = build(|b| {
            fifo.open(b, O_RDONLY);
            b.mov(R1, 1);
            b.store(Type::U8, 8, R1);
            listen(b);
        });
        rig.start(&run, &program);
        rig.assert_quiet();
        assert_eq!(rig.window.read(8, 1), [0]);
        std::fs::write(fifo.path(), b"x").unwrap();
        rig.finish(&run).unwrap();
        assert_eq!(rig.window.read(0, 1), b"x");
    }
}

#[test]
fn a_deadline_ends_the_open_of_a_fifo() {
    let fifo = Fifo::new();
    let run = Run {
        deadline_ns: 10 * MILLISECOND,
        ..Run::new(0)
    };
    for mut rig in Rig::all() {
        for flags in [O_RDONLY, O_WRONLY] {
            let outcome = rig.run(&run, &build(|b| fifo.open(b, flags)));
            assert_eq!(outcome.failure().1, Reason::Deadline);
        }
    }
}

#[test]
fn a_hundred_opens_of_fifos_hold_up_no_other_run() {
    for mode in [Mode::Plain, Mode::DeferTaskrun] {
        let (mut rig, fifo, file) = (Rig::new(mode, 200), Fifo::new(), file_with(b""));
        let (program, opens) = (rig.load(&build(|b| fifo.open(b, O_RDONLY))), scaled(100));
        let heads = Vec::from_iter((0..opens).map(|n| rig.head(&Run::new(n), &program)));
        rig.submit(&heads);
        let writer = Run::new(150).file(&file);
        rig.run(&writer, &build(|b| say(b, "data"))).unwrap();
        assert_eq!(contents(&file), b"data");

        rig.submit(&[cancel(CancelBuilder::any())]);
        let canceled = (0..opens).map(|number| (number, -ECANCELED));
        let expected = Vec::from_iter(canceled.chain([(CANCEL, opens as i32)]));
        assert_eq!(rig.wait_for(expected.len()), expected);
    }
}

#[test]
fn blocking_runs_of_one_submission_open_both_ends_of_a_fifo() {
    for mut rig in Rig::blocking() {
        let fifo = Fifo::new();
        let ends = [O_RDONLY, O_WRONLY].map(|flags| rig.load(&build(|b| fifo.open(b, flags))));
        rig.submit(&[0, 1].map(|n| rig.head(&patient(n), &ends[n as usize])));
        assert_eq!(rig.wait_for(2), [(0, 0), (1, 0)]);
    }
}

#[test]
fn only_local_files_are_opened_under_the_rings_lock() {
    let local = tempfile::NamedTempFile::new_in("/tmp").unwrap();
    // The guest's root comes from a server.
    let paths = [local.path(), "/etc/passwd".as_ref(), "/dev/ptmx".as_ref()];
    let moves = paths.map(|path| {
        let (mut rig, _cached) = (Rig::new(Mode::Plain, 1), File::open(path).unwrap());
        let folder = File::open(path.parent().unwrap()).unwrap();
        let program = build(|b| {
            let name = b.data(path.file_name().unwrap().as_encoded_bytes());
            b.step(R0, Step::open(Path::at(0, name), O_RDONLY as u32));
        });
        // A mount or a rename anywhere sends a cached lookup to a worker too.
        let moves = |_| {
            let before = rig.counter("CosyWorkerMoves");
            rig.run(&Run::new(0).file(&folder), &program).unwrap();
            rig.counter("CosyWorkerMoves") - before
        };
        (0..3).map(moves).min().unwrap()
    });
    assert_eq!(moves, [0, 1, 1]);
}
