//! Undo blocks.

use crate::*;
use cosy_sys as sys;

fn fail(b: &mut Builder, errno: i32) {
    b.push(Instruction::Fail {
        errno: errno.into(),
        detail: Operand::ZERO,
    });
}

/// In every mode, the run fails with `errno` (or with 0 succeeds) and what it says passes `check`.
fn expect(errno: i32, check: impl Fn(&[u8]), body: impl FnOnce(&mut Builder)) {
    let program = build(body);
    for mut rig in Rig::all() {
        let (ours, peer) = socket_pair();
        let outcome = rig.run(&Run::new(0).file(&ours), &program);
        assert_eq!(outcome.err().map_or(0, |failure| failure.errno), errno);
        check(&received(ours, peer));
    }
}

#[test]
fn blocks_run_newest_first_however_each_ends() {
    let endings: [Body; 6] = [
        |b| b.push(Instruction::Return),
        |b| b.exit(1),
        |b| fail(b, EBADF),
        |b| b.push(Instruction::Disarm),
        |b| b.load(Type::U8, R1, -1),
        listen,
    ];
    expect(
        libc::EIO,
        |said| assert_eq!(said, b"543210"),
        |b| {
            for (number, end) in endings.into_iter().enumerate() {
                arm(b, |b| {
                    say(b, &number.to_string());
                    end(b);
                    say(b, "went on");
                });
            }
            arm(b, |b| say(b, "disarmed"));
            b.push(Instruction::Disarm);
            let function = b.label();
            b.push(Instruction::Call { target: function });
            say(b, "returned");
            b.bind(function);
            fail(b, libc::EIO);
        },
    );
}

#[test]
fn success_runs_no_block() {
    expect(
        0,
        |said| assert_eq!(said, b""),
        |b| arm(b, |b| say(b, "undone")),
    );
}

#[test]
fn a_step_that_would_wait_gives_eagain() {
    let waits = [
        Step::read(0, Span::new(0, 1)),
        Step::Sleep {
            nanoseconds: u64::MAX.into(),
        },
        Step::Poll {
            file: 0.into(),
            events: 1,
        },
    ];
    expect(
        libc::EIO,
        |said| assert_eq!(said, [-libc::EAGAIN as u8; 3]),
        |b| {
            for step in waits {
                arm(b, |b| {
                    let caught = b.label();
                    b.try_step(R1, step, caught);
                    b.bind(caught);
                    b.store(Type::U8, 0, R1);
                    b.step(R0, Step::write_all(0, Span::new(0, 1)));
                });
            }
            fail(b, libc::EIO);
        },
    );
}

/// Fails, and then undoes: says "!", sleeps in a write to a full terminal and in the opening of a FIFO that nobody
/// reads, and says "undone". Its files are a socket, the terminal and the FIFO's folder.
fn sleepy_undo() -> (Vec<Sqe>, tempfile::TempDir) {
    let folder = tempfile::tempdir_in("/tmp").unwrap();
    let fifo = folder.path().join("fifo");
    rustix::fs::mkfifoat(rustix::fs::CWD, fifo, rustix::fs::Mode::RWXU).unwrap();
    let program = build(|b| {
        arm(b, |b| say(b, "undone"));
        arm(b, |b| {
            let fifo = Path::at(2, b.data(b"fifo"));
            b.step(R0, Step::open(fifo, libc::O_WRONLY as u32));
        });
        arm(b, |b| {
            say(b, "!");
            let top = b.here();
            b.step(R0, Step::write_all(1, Span::new(0, 2048)));
            b.jump(top);
        });
        fail(b, libc::EIO);
    });
    (program, folder)
}

#[test]
fn a_cancel_or_a_deadline_ends_steps_that_sleep() {
    let (program, folder) = sleepy_undo();
    let folder = File::open(&folder).unwrap();
    let by_cancel = Rig::asynchronous().map(|rig| (rig, 0));
    let by_deadline = Rig::blocking().map(|rig| (rig, 1000 * MILLISECOND));
    for (mut rig, deadline_ns) in by_cancel.chain(by_deadline) {
        let ((ours, mut peer), (_master, terminal)) = (socket_pair(), terminal_pair());
        let run = Run {
            deadline_ns,
            ..Run::new(0).file(&ours).file(&terminal).file(&folder)
        };
        rig.start(&run, &program);
        peer.read_exact(&mut [0]).unwrap();
        if deadline_ns == 0 {
            let cancel = opcode::AsyncCancel::new(0).build().user_data(1);
            rig.submit(&[raw(cancel)]);
            assert_eq!(rig.wait_for(2)[0], (0, -libc::EIO));
        } else {
            assert!(rig.finish(&run).is_err());
        }
        assert_eq!(received(ours, peer), b"undone");
    }
}

#[test]
fn endless_blocks_are_cut_off() {
    let most = (sys::COSY_UNDO_BUDGET / sys::COSY_UNDO_STEP_FUEL) as usize;
    let program = build(|b| {
        arm(b, spin);
        arm(b, |b| {
            let top = b.here();
            say(b, "x");
            b.jump(top);
        });
        fail(b, libc::EIO);
    });
    for mut rig in Rig::all() {
        let file = file_with(b"");
        assert_eq!(
            rig.run(&Run::new(0).file(&file), &program).failure().2,
            libc::EIO
        );
        assert!(
            (most - 2..=most).contains(&contents(&file).len()),
            "{}",
            contents(&file).len()
        );
    }
    expect(
        libc::EIO,
        |said| assert_eq!(said, b""),
        |b| {
            arm(b, spin);
            fail(b, libc::EIO);
        },
    );
}

#[test]
fn a_block_removes_the_temporary_of_a_failed_run() {
    let dir = tempfile::tempdir_in("/tmp").unwrap();
    let program = build(|b| {
        let path = Path::at(0, b.data(b"temporary"));
        b.step(
            R2,
            Step::open(path, (libc::O_CREAT | libc::O_WRONLY) as u32),
        );
        arm(b, |b| {
            b.step(
                R0,
                Step::Unlink {
                    path,
                    directory: false,
                },
            )
        });
        b.alu(AluOp::Add, Type::U8, R1, R1, 1);
    });
    for mut rig in Rig::all() {
        for (value, stays) in [(254, true), (255, false)] {
            let outcome = rig.run(
                &Run::new(0).value(value).file(&File::open(&dir).unwrap()),
                &program,
            );
            assert_eq!(
                (outcome.is_ok(), dir.path().join("temporary").exists()),
                (stays, stays)
            );
        }
    }
}
