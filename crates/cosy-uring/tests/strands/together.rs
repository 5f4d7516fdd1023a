//! The steps of different strands are in flight together.

use std::io::{Read, Write};
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use cosy::build::{AluOp, Cond, Instruction, Intrinsic, Path, Span, Step, Type};
use cosy::{Arguments, Shared};

use crate::family::assert_gives;
use crate::kit::*;
use crate::parts::*;
use crate::support::{async_runners, runners, scaled};

#[test]
fn two_strands_unblock_each_other_through_a_pipe_and_a_socket() {
    const LEN: u32 = 1 << 20;
    let program = program(|b| {
        let (from, into) = (bytes(b, LEN), bytes(b, LEN));
        b.mov(R4, 77);
        b.store(Type::U64, from.addr, R4);
        spawn(b, 0, |b| b.step(NONE, Step::write_all(1, from)));
        let (file, offset, all) = (0.into(), None, true);
        let buffer = into;
        b.step(
            NONE,
            Step::Read {
                file,
                buffer,
                offset,
                all,
            },
        );
        join(b, 1);
        exit_with(b, into.addr);
    });
    for runner in runners() {
        let (reader, writer) = std::io::pipe().unwrap();
        let (near, far) = UnixStream::pair().unwrap();
        for (from, to) in [
            (reader.as_fd(), writer.as_fd()),
            (near.as_fd(), far.as_fd()),
        ] {
            let result = runner.run(call(&program, with(&from).file(to)));
            assert_eq!(result.unwrap(), 77);
        }
    }
}

#[test]
fn the_opens_of_a_fifo_meet() {
    let (_folder, path) = fifo();
    for flags in [
        [libc::O_RDONLY, libc::O_WRONLY],
        [libc::O_WRONLY, libc::O_RDONLY],
    ] {
        let program = program(|b| {
            let (name, result) = (b.data(path.as_os_str().as_bytes()), cell(b));
            for flags in flags {
                spawn(b, 0, |b| {
                    b.step(R2, Step::open(Path::new(name), flags as u32));
                    let step = match flags {
                        libc::O_RDONLY => Step::read(R2, Span::new(result, 1)),
                        _ => Step::write_all(R2, b.data(&[9])),
                    };
                    b.step(NONE, step);
                });
                b.step(NONE, sleep(Duration::from_millis(2)));
            }
            join(b, 2);
            exit_with(b, result);
        });
        assert_gives(&program, Ok(9));
    }
}

#[test]
fn strands_read_and_write_a_file_directly() {
    const PAGES: i32 = 8;
    // Each copies its page to the file's second half, and reads it from there into the result.
    let program = program(|b| {
        let (out, back) = (b.reserve(8 << 12, 4096), b.reserve(8 << 12, 4096));
        let more = b.here();
        spawn(b, R4, |b| {
            b.alu(AluOp::Mul, Type::U64, R1, R1, 4096);
            b.alu(AluOp::Add, Type::U64, R2, R1, out.addr);
            b.alu(AluOp::Add, Type::U64, R3, R1, back.addr);
            b.alu(AluOp::Add, Type::U64, R4, R1, PAGES << 12);
            b.step(NONE, Step::read_at(0, Span::new(R2, 4096), R1));
            b.step(NONE, Step::write_all_at(0, Span::new(R2, 4096), R4));
            b.step(NONE, Step::read_at(0, Span::new(R3, 4096), R4));
        });
        b.repeat(R4, PAGES, more);
        join(b, PAGES as usize);
        let (to, from) = (buffer(), back.addr);
        b.intrinsic(Intrinsic::Copy { to, from });
        b.exit(1);
    });
    for runner in runners() {
        let (file, mut pages) = (direct_file(16 << 12), vec![0; 8 << 12]);
        (runner.run(call(&program, with(&file).bytes_mut(&mut pages)))).unwrap();
        assert!(pages == pattern(8 << 12));
    }
}

#[test]
fn a_strand_that_never_waits_gives_way() {
    let file = file_of(b"abc");
    for busy_is_first in [false, true] {
        let program = program(|b| {
            let (flag, buffer) = (cell(b), bytes(b, 2));
            for is_busy in [busy_is_first, !busy_is_first] {
                spawn(b, 0, |b| {
                    if !is_busy {
                        b.step(NONE, sleep(Duration::from_millis(1)));
                        return increment(b, flag);
                    }
                    let again = b.here();
                    b.step(NONE, Step::read_at(0, buffer, 0));
                    b.load(Type::U64, R2, flag);
                    b.branch(Cond::Eq, Type::U64, R2, 0, again);
                });
            }
            join(b, 2);
            exit_with(b, flag);
        });
        for runner in runners() {
            assert_eq!(runner.run(call(&program, with(&file))).unwrap(), 1);
        }
    }
}

#[test]
fn a_strand_that_computes_keeps_its_turn() {
    let program = program(|b| {
        let total = cell(b);
        for _ in 0..3 {
            spawn(b, 0, |b| {
                b.step(NONE, sleep(Duration::from_micros(100)));
                b.load(Type::U64, R2, total);
                let again = b.here();
                b.step(NONE, Step::Nop);
                b.mov(R4, 0);
                let inner = b.here();
                b.repeat(R4, 200, inner);
                b.repeat(R3, 500, again);
                b.alu(AluOp::Add, Type::U64, R2, R2, 1);
                b.store(Type::U64, total, R2);
            });
        }
        join(b, 3);
        exit_with(b, total);
    });
    assert_gives(&program, Ok(3));
}

#[test]
fn a_mutex_keeps_strands_apart_across_their_waits() {
    let program = program(|b| {
        let (address, total) = (cell(b), cell(b));
        let (waits, poison) = (true, 0.into());
        let more = b.here();
        spawn(b, 0, |b| {
            b.step(NONE, Step::Lock { address, waits });
            b.load(Type::U64, R2, total);
            b.step(NONE, sleep(Duration::from_micros(100)));
            b.alu(AluOp::Add, Type::U64, R2, R2, 1);
            b.store(Type::U64, total, R2);
            b.step(NONE, Step::Unlock { address, poison });
        });
        b.repeat(R2, 20, more);
        join(b, 20);
        exit_with(b, total);
    });
    assert_gives(&program, Ok(20));
}

#[test]
fn each_strand_has_its_own_timeout() {
    let program = program(|b| {
        let order = cell(b);
        for (digit, timeout) in [(1, FOREVER), (2, SHORT)] {
            spawn(b, 1, |b| {
                let (target, step) = (b.label(), sleep(FOREVER));
                let (timeout, progress) = (Some(nanoseconds(timeout)), NONE);
                let catch = Some(cosy::build::Catch { target, progress });
                b.stoppable(true);
                b.push(Instruction::Step {
                    step,
                    timeout,
                    dst: R2,
                    catch,
                });
                b.stoppable(false);
                b.bind(target);
                append(b, order, digit);
                stop(b, 1);
            });
        }
        join(b, 2);
        exit_with(b, order);
    });
    assert_gives(&program, Ok(21));
}

#[test]
fn a_step_does_not_move_to_the_next_file_of_its_slot() {
    let program = program(|b| {
        let (begun, result, buffer) = (cell(b), cell(b), bytes(b, 8));
        b.step(R2, Step::Pipe);
        spawn(b, 0, |b| {
            increment(b, begun);
            caught(b, R2, Step::read(0, buffer));
            b.store(Type::U64, result, R2);
        });
        await_count(b, begun, 1);
        b.step(NONE, sleep(SHORT));
        b.step(NONE, Step::Close { file: 0.into() });
        b.step(R2, Step::Pipe);
        say(b, 2, "other");
        b.step(NONE, Step::Close { file: 1.into() });
        join(b, 1);
        exit_with(b, result);
    });
    for runner in runners() {
        let result = runner.run(call(&program, Arguments::new())).unwrap();
        assert!(result == 0 || result == negative(libc::EBADF), "{result}");
    }
}

#[test]
fn strands_take_turns_at_one_pipe() {
    let program = program(|b| {
        let (buffer, more) = (bytes(b, 1), b.here());
        spawn(b, 0, |b| b.step(NONE, Step::read(0, buffer)));
        b.repeat(R3, 10, more);
        b.step(NONE, sleep(Duration::from_millis(1)));
        say(b, 1, "0123456789!");
        join(b, 10);
        b.exit(1);
    });
    for runner in runners() {
        let (reader, writer) = std::io::pipe().unwrap();
        (runner.run(call(&program, with(&reader).file(writer.as_fd())))).unwrap();
        assert_eq!(heard(&reader), "!");
    }
}

#[test]
fn many_runs_relay_both_ways() {
    let program = program(|b| {
        for (from, to) in [(0, 1), (1, 0)] {
            spawn(b, 0, |b| {
                copy_loop(b, from, to);
                let (file, how) = (to.into(), libc::SHUT_WR.into());
                b.step(NONE, Step::Shutdown { file, how });
            });
        }
        join(b, 2);
        b.exit(1);
    });
    let message = &pattern(20_000);
    for runner in runners() {
        let pairs = || (0..scaled(50)).map(|_| UnixStream::pair().unwrap());
        let (clients, near): (Vec<_>, Vec<_>) = pairs().collect();
        let (servers, far): (Vec<_>, Vec<_>) = pairs().collect();
        let near: Vec<_> = near.into_iter().map(Shared::new).collect();
        std::thread::scope(|scope| {
            scope.spawn(|| {
                for (client, server) in clients.iter().zip(&servers) {
                    for (mut from, mut to) in [(client, server), (server, client)] {
                        let mut received = Vec::new();
                        from.write_all(message).unwrap();
                        from.shutdown(std::net::Shutdown::Write).unwrap();
                        to.read_to_end(&mut received).unwrap();
                        assert!(received == *message);
                    }
                }
            });
            let ends = near.iter().zip(&far);
            let runs = ends.map(|(near, far)| call(&program, with(near).file(far.as_fd())));
            for result in runner.run_all(runs.collect()) {
                result.unwrap();
            }
        });
    }
}

#[test]
fn steps_that_block_use_and_fill_the_slots_of_the_run() {
    let program = program(|b| {
        let (old, new, result) = (b.data(b"old"), b.data(b"new"), cell(b));
        spawn(b, 1, |b| stoppable(b, R2, sleep(FOREVER)));
        b.step(R2, Step::open(Path::at(2, old), CREATE));
        b.store(Type::U64, result, R2);
        b.step(NONE, Step::write_all_at(R2, Span::new(old.addr, 2), 0));
        let (from, to, flags) = (Path::at(2, old), Path::at(1, new), 0);
        b.step(NONE, Step::Rename { from, to, flags });
        let (file, data_only) = (9.into(), false);
        caught(b, R2, Step::Fsync { file, data_only });
        b.alu(AluOp::Sub, Type::I64, R2, NONE, R2);
        append(b, result, R2);
        stop(b, 1);
        join(b, 1);
        exit_with(b, result);
    });
    for runner in runners() {
        let folders = [(); 3].map(|()| tempfile::tempdir().unwrap());
        let [a, b, c] = [0, 1, 2].map(|index| std::fs::File::open(&folders[index]).unwrap());
        let result = runner.run(call(&program, with(&a).file(b.as_fd()).file(c.as_fd())));
        assert_eq!(result.unwrap(), 3 * 10 + libc::EBADF as u64);
        assert_eq!(std::fs::read(folders[1].path().join("new")).unwrap(), b"ol");
    }
}

#[test]
fn a_step_that_blocks_keeps_its_folder() {
    let (folder, path) = fifo();
    let program = program(|b| {
        let (name, begun, result) = (b.data(b"fifo"), cell(b), cell(b));
        let (whole, parent) = (path.as_os_str(), folder.path().as_os_str());
        let (whole, parent) = (b.data(whole.as_bytes()), b.data(parent.as_bytes()));
        b.step(NONE, Step::open(Path::new(parent), 0));
        spawn(b, 0, |b| {
            increment(b, begun);
            caught(b, R2, Step::open(Path::at(0, name), libc::O_WRONLY as u32));
            b.store(Type::U64, result, R2);
        });
        await_count(b, begun, 1);
        b.step(NONE, Step::Close { file: 0.into() });
        b.step(NONE, Step::open(Path::new(whole), libc::O_RDWR as u32));
        join(b, 1);
        exit_with(b, result);
    });
    for runner in runners() {
        let result = runner.run(call(&program, Arguments::new())).unwrap();
        assert!(result <= 1 || result == negative(libc::EBADF), "{result}");
    }
}

#[test]
fn detached_strands_go_on_without_the_borrowed_files() {
    let program = program(|b| {
        for _ in 0..2 {
            let byte = bytes(b, 1);
            spawn(b, 0, |b| {
                b.step(NONE, Step::read(0, byte));
                b.step(NONE, Step::write_all(1, byte));
            });
        }
        join(b, 2);
        b.exit(1);
    });
    for runner in async_runners() {
        let (source, mut feed) = std::io::pipe().unwrap();
        let (output, sink) = std::io::pipe().unwrap();
        let run = runner.start(call(&program, with(&source).file(sink.as_fd())));
        runner.block_on(run.detach()).unwrap();
        drop((source, sink));
        feed.write_all(b"aa").unwrap();
        runner.wait_until(|| rustix::io::ioctl_fionread(&output).unwrap() == 2);
        assert_eq!(heard(&output), "aa");
    }
}
