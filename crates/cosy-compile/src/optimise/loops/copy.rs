//! Copies turns of a loop.
//!
//! The copies leave the counters as they are, and add to their operands what would have been added
//! by then. The counters catch up on each way out.

use super::shape::{Counter, Shape, add_block, increment};
use crate::ir::{Alu, Block, Function, Inst, Op, Operand, Overflow, Type, Var};

/// A test that is known to pass in the copies: the positions of its block in the loop, and of its
/// instruction in that.
pub(super) type Passed = (usize, usize);

/// Gives the first block of the copies and the last, whose target is yet to be set.
///
/// With `lead`, a falling counter of 64 bits takes all its steps at the start, which keeps the
/// offsets from it positive.
pub(super) fn turns(
    function: &mut Function,
    shape: &Shape,
    count: usize,
    passed: &[Passed],
    lead: bool,
) -> (usize, usize) {
    let location = function.blocks[shape.blocks[0]].terminator().location;
    let lead_of = |counter: &Counter| {
        let leads = lead && !counter.rises() && function.types[counter.var.0 as usize].bits() == 64;
        counter
            .step
            .wrapping_mul(if leads { count as u64 } else { 0 })
    };
    let leads = Vec::from_iter(shape.counters.iter().map(lead_of));
    let mut opening = catch_up(shape, &leads, location);
    let leading = Vec::from_iter(opening.iter().map(|inst| inst.defs[0]));
    // For `values`, which takes later multiples as offsets from the first that it has seen.
    for factor in factors(function, shape) {
        for &counter in &leading {
            let op = Op::Alu(Alu::Mul, Type::U64, Overflow::Wrap);
            let (defs, args) = (
                vec![function.variable(Type::U64)],
                vec![counter.into(), factor],
            );
            opening.push(Inst::new(op, defs, args, location));
        }
    }
    let first = add_block(function, opening, location);
    let mut behind = Vec::from_iter(leads.iter().map(|lead| lead.wrapping_neg()));
    function.blocks[first].next = vec![first + 1];
    let mut exits = Vec::new();
    for _ in 0..count {
        let names = shape.temporaries.iter();
        let mut turn = Turn {
            shape,
            passed,
            names: Vec::from_iter(
                names.map(|var| function.variable(function.types[var.0 as usize])),
            ),
            start: function.blocks.len(),
            exits: &mut exits,
        };
        for (position, &block) in shape.blocks.iter().enumerate() {
            let counters = shape.counters.iter().zip(&behind);
            let behind = counters.map(|(it, behind)| behind.wrapping_add(it.added[position]));
            let copy = turn.block(&function.blocks[block], position, behind.collect());
            function.blocks.push(copy);
        }
        for (behind, counter) in behind.iter_mut().zip(&shape.counters) {
            *behind = behind.wrapping_add(counter.step);
        }
    }
    let last = add_block(function, catch_up(shape, &behind, location), location);
    for (block, edge, behind) in exits {
        function.split_edge(block, edge, catch_up(shape, &behind, location));
    }
    (first, last)
}

/// The constants by which the loop multiplies, such as the sizes of elements.
fn factors(function: &Function, shape: &Shape) -> Vec<Operand> {
    let products = shape
        .insts(function)
        .filter(|inst| matches!(inst.op, Op::Alu(Alu::Mul, ..)));
    let factors = products.map(|inst| inst.args[1]);
    factors.filter(|it| it.as_constant().is_some()).collect()
}

/// Adds its amount to each counter.
fn catch_up(shape: &Shape, amounts: &[u64], location: u32) -> Vec<Inst> {
    let counters = shape.counters.iter().zip(amounts);
    let add = |var: Var, amount| Inst::assign(var, Operand::from(var).plus(amount), location);
    counters
        .filter(|(_, amount)| **amount != 0)
        .map(|(counter, &amount)| add(counter.var, amount))
        .collect()
}

/// One copy of the loop's blocks. The next begins right behind it.
struct Turn<'a> {
    shape: &'a Shape,
    passed: &'a [Passed],
    /// What stands for each of the loop's temporaries.
    names: Vec<Var>,
    /// The index of its first block.
    start: usize,
    /// The edges that leave the loop, and how far behind each counter is there.
    exits: &'a mut Vec<(usize, usize, Vec<u64>)>,
}

impl Turn<'_> {
    fn rename(&self, var: Var) -> Var {
        let index = self.shape.temporaries.binary_search(&var);
        index.map_or(var, |index| self.names[index])
    }

    fn block(&mut self, block: &Block, position: usize, mut behind: Vec<u64>) -> Block {
        let counter = |var: Var| self.shape.counters.iter().position(|it| it.var == var);
        let (mut insts, mut may_leave) = (Vec::with_capacity(block.insts.len()), true);
        for (index, inst) in block.insts.iter().enumerate() {
            if self.passed.contains(&(position, index)) {
                if matches!(inst.op, Op::Branch(..)) {
                    insts.push(Inst::jump(inst.location));
                    may_leave = false;
                }
            } else if let Some(added) = increment(inst)
                && let Some(counter) = counter(inst.defs[0])
            {
                behind[counter] = behind[counter].wrapping_add(added);
            } else {
                let mut inst = inst.clone();
                for arg in &mut inst.args {
                    *arg = arg.plus(counter(arg.var).map_or(0, |counter| behind[counter]));
                    arg.var = self.rename(arg.var);
                }
                inst.defs
                    .iter_mut()
                    .for_each(|def| *def = self.rename(*def));
                insts.push(inst);
            }
        }
        let mut next = Vec::new();
        for (edge, inside) in self.shape.edges[position].iter().enumerate() {
            match inside {
                Some(0) => next.push(self.start + self.shape.blocks.len()),
                Some(to) => next.push(self.start + to),
                None if may_leave => {
                    next.push(block.next[edge]);
                    self.exits
                        .push((self.start + position, edge, behind.clone()));
                }
                None => {}
            }
        }
        Block::new(insts, next)
    }
}
