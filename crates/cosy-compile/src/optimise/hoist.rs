//! Moves out of loops what is the same on every turn.

use crate::ir::dominators::{Dominators, sole_assignments};
use crate::ir::graph::NONE;
use crate::ir::loops::Loops;
use crate::ir::{Alu, Function, Inst, Op, Operand, Overflow, Type};

/// How many registers one loop may spend on such values.
const MAX_HOISTED: usize = 8;

/// Whether constants that are costly as operands go into variables.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Constants {
    Stay,
    Move,
}

/// Whether an argument is a constant that takes instructions of its own. The kernel does not put
/// one in its code as it is if that has more than 16 bits that the program can choose.
fn is_costly(inst: &Inst, position: usize) -> bool {
    let arg = inst.args[position];
    if inst.bare_position() == Some(position) {
        return arg.var.0 == 0 && arg != Operand::ZERO;
    }
    let is_plain = |value: u64| {
        let bits = value >> (value.trailing_zeros() % u64::BITS);
        value <= i32::MAX as u64 && (bits <= u16::MAX.into() || (bits + 1).is_power_of_two())
    };
    let is_wide = |value: u64| !is_plain(value) && !is_plain(!value);
    let computes = matches!(inst.op, Op::Alu(..)) || inst.condition().is_some();
    computes && arg.as_constant().is_some_and(is_wide)
}

pub(super) fn hoist(function: &mut Function, constants: Constants) {
    let dominators = Dominators::new(function);
    let loops = Loops::new(&dominators);
    let mut home = sole_assignments(function, &dominators);
    let mut hoisted: Vec<Vec<Inst>> = vec![Vec::new(); function.blocks.len()];
    for index in 0..function.blocks.len() {
        let header = loops.header[index];
        if header == NONE {
            continue;
        }
        let before = dominators.parent[header];
        if loops.depth[before] >= loops.depth[header] {
            continue;
        }
        // Whatever the terminator there assigns comes too late.
        let late = function.blocks[before].terminator().defs.clone();
        let out = &mut hoisted[header];
        let mut kept = Vec::new();
        for mut inst in std::mem::take(&mut function.blocks[index].insts) {
            let is_ready = |arg: &Operand| {
                let at = home[arg.var.0 as usize];
                arg.var.0 == 0
                    || at != NONE && dominators.dominates(at, before) && !late.contains(&arg.var)
            };
            if out.len() < MAX_HOISTED
                && inst.is_pure()
                && !matches!(inst.op, Op::Undefined)
                && home[inst.defs[0].0 as usize] == index
                && inst.args.iter().all(is_ready)
            {
                home[inst.defs[0].0 as usize] = before;
                // What held where it was need not hold here, and `values` would believe it.
                function.types[inst.defs[0].0 as usize] = Type::U64;
                if let Op::Alu(op, ty, Overflow::Never) = inst.op {
                    let ty = if matches!(op, Alu::Add | Alu::Sub | Alu::Mul) {
                        Type::U64
                    } else {
                        ty
                    };
                    inst.op = Op::Alu(op, ty, Overflow::Wrap);
                }
                out.push(inst);
                continue;
            }
            for position in 0..inst.args.len() {
                let constant = inst.args[position];
                if constants == Constants::Stay || !is_costly(&inst, position) {
                    continue;
                }
                let holds = |it: &&Inst| it.op == Op::Move && it.args[0] == constant;
                if let Some(earlier) = out.iter().find(holds) {
                    inst.args[position] = earlier.defs[0].into();
                } else if out.len() < MAX_HOISTED {
                    let var = function.variable(Type::U64);
                    home.push(before);
                    out.push(Inst::assign(var, constant, inst.location));
                    inst.args[position] = var.into();
                }
            }
            kept.push(inst);
        }
        function.blocks[index].insts = kept;
    }
    for (header, insts) in hoisted.into_iter().enumerate() {
        if !insts.is_empty() {
            function.blocks[dominators.parent[header]].append(insts);
        }
    }
}
