//! Removes the zeroing of arrays whose zeros nobody can see.
//!
//! A window holds an earlier run's bytes, so the proof must be complete: everything that looks at
//! the array stays within a prefix that has been written since the array was last zeroed.

use super::access::{Access, Extent, access};
use super::origins::Origins;
use super::values::{self, Knowledge, Linear};
use crate::ir::{Function, Inst, Intrinsic, Module, Object, Op, Operand, Symbol, Type, Var};

/// For each object, whether at most one function names it.
pub(super) fn private_arrays(module: &Module, functions: &[usize]) -> Vec<bool> {
    let mut owner = vec![None; module.objects.len()];
    let mut private = vec![true; module.objects.len()];
    for &index in functions {
        for inst in module.functions[index].insts() {
            for arg in &inst.args {
                let symbol = arg.symbol.0 as usize;
                if symbol != 0 {
                    private[symbol] &= *owner[symbol].get_or_insert(index) == index;
                }
            }
        }
    }
    private
}

/// Follows the accesses to arrays while values are propagated.
pub(super) struct Watch<'a> {
    objects: &'a [Object],
    origins: Origins<'a>,
    /// For each array whose zeros have not been seen so far, a variable that exists only in the
    /// analysis and holds the length of its written prefix.
    written: Vec<Var>,
    /// For each array, how many instructions may write to it.
    writers: Vec<u32>,
}

/// Runs [`values::propagate`], whose knowledge the proof needs, and removes what it can. Gives the
/// arrays of which no more is ever seen than what their one writer has just written.
pub(super) fn propagate_and_remove(
    function: &mut Function,
    objects: &[Object],
    private: &[bool],
) -> Vec<Symbol> {
    let mut written = vec![Var::ZERO; objects.len()];
    let mut any = false;
    for inst in function
        .blocks
        .iter_mut()
        .flat_map(|block| &mut block.insts)
    {
        if matches!(inst.op, Op::Zero) && private[inst.args[0].symbol.0 as usize] {
            let var = &mut written[inst.args[0].symbol.0 as usize];
            if *var == Var::ZERO {
                *var = Var(function.types.len() as u32);
                function.types.push(Type::U32);
            }
            // As an assignment, it makes the analysis forget the prefix where paths join.
            inst.defs = vec![*var];
            any = true;
        }
    }
    if !any {
        values::propagate(function, objects, None);
        return Vec::new();
    }
    let origins = Origins::new(function, objects, true);
    for array in &origins.confused {
        written[array.0 as usize] = Var::ZERO;
    }
    let mut watch = Watch {
        objects,
        origins,
        written,
        writers: vec![0; objects.len()],
    };
    values::propagate(function, objects, Some(&mut watch));
    let mut transient = Vec::new();
    for block in &mut function.blocks {
        block.insts.retain_mut(|inst| {
            if !matches!(inst.op, Op::Zero) {
                return true;
            }
            inst.defs.clear();
            let array = inst.args[0].symbol;
            let is_seen = watch.written[array.0 as usize] == Var::ZERO;
            if !is_seen && watch.writers[array.0 as usize] == 1 {
                transient.push(array);
            }
            is_seen
        });
    }
    transient
}

impl Watch<'_> {
    /// Checks what an instruction may see. `args` are the values of its arguments.
    pub fn before(&mut self, inst: &Inst, args: &[Linear], knowledge: &mut Knowledge) {
        for (position, &arg) in inst.args.iter().enumerate() {
            for Symbol(array) in self.watched(arg).into_iter().flatten() {
                let written = knowledge.peek(self.written[array as usize]);
                let whole = Linear::constant(self.objects[array as usize].bytes());
                let access = access(inst, position);
                if !matches!(access, None | Some(Access::Inspects(_))) {
                    self.writers[array as usize] += 1;
                }
                let unseen = match access {
                    Some(Access::Escapes) if !matches!(inst.op, Op::Exit) => false,
                    None | Some(Access::Changes(_) | Access::ReadsInto(_)) => true,
                    _ if knowledge.at_most(whole, written) => true,
                    Some(Access::Inspects(extent)) => {
                        span(inst, args, position, extent, Symbol(array), knowledge)
                            .is_some_and(|(_, end)| knowledge.at_most(end, written))
                    }
                    Some(Access::Escapes | Access::Passes) => false,
                };
                if !unseen {
                    self.written[array as usize] = Var::ZERO;
                }
            }
        }
    }

    /// Notes what an instruction has written, once it has succeeded with `result`.
    pub fn after(
        &mut self,
        inst: &Inst,
        args: &[Linear],
        result: Linear,
        knowledge: &mut Knowledge,
    ) {
        for (position, arg) in args.iter().enumerate() {
            let var = self.written[arg.symbol.0 as usize];
            if var == Var::ZERO {
                continue;
            }
            let Some(Access::Changes(extent) | Access::ReadsInto(extent)) = access(inst, position)
            else {
                continue;
            };
            let written = knowledge.peek(var);
            let may_be_none = matches!(inst.op, Op::Intrinsic(Intrinsic::Format(_)))
                && !knowledge.at_most(result, Linear::constant(u32::MAX.into()));
            if written.is_undefined() || may_be_none {
                continue;
            }
            let args = [args, &[result]].concat();
            let extent = match extent {
                Extent::Result => Extent::Argument(args.len() - 1),
                other => other,
            };
            if let Some((start, end)) = span(inst, &args, position, extent, arg.symbol, knowledge)
                && knowledge.at_most(start, written)
                && !knowledge.at_most(end, written)
            {
                knowledge.poke(var, end);
            }
        }
    }

    fn watched(&self, operand: Operand) -> [Option<Symbol>; 2] {
        if operand.as_constant().is_some() {
            return [None; 2];
        }
        let is_watched = |array: &Symbol| self.written[array.0 as usize] != Var::ZERO;
        self.origins
            .of(operand)
            .map(|origin| Some(origin.array).filter(is_watched))
    }
}

/// Where in `array` an access starts and ends.
fn span(
    inst: &Inst,
    args: &[Linear],
    position: usize,
    extent: Extent,
    array: Symbol,
    knowledge: &mut Knowledge,
) -> Option<(Linear, Linear)> {
    let address = match inst.op {
        Op::Load(..) | Op::Store(..) => knowledge.sum(args[0], args[1])?,
        _ => args[position],
    };
    let len = match extent {
        Extent::Bytes(bytes) => Linear::constant(bytes),
        Extent::Argument(position) => args[position],
        Extent::Result | Extent::Unknown => return None,
    };
    let start = Linear {
        symbol: Symbol::NONE,
        ..address
    };
    // The access lies within the array, so this sum does not wrap.
    (address.symbol == array).then_some((start, knowledge.sum(start, len)?))
}
