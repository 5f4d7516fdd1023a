//! Finds out which bytes of its slices a run reads and writes, so that only those are copied.
//!
//! What is read has a bound that is known now. What is written, the program notes as it goes, in
//! [cells](cosy_isa::Cell).

mod appends;
mod flows;
mod notes;
mod plan;
mod seek;

use cosy_isa::{Cell, SMALL_SLICE_BYTES};
use cosy_sys::{COSY_MAX_CALLS, COSY_MAX_UNDOS};

use self::flows::{Effect, Flows};
use self::notes::Noted;
use self::plan::{Nest, Plan};
use crate::ir::{
    Function, FunctionId, Inst, Module, Object, Op, Operand, Slice, Slices, StepCode, Symbol, Var,
    Writes, field,
};

/// Per variable of the entry, the slices that it may point into. For a helper it gives nothing.
pub(super) fn of_variables(
    module: &Module,
    callees_first: &[usize],
    function: usize,
) -> Vec<Slices> {
    if function != 0 || module.slices.is_empty() {
        return Vec::new();
    }
    let flows = Flows::new(module, callees_first);
    let variables = 0..module.functions[0].types.len() as u32;
    Vec::from_iter(variables.map(|var| flows.of(0, Var(var).into())))
}

/// Says of each slice what is written, and adds the code that notes it.
pub(super) fn note_writes(module: &mut Module, callees_first: &[usize]) {
    if module.slices.is_empty() {
        return;
    }
    let flows = Flows::new(module, callees_first);
    let survey = Survey::new(module, callees_first, &flows);
    let nests = survey.writers.iter();
    let nests = Vec::from_iter(nests.map(|&index| (index, Nest::new(&module.functions[index]))));
    let mut plans = Vec::from_iter(nests.iter().map(|_| Vec::new()));
    // The cells can follow only one step at a time.
    let is_alone = module.strands.is_empty();
    for index in 0..module.slices.len() {
        let (bit, slice) = (1 << index, &mut module.slices[index]);
        let is_lost = survey.all.loses & bit != 0;
        if is_lost || survey.read_by_helpers & bit != 0 {
            slice.read_bytes = u32::MAX;
        } else if survey.all.reads & bit == 0 {
            slice.read_bytes = 0;
        }
        if !slice.is_mutable || !is_lost && survey.all.writes & bit == 0 {
            slice.writes = Writes::Nothing;
            continue;
        }
        let is_copied_in = slice.read_bytes == u32::MAX;
        let plan = |&(index, ref nest): &(usize, Nest)| {
            let writes = |inst: &Inst| flows.effect(index, inst).writes & bit != 0;
            plan::plan(&module.functions[index], nest, &writes, is_copied_in)
        };
        let is_small = slice
            .bytes
            .is_some_and(|bytes| bytes <= SMALL_SLICE_BYTES as u64);
        let found: Option<Vec<Plan>> =
            match !is_lost && !is_small && is_alone && survey.has_room(bit) {
                true => nests.iter().map(plan).collect(),
                false => None,
            };
        let Some(found) = found else {
            // What is copied back has to be the caller's.
            slice.read_bytes = u32::MAX;
            continue;
        };
        let noted = start_noting(module, index);
        module.keeps_arrivals |= survey.takes & bit != 0;
        for (plans, plan) in plans.iter_mut().zip(found) {
            plans.push((noted, plan));
        }
    }
    for ((index, nest), plans) in nests.iter().zip(plans) {
        let noted = plans.iter().fold(0, |bits, (slice, _)| bits | slice.bit);
        let written = |inst: &Inst| flows.effect(*index, inst).writes & noted;
        notes::add(&mut module.functions[*index], nest, &plans, &written);
    }
}

fn start_noting(module: &mut Module, index: usize) -> Noted {
    let cells = Symbol(module.objects.len() as u32);
    module.objects.push(Object::Array {
        bytes: Cell::COUNT as u64 * 8,
        align: 8,
    });
    module.slices[index].writes = Writes::Noted(cells);
    let location = module.functions[0].blocks[0].insts[0].location;
    module.functions.push(seek::function(cells, location));
    Noted {
        bit: 1 << index,
        cells,
        seek: FunctionId(module.functions.len() as u32 - 1),
    }
}

/// What a whole module does.
#[derive(Default)]
struct Survey {
    all: Effect,
    read_by_helpers: Slices,
    /// The slices that get bytes which cannot be read again.
    takes: Slices,
    /// The functions that write to a slice.
    writers: Vec<usize>,
    /// How deep calls nest.
    calls: u32,
    /// At least how deep undo blocks nest.
    undos: u32,
}

impl Survey {
    fn new(module: &Module, callees_first: &[usize], flows: &Flows) -> Survey {
        let (mut survey, mut depths) = (Survey::default(), vec![0; module.functions.len()]);
        for &index in callees_first {
            let mut writes = 0;
            for inst in module.functions[index].insts() {
                let effect = flows.effect(index, inst);
                survey.all.reads |= effect.reads;
                survey.read_by_helpers |= if index == 0 { 0 } else { effect.reads };
                survey.all.loses |= effect.loses;
                writes |= effect.writes;
                match inst.op {
                    Op::Call(callee) => {
                        depths[index] = depths[index].max(depths[callee.0 as usize] + 1);
                    }
                    Op::Arm(_) => survey.undos += 1,
                    Op::Step(kind)
                        if kind.code != StepCode::Read
                            || inst.args[field::OFF] == Operand::NONE =>
                    {
                        survey.takes |= effect.writes;
                    }
                    _ => {}
                }
            }
            survey.all.writes |= writes;
            survey.writers.extend((writes != 0).then_some(index));
        }
        survey.calls = depths[0];
        survey
    }

    /// Whether the machine's limits leave the call, and any undo block, that a slice's notes need.
    fn has_room(&self, slice: Slices) -> bool {
        self.calls < COSY_MAX_CALLS && (self.takes & slice == 0 || self.undos < COSY_MAX_UNDOS)
    }
}

/// Removes each note of an `End` that the next replaces before anything can end the run.
pub(super) fn drop_needless_notes(function: &mut Function, slices: &[Slice]) {
    for slice in slices {
        let Writes::Noted(cells) = slice.writes else {
            continue;
        };
        let end = Operand::from(cells).plus(Cell::End.offset());
        for block in &mut function.blocks {
            let mut is_replaced = false;
            block.insts.reverse();
            block.insts.retain(|inst| match inst.op {
                Op::Store(..) if inst.args[1] == end => !std::mem::replace(&mut is_replaced, true),
                Op::Store(..) | Op::Load(..) if inst.args[1].symbol != cells => true,
                _ => {
                    is_replaced &= inst.is_pure();
                    true
                }
            });
            block.insts.reverse();
        }
    }
}
