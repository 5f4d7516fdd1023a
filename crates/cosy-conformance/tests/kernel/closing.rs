//! When a run's files are closed, and who waits for that.
//!
//! Each test has a process of its own, since a child of another test holds copies of all fds for a moment.

use crate::*;
use io_uring::types::CancelBuilder;
use rustix::fs::{FlockOperation, flock};
use rustix::net::{AddressFamily, SocketType, sockopt};
use std::net::{TcpListener, TcpStream};
use std::time::Duration;

/// Starts run 0, whose last close of a socket lingers until the peer that this returns has read all.
fn start_lingering(rig: &mut Rig, accepts: bool, closes: bool) -> TcpStream {
    let (gate, mut opener) = socket_pair();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    sockopt::set_socket_linger(&listener, Some(Duration::from_secs(60))).unwrap();
    sockopt::set_socket_send_buffer_size(&listener, 200 << 10).unwrap();
    let peer = rustix::net::socket(AddressFamily::INET, SocketType::STREAM, None).unwrap();
    sockopt::set_socket_recv_buffer_size(&peer, 16 << 10).unwrap();
    rustix::net::connect(&peer, &listener.local_addr().unwrap()).unwrap();
    let program = build(|b| {
        b.step(R0, Step::read(1, Span::new(0, 1)));
        if accepts {
            b.step(R1, accept());
        }
        let (file, buffer) = (R1.into(), Span::new(0, Run::MEMORY_BYTES));
        let flags = libc::MSG_DONTWAIT as u32;
        #[rustfmt::skip]
        b.step(R0, Step::Send { file, buffer, flags, all: false, zero_copy: false });
        if closes {
            b.step(R0, Step::Close { file });
        }
    });
    if accepts {
        rig.start(&Run::new(0).file(&listener).file(&gate), &program);
    } else {
        let socket = listener.accept().unwrap().0;
        rig.start(&Run::new(0).file(&socket).file(&gate), &program);
    }
    let moves = rig.counter("CosyWorkerMoves");
    opener.write_all(b"x").unwrap();
    rig.until("the run closes or has ended", |rig| {
        rig.counter("CosyWorkerMoves") > moves || rig.counter("CosyActive") == 0
    });
    peer.into()
}

const WAYS: [(bool, bool); 4] = [(false, false), (false, true), (true, false), (true, true)];

#[test]
fn a_lingering_close_holds_up_only_its_own_run() {
    in_own_process(|| {
        for mut rig in Rig::asynchronous() {
            for (accepts, closes) in WAYS {
                let mut peer = start_lingering(&mut rig, accepts, closes);
                rig.run(&Run::new(1), &build(|b| sleep(b, MILLISECOND)))
                    .unwrap();
                assert!(peer.read_to_end(&mut Vec::new()).unwrap() > 0);
                rig.finish(&Run::new(0)).unwrap();
            }
        }
    });
}

#[test]
fn a_cancel_ends_a_lingering_close_and_the_data_still_arrives() {
    in_own_process(|| {
        let mut rig = Rig::new(Mode::Plain, 1);
        for (accepts, closes) in WAYS {
            let mut peer = start_lingering(&mut rig, accepts, closes);
            let start = std::time::Instant::now();
            rig.submit(&[cancel(CancelBuilder::user_data(0))]);
            let cqes = rig.wait_for(2);
            assert!(cqes[1].1 != -libc::ENOENT && start.elapsed().as_secs() < 50);
            assert!(peer.read_to_end(&mut Vec::new()).unwrap() > 0);
        }
    });
}

/// Gives what a receive on slot 0 finds at once.
fn look(b: &mut Builder) {
    b.step(R1, recv(Span::new(0, 1), libc::MSG_DONTWAIT, false));
    b.exit(1);
}

#[test]
fn a_close_has_happened_by_the_next_step() {
    in_own_process(|| {
        let program = build(|b| {
            b.step(R0, Step::read(2, Span::new(0, 1)));
            b.step(R0, Step::Close { file: 1.into() });
            look(b);
        });
        for mut rig in Rig::asynchronous() {
            let ((ours, peer), (gate, mut opener)) = (socket_pair(), socket_pair());
            let run = Run::new(0).file(&peer).file(&ours).file(&gate);
            rig.start(&run, &program);
            drop(ours);
            opener.write_all(b"x").unwrap();
            assert_eq!(rig.finish(&run).values(), [0]);
        }
    });
}

#[test]
fn a_runs_files_are_closed_before_the_next_run_goes_on() {
    in_own_process(|| {
        // This ring resumes both runs in one go.
        let mut rig = Rig::new(Mode::DeferTaskrun, 2);
        let ((ours, peer), (gate, mut opener)) = (socket_pair(), socket_pair());
        rig.start(&Run::new(0).file(&gate).file(&ours), &build(listen));
        let looker = build(|b| (b.step(R0, Step::read(1, Span::new(0, 1))), look(b)).1);
        rig.start(&Run::new(1).file(&peer).file(&gate), &looker);
        drop(ours);
        (0..2).for_each(|_| opener.write_all(b"x").unwrap());
        assert_eq!(rig.wait_for(2), [(0, 0), (1, 0)]);
    });
}

#[test]
fn a_lock_is_free_when_the_cqe_is_seen() {
    in_own_process(|| {
        let (other, (gate, mut opener)) = (tempfile::NamedTempFile::new().unwrap(), socket_pair());
        let mut rig = Rig::new(Mode::SqPoll(1), 1);
        for write in [false, true].repeat(10) {
            let file = File::options().read(true).write(write).open(&other);
            let file = file.unwrap();
            flock(&file, FlockOperation::LockExclusive).unwrap();
            rig.start(&Run::new(0).file(&gate).file(&file), &build(listen));
            drop(file);
            opener.write_all(b"x").unwrap();
            assert_eq!(rig.wait(), (0, 0));
            flock(&other, FlockOperation::NonBlockingLockExclusive).unwrap();
            flock(&other, FlockOperation::Unlock).unwrap();
        }
    });
}

#[test]
fn a_pipe_whose_lock_is_kept_holds_up_neither_a_cancel_nor_other_runs() {
    in_own_process(|| {
        let (mut rig, file) = (Rig::new(Mode::Plain, 3), file_with(b""));
        let ((reader, mut writer), (full, mut drain)) = (std::io::pipe().unwrap(), socket_pair());
        let (gate, mut opener) = socket_pair();
        while rustix::net::send(&full, &[0; 4096], rustix::net::SendFlags::DONTWAIT).is_ok() {}
        writer.write_all(b"x").unwrap();
        rig.start(&Run::new(0).file(&gate).file(&writer), &build(listen));
        drop(writer);
        std::thread::scope(|scope| {
            let (tell, told) = std::sync::mpsc::channel();
            let (reader, full) = (&reader, &full);
            scope.spawn(move || {
                tell.send(rustix::thread::gettid().as_raw_nonzero())
                    .unwrap();
                let flags = rustix::pipe::SpliceFlags::empty();
                rustix::pipe::splice(reader, None, full, None, 1, flags).unwrap();
            });
            let syscall = format!("/proc/self/task/{}/syscall", told.recv().unwrap());
            rig.until("the splice sleeps", |_| {
                let text = std::fs::read_to_string(&syscall).unwrap();
                text.starts_with(&format!("{} ", libc::SYS_splice))
            });
            let reads = build(|b| (fsync(b, 1), listen(b)).1);
            rig.start(&Run::new(1).file(reader).file(&file), &reads);
            opener.write_all(b"x").unwrap();
            let sleeps = build(|b| sleep(b, 50 * MILLISECOND));
            rig.run(&Run::new(2), &sleeps).unwrap();
            rig.submit(&[cancel(CancelBuilder::user_data(1))]);
            let mut cqes = vec![rig.wait()];
            drain.set_nonblocking(true).unwrap();
            drain.read_to_end(&mut Vec::new()).unwrap_err();
            cqes.extend(rig.wait_for(2));
            assert!(cqes.contains(&(0, 0)), "{cqes:?}");
        });
    });
}
