//! Rings under each executor, and from many threads.

use std::io::Write;
use std::os::unix::net::UnixStream;
use std::pin::pin;
use std::sync::{Arc, LazyLock, mpsc};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use cosy::build::{AluOp, Span, Step, Type};
use cosy::{Arguments, Engine, ErrorKind, Program, Ring, Shared, TokioUringFile};

use crate::kit::*;
use crate::support::{Way, async_runners, engines, in_own_process, poll_once, rings, runners_with};

/// Doubles its argument after a wait.
static DOUBLE: LazyLock<Program> = LazyLock::new(|| {
    program(|b| {
        b.step(NONE, sleep(Duration::from_micros(100)));
        b.alu(AluOp::Mul, Type::U64, R1, R1, 2);
        b.exit(1);
    })
});

fn double(value: u64) -> cosy::Compound<'static, u64> {
    call(&DOUBLE, Arguments::new().value(value))
}

#[test]
fn runs_are_spawned_on_four_tokio_workers() {
    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    let runtime = runtime.worker_threads(4).enable_all().build().unwrap();
    for &engine in engines() {
        let ring = Ring::builder().engine(engine).threads(2).build().unwrap();
        let spawn = |number: u64| {
            let ring = ring.clone();
            runtime.spawn(async move {
                let (ours, peer) = tokio::net::UnixStream::pair().unwrap();
                let mut bytes = [0; 8];
                let read = ring.run(call(&READ, with(&ours).bytes_mut(&mut bytes)));
                let write = async {
                    let doubled = ring.run(double(number)).await.unwrap();
                    peer.writable().await.unwrap();
                    peer.try_write(&doubled.to_ne_bytes()).unwrap();
                };
                assert_eq!(futures_util::future::join(read, write).await.0.unwrap(), 8);
                u64::from_ne_bytes(bytes)
            })
        };
        for (number, task) in (0..).zip((0..100).map(spawn).collect::<Vec<_>>()) {
            assert_eq!(runtime.block_on(task).unwrap(), 2 * number);
        }
    }
}

#[test]
fn tokio_urings_files_and_sockets_are_arguments() {
    let source = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&source, b"from a file").unwrap();
    for &engine in engines() {
        tokio_uring::start(async {
            let ring = Ring::builder().engine(engine).build_local().unwrap();
            let file = tokio_uring::fs::File::open(&source).await.unwrap();
            let (ours, peer) = tcp_pair();
            let [ours, peer] = [ours, peer].map(tokio_uring::net::TcpStream::from_std);
            let reader = tokio_uring::spawn(async move { peer.read(vec![0; 64]).await });
            let arguments = Arguments::new().file(file.as_fd()).file(ours.as_fd());
            ring.run(call(&COPY, arguments)).await.unwrap();
            let (count, bytes) = reader.await.unwrap();
            assert_eq!(&bytes[..count.unwrap()], b"from a file");
        });
    }
}

#[test]
fn a_local_rings_task_is_woken_by_its_latest_waker() {
    struct Bell(mpsc::Sender<()>);
    impl Wake for Bell {
        fn wake(self: Arc<Self>) {
            _ = self.0.send(());
        }
    }
    let fsync = program(|b| {
        b.step(
            NONE,
            Step::Fsync {
                file: 0.into(),
                data_only: false,
            },
        );
        b.exit(0);
    });
    let (file, patience) = (file_of(b"x"), Duration::from_secs(10));
    // The fd is never readable, so only a worker or a lease can wake the task.
    let builder = Ring::builder().engine(Engine::Syscall);
    let (ring, task) = builder.build_local_on(Ok, |_, _| Poll::Pending).unwrap();
    let (mut task, idle) = (pin!(task), &mut Context::from_waker(Waker::noop()));
    let mut poll_anew = || {
        let (sender, rung) = mpsc::channel();
        let waker = Arc::new(Bell(sender)).into();
        assert!(
            task.as_mut()
                .poll(&mut Context::from_waker(&waker))
                .is_pending()
        );
        rung
    };
    poll_anew();

    let Poll::Ready(Ok(lease)) = pin!(ring.lease(4096)).poll(idle) else {
        panic!("the pool is unused");
    };
    let rung = poll_anew();
    drop(lease);
    rung.try_recv().expect("the lease wakes the task");

    for _ in 0..8 {
        let mut run = pin!(ring.run(call(&fsync, with(&file))));
        while run.as_mut().poll(idle).map(Result::unwrap).is_pending() {
            let rung = poll_anew();
            if run.as_mut().poll(idle).map(Result::unwrap).is_ready() {
                break;
            }
            rung.recv_timeout(patience)
                .expect("the worker wakes the task");
        }
    }
}

#[test]
fn a_local_ring_closes_when_its_fd_cannot_be_watched() {
    let broken = |_: &_, _: &mut Context<'_>| Poll::Ready(Err(std::io::Error::other("broken")));
    let (ring, task) = Ring::builder().build_local_on(Ok, broken).unwrap();
    let (mut task, idle) = (pin!(task), &mut Context::from_waker(Waker::noop()));
    assert!(task.as_mut().poll(idle).is_ready());
    let result = pin!(ring.run(double(1))).poll(idle);
    assert!(matches!(result, Poll::Ready(Err(error)) if error.kind() == ErrorKind::Unavailable));
}

/// A thousand runs at once, each of which reads its own eight bytes of one file.
fn read_a_thousand(builder: cosy::RingBuilder, ways: &[Way]) {
    let numbers: Vec<u8> = (0..1000u64).flat_map(u64::to_ne_bytes).collect();
    let file = Shared::new(file_of(&numbers));
    let read = program(|b| {
        let space = b.reserve(8, 8).addr;
        b.step(NONE, Step::read_at(0, Span::new(space, 8), R2));
        b.load(Type::U64, R1, space);
        b.exit(1);
    });
    for runner in runners_with(builder, ways) {
        let reads = (0..1000).map(|number| call(&read, with(&file).value(8 * number)));
        assert!(
            runner
                .run_all(reads.collect())
                .into_iter()
                .map(Result::unwrap)
                .eq(0..1000)
        );
        let results = runner.run_all((0..100).map(double).collect());
        assert!(
            results
                .into_iter()
                .map(Result::unwrap)
                .eq((0..200).step_by(2))
        );
    }
}

#[test]
fn a_thousand_runs_pass_through_a_queue_of_four() {
    read_a_thousand(
        Ring::builder().queue_depth(4),
        &[Way::Batch, Way::Async, Way::Local],
    );
}

#[test]
fn runs_complete_under_a_pinned_sqpoll_thread() {
    let cpu = rustix::thread::sched_getcpu() as u32;
    let builder = Ring::builder()
        .sqpoll(Duration::from_millis(1))
        .sqpoll_cpu(cpu);
    read_a_thousand(
        builder,
        &[Way::Blocking, Way::Batch, Way::Async, Way::Local],
    );
}

#[test]
fn threads_block_on_one_ring_at_the_same_time() {
    let write = one_step(Step::write_all(0, buffer()));
    for ring in rings() {
        let (ours, peer) = UnixStream::pair().unwrap();
        std::thread::scope(|scope| {
            let read = || {
                ring.run_blocking(call(&READ, with(&ours).bytes(b"x")))
                    .unwrap()
            };
            let readers = [scope.spawn(read), scope.spawn(read), scope.spawn(read)];
            std::thread::sleep(SHORT);
            ring.run_blocking(call(&write, with(&peer).bytes(b"abc")))
                .unwrap();
            assert_eq!(readers.map(|reader| reader.join().unwrap()), [1; 3]);
        });
    }
}

#[test]
fn a_batch_keeps_to_its_number_in_flight_and_may_use_the_ring() {
    for ring in rings() {
        let (taken, mut results) = (std::cell::Cell::new(0), Vec::new());
        let compounds = (0..50)
            .map(double)
            .inspect(|_| taken.update(|count| count + 1));
        let each = |position, result: Result<u64, _>| {
            assert!(taken.get() - results.len() <= 4);
            results.push((
                position,
                ring.run_blocking(double(result.unwrap())).unwrap(),
            ));
        };
        ring.run_batch(compounds, 4, each).unwrap();
        results.sort();
        assert!(results.into_iter().eq((0..50).map(|n| (n, 4 * n as u64))));
    }
}

#[test]
fn a_batch_mixes_programs_and_sizes_in_a_pool_that_holds_few() {
    // Each gives the last byte of its argument, plus its own number.
    let programs = [0, 1000].map(|number| {
        program(|b| {
            b.alu(AluOp::Add, Type::U64, R1, R1, R2);
            b.load(Type::U8, R1, R1 + -1);
            b.alu(AluOp::Add, Type::U64, R1, R1, number);
            b.exit(1);
        })
    });
    let lens = [8, 8, 8, 1, 512, 512, 8, 4096, 30_000, 30_000, 30_000].into_iter();
    let make = |(byte, len)| (usize::from(byte % 7 > 3), vec![byte; len]);
    let calls = Vec::from_iter((0..=u8::MAX).zip(lens.cycle()).map(make));
    for &engine in engines() {
        let ring = Ring::builder().engine(engine).pool_bytes(64 << 10);
        let compounds = calls
            .iter()
            .map(|(which, bytes)| call(&programs[*which], Arguments::new().bytes(bytes)));
        let mut results = vec![None; calls.len()];
        let each = |position: usize, result: Result<u64, _>| results[position] = result.ok();
        ring.build().unwrap().run_batch(compounds, 8, each).unwrap();
        let expected =
            |(which, bytes): &(usize, Vec<u8>)| Some(*which as u64 * 1000 + u64::from(bytes[0]));
        assert_eq!(
            results,
            Vec::from_iter(calls.iter().map(expected)),
            "{engine}"
        );
    }
}

#[test]
fn a_task_whose_runs_never_wait_lets_other_tasks_run() {
    let nop = one_step(Step::Nop);
    for runner in async_runners() {
        runner.block_on(async {
            let other = tokio::task::spawn_local(async {});
            for _ in 0..1000 {
                runner.start(call(&nop, Arguments::new())).await.unwrap();
            }
            assert!(other.is_finished());
        });
    }
}

#[test]
fn a_local_ring_whose_runtime_is_gone_says_so() {
    for &engine in engines() {
        let (ours, mut peer) = UnixStream::pair().unwrap();
        let runtime = tokio_uring::Runtime::new(&tokio_uring::builder()).unwrap();
        let ring =
            runtime.block_on(async { Ring::builder().engine(engine).build_local().unwrap() });
        let mut run = ring.run(call(&READ, with(&ours).bytes(b"x")));
        assert!(poll_once(&mut run).is_pending());
        drop(runtime);
        peer.write_all(b"y").unwrap();
        let kind = |run| {
            crate::support::block_on::<cosy::LocalRun<'_, u64>>(run)
                .unwrap_err()
                .kind()
        };
        assert_eq!(
            [run, ring.run(double(1))].map(kind),
            [ErrorKind::Canceled, ErrorKind::Unavailable]
        );
    }
}

#[test]
fn the_runs_of_many_tasks_are_submitted_together() {
    in_own_process(|| {
        let (ours, mut peer) = UnixStream::pair().unwrap();
        let ours = Shared::new(ours);
        let read_all = one_step(recv(buffer(), 0, true));
        let runners = runners_with(Ring::builder(), &[Way::Local]);
        for runner in runners.filter(|runner| runner.engine() != Engine::Syscall) {
            peer.write_all(&[0; 32 * 4]).unwrap();
            let start = |_| runner.start(call(&read_all, with(&ours).bytes(b"1234")));
            let mut runs: Vec<_> = (0..32).map(start).collect();
            assert!(runs.iter_mut().all(|run| poll_once(run).is_pending()));
            assert_eq!(["SqTail", "SqHead"].map(ring_counter), [32, 0]);
            let counts = runner.block_on(futures_util::future::try_join_all(runs));
            assert_eq!(counts.unwrap(), [4; 32]);
        }
    });
}

#[test]
fn a_step_that_blocks_holds_up_no_async_thread() {
    let open = one_step(Step::open(path(), libc::O_WRONLY as u32));
    let folder = tempfile::tempdir().unwrap();
    let fifo = folder.path().join("fifo");
    rustix::fs::mkfifoat(rustix::fs::CWD, &fifo, rustix::fs::Mode::RWXU).unwrap();
    for runner in async_runners() {
        let mut blocked = runner.start(call(&open, with_path(&fifo)));
        for number in 0..10 {
            assert!(poll_once(&mut blocked).is_pending());
            assert_eq!(runner.run(double(number)).unwrap(), 2 * number);
        }
        let _reader = std::fs::File::options()
            .read(true)
            .write(true)
            .open(&fifo)
            .unwrap();
        runner.block_on(blocked).unwrap();
    }
}
