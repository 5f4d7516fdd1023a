//! The tour is held up in front of each of its steps in turn, and canceled there.

use crate::ledger::{Ledger, assert_idle};
use crate::tour::{Grounds, SOURCES, UNDONE};
use crate::*;
use io_uring::types::CancelBuilder;
use std::time::Duration;

/// A run sets this byte to 1 when it is about to be held up.
const ARRIVED: u32 = UNDONE + 1;

/// Each way to be held up: parked on a socket or a timer, computing, and asleep inside a step.
const STALLS: [Body; 7] = [
    listen,
    poll,
    sleep_long,
    spin,
    |b| {
        let top = b.here();
        b.step(R0, Step::write_all(0, Span::new(0, Run::MEMORY_BYTES)));
        b.jump(top);
    },
    |b| {
        // The tour's own connection may come first.
        let (top, file) = (b.here(), crate::tour::LISTENER.into());
        b.step(
            R0,
            Step::Accept {
                file,
                peer: 0.into(),
                slot: Some(500),
            },
        );
        b.jump(top);
    },
    |b| {
        let fifo = name_in(b, SOURCES, "fifo");
        b.step(R0, Step::open(fifo, libc::O_WRONLY as u32));
    },
];

/// Submits `sqes`, cancels their run once it has arrived, and returns its result.
fn cancel_on_arrival(rig: &mut Rig, sqes: &[Sqe]) -> i32 {
    if !rig.blocking {
        rig.submit(sqes);
        rig.until("the run is held up", |rig| {
            rig.window.read(ARRIVED as usize, 1) == [1]
        });
        rig.submit(&[cancel(CancelBuilder::user_data(0))]);
        let cqes = rig.wait_for(2);
        assert_eq!((cqes[0].0, cqes[1].0), (0, CANCEL));
        return cqes[0].1;
    }
    rig.push(sqes);
    let (ring, window) = (&rig.ring, &rig.window);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let start = std::time::Instant::now();
            while window.read(ARRIVED as usize, 1) != [1] {
                assert!(start.elapsed() < PATIENCE, "the run did not arrive");
                std::thread::sleep(Duration::from_millis(1));
            }
            ring.submitter()
                .register_sync_cancel(None, CancelBuilder::user_data(0))
                .unwrap();
        });
        ring.submit().unwrap();
    });
    rig.wait_for(1)[0].1
}

#[test]
fn a_cancel_at_every_step_gives_one_cqe_and_leaks_nothing() {
    let _alone = alone();
    let grounds = Grounds::new();
    let ledger = Ledger::open();
    // No other thread can cancel a blocking run on a ring that has a single issuer.
    let blocking = std::iter::once_with(|| Rig::new_blocking(Mode::Plain, 1));
    for (mode, mut rig) in Rig::asynchronous().chain(blocking).enumerate() {
        for step in 0..=grounds.count_steps() {
            let tour = grounds.tour(step, |b| {
                b.mov(R1, 1);
                b.store(Type::U8, ARRIVED, R1);
                STALLS[(step + mode) % STALLS.len()](b);
            });
            let (visit, program) = (grounds.visit(), rig.load(&tour));
            rig.window.write(UNDONE as usize, &[0, 0]);
            let head = rig.head(&visit.run, &program);
            let res = cancel_on_arrival(&mut rig, &[head]);
            let (_, reason, errno) = visit.run.outcome(&rig.window, res).failure();
            let undone = rig.window.read(UNDONE as usize, 1) == [1];
            assert_eq!(
                (reason, errno, undone),
                (Reason::Canceled, libc::ECANCELED, true),
                "at step {step}"
            );
            assert_idle(&rig);
        }
    }
    ledger.close(&grounds.source());
}
