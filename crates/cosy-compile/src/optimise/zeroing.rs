//! Removes the zeroing of arrays whose zeros nobody can see, and finds how much of each slice has
//! to be the caller's.

use cosy_sys::COSY_MAX_WINDOW;

use super::prefixes::{Buffer, MIN_FOLLOWED_BYTES, Parts, Subject, Watch};
use super::values;
use crate::ir::{Function, Module, Object, Op, Slice, Slices, Symbol, Type, Var};

/// For each object, whether at most one function names it.
pub(super) fn private_arrays(module: &Module, functions: &[usize]) -> Vec<bool> {
    let mut owner = vec![None; module.objects.len()];
    let mut private = vec![true; module.objects.len()];
    // A parent reads a frame through its tag.
    for strand in &module.strands {
        private[strand.head.0 as usize] = false;
    }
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

/// Finds the parts of the larger arrays that a function zeroes, and of the slices that it may write.
/// This has to come before any other pass.
pub(super) fn find_parts(module: &mut Module, index: usize) -> Parts {
    let (function, objects) = (&mut module.functions[index], &module.objects);
    let mut arrays = vec![None; objects.len()];
    for inst in function.insts().filter(|inst| inst.op == Op::Zero) {
        let array = inst.args[0].symbol.0 as usize;
        arrays[array] = Some(objects[array].bytes() >= MIN_FOLLOWED_BYTES);
    }
    let slices = module.slices.iter().filter(|_| index == 0);
    let slices = slices.map(|slice| (function.parameters[slice.parameter], slice.is_mutable));
    let slices = Vec::from_iter(slices);
    Parts::find(function, &arrays, &slices)
}

/// Runs [`values::propagate`], whose knowledge the proof needs, and removes what it can. Gives the
/// arrays of which no more is ever seen than what their one writer has just written.
///
/// The entry comes with the module's `slices`, of which it sets what it may read, and with those
/// that each of its variables `points_into`.
pub(super) fn propagate_and_remove(
    function: &mut Function,
    objects: &[Object],
    private: &[bool],
    parts: &Parts,
    (slices, points_into): (&mut [Slice], &[Slices]),
) -> Vec<Symbol> {
    let mut buffers = Vec::new();
    for (index, slice) in slices.iter().enumerate() {
        let subject = Subject::Slice(index, function.parameters[slice.parameter]);
        buffers.push(Buffer::new(subject, function.variable(Type::U64)));
    }
    let mut written = vec![Var::ZERO; objects.len()];
    let insts = function.blocks.iter_mut();
    for inst in insts.flat_map(|block| &mut block.insts) {
        if matches!(inst.op, Op::Zero) && private[inst.args[0].symbol.0 as usize] {
            let var = &mut written[inst.args[0].symbol.0 as usize];
            if *var == Var::ZERO {
                *var = Var(function.types.len() as u32);
                function.types.push(Type::U64);
                buffers.push(Buffer::new(Subject::Array(inst.args[0].symbol), *var));
            }
            // As an assignment, it makes the analysis forget what was written where paths join.
            inst.defs = vec![*var];
        }
    }
    let has_buffers = !buffers.is_empty();
    let mut watch = has_buffers.then(|| Watch::new(function, objects, points_into, parts, buffers));
    values::propagate(function, objects, watch.as_mut());
    let (mut is_unseen, mut transient) = (vec![false; objects.len()], Vec::new());
    for buffer in watch.into_iter().flat_map(Watch::finish) {
        match buffer.subject {
            Subject::Array(array) if buffer.seen_bytes == 0 => {
                is_unseen[array.0 as usize] = true;
                transient.extend(buffer.is_transient.then_some(array));
            }
            Subject::Array(_) => {}
            Subject::Slice(index, _) => {
                let slice = &mut slices[index];
                let whole = slice.bytes.unwrap_or(COSY_MAX_WINDOW.into());
                if buffer.seen_bytes < whole {
                    slice.read_bytes = buffer.seen_bytes as u32;
                }
            }
        }
    }
    for block in &mut function.blocks {
        block.insts.retain_mut(|inst| {
            if !matches!(inst.op, Op::Zero) {
                return !matches!(inst.op, Op::Look(_));
            }
            inst.defs.clear();
            !is_unseen[inst.args[0].symbol.0 as usize]
        });
    }
    transient
}
