//! Encoding and decoding undo each other, for every opcode.

use crate::codes::{Opcode, StepCode};
use crate::{Instruction, Program, Sqe, verify};
use fastrand::Rng;
use std::collections::HashSet;

/// Changes random bytes of `sqes`, and keeps each change after which the verifier accepts them.
fn wander(rng: &mut Rng, sqes: &mut [Sqe], changes: usize) {
    for _ in 0..changes {
        let (sqe, offset) = (rng.usize(..sqes.len()), rng.usize(1..Sqe::BYTES));
        let byte = [rng.u8(..4), rng.u8(..40), rng.u8(..), u8::MAX][rng.usize(..4)];
        let old = std::mem::replace(&mut sqes[sqe].0[offset], byte);
        if verify(sqes).is_err() {
            sqes[sqe].0[offset] = old;
        }
    }
}

fn decode(sqes: &[Sqe]) -> Instruction<u32> {
    *verify(sqes).unwrap().instructions().next().unwrap().1
}

/// A valid program of one instruction for each opcode.
fn seeds() -> Vec<Vec<Sqe>> {
    use Opcode::{Capture, Data, Forward, Timeout};
    let new = |opcode: Opcode| Sqe::new(opcode as u8);
    let alone = Opcode::ALL
        .iter()
        .filter(|opcode| !matches!(opcode, Timeout | Forward | Capture | Data));
    let steps = StepCode::ALL.iter().map(|&code| {
        vec![
            new(Timeout),
            new(Forward),
            Sqe::new(code as u8),
            new(Capture),
        ]
    });
    let mut seeds: Vec<_> = alone
        .map(|&opcode| vec![new(opcode)])
        .chain(steps)
        .collect();
    for sqe in seeds.iter_mut().flatten() {
        use crate::sqe::{insn, step};
        match sqe.opcode() {
            code if code == Opcode::Loop as u8 => sqe.set(insn::DST, 1u8),
            code if code == Opcode::Assert as u8 => sqe.set(insn::MODE, crate::Reason::Panic as u8),
            code if code == StepCode::Open2 as u8 => sqe.set(step::LEN.imm, step::OPEN_HOW_BYTES),
            code if code == StepCode::Flock as u8 => sqe.set(step::LEN.imm, 1u8),
            _ => sqe,
        };
    }
    seeds
}

#[test]
fn every_instruction_survives_a_round_trip() {
    let mut rng = Rng::with_seed(1);
    for sqes in seeds() {
        let mut seen = HashSet::new();
        let is_step = sqes.len() > 1;
        for _ in 0..if is_step { 20 } else { 200 } {
            // Once a field is in use, the mode that uses it cannot change. So start again from time to time.
            let mut changed = sqes.clone();
            wander(&mut rng, &mut changed, if is_step { 300 } else { 100 });
            let (instruction, mut encoded) = (decode(&changed), Vec::new());
            if instruction.target().is_some_and(|target| target != 0) {
                continue;
            }
            super::instruction(&instruction, false, &mut encoded).unwrap();
            assert_eq!(decode(&encoded), instruction);
            seen.insert(instruction.to_string());

            let program = Program::from_sqes("random", changed, 0);
            assert_eq!(Program::from_bytes(&program.to_bytes()), Ok(program));
        }
        assert!(!seen.is_empty(), "{sqes:?}");
    }
}
