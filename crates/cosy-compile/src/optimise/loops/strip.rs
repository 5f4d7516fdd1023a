//! Strip-mining: a second loop in front of the first, each of whose turns does several of its.
//!
//! Tests of a counter against a limit are left out of the strips. How many turns will pass them all
//! is worked out once, on the way in. The first loop takes over before one would fail, so it ends or
//! traps just as it would have.

use super::copy::{self, Passed};
use super::lanes;
use super::shape::{Counter, Shape, add_block, increment};
use crate::ir::range::domain;
use crate::ir::{Alu, Cond, Function, Inst, Op, Operand, Overflow, Symbol, Type, Var, mirrored};

/// The most tests that one loop works out in advance.
const MAX_TESTS: usize = 4;

/// `value cond limit`, which must hold for the loop to go on, and which `counter` is heading to fail.
struct Test<'a> {
    at: Passed,
    counter: &'a Counter,
    /// As it will be in the coming turn, from the counter at that turn's start.
    value: Operand,
    cond: Cond,
    signed: bool,
    limit: Operand,
}

/// The most turns of a loop that counts as short, and of a strip.
pub(super) const MAX_TURNS: usize = 16;

/// Gives the turns that it has copied: `factor`, which is a power of two, or none.
pub(super) fn mine(function: &mut Function, shape: &mut Shape, factor: usize) -> usize {
    if tests(function, shape).is_empty() {
        return 0;
    }
    // rustc does better with the loop as written if it can vectorise that, or if a turn has several
    // ways, whose copies would crowd the branch predictor.
    let branches = shape
        .edges
        .iter()
        .any(|edges| edges.iter().flatten().count() > 1);
    let entrance =
        match branches || !searches(function, shape) && lanes::are_independent(function, shape) {
            true => shape.fork(function),
            false => shape.detach(function),
        };
    let (tests, header) = (tests(function, shape), shape.blocks[0]);
    let mut code = Code {
        location: function.blocks[entrance].terminator().location,
        function,
        block: entrance,
        otherwise: header,
    };
    let mut last = code.last_turn(&tests[0]);
    for test in &tests[1..] {
        let other = code.last_turn(test);
        last = code.compute(Alu::Min, last, other);
    }
    code.require(Cond::Ge, false, last, (factor as u64 - 1).into());
    let turns = code.compute(Alu::And, last.plus(1), (!(factor as u64 - 1)).into());
    let counter = addressing(code.function, shape).unwrap_or(tests[0].counter);
    let distance = code.compute(Alu::Mul, turns, counter.step.into());
    let end = code.compute(Alu::Add, distance, counter.var.into());

    let passed = Vec::from_iter(tests.iter().map(|test| test.at));
    let (first, last) = copy::turns(code.function, shape, factor, &passed, true);
    code.function.blocks[code.block].next = vec![first];
    code.block = last;
    code.require(Cond::Ne, false, counter.var.into(), end);
    code.function.blocks[code.block].next = vec![first];
    factor
}

/// Leads from `entrance` to the loop itself, unless its first `turns` will pass those tests that one
/// comparison can settle. Gives the block at which it is known that they will, and the tests.
///
/// Near the end of its data the loop then runs as written. Copies would share a check in the kernel
/// that reaches too far.
pub(super) fn guard(
    function: &mut Function,
    shape: &Shape,
    entrance: usize,
    turns: usize,
) -> (usize, Vec<Passed>) {
    let (tests, header) = (tests(function, shape), shape.blocks[0]);
    let ranges = function.blocks[header].ranges.clone();
    let mut code = Code {
        location: function.blocks[entrance].terminator().location,
        function,
        block: entrance,
        otherwise: header,
    };
    let mut passed = Vec::new();
    for test in tests.iter().filter(|test| test.cond != Cond::Ne) {
        let Some((_, range)) = ranges.iter().find(|(var, _)| *var == test.counter.var) else {
            continue;
        };
        let way = i128::from(test.counter.step as i64) * (turns as i128 - 1);
        let (low, high) = range.plus(test.value.offset).bounds(test.signed);
        let (min, max) = domain(test.signed);
        // The counter that makes the loop short is going to fail its test.
        let goes_on = range.span() / test.counter.stride() > MAX_TURNS as u64;
        if goes_on && min <= low + way && high + way <= max {
            code.require(
                test.cond,
                test.signed,
                test.value.plus(way as u64),
                test.limit,
            );
            passed.push(test.at);
        }
    }
    (code.block, passed)
}

/// Whether the loop has a way out that is no test of a counter.
pub(super) fn searches(function: &Function, shape: &Shape) -> bool {
    let is_exit = |test: &&Test<'_>| {
        let (position, index) = test.at;
        !shape.asserts[position] && index + 1 == function.blocks[shape.blocks[position]].insts.len()
    };
    tests(function, shape).iter().filter(is_exit).count() < shape.exits()
}

/// A counter that is part of an address, and so needs a register anyway.
fn addressing<'a>(function: &Function, shape: &'a Shape) -> Option<&'a Counter> {
    let mut parts = shape.accesses(function).flat_map(|inst| &inst.args[..2]);
    parts.find_map(|part| shape.counters.iter().find(|it| it.var == part.var))
}

fn tests<'a>(function: &Function, shape: &'a Shape) -> Vec<Test<'a>> {
    let mut tests = Vec::new();
    for counter in &shape.counters {
        for (position, &block) in shape.blocks.iter().enumerate() {
            let mut added = counter.added[position];
            for (index, inst) in function.blocks[block].insts.iter().enumerate() {
                let (cond, signed) = match (inst.op, &shape.edges[position][..]) {
                    (Op::Assert(cond, signed, _), _) => (cond, signed),
                    (Op::Branch(cond, signed), [Some(_), None]) => (cond, signed),
                    (Op::Branch(cond, signed), [None, Some(_)]) => (cond.negated(), signed),
                    _ => {
                        let own = increment(inst).filter(|_| inst.defs[0] == counter.var);
                        added = added.wrapping_add(own.unwrap_or(0));
                        continue;
                    }
                };
                let (value, cond, limit) = match inst.args[0].var == counter.var {
                    true => (inst.args[0], cond, inst.args[1]),
                    false => (inst.args[1], mirrored(cond), inst.args[0]),
                };
                let nears_limit = match cond {
                    Cond::Lt | Cond::Le => counter.rises(),
                    Cond::Gt | Cond::Ge => !counter.rises(),
                    Cond::Ne => true,
                    Cond::Eq => false,
                };
                if value.var == counter.var
                    && nears_limit
                    && [value.symbol, limit.symbol] == [Symbol::NONE; 2]
                    && shape.assigned.binary_search(&limit.var).is_err()
                {
                    tests.push(Test {
                        at: (position, index),
                        counter,
                        value: value.plus(added),
                        cond,
                        signed,
                        limit,
                    });
                }
            }
        }
    }
    tests.truncate(MAX_TESTS);
    tests
}

/// Adds to the end of a block.
struct Code<'a> {
    function: &'a mut Function,
    block: usize,
    /// Where a failed requirement leads.
    otherwise: usize,
    location: u32,
}

impl Code<'_> {
    /// `a op b` in 64 bits, without a sign.
    fn compute(&mut self, op: Alu, a: Operand, b: Operand) -> Operand {
        let result: Var = self.function.variable(Type::U64);
        let op = Op::Alu(op, Type::U64, Overflow::Wrap);
        let inst = Inst::new(op, vec![result], vec![a, b], self.location);
        self.function.blocks[self.block].append([inst]);
        result.into()
    }

    fn require(&mut self, cond: Cond, signed: bool, a: Operand, b: Operand) {
        let next = add_block(self.function, Vec::new(), self.location);
        let block = &mut self.function.blocks[std::mem::replace(&mut self.block, next)];
        let branch = Inst::new(
            Op::Branch(cond, signed),
            Vec::new(),
            vec![a, b],
            self.location,
        );
        block.insts.pop();
        block.insts.push(branch);
        block.next = vec![next, self.otherwise];
    }

    /// Requires that the first turn passes a test. Gives the number, from 0, of the last that will.
    fn last_turn(&mut self, test: &Test<'_>) -> Operand {
        self.require(test.cond, test.signed, test.value, test.limit);
        let distance = match test.counter.rises() {
            true => self.compute(Alu::Sub, test.limit, test.value),
            false => self.compute(Alu::Sub, test.value, test.limit),
        };
        let is_strict = !matches!(test.cond, Cond::Le | Cond::Ge);
        let room = distance.plus(u64::from(is_strict).wrapping_neg());
        self.compute(Alu::Div, room, test.counter.stride().into())
    }
}
