//! The instruction set, through its public API.

mod arithmetic;
mod builder;
mod control;
mod memory;
mod steps;
mod verifier;

use cosy_isa::machine::{DueStep, Event, Failure, Machine, StepError};
use cosy_isa::{Builder, Reason, Reg, Verified, verify};

const R0: Reg = Reg::ZERO;
const R1: Reg = Reg::new(1);
const R2: Reg = Reg::new(2);
const R3: Reg = Reg::new(3);

fn build(body: impl FnOnce(&mut Builder)) -> Verified {
    let mut b = Builder::new("test");
    body(&mut b);
    verify(b.finish().unwrap().sqes()).unwrap()
}

/// Runs `machine` to its end, with `engine` answering its steps.
fn drive(
    machine: &mut Machine,
    program: &Verified,
    window: &mut [u8],
    mut engine: impl FnMut(DueStep) -> Result<u64, StepError>,
) -> Result<Vec<u64>, Failure> {
    loop {
        match machine.run(program, window) {
            Event::Step(due) => machine.complete(engine(due)),
            Event::Yield => {}
            Event::End(outcome) => return outcome.map(|_| machine.results().to_vec()),
        }
    }
}

/// Runs a program that has no steps.
fn compute(program: &Verified, values: &[u64], window: &mut [u8]) -> Result<Vec<u64>, Reason> {
    let engine = |due| panic!("unexpected {due:?}");
    drive(&mut Machine::new(values, 0), program, window, engine).map_err(|failure| failure.reason)
}
