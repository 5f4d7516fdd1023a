//! Calls, exits, fuel, undo blocks and aborts.

use crate::*;
use cosy_isa::machine::{Abort, Action, Exit, Wait};
use cosy_isa::{Cond, Instruction, Intrinsic, Operand, Span, Step, Type};
use linux_raw_sys::errno::{EBADF, ECANCELED, EINVAL, EIO, ELOOP};

fn close(b: &mut Builder, file: u32) {
    b.step(R0, Step::Close { file: file.into() });
}

fn fail(b: &mut Builder, errno: u32) {
    b.push(Instruction::Fail {
        errno: errno.into(),
        detail: 5.into(),
    });
}

/// Arms a block that is placed right here.
fn arm(b: &mut Builder, block: impl FnOnce(&mut Builder)) {
    let (target, after) = (b.label(), b.label());
    b.push(Instruction::Arm { target });
    b.jump(after);
    b.bind(target);
    block(b);
    b.push(Instruction::Return);
    b.bind(after);
}

/// Runs to the end, and gives the failure and the slots that undo blocks closed.
fn undone(machine: &mut Machine, program: &Verified) -> (Failure, Vec<u32>) {
    let mut closed = Vec::new();
    let outcome = drive(machine, program, &mut [], |due| {
        let (Action::Close { file }, Wait::Never) = (due.action, due.wait) else {
            panic!("{due:?}")
        };
        closed.push(file);
        Ok(0)
    });
    (outcome.unwrap_err(), closed)
}

#[test]
fn a_machine_can_move_between_threads() {
    let program = build(|b| b.exit(1));
    let mut machine = Machine::new(&[4], 0);
    let results = std::thread::spawn(move || drive(&mut machine, &program, &mut [], |_| Ok(0)));
    assert_eq!(results.join().unwrap(), Ok(vec![4]));
}

#[test]
fn a_loop_reads_its_limit_first_and_may_be_signed() {
    let program = build(|b| {
        let target = b.here();
        b.mov(R2, R2 + 1);
        b.push(Instruction::Loop {
            ty: Type::I32,
            counter: R1,
            limit: 2.into(),
            target,
        });
        b.repeat(R1, R1 + 1, target);
        b.exit(2);
    });
    assert_eq!(compute(&program, &[-3i64 as u64], &mut []), Ok(vec![3, 5]));
}

#[test]
fn calls_nest_sixteen_deep() {
    let program = build(|b| {
        let (function, done) = (b.label(), b.label());
        b.push(Instruction::Call { target: function });
        b.exit(2);
        b.bind(function);
        b.mov(R2, R2 + 1);
        b.branch(Cond::Eq, Type::U64, R2, R1, done);
        b.push(Instruction::Call { target: function });
        b.bind(done);
        b.push(Instruction::Return);
    });
    assert_eq!(compute(&program, &[16], &mut []), Ok(vec![16, 16]));
    assert_eq!(compute(&program, &[17], &mut []), Err(Reason::Limit));
    for unmatched in [Instruction::Return, Instruction::Disarm] {
        assert_eq!(
            compute(&build(|b| b.push(unmatched)), &[], &mut []),
            Err(Reason::Limit)
        );
    }
}

#[test]
fn a_bad_index_reports_its_operands() {
    let program = build(|b| {
        b.push(Instruction::Assert {
            cond: Cond::Lt,
            ty: Type::U64,
            a: R1,
            b: Operand { reg: R2, imm: 3 },
            reason: Reason::BadIndex,
        })
    });
    let (failure, _) = undone(&mut Machine::new(&[u64::MAX, 1 << 40], 0), &program);
    assert_eq!((failure.detail, failure.bound), (u64::MAX, (1 << 40) + 3));
}

#[test]
fn fail_takes_only_real_errnos() {
    for (given, errno) in [(0, EINVAL), (1, 1), (4095, 4095), (4096, EINVAL)] {
        let (failure, _) = undone(&mut Machine::new(&[], 0), &build(|b| fail(b, given)));
        assert_eq!(
            failure,
            Failure {
                index: 0,
                reason: Reason::Fail,
                errno: errno as i32,
                detail: 5,
                bound: 0,
            }
        );
    }
}

#[test]
fn the_budget_counts_what_a_loop_runs_across_slices() {
    let program = build(|b| {
        let top = b.here();
        let skip = b.label();
        b.jump(skip);
        (0..100).for_each(|_| b.exit(0));
        b.bind(skip);
        b.repeat(R2, R1, top);
    });
    let turns = |turns| {
        drive(
            &mut Machine::new(&[turns], 200_000),
            &program,
            &mut [],
            |_| Ok(0),
        )
    };
    assert_eq!(turns(100_000), Ok(vec![]));
    assert_eq!(
        turns(100_100),
        Err(Failure {
            index: 101,
            reason: Reason::OutOfFuel,
            errno: ELOOP as i32,
            detail: 0,
            bound: 0,
        })
    );
    assert_eq!(
        Machine::new(&[100_000], 0).run(&program, &mut []),
        Event::Yield
    );
}

#[test]
fn only_io_refills_the_budget() {
    let spin = |body: &dyn Fn(&mut Builder)| {
        let program = build(|b| {
            let top = b.here();
            body(b);
            b.repeat(R1, 30, top);
        });
        drive(&mut Machine::new(&[], 50), &program, &mut [0; 64], |_| {
            Ok(0)
        })
        .map_err(|failure| failure.reason)
    };
    assert_eq!(spin(&|_| {}), Ok(vec![]));
    assert_eq!(spin(&|b| close(b, 0)), Ok(vec![]));
    for step in [Step::Nop, Step::Getpid, Step::Clock { clock: 0 }] {
        assert_eq!(spin(&|b| b.step(R0, step)), Err(Reason::OutOfFuel));
    }
    let fill = build(|b| {
        b.intrinsic(Intrinsic::Fill {
            to: Span::new(0, R1),
            byte: 0.into(),
        })
    });
    let fill = |len| drive(&mut Machine::new(&[len], 3), &fill, &mut [0; 64], |_| Ok(0)).is_ok();
    assert_eq!((fill(48), fill(64)), (true, false));
}

#[test]
fn undo_blocks_run_newest_first_and_keep_the_first_error() {
    let program = build(|b| {
        arm(b, |b| close(b, 1));
        arm(b, |b| {
            close(b, 2);
            b.push(Instruction::Disarm);
            close(b, 99);
        });
        arm(b, |b| {
            close(b, 3);
            b.exit(0);
        });
        arm(b, |b| fail(b, EBADF));
        arm(b, |b| close(b, 99));
        b.push(Instruction::Disarm);
        let function = b.label();
        b.push(Instruction::Call { target: function });
        close(b, 99);
        b.bind(function);
        fail(b, EIO);
    });
    let (failure, closed) = undone(&mut Machine::new(&[], 0), &program);
    assert_eq!((failure.errno, closed), (EIO as i32, vec![3, 2, 1]));
}

#[test]
fn eight_blocks_can_be_armed_and_success_runs_none() {
    let armed = |count| build(|b| (0..count).for_each(|slot| arm(b, |b| close(b, slot))));
    assert_eq!(compute(&armed(8), &[], &mut []), Ok(vec![]));
    let (failure, closed) = undone(&mut Machine::new(&[], 0), &armed(9));
    assert_eq!((failure.reason, closed.len()), (Reason::Limit, 8));
}

#[test]
fn undo_blocks_share_one_budget() {
    let program = build(|b| {
        arm(b, |b| close(b, 99));
        arm(b, |b| {
            let top = b.here();
            close(b, 1);
            b.jump(top);
        });
        let top = b.here();
        b.jump(top);
    });
    let (failure, closed) = undone(&mut Machine::new(&[], 10), &program);
    assert_eq!((failure.reason, closed), (Reason::OutOfFuel, vec![1; 255]));
}

#[test]
fn a_step_that_is_not_io_is_cheap_in_an_undo_block_too() {
    let program = build(|b| {
        arm(b, |b| {
            let top = b.here();
            b.step(R0, Step::Nop);
            b.repeat(R1, 1000, top);
            b.store(Type::U16, 0, R1);
        });
        b.push(Instruction::Return);
    });
    let mut window = [0; 2];
    drive(&mut Machine::new(&[], 0), &program, &mut window, |_| Ok(0)).unwrap_err();
    assert_eq!(u16::from_le_bytes(window), 1000);
}

#[test]
fn a_cancel_is_not_caught_and_does_not_stop_undo() {
    let program = build(|b| {
        arm(b, |b| close(b, 1));
        let again = b.here();
        b.try_step(R1, Step::Pipe, again);
    });
    let mut machine = Machine::new(&[], 0);
    assert!(matches!(machine.run(&program, &mut []), Event::Step(_)));
    machine.abort(Abort::Canceled, 3);
    machine.abort(Abort::Deadline, 0);
    let canceled = Failure {
        index: 4,
        reason: Reason::Canceled,
        errno: ECANCELED as i32,
        detail: 3,
        bound: 0,
    };
    assert_eq!(undone(&mut machine, &program), (canceled, vec![1]));
}

#[test]
fn an_exit_names_its_files_and_can_still_fail() {
    let program = build(|b| {
        b.push(Instruction::Exit {
            results: 2,
            files: 0b110.into(),
        })
    });
    let mut machine = Machine::new(&[], 0);
    assert_eq!(
        machine.run(&program, &mut []),
        Event::End(Ok(Exit {
            index: 0,
            results: 2,
            files: 0b10
        }))
    );
    machine.abort(Abort::BadFile(EBADF as i32), 0);
    let (failure, _) = undone(&mut machine, &program);
    assert_eq!(
        (failure.reason, failure.errno, machine.results()),
        (Reason::BadFile, EBADF as i32, &[][..])
    );
}
