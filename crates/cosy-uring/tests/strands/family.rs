//! `SPAWN`, `JOIN` and their limits.

use std::time::Duration;

use cosy::build::{AluOp, Builder, Cond, Instruction, Operand, Span, Step, Type, view_address};
use cosy::{Arguments, ErrorKind, Program};

use crate::kit::*;
use crate::parts::*;
use crate::support::{rings, runners};

/// The result of a program without arguments, which is the same wherever it runs.
#[track_caller]
pub fn assert_gives(program: &Program, expected: Result<u64, ErrorKind>) {
    let compound = || call(program, Arguments::new());
    for runner in runners() {
        // The second run has the job of the first.
        for _ in 0..2 {
            assert_eq!(runner.run(compound()).map_err(|e| e.kind()), expected);
        }
    }
    for ring in rings() {
        let traced = ring.trace(compound(), |_| {});
        assert_eq!(traced.map_err(|e| e.kind()), expected);
    }
}

#[test]
fn join_gives_tags_in_the_order_of_the_ends() {
    let program = program(|b| {
        let (ended, tags) = (cell(b), cell(b));
        for (tag, place) in [(1, 2), (2, 0), (3, 3), (4, 1)] {
            spawn(b, tag, |b| {
                await_count(b, ended, place);
                increment(b, ended);
            });
        }
        // Some end before their `JOIN`, and some during it.
        b.step(NONE, sleep(Duration::from_millis(2)));
        for _ in 0..4 {
            b.step(R2, Step::Join);
            append(b, tags, R2);
        }
        exit_with(b, tags);
    });
    assert_gives(&program, Ok(2413));
}

#[test]
fn join_without_a_child_gives_echild() {
    for children in [0, 2] {
        let program = program(|b| {
            (0..children).for_each(|_| spawn(b, 0, |_| {}));
            join(b, children);
            caught(b, R1, Step::Join);
            b.exit(1);
        });
        assert_gives(&program, Ok(negative(libc::ECHILD)));
    }
}

#[test]
fn a_child_has_its_tag_and_registers_of_its_own() {
    let program = program(|b| {
        let sum = cell(b);
        b.mov(R2, 1000);
        spawn(b, Operand::constant(5 << 32 | 7), |b| {
            b.alu(AluOp::Add, Type::U64, R2, R2, R1);
            b.store(Type::U64, sum, R2);
        });
        b.step(R3, Step::Join);
        b.load(Type::U64, R1, sum);
        b.alu(AluOp::Add, Type::U64, R1, R1, R2);
        b.alu(AluOp::Add, Type::U64, R1, R1, R3);
        b.exit(1);
    });
    assert_gives(&program, Ok(1014));
}

#[test]
fn a_strand_joins_only_its_own_children() {
    let program = program(|b| {
        let tags = cell(b);
        spawn(b, 1, |b| {
            spawn(b, 2, |b| {
                spawn(b, 3, |b| b.step(NONE, sleep(Duration::from_millis(1))));
                b.step(R2, Step::Join);
                append(b, tags, R2);
            });
            b.step(R2, Step::Join);
            append(b, tags, R2);
        });
        b.step(R2, Step::Join);
        append(b, tags, R2);
        exit_with(b, tags);
    });
    assert_gives(&program, Ok(321));
}

#[test]
fn views_are_the_runs() {
    let program = program(|b| {
        let number = cell(b);
        spawn(b, 0, |b| {
            increment(b, number);
            let range = Span::new(number, 8);
            b.push(Instruction::View { view: 0, range });
        });
        join(b, 1);
        exit_with(b, Operand::constant(view_address(0)));
    });
    assert_gives(&program, Ok(1));
}

/// Spawns `count` strands that sleep, `rounds` times, and gives how many have ended.
fn crowd(count: i32, rounds: i32) -> Program {
    program(|b| {
        let ended = cell(b);
        let round = b.here();
        b.mov(R2, 0);
        let more = b.here();
        spawn(b, R2, |b| {
            b.step(NONE, sleep(Duration::from_millis(1)));
            increment(b, ended);
        });
        b.repeat(R2, count, more);
        b.mov(R2, 0);
        let more = b.here();
        join(b, 1);
        b.repeat(R2, count, more);
        b.repeat(R3, rounds, round);
        exit_with(b, ended);
    })
}

#[test]
fn a_run_has_up_to_4096_strands_that_are_not_joined() {
    assert_gives(&crowd(4096, 2), Ok(8192));
    assert_gives(&crowd(4097, 1), Err(ErrorKind::Limit));
}

#[test]
fn a_strand_that_ends_out_of_order_meets_a_limit() {
    let sleeper = |b: &mut Builder| b.step(NONE, sleep(FOREVER));
    let cases: [&dyn Fn(&mut Builder); 5] = [
        &|b| spawn(b, 0, sleeper),
        &|b| {
            spawn(b, 0, |_| {});
            b.step(NONE, sleep(Duration::from_millis(1)));
        },
        &|b| {
            spawn(b, 0, |b| spawn(b, 0, sleeper));
            join(b, 1);
        },
        &|b| {
            spawn(b, 0, |b| b.exit(0));
            join(b, 1);
        },
        &|b| {
            spawn(b, 0, |_| {});
            join(b, 1);
            b.push(Instruction::Return);
        },
    ];
    for case in cases {
        let program = program(|b| {
            case(b);
            b.exit(1);
        });
        assert_gives(&program, Err(ErrorKind::Limit));
    }
}

#[test]
fn an_undo_block_cannot_spawn_stop_or_join() {
    let program = program(|b| {
        arm(b, |b| {
            spawn(b, 0, |b| say(b, 0, "child"));
            say(b, 0, "spawned");
        });
        arm(b, |b| {
            stop(b, 0);
            say(b, 0, "stopped");
        });
        arm(b, |b| {
            let other = b.label();
            caught(b, R2, Step::Join);
            b.branch(Cond::Ne, Type::I64, R2, -libc::ECHILD, other);
            say(b, 0, "ECHILD");
            b.bind(other);
        });
        spawn(b, 0, |_| {});
        b.step(NONE, sleep(Duration::from_millis(1)));
        fail(b, libc::EDOM);
    });
    for runner in runners() {
        let (reader, writer) = std::io::pipe().unwrap();
        let error = runner.run(call(&program, with(&writer))).unwrap_err();
        assert_eq!((error.errno(), &*heard(&reader)), (libc::EDOM, "ECHILD"));
    }
}

#[test]
fn a_trace_shows_the_steps_of_all_strands() {
    let program = program(|b| {
        let buffer = bytes(b, 8);
        spawn(b, 7, |b| b.step(NONE, Step::read(0, buffer)));
        say(b, 1, "abc");
        join(b, 1);
        b.exit(0);
    });
    for ring in rings() {
        let ((reader, writer), mut results) = (std::io::pipe().unwrap(), Vec::new());
        let arguments = with(&reader).file(std::os::fd::AsFd::as_fd(&writer));
        let compound = cosy::Compound::new(&program, arguments, |_| ());
        (ring.trace(compound, |step| results.push(step.result()))).unwrap();
        assert_eq!(results, [Ok(3), Ok(3), Ok(7)]);
    }
}
