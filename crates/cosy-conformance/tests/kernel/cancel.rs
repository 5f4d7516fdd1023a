//! Cancels, link timeouts, deadlines, step timeouts, and the end of the ring or the thread.

use crate::*;
use cosy_isa::Catch;
use io_uring::types::{CancelBuilder, Timespec};
use std::time::{Duration, Instant};

static SOON: Timespec = Timespec::new().nsec(20 * MILLISECOND as u32);
static NEVER: Timespec = Timespec::new().sec(1 << 20);

#[test]
fn every_endless_run_is_canceled_and_undone_while_the_ring_goes_on() {
    for mut rig in Rig::asynchronous() {
        for body in ENDLESS {
            let (ours, mut peer) = socket_pair();
            let run = Run::new(3).file(&ours);
            start_undoable(&mut rig, &run, &mut peer, body);
            (0..3).for_each(|_| rig.assert_quiet());
            rig.submit(&[cancel(CancelBuilder::user_data(4))]);
            assert_eq!(rig.wait_for(1), [(CANCEL, -libc::ENOENT)]);

            rig.submit(&[cancel(CancelBuilder::user_data(3))]);
            let cqes = rig.wait_for(2);
            assert!(
                matches!(cqes[..], [(3, res), (CANCEL, found)] if res == -ECANCELED && [0, -libc::EALREADY].contains(&found)),
                "{cqes:?}"
            );
            assert_eq!(
                run.outcome(&rig.window, -ECANCELED).failure().1,
                Reason::Canceled
            );
            assert_eq!(received(ours, peer), b"undone");
        }
    }
}

#[test]
fn a_cancel_takes_one_match_all_matches_or_anything() {
    for mut rig in Rig::asynchronous() {
        let (ours, _peer) = socket_pair();
        for (number, user_data) in (0..).zip([1, 1, 1, 2, 3]) {
            rig.start(
                &Run {
                    user_data,
                    ..Run::new(number).file(&ours)
                },
                &build(listen),
            );
        }
        rig.submit(&[cancel(CancelBuilder::user_data(1))]);
        assert_eq!(rig.wait_for(2), [(1, -ECANCELED), (CANCEL, 0)]);
        rig.submit(&[cancel(CancelBuilder::user_data(1).all())]);
        assert_eq!(
            rig.wait_for(3),
            [(1, -ECANCELED), (1, -ECANCELED), (CANCEL, 2)]
        );
        rig.submit(&[
            raw(opcode::Timeout::new(&NEVER).build().user_data(4)),
            cancel(CancelBuilder::any()),
        ]);
        assert_eq!(
            rig.wait_for(4),
            [
                (2, -ECANCELED),
                (3, -ECANCELED),
                (4, -ECANCELED),
                (CANCEL, 3)
            ]
        );
    }
}

#[test]
fn a_cancel_is_not_caught_and_reports_progress() {
    let program = build(|b| {
        let again = b.here();
        b.try_step(
            R1,
            Step::Recv {
                file: 0.into(),
                buffer: Span::new(0, 8),
                flags: 0,
                all: true,
            },
            again,
        );
    });
    for mut rig in Rig::asynchronous() {
        let (ours, mut peer) = socket_pair();
        let run = Run::new(0).file(&ours);
        peer.write_all(b"abc").unwrap();
        rig.start(&run, &program);
        rig.until("three bytes have arrived", |rig| {
            rig.window.read(0, 3) == b"abc"
        });
        rig.submit(&[cancel(CancelBuilder::user_data(0))]);
        let (_, res) = rig.wait_for(2)[0];
        let failure = run.outcome(&rig.window, res).unwrap_err();
        assert_eq!(
            (failure.index, failure.reason, failure.detail),
            (1, Reason::Canceled, 3)
        );
    }
}

#[test]
fn a_link_timeout_cancels_a_run_or_is_canceled_by_it() {
    let timeout = |after| raw(opcode::LinkTimeout::new(after).build().user_data(1));
    for mut rig in Rig::all() {
        let (ours, _peer) = socket_pair();
        let run = Run::new(0).file(&ours);
        for body in ENDLESS {
            let program = rig.load(&build(body));
            for sqes in [
                vec![rig.head(&run, &program)],
                rig.chain(&run, &build(body)),
            ] {
                let linked = sqes.into_iter().map(|sqe| with_flags(sqe, Flags::IO_LINK));
                rig.submit(&Vec::from_iter(linked.chain([timeout(&SOON)])));
                let cqes = rig.wait_for(2);
                assert_eq!(cqes[0], (0, -ECANCELED));
                assert!(
                    [-libc::ETIME, -libc::EALREADY].contains(&cqes[1].1),
                    "{cqes:?}"
                );
            }
        }
        let quick = rig.load(&[nop(0)]);
        rig.submit(&[
            with_flags(rig.head(&run, &quick), Flags::IO_LINK),
            timeout(&NEVER),
        ]);
        assert_eq!(rig.wait_for(2), [(0, 0), (1, -ECANCELED)]);
    }
}

#[test]
fn the_deadline_ends_every_endless_run() {
    for mut rig in Rig::all() {
        for body in ENDLESS {
            let (ours, peer) = socket_pair();
            let (run, start) = (
                Run {
                    deadline_ns: 20 * MILLISECOND,
                    ..Run::new(0).file(&ours)
                },
                Instant::now(),
            );
            let program = build(|b| {
                arm(b, |b| say(b, "undone"));
                body(b);
            });
            let (_, reason, errno) = rig.run(&run, &program).failure();
            assert!(start.elapsed() >= Duration::from_nanos(run.deadline_ns));
            assert_eq!(
                (reason, errno, received(ours, peer)),
                (Reason::Deadline, libc::ETIME, b"undone".to_vec())
            );
        }
        let distant = Run {
            deadline_ns: u64::MAX,
            ..Run::new(0)
        };
        rig.run(&distant, &build(|b| sleep(b, MILLISECOND)))
            .unwrap();
    }
}

#[test]
fn a_step_that_times_out_keeps_its_bytes() {
    let program = build(|b| {
        let (step, target) = (
            Step::Read {
                file: 0.into(),
                buffer: Span::new(0, 8),
                offset: None,
                all: true,
            },
            b.label(),
        );
        b.push(Instruction::Step {
            step,
            timeout: Some(MILLISECOND.into()),
            dst: R1,
            catch: Some(Catch {
                progress: R2,
                target,
            }),
        });
        b.bind(target);
        b.exit(2);
    });
    for mut rig in Rig::all() {
        let (ours, mut peer) = socket_pair();
        peer.write_all(b"abc").unwrap();
        assert_eq!(
            rig.run(&Run::new(0).file(&ours), &program).values(),
            [-libc::ETIMEDOUT as u64, 3]
        );
        assert_eq!(rig.window.read(0, 3), b"abc");
    }
}

#[test]
fn a_timeout_ends_a_write_to_a_full_terminal() {
    let program = build(|b| {
        let step = Step::write_all(0, Span::new(0, Run::MEMORY_BYTES));
        let timeout = Some((20 * MILLISECOND).into());
        b.push(Instruction::Step {
            step,
            timeout,
            dst: R0,
            catch: None,
        });
    });
    for mut rig in Rig::all() {
        let (_master, terminal) = terminal_pair();
        let failure = rig.run(&patient(0).file(&terminal), &program).failure();
        assert_eq!(failure.2, libc::ETIMEDOUT);
    }
}

#[test]
fn closing_the_ring_releases_every_endless_run() {
    for body in ENDLESS {
        for mut rig in Rig::asynchronous() {
            let (ours, mut peer) = socket_pair();
            start_undoable(&mut rig, &Run::new(0).file(&ours), &mut peer, body);
            drop(rig);
            // Whether the undo block runs is not promised.
            assert!(b"undone".starts_with(&received(ours, peer)));
        }
    }
}

#[test]
fn the_end_of_the_submitting_thread_cancels_its_runs() {
    for body in ENDLESS {
        let (mut rig, (ours, mut peer)) = (Rig::new(Mode::Plain, 1), socket_pair());
        let run = Run::new(0).file(&ours);
        std::thread::scope(|scope| {
            scope
                .spawn(|| start_undoable(&mut rig, &run, &mut peer, body))
                .join()
                .unwrap()
        });
        assert_eq!(rig.finish(&run).failure().1, Reason::Canceled);
        assert!(b"undone".starts_with(&received(ours, peer)));
    }
}
