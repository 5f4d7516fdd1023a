//! Cancels and deadlines that meet a run on a worker or on its way to one, and runs that can have none.

use crate::*;
use io_uring::types::CancelBuilder;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::OpenOptionsExt;

#[test]
fn nothing_is_taken_once_a_cancel_has_been_issued() {
    let program = build(|b| {
        fsync(b, 1);
        b.mov(R1, 1);
        let top = b.here();
        listen(b);
        b.store(Type::U8, 8, R1);
        b.jump(top);
    });
    let (mut rig, file) = (Rig::new(Mode::Plain, 1), file_with(b""));
    let program = rig.load(&program);
    for round in 0..scaled(30) + 2 {
        let (pipe, stream) = (std::io::pipe().unwrap(), socket_pair());
        let (reader, writer): (OwnedFd, OwnedFd) = match round % 2 {
            0 => (stream.0.into(), stream.1.into()),
            _ => (pipe.0.into(), pipe.1.into()),
        };
        assert_eq!(rustix::io::write(&writer, &[0; 60_000]), Ok(60_000));
        rig.window.write(8, &[0]);
        rig.submit(&[rig.head(&Run::new(0).file(&reader).file(&file), &program)]);
        rig.until("the run is taking bytes", |rig| {
            rig.window.read(8, 1) == [1]
        });
        rig.push(&[cancel(CancelBuilder::user_data(0))]);
        rig.ring.submit().unwrap();
        let left = rustix::io::ioctl_fionread(&reader);
        assert_eq!(rig.wait_for(2)[0], (0, -ECANCELED));
        assert_eq!(rustix::io::ioctl_fionread(&reader), left, "round {round}");
    }
}

/// A ring whose only worker is kept by run 9 until the ring is closed.
fn ring_without_a_free_worker(fifo: &Fifo) -> Rig {
    let mut rig = Rig::new(Mode::Plain, 10);
    let submitter = rig.ring.submitter();
    submitter.register_iowq_max_workers(&mut [1, 1]).unwrap();
    rig.start(&Run::new(9), &build(|b| fifo.open(b, libc::O_WRONLY)));
    rig
}

#[test]
fn a_cancel_or_a_deadline_ends_the_wait_for_a_worker() {
    let (fifo, file) = (Fifo::new(), file_with(b""));
    let mut rig = ring_without_a_free_worker(&fifo);
    let program = build(|b| {
        arm(b, |b| say(b, "undone"));
        // The run's timer is then set for less than its deadline.
        let (step, timeout) = (
            Step::read(0, Span::new(0, 1)),
            Some((20 * MILLISECOND).into()),
        );
        #[rustfmt::skip]
        b.push(Instruction::Step { step, timeout, dst: R0, catch: None });
        fsync(b, 1);
    });
    for (deadline_ns, reason) in [(0, Reason::Canceled), (500 * MILLISECOND, Reason::Deadline)] {
        let (ours, mut peer) = socket_pair();
        let run = Run {
            deadline_ns,
            ..Run::new(0).file(&ours).file(&file)
        };
        let loaded = rig.load(&program);
        rig.window.write(8, b"x");
        let byte = rig.window.pointer(8, 1);
        let send = opcode::Send::new(io_uring::types::Fd(peer.as_raw_fd()), byte, 1);
        let send = with_flags(raw(send.build()), Flags::SKIP_SUCCESS);
        rig.submit(&[rig.head(&run, &loaded), send]);
        if reason == Reason::Canceled {
            rig.until("the run is queued", |rig| {
                rig.counter("CosyWorkerMoves") == 2
            });
            rig.submit(&[cancel(CancelBuilder::user_data(0))]);
            assert_eq!(rig.wait(), (CANCEL, 0));
        }
        assert_eq!(rig.finish(&run).failure().1, reason);
        assert_eq!(peer.read(&mut [0; 8]).unwrap(), "undone".len());
    }
}

#[test]
fn an_undo_block_that_gets_no_worker_runs_in_the_submitting_thread() {
    let (fifo, temporary) = (Fifo::new(), tempfile::NamedTempFile::new().unwrap());
    let mut rig = ring_without_a_free_worker(&fifo);
    let program = build(|b| {
        let path = Path::new(b.data(temporary.path().as_os_str().as_encoded_bytes()));
        let directory = false;
        arm(b, |b| b.step(R0, Step::Unlink { path, directory }));
        fsync(b, 0);
    });
    rig.start(&Run::new(0).file(&temporary), &program);
    rig.submit(&[cancel(CancelBuilder::user_data(0))]);
    assert_eq!(rig.wait_for(2), [(0, -ECANCELED), (CANCEL, 0)]);
    assert!(!temporary.path().exists());
}

#[test]
fn a_process_that_may_start_no_thread_runs_everything() {
    in_own_process(|| {
        set_limit(rustix::process::Resource::Nproc, 0);
        for mut rig in Rig::asynchronous() {
            check_without_workers(&mut rig);
        }
        // An open stays open for long enough that the other end finds it.
        let (mut rig, fifo) = (Rig::new(Mode::Plain, 1), Fifo::new());
        let program = build(|b| fifo.open(b, libc::O_RDONLY));
        let mut writer = File::options();
        writer.write(true).custom_flags(libc::O_NONBLOCK);
        std::thread::scope(|scope| {
            scope.spawn(|| {
                for _ in 0..2000 {
                    std::thread::sleep(std::time::Duration::from_millis(23));
                    if writer.open(fifo.path()).is_ok() {
                        return;
                    }
                }
            });
            rig.run(&patient(0), &program).unwrap();
        });
        assert_eq!(workers(), 0);
    });
}
