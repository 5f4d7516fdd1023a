//! Chooses the arrays that are addressed through a view.
//!
//! A view behaves as its array does, so this is a matter of profit. It pays where files are read
//! into the array's start and nothing else changes it. The one thing to rule out is an address
//! that may reach the caller, for whom the array's own bytes would be stale.

use super::access::{Access, access};
use super::origins::{Origins, parameter_bit};
use crate::ir::dominators::Dominators;
use crate::ir::loops::Loops;
use crate::ir::{Function, Inst, Module, Object, Op, Symbol};

/// What happens to an array, or to the memory behind a parameter.
#[derive(Clone, Copy, Default)]
struct Usage {
    /// A guess at how many reads fill it from its first byte.
    reads: u64,

    unsuitable: bool,
}

impl Usage {
    fn add(&mut self, other: Usage) {
        self.reads = self.reads.saturating_add(other.reads);

        self.unsuitable |= other.unsuitable;
    }
}

/// Chooses the views, and binds them at the start of the run.
pub(super) fn choose(module: &mut Module, callees_first: &[usize]) {
    // A loan would end at the next step of any strand.
    if !module.strands.is_empty() {
        return;
    }
    let mut arrays = vec![Usage::default(); module.objects.len()];
    let mut parameters = vec![Vec::new(); module.functions.len()];
    for &index in callees_first {
        let function = &module.functions[index];
        parameters[index] = survey(function, &module.objects, &parameters, &mut arrays);
    }
    let mut chosen: Vec<usize> = (1..arrays.len())
        .filter(|&array| arrays[array].reads > 0 && !arrays[array].unsuitable)
        .collect();
    chosen.sort_by_key(|&array| std::cmp::Reverse(arrays[array].reads));
    chosen.truncate(cosy_sys::COSY_MAX_VIEWS as usize - module.memories());
    module.views = chosen
        .into_iter()
        .map(|array| Symbol(array as u32))
        .collect();
    let entry = &mut module.functions[0].blocks[0].insts;
    let location = entry[0].location;
    entry.splice(
        0..0,
        module.views.iter().map(|&array| bind(array, location)),
    );
}

pub(super) fn bind(array: Symbol, location: u32) -> Inst {
    Inst::new(Op::Bind, Vec::new(), vec![array.into()], location)
}

/// Adds what a function does to `arrays`, and gives what it does to each of its parameters.
fn survey(
    function: &Function,
    objects: &[Object],
    callees: &[Vec<Usage>],
    arrays: &mut [Usage],
) -> Vec<Usage> {
    // A helper that returns an address has already made its array unsuitable.
    let origins = Origins::new(function, objects, false);
    let loops = Loops::new(&Dominators::new(function));
    let mut parameters = vec![Usage::default(); function.parameters.len()];
    for array in &origins.confused {
        arrays[array.0 as usize].unsuitable = true;
    }
    for (index, block) in function.blocks.iter().enumerate() {
        for inst in &block.insts {
            for (position, &arg) in inst.args.iter().enumerate() {
                let Some(mut usage) = usage(inst, position, callees) else {
                    continue;
                };
                let at_start = match arg.as_var() {
                    Some(var) => function.parameters.contains(&var),
                    None => arg == arg.symbol.into(),
                };
                usage.unsuitable |= usage.reads > 0 && !at_start;
                usage.reads = usage.reads.saturating_mul(loops.weight(index));
                for origin in origins.of(arg) {
                    arrays[origin.array.0 as usize].add(usage);
                    for (parameter, total) in parameters.iter_mut().enumerate() {
                        if origin.parameters & parameter_bit(parameter) != 0 {
                            total.add(usage);
                        }
                    }
                }
            }
        }
    }
    parameters
}

fn usage(inst: &Inst, position: usize, callees: &[Vec<Usage>]) -> Option<Usage> {
    match (access(inst, position)?, inst.op) {
        (Access::Inspects(_), _) => None,
        (Access::ReadsInto(_), _) => Some(Usage {
            reads: 1,

            unsuitable: false,
        }),
        (Access::Passes, Op::Call(callee)) => Some(callees[callee.0 as usize][position]),
        _ => Some(Usage {
            unsuitable: true,
            ..Usage::default()
        }),
    }
}
