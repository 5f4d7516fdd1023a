//! Turns a [`Module`] into a program: optimisation, register allocation and code generation.

mod addresses;
mod allocate;
mod colour;
mod control;
mod frames;
mod hints;
mod instructions;
mod interference;
mod moves;
mod slices;
mod split;
mod steps;
mod writer;

mod places;
#[cfg(test)]
mod tests;

use std::fmt;

use cosy_isa::Program;

use crate::ir::{Module, Op};
use addresses::Addresses;
pub(crate) use addresses::alignment;
use hints::Regions;
pub use hints::{Hint, Hints};
use places::Allocation;
use writer::Writer;

/// How to compile.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// Whether to run the optimiser. A program means the same without it.
    pub optimise: bool,
}

/// A module that exceeds a limit of the machine.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    /// The source line at fault, or 0 if it is the module as a whole.
    pub line: u32,
    /// The column in that line.
    pub column: u32,
    /// The limit, in words.
    pub message: String,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// Compiles a module.
///
/// # Errors
/// If it needs more instructions, memory, values or nested calls than a run can have.
pub fn compile(mut module: Module, options: Options) -> Result<(Program, Hints), Error> {
    module.prepare();
    check_calls(&module, &module.callees_first(), u32::MAX)?;
    crate::optimise::size_pools(&mut module);
    if options.optimise {
        crate::optimise::optimise(&mut module);
    }
    let order = module.callees_first();
    check_calls(&module, &order, cosy_sys::COSY_MAX_CALLS)?;
    check_values(&module, &order)?;

    let mut builder = cosy_isa::Builder::new(&module.name);
    builder.set_file("");
    frames::address_from_frames(&mut module, &order);
    let mut addresses = Addresses::assign(&module, &order, &mut builder);
    let mut allocations = vec![Allocation::default(); module.functions.len()];
    let (mut hot, kept) = (0, slices::kept_registers(&module));
    for &index in &order {
        let mut function = std::mem::take(&mut module.functions[index]);
        let (kept, strand) = (
            kept | frames::kept_registers(&module, index),
            function.strand,
        );
        let spill = || frames::spill(&mut module, strand, &mut builder);
        allocations[index] = Allocation::new(
            &mut function,
            index == 0,
            &allocations,
            &mut hot,
            kept,
            spill,
        );
        module.functions[index] = function;
    }
    addresses.place_frames(&mut module, &mut builder);
    let regions = Regions::new(&module, &order, &addresses.of);
    for &index in &order {
        allocate::remove_idle_moves(&mut module.functions[index], &allocations[index].places);
    }
    let heap = addresses.heap;
    let mut writer = Writer::new(&module, &allocations, addresses, regions, builder);
    let keeper = writer.arm_keeper();
    for &index in order.iter().rev() {
        writer.function(index);
    }
    writer.keeper(keeper);
    let uses = writer.slice_uses();
    let (mut program, hints) = writer.finish().map_err(|error| Error {
        line: error.line,
        column: error.column,
        message: error.message,
    })?;
    for (index, slice) in uses {
        program.set_slice_use(index, slice);
    }
    program.heap = heap;
    Ok((program, hints))
}

fn error_at(module: &Module, location: u32, message: String) -> Error {
    let location = &module.locations[location as usize];
    Error {
        line: location.line,
        column: location.column,
        message,
    }
}

fn check_calls(module: &Module, callees_first: &[usize], limit: u32) -> Result<(), Error> {
    let mut depths = vec![None; module.functions.len()];
    for &index in callees_first {
        let mut deepest = 0;
        for inst in module.functions[index].insts() {
            let (Op::Call(callee) | Op::Arm(callee)) = inst.op else {
                continue;
            };
            let message = match depths[callee.0 as usize] {
                None => "a helper cannot call itself, directly or not; write a loop".to_owned(),
                Some(_) if matches!(inst.op, Op::Arm(_)) => continue,
                Some(depth) if depth < limit => {
                    deepest = deepest.max(depth + 1);
                    continue;
                }
                Some(_) => format!("calls of helpers nest at most {limit} deep"),
            };
            return Err(error_at(module, inst.location, message));
        }
        depths[index] = Some(deepest);
    }
    Ok(())
}

fn check_values(module: &Module, functions: &[usize]) -> Result<(), Error> {
    let limit = cosy_sys::COSY_MAX_VALUES as usize;
    if module.functions[0].parameters.len() > limit {
        return Err(error_at(
            module,
            0,
            format!("a compound's arguments take at most {limit} values"),
        ));
    }
    let blocks = functions
        .iter()
        .flat_map(|&index| &module.functions[index].blocks);
    let mut ends = blocks.map(|block| block.terminator());
    match ends.find(|end| matches!(end.op, Op::Exit) && end.args.len() > limit + 1) {
        Some(end) => Err(error_at(
            module,
            end.location,
            format!("a compound's result takes at most {limit} values"),
        )),
        None => Ok(()),
    }
}
