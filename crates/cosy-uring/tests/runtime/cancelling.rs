//! Runs that are cancelled, dropped or detached.

use std::fs::File;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::panic::{AssertUnwindSafe, catch_unwind};

use cosy::build::{Instruction, Step};
use cosy::{Arguments, ErrorKind, Program, Shared};
use rustix::io::ioctl_fionread;

use crate::failures::endless;
use crate::kit::*;
use crate::support::{async_runners, in_own_process, open_fds, poll_once, rings};

#[test]
fn dropping_an_accept_while_a_client_connects_leaks_no_fd() {
    in_own_process(|| {
        let accept = program(|b| {
            b.step(
                R1,
                Step::Accept {
                    file: 0.into(),
                    peer: 0.into(),
                    slot: None,
                },
            );
            exit_with_file(b);
        });
        let nop = one_step(Step::Nop);
        // The runners share the rounds.
        let rounds = crate::support::scaled(10_000).div_ceil(2 * crate::support::engines().len());
        for runner in async_runners() {
            let listener = Shared::new(listener());
            listener.set_nonblocking(true).unwrap();
            runner
                .run(call(&accept, with(&listener)).deadline(SHORT))
                .unwrap_err();
            runner.run(call(&nop, Arguments::new())).unwrap();
            let before = open_fds();
            for round in 0..rounds {
                let pause =
                    |when| (round % 4 == when).then(|| runner.block_on(tokio::task::yield_now()));
                let mut run = runner.start(call(&accept, with(&listener)));
                let _ = poll_once(&mut run);
                pause(0);
                let client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
                pause(1);
                drop(run);
                pause(2);
                drop((client, listener.accept()));
            }
            runner.wait_until(|| open_fds() == before);
        }
    });
}

#[test]
fn dropping_an_open_before_during_or_after_its_completion_leaks_no_fd() {
    in_own_process(|| {
        let file = tempfile::NamedTempFile::new().unwrap();
        for flags in [0, CREATE] {
            let open = program(|b| {
                b.step(R1, Step::open(path(), flags));
                exit_with_file(b);
            });
            for runner in async_runners() {
                let open = || call(&open, with_path(file.path()));
                runner.run(open()).unwrap();
                let before = open_fds();
                drop(runner.start(open()));
                for turns in 0..50 {
                    let mut run = runner.start(open());
                    let _ = poll_once(&mut run);
                    (0..turns % 5).for_each(|_| runner.block_on(tokio::task::yield_now()));
                }
                runner.wait_until(|| open_fds() == before);
                let mut run = runner.start(open());
                if poll_once(&mut run).is_pending() {
                    runner.wait_until(|| open_fds() > before);
                }
                drop(run);
                runner.wait_until(|| open_fds() == before);
            }
        }
    });
}

/// Says on its second file that it has started and that it was undone, around a read of all its
/// bytes from its first file.
fn undoable_read() -> Program {
    program(|b| {
        let (undo, started, undone) = (b.label(), b.data(b"started "), b.data(b"undone"));
        b.push(Instruction::Arm { target: undo });
        b.step(NONE, Step::write_all(1, started));
        b.step(NONE, recv(buffer(), 0, true));
        b.exit(0);
        b.bind(undo);
        b.step(NONE, Step::write_all(1, undone));
    })
}

#[test]
fn an_awaited_cancel_undoes_and_hands_the_buffer_back() {
    let read = undoable_read();
    for runner in async_runners() {
        let ((ours, mut peer), log, mut bytes) =
            (UnixStream::pair().unwrap(), file_of(b""), [0; 8]);
        peer.write_all(b"abc").unwrap();
        let mut run = runner.start(call(
            &read,
            with(&ours).bytes_mut(&mut bytes).file(log.as_fd()),
        ));
        assert!(poll_once(&mut run).is_pending());
        runner.wait_until(|| ioctl_fionread(&ours).unwrap() == 0);
        let error = runner.block_on(run.cancel()).unwrap_err();
        assert_eq!((error.kind(), error.progress()), (ErrorKind::Canceled, 3));
        assert_eq!(&bytes, b"abc\0\0\0\0\0");
        assert_eq!(content_of(&log), b"started undone");
    }
}

#[test]
fn dropping_a_run_or_its_ring_undoes_it() {
    let read = undoable_read();
    for runner in async_runners() {
        let ((ours, _peer), logs) = (UnixStream::pair().unwrap(), [file_of(b""), file_of(b"")]);
        let [mut dropped, detached] = logs
            .each_ref()
            .map(|log| runner.start(call(&read, with(&ours).bytes(b"x").file(log.as_fd()))));
        assert!(poll_once(&mut dropped).is_pending());
        runner.block_on(detached.detach()).unwrap();
        runner.wait_until(|| logs.iter().all(|log| content_of(log) == b"started "));
        drop(dropped);
        runner.wait_until(|| content_of(&logs[0]) == b"started undone");
        assert_eq!(content_of(&logs[1]), b"started ");
        drop(runner);
        assert_eq!(content_of(&logs[1]), b"started undone");
    }
}

#[test]
fn a_cancel_ends_every_kind_of_run_while_others_go_on() {
    let (zero, null) = (
        File::open("/dev/zero").unwrap(),
        File::create("/dev/null").unwrap(),
    );
    let (endless, nap, blink) = (
        endless(),
        one_step(sleep(SHORT * 10_000)),
        one_step(sleep(SHORT)),
    );
    for runner in async_runners() {
        let (pipe, _writer) = std::io::pipe().unwrap();
        let mut runs = [
            call(&endless, Arguments::new()).budget(u64::MAX),
            call(&COPY, with(&zero).file(null.as_fd())),
            call(&nap, Arguments::new()),
            call(&READ, with(&pipe).bytes(b"x")),
        ]
        .map(|compound| runner.start(compound));
        assert!(runs.iter_mut().all(|run| poll_once(run).is_pending()));
        runner.run(call(&blink, Arguments::new())).unwrap();
        for run in runs
            .into_iter()
            .chain([runner.start(call(&nap, Arguments::new()))])
        {
            assert_eq!(
                runner.block_on(run.cancel()).unwrap_err().kind(),
                ErrorKind::Canceled
            );
        }
    }
}

#[test]
fn a_run_that_is_detached_or_must_finish_outlives_its_future() {
    let late = program(|b| {
        b.step(NONE, sleep(SHORT));
        b.step(NONE, Step::write_all(0, buffer()));
    });
    for runner in async_runners() {
        let logs = [file_of(b""), file_of(b"")];
        let [first, second] = logs
            .each_ref()
            .map(|log| call(&late, with(log).bytes(b"done")));
        runner.block_on(runner.start(first).detach()).unwrap();
        let _ = poll_once(&mut runner.start(second.finish_on_drop()));
        runner.wait_until(|| logs.iter().all(|log| content_of(log) == b"done"));
    }
}

#[test]
fn a_panic_in_a_batch_ends_its_runs_and_leaves_the_ring_usable() {
    let nop = one_step(Step::Nop);
    for ring in rings() {
        let (mut ours, mut peer) = UnixStream::pair().unwrap();
        let runs = [
            call(&READ, with(&ours).bytes(b"x")),
            call(&nop, Arguments::new()),
        ];
        let batch = || ring.run_batch(runs, 2, |_, _| std::panic::resume_unwind(Box::new(())));
        assert!(catch_unwind(AssertUnwindSafe(batch)).is_err());
        peer.write_all(b"y").unwrap();
        ring.run_blocking(call(&nop, Arguments::new())).unwrap();
        assert_eq!(ours.read(&mut [0; 4]).unwrap(), 1);
    }
}
