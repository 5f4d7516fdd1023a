//! The registers that hold a constant, or the size of a slice.
//!
//! rustc cannot find these where the code may have been entered with registers from memory.

use cosy_isa::{AluOp, Instruction, Operand, Overflow, Reg, argument_address};

use super::graph::Graph;
use super::operands::{Placed, Set, numbers};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Value {
    Constant(u64),
    /// The bytes of the slice with this number.
    Size(u32),
}

/// What is known at one place.
#[derive(Clone, Copy)]
pub(super) struct State {
    pub known: Set,
    values: [Value; Reg::COUNT],
}

impl State {
    pub const UNKNOWN: State = State {
        known: 0,
        values: [Value::Constant(0); Reg::COUNT],
    };

    pub fn get(&self, number: usize) -> Option<Value> {
        ((self.known | 1) >> number & 1 != 0).then_some(self.values[number])
    }

    pub fn constant(&self, operand: Operand) -> Option<u64> {
        match self.get(operand.reg.number().into())? {
            Value::Constant(value) => Some(value.wrapping_add(operand.imm)),
            Value::Size(_) => None,
        }
    }

    fn set(&mut self, number: usize, value: Value) {
        self.known |= 1 << number;
        self.values[number] = value;
    }

    /// Moves on to the instruction that follows `placed`.
    pub fn pass(&mut self, placed: &Placed) {
        let effect = placed.effect;
        let value = match placed.instruction {
            _ if effect.assigns == 0 => return,
            _ if effect.reads & !self.known != 0 => None,
            Instruction::Alu {
                op: AluOp::Mov,
                ty,
                b,
                ..
            } if ty.bits() == 64 && b.imm == 0 => self.get(b.reg.number().into()),
            Instruction::Alu {
                op,
                ty,
                overflow,
                a,
                b,
                ..
            } if !matches!(overflow, Overflow::Jump(_)) => {
                let operands = self.constant(a.into()).zip(self.constant(b));
                let computed = operands.and_then(|(a, b)| op.apply(ty, a, b));
                computed.map(|computed| Value::Constant(computed.value))
            }
            _ => None,
        };
        self.known &= !effect.assigns;
        if let Some(value) = value {
            self.set(effect.assigns.trailing_zeros() as usize, value);
        }
    }

    /// Keeps what `other` agrees with, and says whether that is less.
    pub fn join(&mut self, other: &State) -> bool {
        let before = self.known;
        self.known &= other.known;
        for number in numbers(self.known) {
            if self.values[number] != other.values[number] {
                self.known &= !(1 << number);
            }
        }
        self.known != before
    }
}

pub(super) struct Constants(Vec<Option<State>>);

impl Constants {
    /// `slices` has a bit for each argument that is the address of a slice.
    pub fn new(graph: &Graph, slices: u16) -> Constants {
        let mut constants = Constants(vec![None; graph.blocks.len()]);
        let mut start = State::UNKNOWN;
        for (argument, index) in numbers(slices.into()).zip(0..) {
            start.set(argument + 1, Value::Constant(argument_address(index)));
            start.set(argument + 2, Value::Size(index));
        }
        let mut waiting = std::collections::BTreeSet::from_iter(
            graph.roots.iter().chain(&graph.strands).copied(),
        );
        waiting
            .iter()
            .for_each(|&root| constants.0[root] = Some(State::UNKNOWN));
        constants.0[graph.roots[0]] = Some(start);
        while let Some(index) = waiting.pop_first() {
            let (block, state) = (&graph.blocks[index], constants.at_end(graph, index));
            let onward = block.callee.or(block.onward).into_iter().chain(block.taken);
            for next in onward.chain(block.returns_to.iter().copied()) {
                let held = &mut constants.0[next];
                if held.as_mut().is_none_or(|held| held.join(&state)) {
                    held.get_or_insert(state);
                    waiting.insert(next);
                }
            }
        }
        constants
    }

    /// Nothing is known behind the call of a helper that never returns.
    pub fn at_start(&self, block: usize) -> &State {
        self.0[block].as_ref().unwrap_or(&State::UNKNOWN)
    }

    /// What holds on every way out of a block.
    pub fn at_end(&self, graph: &Graph, block: usize) -> State {
        let mut state = *self.at_start(block);
        graph
            .instructions(block)
            .iter()
            .for_each(|placed| state.pass(placed));
        state.known &= !graph.last(block).effect.assigns_if_taken;
        state
    }
}
