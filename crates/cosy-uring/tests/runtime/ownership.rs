//! What safe code can do to a run's arguments and to its process.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::net::UnixStream;

use cosy::build::Step;
use cosy::{Arguments, ErrorKind, Ring, Shared};
use rustix::fs::{FlockOperation, fcntl_lock};
use rustix::io::ioctl_fionread;
use rustix::process::{Pid, WaitOptions, waitpid};

use crate::allocation::allocations;
use crate::kit::*;
use crate::support::{
    async_runners, block_on, in_own_process, open_fds, poll_once, rings, runners,
};

#[test]
fn a_dropped_or_forgotten_recv_writes_to_no_memory_of_the_caller() {
    let read_all = one_step(recv(buffer(), 0, true));
    for (forget, drop_runtime) in [(false, false), (true, false), (false, true), (true, true)] {
        for runner in async_runners() {
            let (ours, mut peer) = UnixStream::pair().unwrap();
            let mut canary = vec![0; 4096];
            let mut run = runner.start(call(&read_all, with(&ours).bytes_mut(&mut canary)));
            assert!(poll_once(&mut run).is_pending());
            runner.block_on(tokio::task::yield_now());
            match forget {
                true => std::mem::forget(run),
                false => drop(run),
            }
            canary.fill(0x55);
            let runner = Some(runner).filter(|_| !drop_runtime);
            peer.write_all(&[0xEE; 4096]).unwrap();
            match runner {
                Some(runner) if forget => runner.wait_until(|| ioctl_fionread(&ours).unwrap() == 0),
                Some(runner) => {
                    runner.block_on(async { tokio::time::sleep(SHORT).await });
                    assert_eq!(ioctl_fionread(&ours).unwrap(), 4096);
                }
                None => assert_eq!(ioctl_fionread(&ours).unwrap(), 4096),
            }
            assert_eq!(canary, [0x55; 4096]);
        }
    }
}

#[test]
fn a_reused_fd_number_is_not_written_to() {
    in_own_process(|| {
        for runner in async_runners() {
            let (ours, mut peer) = UnixStream::pair().unwrap();
            let (first, second) = (file_of(b""), file_of(b""));
            let mut argument = first.as_fd().try_clone_to_owned().unwrap();
            let mut run = runner.start(call(&COPY, with(&ours).file(argument.as_fd())));
            assert!(poll_once(&mut run).is_pending());
            std::mem::forget(run);
            rustix::io::dup2(&second, &mut argument).unwrap();
            peer.write_all(b"secret").unwrap();
            runner.wait_until(|| content_of(&first) == b"secret");
            assert_eq!(content_of(&second), b"");
        }
    });
}

#[test]
fn a_shared_file_is_closed_when_its_last_run_ends() {
    in_own_process(|| {
        for runner in async_runners() {
            let ((input, mut feed), (output, mut drain)) =
                (UnixStream::pair().unwrap(), UnixStream::pair().unwrap());
            runner
                .run(call(&READ, with(&file_of(b"")).bytes(b"")))
                .unwrap();
            runner
                .run(call(&COPY, with(&file_of(b"")).owned_file(file_of(b""))))
                .unwrap();
            let (input, before) = (Shared::new(input), open_fds());
            let run = runner.start(call(&COPY, with(&*input).owned_file(output)));
            runner.block_on(run.detach()).unwrap();
            drop(input);
            assert_eq!(open_fds(), before, "neither duplicated nor closed");
            feed.write_all(b"last words").unwrap();
            feed.shutdown(std::net::Shutdown::Write).unwrap();
            runner.wait_until(|| open_fds() == before - 2);
            assert_eq!(std::io::read_to_string(&mut drain).unwrap(), "last words");
        }
    });
}

#[test]
fn a_file_that_is_shared_twice_stays_open_for_both() {
    let (ours, mut peer) = UnixStream::pair().unwrap();
    let ours = std::sync::Arc::new(ours);
    let (first, second) = (Shared::new(ours.clone()), Shared::new(ours));
    drop(first);
    (&**second.clone()).write_all(b"x").unwrap();
    drop(second);
    assert_eq!(peer.read_to_end(&mut Vec::new()).unwrap(), 1);
}

/// An open file description's lock conflicts with the POSIX locks of its own process too.
fn is_locked(file: &File) -> bool {
    let (l_type, l_whence) = (libc::F_WRLCK as _, libc::SEEK_SET as _);
    let mut query = libc::flock {
        l_type,
        l_whence,
        l_start: 0,
        l_len: 0,
        l_pid: 0,
    };
    // SAFETY: the call takes one `struct flock`.
    let result = unsafe { libc::fcntl(file.as_raw_fd(), libc::F_OFD_GETLK, &raw mut query) };
    assert_eq!(result, 0);
    query.l_type != libc::F_UNLCK as _
}

#[test]
fn a_run_leaves_the_callers_posix_locks_alone() {
    in_own_process(|| {
        let write = program(|b| {
            b.step(NONE, Step::write_all(0, buffer()));
            b.step(NONE, sleep(SHORT / 100));
            b.step(NONE, Step::Close { file: 0.into() });
        });
        for runner in runners() {
            let file = file_of(b"");
            let write = || runner.run(call(&write, with(&file).bytes(b"x"))).unwrap();
            write();
            let before = open_fds();
            fcntl_lock(&file, FlockOperation::LockExclusive).unwrap();
            (0..20).for_each(|_| _ = write());
            assert!(is_locked(&file));
            assert_eq!(open_fds(), before);
            fcntl_lock(&file, FlockOperation::Unlock).unwrap();
            write();
            assert_eq!(open_fds(), before);
        }
    });
}

#[test]
fn a_run_finishes_after_the_thread_that_started_it_has_exited() {
    for ring in rings() {
        let (ours, mut peer) = UnixStream::pair().unwrap();
        let mut run = ring.run(call(&READ, with(&ours).bytes(&[0; 8])));
        std::thread::scope(|scope| {
            scope
                .spawn(|| assert!(poll_once(&mut run).is_pending()))
                .join()
                .unwrap()
        });
        peer.write_all(b"abc").unwrap();
        assert_eq!(block_on(run).unwrap(), 3);
    }
}

fn assert_succeeds(child: libc::pid_t) {
    let waited = waitpid(Pid::from_raw(child), WaitOptions::empty());
    assert_eq!(waited.unwrap().unwrap().1.exit_status(), Some(0));
}

#[test]
fn a_child_that_is_forked_during_a_batch_leaves_it_to_the_parent() {
    in_own_process(|| {
        let nop = one_step(Step::Nop);
        for ring in rings() {
            let ((ours, mut peer), mut child) = (UnixStream::pair().unwrap(), -1);
            let runs = [
                call(&READ, with(&ours).bytes(b"x")),
                call(&nop, Arguments::new()),
            ];
            let batch = ring.run_batch(runs, 2, |position, result| {
                assert!(result.is_ok());
                if position == 1 {
                    // SAFETY: the child only uses this crate and the allocator, and then exits.
                    child = unsafe { libc::fork() };
                    if child == 0 {
                        // SAFETY: the call takes no pointer. It ends a child that hangs.
                        unsafe { libc::alarm(60) };
                    } else {
                        assert_succeeds(child);
                        peer.write_all(b"y").unwrap();
                    }
                }
            });
            if child == 0 {
                let refused = batch.is_err_and(|error| error.kind() == ErrorKind::Unavailable);
                drop(ring);
                // SAFETY: it ends the child without running the harness's code.
                unsafe { libc::_exit(i32::from(!refused)) };
            }
            batch.unwrap();
        }
    });
}

#[test]
fn clones_of_a_program_that_has_never_run_share_its_memory_and_fd() {
    in_own_process(|| {
        let mut builder = cosy::build::Builder::new("static");
        builder.exit(0);
        let packed = builder.finish().unwrap().to_bytes().leak();
        let original = cosy::Program::from_static(packed, file!(), |_, _, _| unreachable!(), 0);
        for ring in rings() {
            let run = || {
                let (clone, before) = (original.clone(), allocations());
                ring.run_blocking(call(&clone, Arguments::new())).unwrap();
                allocations() - before
            };
            run();
            let before = open_fds();
            assert_eq!((run(), open_fds()), (0, before));
        }
    });
}

#[test]
fn a_forked_child_neither_uses_nor_disturbs_the_parents_ring() {
    in_own_process(|| {
        let nop = one_step(Step::Nop);
        for ring in rings() {
            let (ours, mut peer) = UnixStream::pair().unwrap();
            let mut run = ring.run(call(&READ, with(&ours).bytes(&[0; 8])));
            assert!(poll_once(&mut run).is_pending());
            ring.run_blocking(call(&nop, Arguments::new())).unwrap();
            // SAFETY: the child only uses this crate and the allocator, and never returns.
            let child = unsafe { libc::fork() };
            if child == 0 {
                let refused = ring.run_blocking(call(&nop, Arguments::new()));
                let fresh = Ring::builder().engine(ring.engine()).build();
                let fresh =
                    fresh.and_then(|fresh| fresh.run_blocking(call(&nop, Arguments::new())));
                let good =
                    refused.is_err_and(|e| e.kind() == ErrorKind::Unavailable) && fresh.is_ok();
                drop(run);
                drop(ring);
                // SAFETY: it ends the child without running the harness's code.
                unsafe { libc::_exit(i32::from(!good)) };
            }
            assert_succeeds(child);
            peer.write_all(b"abc").unwrap();
            assert_eq!(block_on(run).unwrap(), 3);
            ring.run_blocking(call(&nop, Arguments::new())).unwrap();
        }
    });
}

#[test]
fn a_signal_does_not_fail_a_blocking_run() {
    extern "C" fn ignore(_: i32) {}
    in_own_process(|| {
        // SAFETY: all zeros is a valid `sigaction`, here one without `SA_RESTART`.
        let mut action: libc::sigaction = unsafe { std::mem::zeroed() };
        action.sa_sigaction = ignore as *const () as usize;
        // SAFETY: the handler does nothing, and the other call only names this thread.
        let thread = unsafe {
            assert_eq!(
                libc::sigaction(libc::SIGUSR1, &action, std::ptr::null_mut()),
                0
            );
            libc::pthread_self()
        };
        for ring in rings() {
            let (ours, mut peer) = UnixStream::pair().unwrap();
            let other = std::thread::spawn(move || {
                for _ in 0..5 {
                    std::thread::sleep(SHORT / 5);
                    // SAFETY: the thread lives until it has joined this one.
                    unsafe { libc::pthread_kill(thread, libc::SIGUSR1) };
                }
                peer.write_all(b"abc").unwrap();
            });
            assert_eq!(
                ring.run_blocking(call(&READ, with(&ours).bytes(&[0; 8])))
                    .unwrap(),
                3
            );
            other.join().unwrap();
        }
    });
}
