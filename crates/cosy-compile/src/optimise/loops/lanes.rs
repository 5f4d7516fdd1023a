//! Tells the loops that rustc can vectorise.

use super::shape::Shape;
use crate::ir::{Alu, Function, Inst, Op, Overflow, Var};

/// Whether no turn needs anything from an earlier one but its counters and its running totals.
pub(super) fn are_independent(function: &Function, shape: &Shape) -> bool {
    let is_counter = |var: Var| shape.counters.iter().any(|counter| counter.var == var);
    let is_temporary = |var: Var| shape.temporaries.binary_search(&var).is_ok();
    let is_total = |var: Var| {
        shape.assigned.binary_search(&var).is_ok() && !is_counter(var) && !is_temporary(var)
    };
    // The temporaries that do not rise evenly from turn to turn.
    let mut uneven: Vec<Var> = Vec::new();
    shape.insts(function).all(|inst: &Inst| {
        let is_even = |count: usize| {
            inst.args[..count]
                .iter()
                .all(|arg| !uneven.contains(&arg.var))
        };
        let mut totals = inst.variables().filter(|&var| is_total(var));
        if let Some(total) = totals.next() {
            use Alu::{Add, And, Max, Min, Or, Xor};
            let adds_up = matches!(inst.op, Op::Alu(Add | And | Max | Min | Or | Xor, ..));
            return adds_up && inst.defs == [total] && totals.eq([total]);
        }
        let (is_fit, stays_even) = match inst.op {
            Op::Load(..) | Op::Store(..) | Op::Assert(..) | Op::Branch(..) => (is_even(2), false),
            Op::Alu(_, _, Overflow::Trap | Overflow::Jump) => (is_even(2), true),
            Op::Move | Op::Alu(Alu::Add | Alu::Sub | Alu::Mul, ..) => {
                (true, is_even(inst.args.len()))
            }
            _ => (true, false),
        };
        uneven.extend(inst.defs.iter().filter(|_| !stays_even));
        is_fit
    })
}
