//! The handshake, loaded programs, refusals, and a run's arguments and results.

use crate::*;
use cosy_sys as sys;
use io_uring::{IoUring, types::Fd};
use std::os::fd::{AsRawFd, FromRawFd};

fn increment() -> Vec<Sqe> {
    build(|b| {
        b.mov(R1, R1 + 1);
        b.exit(1);
    })
}

fn is_close_on_exec(fd: &impl AsRawFd) -> bool {
    // SAFETY: F_GETFD takes no argument.
    unsafe { libc::fcntl(fd.as_raw_fd(), libc::F_GETFD) == libc::FD_CLOEXEC }
}

#[test]
fn the_handshake_needs_the_magic_and_gives_the_version() {
    let rig = Rig::new(Mode::Plain, 1);
    let good = sys::cosy_info {
        magic: sys::COSY_MAGIC,
        ..Default::default()
    };
    for mut bad in [
        sys::cosy_info::default(),
        sys::cosy_info {
            resv: [0, 0, 1],
            ..good
        },
    ] {
        assert_eq!(rig.info(&mut bad), Err(EINVAL));
    }
    let mut info = good;
    assert_eq!(
        (rig.info(&mut info), info.version),
        (Ok(0), sys::COSY_ABI_VERSION)
    );
}

/// Version 1 had other numbers for errors, which its binaries would misread.
#[test]
fn a_caller_of_version_1_meets_a_stock_kernel() {
    let mut info = sys::cosy_info {
        magic: u32::from_le_bytes(*b"cosy"),
        ..Default::default()
    };
    assert_eq!(Rig::new(Mode::Plain, 1).info(&mut info), Err(EINVAL));
}

#[test]
fn a_program_outlives_its_source_and_its_ring() {
    let mut sqes = increment();
    let program = Rig::new(Mode::Plain, 1).load(&sqes);
    sqes.fill(Sqe([0xff; 64]));
    assert!(is_close_on_exec(&program));
    for mut rig in Rig::all() {
        for flags in [Flags::empty(), Flags::ASYNC] {
            let run = Run::new(0).value(41);
            rig.submit(&[with_flags(rig.head(&run, &program), flags)]);
            assert_eq!(rig.finish(&run).values(), [42]);
        }
    }
}

#[test]
fn only_a_program_fd_runs() {
    for mut rig in Rig::all() {
        let (run, file) = (Run::new(0), file_with(b""));
        for fd in [-1, file.as_raw_fd(), rig.ring.as_raw_fd()] {
            rig.submit(&[rig.head(&run, &fd)]);
            assert_eq!(rig.wait_for(1), [(0, -EBADF)]);
            assert!(run.is_untouched(&rig.window));
        }
    }
}

#[test]
fn a_refusal_names_its_sqe_and_comes_before_any_step() {
    let changed = |opcode: u32, offset: usize, byte| {
        let mut sqe = Sqe::new(opcode as u8);
        sqe.0[offset] = byte;
        sqe
    };
    let faults = [
        (
            raw(opcode::RecvMsg::new(Fd(0), std::ptr::null_mut()).build()),
            Reason::BadOpcode,
        ),
        (Sqe::new(sys::IORING_OP_COSY_RUN as u8), Reason::BadOpcode),
        (with_flags(nop(0), Flags::ASYNC), Reason::BadFlags),
        (changed(sys::COSY_OP_EXIT, 63, 1), Reason::BadField),
        (changed(sys::COSY_OP_ALU, 40, 32), Reason::BadRegister),
        (changed(sys::COSY_OP_BRANCH, 4, 3), Reason::BadTarget),
        (Sqe::new(sys::COSY_OP_FORWARD as u8), Reason::BadOrder),
    ];
    let file = file_with(b"");
    let write = raw(opcode::Write::new(Fd(0), std::ptr::null(), 5).build());
    for mut rig in Rig::all() {
        for (fault, reason) in faults {
            assert_eq!(
                rig.try_load(&[write, fault]).unwrap_err(),
                (EINVAL, 1, Some(reason))
            );
            assert_eq!(
                rig.run_inline(&Run::new(0).file(&file), &[write, fault])
                    .failure(),
                (1, reason, EINVAL)
            );
        }
    }
    assert_eq!(contents(&file), b"");
}

#[test]
fn registers_past_the_arguments_start_at_zero() {
    let program = build(|b| {
        for number in 2..32 {
            b.alu(AluOp::Or, Type::U64, R2, R2, cosy_isa::Reg::new(number));
        }
        b.exit(2);
    });
    for mut rig in Rig::all() {
        rig.run(
            &Run::new(0),
            &build(|b| (1..32).for_each(|number| b.mov(cosy_isa::Reg::new(number), -1))),
        )
        .unwrap();
        assert_eq!(rig.run(&Run::new(0).value(5), &program).values(), [5, 0]);
    }
}

#[test]
fn a_bad_argument_fails_the_run_and_releases_the_others() {
    for mut rig in Rig::all() {
        for bad in [-1, rig.ring.as_raw_fd()] {
            let (ours, peer) = socket_pair();
            let outcome = rig.run(
                &Run::new(0).file(&ours).file(&bad),
                &build(|b| say(b, "ran")),
            );
            assert_eq!(outcome.failure(), (0, Reason::BadFile, EBADF));
            assert_eq!(received(ours, peer), b"");
        }
    }
}

#[test]
fn an_argument_is_pinned_when_the_run_starts() {
    for mut rig in Rig::asynchronous() {
        let ((ours, mut peer), other) = (socket_pair(), file_with(b""));
        let run = Run::new(0).file(&ours);
        rig.start(&run, &build(|b| (listen(b), say(b, "here")).1));
        // SAFETY: both fds are ours, and `ours` stays a valid fd.
        let reused = unsafe { libc::dup2(other.as_raw_fd(), ours.as_raw_fd()) };
        assert_eq!(reused, ours.as_raw_fd());
        peer.write_all(b"x").unwrap();
        rig.finish(&run).unwrap();
        assert_eq!(
            (received(ours, peer), contents(&other)),
            (b"here".to_vec(), vec![])
        );
    }
}

#[test]
fn files_are_returned_all_or_none() {
    let program = build(|b| {
        b.push(Instruction::Exit {
            results: 2,
            files: R3.into(),
        })
    });
    for mut rig in Rig::all() {
        let (ours, peer) = socket_pair();
        let run = |mask| Run::new(0).value(0).value(1).value(mask).file(&ours);
        assert_eq!(
            rig.run(&run(0b11), &program).failure(),
            (0, Reason::BadFile, EBADF)
        );
        let [fd, plain] = rig.run(&run(0b101), &program).values();
        assert_eq!((plain, run(0).detail(&rig.window)), (1, 0b1));
        // SAFETY: the run has made this fd for us.
        let mut returned = unsafe { UnixStream::from_raw_fd(fd as i32) };
        assert!(is_close_on_exec(&returned));
        returned.write_all(b"same").unwrap();
        drop(returned);
        assert_eq!(received(ours, peer), b"same");
    }
}

#[test]
fn a_failed_step_reports_itself() {
    let program = build(|b| {
        let name = b.data(b"/tmp/no such file");
        b.step(R1, Step::Getpid);
        b.step(
            R2,
            Step::open(Path::at(R0 + libc::AT_FDCWD.into(), name), 0),
        );
        say(b, "went on");
    });
    for mut rig in Rig::all() {
        let (ours, peer) = socket_pair();
        assert_eq!(
            rig.run(&Run::new(0).file(&ours), &program).failure(),
            (2, Reason::Step, libc::ENOENT)
        );
        assert_eq!(received(ours, peer), b"");
    }
}

#[test]
fn a_parked_run_keeps_a_buffer_that_is_unregistered() {
    for mut rig in Rig::asynchronous() {
        let (ours, mut peer) = socket_pair();
        let run = Run::new(0).file(&ours);
        rig.start(&run, &build(listen));
        rig.ring.submitter().unregister_buffers().unwrap();
        peer.write_all(b"x").unwrap();
        rig.finish(&run).unwrap();
        assert_eq!(rig.window.read(0, 1), b"x");
    }
}

#[test]
fn iopoll_rings_refuse_compounds() {
    let donor = Rig::new(Mode::Plain, 1);
    let (program, run) = (donor.load(&increment()), Run::new(0));
    let mut rig = Rig {
        ring: IoUring::builder().setup_iopoll().build(8).unwrap(),
        ..donor
    };
    rig.handshake().unwrap();
    for sqes in [
        vec![rig.head(&run, &program)],
        rig.chain(&run, &increment()),
    ] {
        rig.submit(&sqes);
        assert_eq!(rig.wait_for(1), [(0, -EINVAL)]);
    }
}

#[test]
fn a_failure_keeps_a_number_that_the_kernel_uses_for_restarts() {
    let file = file_with(b"");
    for mut rig in Rig::all() {
        for (errno, on_worker) in (512..=516).flat_map(|errno| [(errno, false), (errno, true)]) {
            let program = build(|b| {
                if on_worker {
                    fsync(b, 0);
                }
                let (errno, detail) = (errno.into(), Operand::ZERO);
                b.push(Instruction::Fail { errno, detail });
            });
            let failure = rig.run(&Run::new(0).file(&file), &program).failure();
            assert_eq!((failure.1, failure.2), (Reason::Fail, errno));
        }
    }
}
