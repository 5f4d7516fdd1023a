//! Which of the slices each variable of a module may point into.

use super::super::access::{Access, Extent, access};
use crate::ir::{Inst, Module, Op, Operand, Slices};

pub(super) struct Flows {
    /// Where each function's variables start in `slices`. Its results follow them.
    starts: Vec<usize>,
    slices: Vec<Slices>,
}

/// What an instruction may do to the slices.
#[derive(Clone, Copy, Default)]
pub(super) struct Effect {
    pub reads: Slices,
    pub writes: Slices,
    /// Those whose address or whose changes no pass can follow.
    pub loses: Slices,
}

impl Flows {
    pub fn new(module: &Module, functions: &[usize]) -> Flows {
        let (mut starts, mut count) = (vec![0; module.functions.len()], 0);
        for &index in functions {
            let function = &module.functions[index];
            starts[index] = count;
            count += function.types.len() + function.results.len();
        }
        let result = |index: usize, position: usize| {
            starts[index] + module.functions[index].types.len() + position
        };
        let mut feeds = vec![Vec::new(); count];
        for &index in functions {
            let start = starts[index];
            for inst in module.functions[index].insts() {
                for (position, arg) in inst.args.iter().enumerate() {
                    feeds[start + arg.var.0 as usize].push(match inst.op {
                        _ if arg.var.0 == 0 => continue,
                        Op::Move | Op::Cast(_) | Op::Alu(..) if inst.defs[0].0 != 0 => {
                            start + inst.defs[0].0 as usize
                        }
                        Op::Call(callee) => {
                            let parameters = &module.functions[callee.0 as usize].parameters;
                            starts[callee.0 as usize] + parameters[position].0 as usize
                        }
                        Op::Return => result(index, position),
                        _ => continue,
                    });
                }
                if let Op::Call(callee) = inst.op {
                    for (position, def) in inst.defs.iter().enumerate() {
                        let from = result(callee.0 as usize, position);
                        feeds[from].extend((def.0 != 0).then_some(start + def.0 as usize));
                    }
                }
            }
        }
        let (mut slices, mut changed) = (vec![0; count], Vec::new());
        for (index, slice) in module.slices.iter().enumerate() {
            let var = starts[0] + module.functions[0].parameters[slice.parameter].0 as usize;
            slices[var] = 1 << index;
            changed.push(var);
        }
        while let Some(var) = changed.pop() {
            for &fed in &feeds[var] {
                if slices[var] & !slices[fed] != 0 {
                    slices[fed] |= slices[var];
                    changed.push(fed);
                }
            }
        }
        Flows { starts, slices }
    }

    /// The slices that an operand of a function may point into.
    pub fn of(&self, function: usize, operand: Operand) -> Slices {
        self.slices[self.starts[function] + operand.var.0 as usize]
    }

    pub fn effect(&self, function: usize, inst: &Inst) -> Effect {
        let mut effect = Effect::default();
        for (position, &arg) in inst.args.iter().enumerate() {
            let slices = self.of(function, arg);
            if slices == 0 || inst.op == Op::Return {
                continue;
            }
            match access(inst, position) {
                None | Some(Access::Passes) => {}
                Some(Access::Inspects(_)) => effect.reads |= slices,
                Some(Access::Escapes | Access::Changes(Extent::Unknown)) => effect.loses |= slices,
                Some(Access::Changes(_) | Access::ReadsInto(_)) => effect.writes |= slices,
            }
        }
        effect
    }
}
