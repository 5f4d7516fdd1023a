//! Runs in the submitting thread, and signals.

use crate::*;
use io_uring::types::Timespec;
use std::thread;

#[test]
fn the_cqe_is_there_when_the_submission_returns() {
    let program = build(|b| {
        let nanoseconds = R2.into();
        b.step(R0, Step::Sleep { nanoseconds });
        say(b, "data");
        b.step(
            R0,
            Step::Fsync {
                file: 0.into(),
                data_only: false,
            },
        );
        let top = b.here();
        b.repeat(R1, 1_000_000, top);
    });
    for mut rig in Rig::blocking() {
        let (file, program) = (file_with(b""), rig.load(&program));
        // Only the last blocking run of a submission waits in the thread.
        let run = |number| Run::new(number).value(0).value(number * 5 * MILLISECOND);
        rig.push(&[0, 1].map(|number| rig.head(&run(number).file(&file), &program)));
        assert_eq!(rig.ring.submit().unwrap(), 2);
        assert_eq!((rig.ring.completion().len(), workers()), (2, 0));
        assert_eq!(
            (rig.wait_for(2), contents(&file)),
            (vec![(0, 0), (1, 0)], b"datadata".to_vec())
        );
    }
}

#[test]
fn the_flag_does_nothing_under_sqpoll_with_async_or_behind_a_link() {
    let cases = [
        (Mode::SqPoll(1), Flags::empty(), Flags::empty()),
        (Mode::Plain, Flags::empty(), Flags::ASYNC),
        (Mode::Plain, Flags::IO_LINK, Flags::empty()),
    ];
    for (mode, before, own) in cases {
        let (mut rig, (ours, mut peer)) = (Rig::new_blocking(mode, 2), socket_pair());
        let (run, program) = (Run::new(1).file(&ours), rig.load(&build(listen)));
        rig.submit(&[
            with_flags(nop(0), before),
            with_flags(rig.head(&run, &program), own),
        ]);
        assert_eq!(rig.wait_for(1), [(0, 0)]);
        peer.write_all(b"x").unwrap();
        rig.finish(&run).unwrap();
    }
}

#[test]
fn a_run_may_wait_for_a_later_one_of_its_submission() {
    for mut rig in Rig::blocking() {
        let (ours, peer) = socket_pair();
        let [listener, speaker] =
            [build(listen), build(|b| say(b, "x"))].map(|sqes| rig.load(&sqes));
        rig.submit(&[
            rig.head(&Run::new(0).file(&ours), &listener),
            rig.head(&Run::new(1).file(&peer), &speaker),
        ]);
        assert_eq!(rig.wait_for(2), [(0, 0), (1, 0)]);
    }
}

#[test]
fn a_link_timeout_ends_a_step_that_sleeps() {
    static SOON: Timespec = Timespec::new().nsec(20 * MILLISECOND as u32);
    let fifo = Fifo::new();
    let wait_for_a_reader = build(|b| fifo.open(b, libc::O_WRONLY));
    for mut rig in Rig::all() {
        let program = rig.load(&wait_for_a_reader);
        rig.submit(&[
            with_flags(rig.head(&Run::new(0), &program), Flags::IO_LINK),
            raw(opcode::LinkTimeout::new(&SOON).build().user_data(1)),
        ]);
        assert_eq!(rig.wait_for(2)[0], (0, -ECANCELED));
    }
}

#[test]
fn the_flag_does_nothing_with_a_personality() {
    let (mut rig, (ours, mut peer)) = (Rig::new_blocking(Mode::Plain, 1), socket_pair());
    let (run, program) = (Run::new(0).file(&ours), rig.load(&build(listen)));
    let personality = rig.ring.submitter().register_personality().unwrap();
    rig.submit(&[with_personality(rig.head(&run, &program), personality)]);
    rig.assert_quiet();
    peer.write_all(b"x").unwrap();
    rig.finish(&run).unwrap();
}

#[test]
fn another_thread_can_cancel_a_blocking_run() {
    for body in ENDLESS {
        let (mut rig, (ours, mut peer)) = (Rig::new_blocking(Mode::Plain, 1), socket_pair());
        let (run, program) = (
            Run::new(0).file(&ours),
            rig.load(&build(|b| (say(b, "!"), body(b)).1)),
        );
        rig.push(&[rig.head(&run, &program)]);
        let ring = &rig.ring;
        thread::scope(|scope| {
            scope.spawn(|| {
                peer.read_exact(&mut [0]).unwrap();
                ring.submitter()
                    .register_sync_cancel(None, io_uring::types::CancelBuilder::user_data(0))
                    .unwrap();
            });
            ring.submit().unwrap();
        });
        assert_eq!(rig.finish(&run).failure().1, Reason::Canceled);
    }
}

#[test]
fn after_a_signal_the_run_goes_on_asynchronously() {
    extern "C" fn ignore(_: i32) {}
    // SAFETY: the handler does nothing, and `pthread_self` cannot fail.
    let submitter = unsafe {
        libc::signal(libc::SIGUSR1, ignore as *const () as libc::sighandler_t);
        libc::pthread_self()
    };
    // It waits for a byte, or computes until the window changes.
    let waits: [Body; 2] = [listen, |b| {
        let top = b.here();
        b.load(Type::U8, R1, 1);
        b.branch(Cond::Eq, Type::U8, R1, 0, top);
    }];
    for wait in waits {
        for mut rig in Rig::blocking() {
            let (ours, mut peer) = socket_pair();
            let run = Run::new(0).file(&ours);
            thread::scope(|scope| {
                scope.spawn(|| {
                    peer.read_exact(&mut [0]).unwrap();
                    // SAFETY: the thread lives until this scope ends.
                    unsafe { libc::pthread_kill(submitter, libc::SIGUSR1) };
                });
                rig.start(&run, &build(|b| (say(b, "!"), wait(b), say(b, "done")).2));
            });
            rig.assert_quiet();
            rig.window.write(1, &[1]);
            peer.write_all(b"x").unwrap();
            rig.finish(&run).unwrap();
            let mut said = [0; 4];
            peer.read_exact(&mut said).unwrap();
            assert_eq!(&said, b"done");
        }
    }
}

#[test]
fn sigkill_ends_every_endless_run() {
    let cases = Rig::all().count() * ENDLESS.len();
    kill_each(cases, "blocking::sigkill_ends_every_endless_run", |case| {
        let mut rig = Rig::all().nth(case / ENDLESS.len()).unwrap();
        let run = Run::new(0).file(&0);
        rig.run(
            &run,
            &build(|b| (say(b, "!"), ENDLESS[case % ENDLESS.len()](b)).1),
        )
    });
}
