//! Ten thousand runs.

use crate::*;
use io_uring::types::CancelBuilder;
use std::time::{Duration, Instant};

const RUNS: u64 = 10_000;

#[test]
fn under_sqpoll_runs_need_no_syscall() {
    const BATCH: u64 = 100;
    let (mut rig, file) = (
        Rig::new(Mode::SqPoll(60_000), BATCH as u32),
        file_with(&pattern(100)),
    );
    let program = rig.load(&build(|b| {
        b.step(R0, Step::read_at(0, Span::new(R1, 1), R1));
        b.load(Type::U8, R1, R1);
        b.exit(1);
    }));
    rig.assert_quiet();
    // Nothing below enters the ring: it only touches the shared queues.
    let start = Instant::now();
    for _ in 0..scaled(RUNS) / BATCH {
        let runs =
            Vec::from_iter((0..BATCH).map(|number| Run::new(number).value(number).file(&file)));
        rig.push(&Vec::from_iter(
            runs.iter().map(|run| rig.head(run, &program)),
        ));
        while rig.ring.completion().len() < runs.len() {
            assert!(
                start.elapsed() < Duration::from_secs(600),
                "the poller has stopped"
            );
            std::hint::spin_loop();
        }
        for cqe in rig.ring.completion() {
            let run = &runs[cqe.user_data() as usize];
            assert_eq!(
                run.outcome(&rig.window, cqe.result()).values(),
                [run.user_data + 1]
            );
        }
    }
}

#[test]
fn parked_runs_need_no_worker_and_are_all_canceled() {
    let runs = scaled(RUNS);
    allow_files(FILES);
    let mut rig = Rig::new(Mode::Plain, runs as u32 + 1);
    let program = rig.load(&build(listen));
    // Each end of a pair is the other's silent peer.
    let mut sockets =
        Vec::from_iter((0..runs / 2).flat_map(|_| <[_; 2]>::from(UnixStream::pair().unwrap())));
    let heads = Vec::from_iter(
        (0..)
            .zip(&sockets)
            .map(|(number, socket)| rig.head(&Run::new(number).file(socket), &program)),
    );
    heads.chunks(250).for_each(|heads| rig.submit(heads));
    rig.assert_quiet();

    sockets[1].write_all(b"x").unwrap();
    assert_eq!((rig.wait_for(1), workers()), (vec![(0, 0)], 0));

    rig.submit(&[raw(opcode::AsyncCancel2::new(CancelBuilder::any())
        .build()
        .user_data(runs))]);
    let canceled = (1..runs).map(|number| (number, -ECANCELED));
    assert_eq!(
        rig.wait_for(runs as usize),
        Vec::from_iter(canceled.chain([(runs, runs as i32 - 1)]))
    );
    assert_eq!(workers(), 0);
}
