//! What an engine is asked for, and what becomes of its answer.

use crate::*;
use cosy_isa::machine::{Action, Extent, Name, Wait};
use cosy_isa::{Catch, Instruction, Operand, Path, Span, Step, view_address};
use linux_raw_sys::errno::{EFAULT, EINVAL, ENAMETOOLONG, EPIPE};

/// The action for `step`, or the errno with which it fails first.
fn action(step: Step, values: &[u64], window: &mut [u8]) -> Result<Action, u32> {
    let mut action = None;
    let outcome = drive(
        &mut Machine::new(values, 0),
        &build(|b| b.step(R0, step)),
        window,
        |due| {
            action = Some(due.action);
            Ok(0)
        },
    );
    outcome
        .map(|_| action.unwrap())
        .map_err(|failure| failure.errno as u32)
}

fn name(addr: u64, len: Option<u64>, window: &[u8]) -> Result<Vec<u8>, u32> {
    let path = Path {
        dir: Operand::CWD,
        addr: addr.into(),
        len: len.map(Operand::from),
    };
    match action(Step::open(path, 0), &[], &mut window.to_vec())? {
        Action::Open {
            path: Name { dir: None, bytes },
            ..
        } => Ok(window[bytes.start as usize..][..bytes.len as usize].to_vec()),
        other => panic!("{other:?}"),
    }
}

#[test]
fn registers_are_added_and_views_resolved() {
    let program = build(|b| {
        b.push(Instruction::View {
            view: 1,
            range: Span::new(8, 8),
        });
        let step = Step::write_all_at(R1 + -1, Span::new(view_address(1) + 2, R1 + 3), R2);
        b.push(Instruction::Step {
            step,
            timeout: Some(R2 + 1),
            dst: R0,
            catch: None,
        });
    });
    let buffer = Extent {
        region: 0,
        start: 10,
        len: 6,
    };
    let action = Action::Write {
        file: 2,
        buffer,
        offset: Some(1 << 40),
        all: true,
    };
    let due = DueStep {
        index: 3,
        wait: Wait::Nanoseconds((1 << 40) + 1),
        is_stoppable: false,
        action,
    };
    assert_eq!(
        Machine::new(&[3, 1 << 40], 0).run(&program, &mut [0; 16]),
        Event::Step(due)
    );
}

#[test]
fn no_value_becomes_another_slot_or_the_position() {
    assert_eq!(
        action(Step::Close { file: R1.into() }, &[1 << 32], &mut []),
        Ok(Action::Close { file: u32::MAX })
    );
    for offset in [R1.into(), Operand::from(-1)] {
        assert_eq!(
            action(
                Step::read_at(0, Span::default(), offset),
                &[u64::MAX],
                &mut []
            ),
            Err(EINVAL)
        );
    }
    assert_eq!(
        action(Step::read(0, Span::new(0, R1)), &[1 << 32], &mut [0; 8]),
        Err(EFAULT)
    );
}

#[test]
fn paths_are_validated() {
    assert_eq!(name(1, None, b"abc\0d"), Ok(b"bc".to_vec()));
    assert_eq!(name(0, Some(2), b"abc\0d"), Ok(b"ab".to_vec()));
    assert_eq!(name(0, Some(3), b"abc\0d"), Ok(b"abc".to_vec()));
    assert_eq!(name(99, Some(0), b""), Ok(vec![]));
    assert_eq!(name(0, Some(4), b"abc\0d"), Err(EINVAL));
    assert_eq!(name(4, None, b"abc\0d"), Err(EFAULT));
    assert_eq!(name(4, Some(2), b"abc\0d"), Err(EFAULT));
    for len in 1..20 {
        let mut path = vec![0x80; len];
        assert_eq!(name(0, Some(len as u64), &path), Ok(path.clone()));
        for at in 0..len {
            path[at] = 0;
            assert_eq!(name(0, Some(len as u64), &path), Err(EINVAL));
            path[at] = 1;
        }
    }
    let long = [&[b'a'; 4096][..], b"\0"].concat();
    for (addr, len) in [(1, None), (1, Some(4095))] {
        assert_eq!(name(addr, len, &long).unwrap().len(), 4095);
    }
    for len in [None, Some(4096), Some(4097)] {
        assert_eq!(name(0, len, &long), Err(ENAMETOOLONG));
    }
}

#[test]
fn a_failure_is_caught_or_reported_with_its_progress() {
    let broken = |_| {
        Err(StepError {
            errno: EPIPE as i32,
            progress: 3,
        })
    };
    let step = Step::write_all(0, Span::new(0, 8));
    let caught = build(|b| {
        let target = b.label();
        b.push(Instruction::Step {
            step,
            timeout: None,
            dst: R1,
            catch: Some(Catch {
                progress: R2,
                target,
            }),
        });
        b.exit(0);
        b.bind(target);
        b.exit(2);
    });
    let run =
        |program, window: &mut [u8]| drive(&mut Machine::new(&[], 0), program, window, broken);
    assert_eq!(
        run(&caught, &mut [0; 8]),
        Ok(vec![-i64::from(EPIPE) as u64, 3])
    );
    assert_eq!(
        run(&caught, &mut [0; 7]).unwrap_err().reason,
        Reason::BadAddress
    );
    let uncaught = build(|b| b.step(R1, step));
    assert_eq!(
        run(&uncaught, &mut [0; 8]),
        Err(Failure {
            index: 1,
            reason: Reason::Step,
            errno: EPIPE as i32,
            detail: 3,
            bound: 0,
        })
    );
}

#[test]
fn a_loop_of_steps_that_never_reach_the_engine_yields() {
    let program = build(|b| {
        let again = b.here();
        b.try_step(R1, Step::read_at(0, Span::default(), -2), again);
    });
    assert_eq!(Machine::new(&[], 0).run(&program, &mut []), Event::Yield);
}

#[test]
fn a_step_is_made_of_its_fields_by_the_verifiers_rules() {
    use cosy_isa::{Reg, StepCode};
    let made = |code, off: Operand, len: Operand| {
        let mut fields = [Operand::ZERO; 7];
        fields[..4].copy_from_slice(&[3.into(), off, 64.into(), len]);
        Step::from_fields(code, fields, 0, false)
    };
    let (buffer, offset) = (Span::new(64, 8), Reg::new(5));
    let read = made(StepCode::Read, offset.into(), 8.into());
    assert_eq!(read, Ok(Step::read_at(3, buffer, offset)));
    let read = made(StepCode::Read, u64::MAX.into(), 8.into());
    assert_eq!(read, Ok(Step::read(3, buffer)));
    let long = made(StepCode::Read, Operand::ZERO, (1u64 << 32).into());
    assert_eq!(long.unwrap_err(), "has no room for 4294967296 in `len`");
    let stray = made(StepCode::Fstat, offset.into(), Operand::ZERO);
    assert_eq!(stray.unwrap_err(), "takes no register in `off`");
}
