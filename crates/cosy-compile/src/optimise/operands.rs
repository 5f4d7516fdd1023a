//! Puts operands in the form that is cheapest on the machine.

use crate::ir::{Alu, Function, Inst, Op, Operand, Overflow, Type, Var};

/// How many variables are remembered to hold another plus a constant.
const MAX_SUMS: usize = 4;

/// Variables, each with the sum that it holds.
#[derive(Clone, Default)]
struct Sums(Vec<(Var, Operand)>);

impl Sums {
    /// Arithmetic takes a register for less than a register plus a constant.
    fn apply(&self, inst: &mut Inst) {
        if matches!(inst.op, Op::Move | Op::Alu(..) | Op::Store(..)) || inst.condition().is_some() {
            let first = if matches!(inst.op, Op::Store(..)) {
                2
            } else {
                0
            };
            for arg in &mut inst.args[first..] {
                if let Some(&(var, _)) = self.0.iter().find(|(_, sum)| sum == arg) {
                    *arg = var.into();
                }
            }
        }
    }

    fn note(&mut self, inst: &Inst) {
        let is_changed = |var| inst.defs.contains(&var);
        self.0
            .retain(|&(var, sum)| !is_changed(var) && !is_changed(sum.var));
        let sum = match inst.op {
            Op::Move => inst.args[0],
            Op::Alu(Alu::Add, ..) if inst.is_modular() => match inst.args[1].as_constant() {
                Some(added) => inst.args[0].plus(added),
                None => return,
            },
            _ if inst.calls_kernel() => return self.0.clear(),
            _ => return,
        };
        if sum.var != Var::ZERO && sum.offset != 0 && !is_changed(sum.var) && !is_changed(Var::ZERO)
        {
            self.0.truncate(MAX_SUMS - 1);
            self.0.insert(0, (inst.defs[0], sum));
        }
    }
}

pub(super) fn shape(function: &mut Function) {
    let predecessors = function.predecessors();
    let mut at_ends: Vec<Sums> = Vec::with_capacity(predecessors.len());
    for (index, predecessors) in predecessors.iter().enumerate() {
        // What holds at the ends of all the ways in, of which a later block's is not known yet.
        let mut ways = predecessors.iter().map(|&from| at_ends.get(from));
        let mut sums = ways.next().flatten().cloned().unwrap_or_default();
        for way in ways {
            sums.0
                .retain(|sum| way.is_some_and(|way| way.0.contains(sum)));
        }
        let insts = std::mem::take(&mut function.blocks[index].insts);
        let mut kept = Vec::with_capacity(insts.len());
        for mut inst in insts {
            sums.apply(&mut inst);
            multiply_by_shifting(&mut inst);
            if inst.can_swap() && inst.args[0].as_var().is_none() && inst.args[1].as_var().is_some()
            {
                inst.swap();
            }
            // A variable can get a hot register, and the result's, which a scratch register cannot.
            if let Some(position) = inst.bare_position()
                && let sum = inst.args[position]
                && sum.as_var().is_none()
                && sum.as_constant() != Some(0)
            {
                let var = function.variable(Type::U64);
                kept.push(Inst::assign(var, sum, inst.location));
                inst.args[position] = var.into();
            }
            sums.note(&inst);
            kept.push(inst);
        }
        at_ends.push(sums);
        function.blocks[index].insts = kept;
    }
}

fn multiply_by_shifting(inst: &mut Inst) {
    if matches!(inst.op, Op::Alu(Alu::Mul, ..))
        && inst.is_modular()
        && let Some(factor) = inst.args[1].as_constant()
        && factor.is_power_of_two()
    {
        inst.op = Op::Alu(Alu::Shl, Type::U64, Overflow::Wrap);
        inst.args[1] = u64::from(factor.ilog2()).into();
    }
}
