//! Which variables may hold different values depending on the way into a block.

use crate::ir::dominators::{Dominators, sole_assignments};
use crate::ir::graph::NONE;
use crate::ir::{Alu, Function, Inst, Op, Overflow, Var};

/// How a variable changes after the one assignment that starts it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Trend {
    Unassigned,
    Steady,
    /// The flag is set if the order is the signed one.
    Rising(bool),
    Falling(bool),
    Erratic,
}

pub(super) struct Joins {
    /// Per block, the variables that would need a phi function in SSA form.
    pub variables: Vec<Vec<Var>>,
    /// Per block, whether memory would need one.
    pub memory: Vec<bool>,
    pub trends: Vec<Trend>,
}

/// The way in which an instruction moves a variable on, if that is all it does to it.
pub(super) fn trend(inst: &Inst) -> Option<Trend> {
    let Op::Alu(op @ (Alu::Add | Alu::Sub), ty, Overflow::Trap | Overflow::Never) = inst.op else {
        return None;
    };
    let signed = ty.is_signed();
    let forward = !signed
        || inst.args[1]
            .as_constant()
            .is_some_and(|step| step as i64 >= 0);
    if !forward || inst.args[0].as_var() != Some(inst.defs[0]) {
        return None;
    }
    Some(if op == Alu::Add {
        Trend::Rising(signed)
    } else {
        Trend::Falling(signed)
    })
}

/// Whether an instruction may change memory.
pub(super) fn writes(inst: &Inst) -> bool {
    matches!(inst.op, Op::Store(..)) || inst.calls_kernel() && !inst.is_removable()
}

impl Joins {
    pub fn new(function: &Function, dominators: &Dominators) -> Joins {
        let count = function.types.len();
        let mut trends = vec![Trend::Unassigned; count];
        let sole = sole_assignments(function, dominators);
        let mut blocks_of = vec![Vec::new(); count];
        for &parameter in &function.parameters {
            trends[parameter.0 as usize] = Trend::Steady;
        }
        for (index, block) in function.blocks.iter().enumerate() {
            for inst in &block.insts {
                for def in &inst.defs {
                    let var = def.0 as usize;
                    if sole[var] != NONE {
                        continue;
                    }
                    blocks_of[var].push(index);
                    trends[var] = match (trends[var], trend(inst)) {
                        (Trend::Unassigned, None) => Trend::Steady,
                        (Trend::Steady, Some(new)) => new,
                        (old, Some(new)) if old == new => old,
                        _ => Trend::Erratic,
                    };
                }
            }
        }
        let writing = |&index: &usize| function.blocks[index].insts.iter().any(writes);
        blocks_of.push((0..function.blocks.len()).filter(writing).collect());
        let mut variables = iterate_frontiers(blocks_of, dominators);
        let pop_memory = |list: &mut Vec<Var>| list.pop_if(|var| var.0 as usize == count).is_some();
        Joins {
            memory: variables.iter_mut().map(pop_memory).collect(),
            variables,
            trends,
        }
    }
}

fn iterate_frontiers(blocks_of: Vec<Vec<usize>>, dominators: &Dominators) -> Vec<Vec<Var>> {
    let frontiers = dominators.frontiers();
    let mut variables: Vec<Vec<Var>> = vec![Vec::new(); frontiers.len()];
    let mut newest = vec![0; frontiers.len()];
    for (var, mut stack) in blocks_of.into_iter().enumerate() {
        while let Some(block) = stack.pop() {
            for &join in &frontiers[block] {
                if newest[join] != var {
                    newest[join] = var;
                    variables[join].push(Var(var as u32));
                    stack.push(join);
                }
            }
        }
    }
    variables
}
