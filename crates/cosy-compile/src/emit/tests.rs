//! The parts of the back end that small source programs do not reach.

use cosy_isa::machine::{Event, Failure, Machine, StepError};
use cosy_isa::{Program, Reason, verify};

use super::{Options, compile};
use crate::ir::{Alu, Builder, Cond, Endian, Module, Operand, StepBuilder, StepCode, Type, Var};

/// Runs a program whose steps all fail with errno 5 after 3 bytes, and gives its window too.
fn run(program: &Program, values: &[u64]) -> (Result<Vec<u64>, Failure>, Vec<u8>) {
    let verified = verify(program.sqes()).unwrap();
    let mut window = vec![0xaa; program.memory_bytes() as usize + 8];
    let mut machine = Machine::new(values, 0);
    loop {
        match machine.run(&verified, &mut window) {
            Event::Step(_) => machine.complete(Err(StepError {
                errno: 5,
                progress: 3,
            })),
            Event::Yield => {}
            Event::End(end) => return (end.map(|_| machine.results().to_vec()), window),
        }
    }
}

fn both_ways(module: Module) -> [Program; 2] {
    [false, true].map(|optimise| compile(module.clone(), Options { optimise }).unwrap().0)
}

fn operands(vars: &[Var]) -> Vec<Operand> {
    vars.iter().map(|&var| var.into()).collect()
}

#[test]
fn arguments_can_be_returned_in_any_order() {
    let mut b = Builder::new("rotate", &[Type::U64; 16]);
    let mut values = operands(&b.parameters(Builder::ENTRY));
    values.rotate_left(4);
    values.swap(0, 1);
    b.exit(&values, 0);
    let input: Vec<u64> = (100..116).collect();
    let mut expected = input.clone();
    expected.rotate_left(4);
    expected.swap(0, 1);
    for program in both_ways(b.finish()) {
        assert_eq!(run(&program, &input).0, Ok(expected.clone()));
    }
}

#[test]
fn a_helper_takes_and_gives_more_values_than_there_are_registers() {
    const COUNT: usize = 70;
    let mut b = Builder::new("wide", &[Type::U64]);
    let helper = b.function(&[Type::U64; COUNT], &[Type::U64; COUNT]);
    let seed = b.parameters(Builder::ENTRY)[0];
    let mut values: Vec<Var> = (0..COUNT as u64)
        .map(|i| b.wrapping(Alu::Mul, Type::U64, seed, i))
        .collect();
    for _ in 0..5 {
        values = b.call(helper, &operands(&values));
    }
    let hash = values.iter().fold(seed, |hash, &value| {
        let scaled = b.wrapping(Alu::Mul, Type::U64, hash, 31);
        b.wrapping(Alu::Xor, Type::U64, scaled, value)
    });
    b.exit(&[hash.into()], 0);
    b.switch_to(b.start(helper));
    let parameters = b.parameters(helper);
    let results: Vec<Var> = parameters
        .iter()
        .rev()
        .map(|&value| b.wrapping(Alu::Rol, Type::U64, value, 1))
        .collect();
    b.ret(&operands(&results));

    let expected = (0..COUNT as u64)
        .rev()
        .fold(7u64, |hash, i| hash.wrapping_mul(31) ^ (7 * i) << 5);
    for program in both_ways(b.finish()) {
        assert!(program.to_string().contains("call"));
        assert_eq!(run(&program, &[7]).0, Ok(vec![expected]));
    }
}

#[test]
fn an_undo_block_sees_variables_as_they_are_at_a_trap() {
    let mut b = Builder::new("undo", &[Type::U64]);
    let out = b.parameters(Builder::ENTRY)[0];
    let count = b.copy(Type::U8, 0);
    let (undo, again) = (b.block(), b.block());
    b.arm(undo);
    b.jump(again);
    b.switch_to(again);
    let more = b.trapping(Alu::Add, Type::U8, count, 100);
    b.assign(count, more);
    b.jump(again);
    b.switch_to(undo);
    b.store(Type::U8, Endian::Little, out, count);
    b.ret(&[]);
    for program in both_ways(b.finish()) {
        let (end, window) = run(&program, &[program.memory_bytes().into()]);
        assert_eq!(end.unwrap_err().reason, Reason::Overflow);
        assert_eq!(window[program.memory_bytes() as usize], 200);
    }
}

#[test]
fn an_error_raised_again_blames_its_step() {
    for timeout in [0, 9] {
        let mut b = Builder::new("blame", &[Type::U64]);
        let file = b.parameters(Builder::ENTRY)[0];
        let (error, other, raise) = (b.block(), b.block(), b.block());
        b.locate(7, 1, "poll");
        let caught = b.try_step(
            StepBuilder::new(StepCode::Poll)
                .fd(file)
                .flags(1)
                .timeout(timeout),
            error,
        );
        b.exit(&[], 0);
        b.switch_to(error);
        b.locate(8, 1, "?");
        b.branch(Cond::Eq, Type::U16, caught.errno, 11, other, raise);
        b.switch_to(raise);
        b.fail(caught.errno, caught.detail);
        b.switch_to(other);
        b.exit(&[], 0);
        for program in both_ways(b.finish()) {
            let failure = run(&program, &[0]).0.unwrap_err();
            assert_eq!((failure.errno, failure.detail as u32), (5, 3));
            let blamed = (failure.detail >> 32) as u32 - 1;
            assert_eq!(blamed, if timeout == 0 { 1 } else { 2 });
            assert_eq!(program.location(blamed).unwrap().line, 7);
        }
    }
}

#[test]
fn calls_nest_only_as_deep_as_the_machine_allows() {
    let chain = |depth: u32| {
        let mut b = Builder::new("chain", &[]);
        for level in 0..depth {
            let helper = b.function(&[], &[]);
            b.call(helper, &[]);
            if level == 0 {
                b.exit(&[], 0)
            } else {
                b.ret(&[])
            }
            b.switch_to(b.start(helper));
        }
        b.ret(&[]);
        compile(b.finish(), Options { optimise: false })
    };
    assert_eq!(run(&chain(16).unwrap().0, &[]).0, Ok(Vec::new()));
    assert_eq!(
        chain(17).unwrap_err().message,
        "calls of helpers nest at most 16 deep"
    );
}
