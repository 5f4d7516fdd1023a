//! Gives each pool as many frames as the loops between its scope and its `spawn` can turn.
//!
//! A program's meaning depends on this, so it is also done without the optimiser, on a copy of the
//! function.

use std::collections::HashMap;

use super::simplify::simplify;
use super::{dead, values};
use crate::ir::dominators::Dominators;
use crate::ir::graph::NONE;
use crate::ir::loops::Loops;
use crate::ir::{Alu, Function, Inst, Module, Object, Op, Overflow, StrandOp, Var};
use crate::limits;

/// For some variables, how far they are from what a counter was at the top of its loop.
type Offsets = HashMap<Var, i64>;

pub(crate) fn size_pools(module: &mut Module) {
    if module.strands.is_empty() {
        return;
    }
    for index in module.callees_first() {
        let opens = |inst: &Inst| matches!(inst.op, Op::Strand(StrandOp::Open(_)));
        if !module.functions[index].insts().any(opens) {
            continue;
        }
        let function = with_ranges(&module.functions[index], &module.objects);
        let nest = Nest::new(&function);
        for (number, strand) in (0..).zip(&mut module.strands) {
            let block_of = |op| {
                let mut blocks = function.blocks.iter();
                blocks.position(|block| block.insts.iter().any(|inst| inst.op == op))
            };
            let open = block_of(Op::Strand(StrandOp::Open(number)));
            if let Some((open, spawn)) = open.zip(block_of(Op::Spawn(strand.function))) {
                strand.frames = nest.frames(open, spawn);
            }
        }
        for block in &mut module.functions[index].blocks {
            block.insts.retain(|inst| !opens(inst));
            for inst in &mut block.insts {
                if let Op::Strand(StrandOp::Frames(strand)) = inst.op {
                    let frames = module.strands[strand as usize].frames;
                    *inst = Inst::assign(inst.defs[0], frames.into(), inst.location);
                }
            }
        }
        module.functions[index].tidy();
    }
}

/// A copy whose loops have the ranges of their variables.
fn with_ranges(function: &Function, objects: &[Object]) -> Function {
    let mut copy = function.clone();
    let insts = copy.blocks.iter_mut().flat_map(|block| &mut block.insts);
    for inst in insts.filter(|inst| inst.op == Op::Part) {
        *inst = Inst::assign(inst.defs[0], inst.args[0], inst.location);
    }
    simplify(&mut copy, objects);
    for _ in 0..2 {
        values::propagate(&mut copy, objects, None);
        dead::sweep(&mut copy);
    }
    values::propagate(&mut copy, objects, None);
    copy
}

struct Nest<'f> {
    function: &'f Function,
    dominators: Dominators,
    loops: Loops,
}

impl<'f> Nest<'f> {
    fn new(function: &'f Function) -> Self {
        let dominators = Dominators::new(function);
        Nest {
            function,
            loops: Loops::new(&dominators),
            dominators,
        }
    }

    /// The headers of the loops that a block is in, the innermost first.
    fn around(&self, block: usize) -> impl Iterator<Item = usize> {
        let some = |header: usize| (header != NONE).then_some(header);
        std::iter::successors(some(self.loops.header[block]), move |&it| {
            some(self.loops.outer[it])
        })
    }

    fn is_in(&self, block: usize, header: usize) -> bool {
        self.around(block).any(|it| it == header)
    }

    /// Where only inner loops have a bound, there are frames for one pass through those.
    fn frames(&self, open: usize, spawn: usize) -> u64 {
        let mut frames = 1u64;
        for header in self.around(spawn).take_while(|&it| !self.is_in(open, it)) {
            match self.turns(header, spawn).map(|turns| turns * frames) {
                Some(product @ ..=limits::MOST_FRAMES) => frames = product,
                _ => return frames.max(limits::FRAMES),
            }
        }
        frames
    }

    /// On how many turns of a loop `spawn` can be reached, if that is few.
    fn turns(&self, header: usize, spawn: usize) -> Option<u64> {
        let ranges = self.function.blocks[header].ranges.iter();
        let by_counter = ranges.filter(|(_, range)| range.span() <= u32::MAX.into());
        let turns = by_counter.filter_map(|&(counter, range)| {
            let ends = self.offsets(header, counter);
            let latches = self.dominators.predecessors[header].iter();
            let steps = latches
                .filter_map(|it| ends.get(it))
                .map(|end| end.get(&counter).copied());
            let steps: Vec<i64> = steps.collect::<Option<_>>()?;
            let is_steady = steps.iter().all(|step| step.signum() == steps[0].signum());
            let step = steps.iter().map(|step| step.unsigned_abs()).min();
            let strides = range.span().checked_div(step.filter(|_| is_steady)?)?;
            let is_exact = range.span().is_multiple_of(step?) && self.leaves_early(&ends, spawn);
            Some((strides + u64::from(!is_exact)).max(1))
        });
        turns.min()
    }

    /// Whether a loop tests its counter only in front of `spawn`, which the last value then does not reach.
    fn leaves_early(&self, ends: &HashMap<usize, Offsets>, spawn: usize) -> bool {
        let tests = ends.iter().filter(|&(&index, offsets)| {
            let block = &self.function.blocks[index];
            let mut args = block.terminator().args.iter();
            block.next.iter().any(|next| !ends.contains_key(next))
                && args.any(|arg| offsets.contains_key(&arg.var))
        });
        let mut tests = tests.map(|(&index, _)| index).peekable();
        tests.peek().is_some()
            && tests.all(|it| it != spawn && self.dominators.dominates(it, spawn))
    }

    /// The offsets at the end of each block of a loop.
    fn offsets(&self, header: usize, counter: Var) -> HashMap<usize, Offsets> {
        let blocks = (header..self.function.blocks.len()).filter(|&it| self.is_in(it, header));
        let (blocks, mut ends) = (Vec::from_iter(blocks), HashMap::<usize, Offsets>::new());
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &block in &blocks {
                let mut offsets = Offsets::from([(counter, 0)]);
                if block != header {
                    let mut ways = self.dominators.predecessors[block]
                        .iter()
                        .filter_map(|it| ends.get(it));
                    offsets = ways.next().cloned().unwrap_or_default();
                    ways.for_each(|way| offsets.retain(|var, offset| way.get(var) == Some(offset)));
                }
                self.function.blocks[block]
                    .insts
                    .iter()
                    .for_each(|inst| follow(inst, &mut offsets));
                changed |= ends.get(&block) != Some(&offsets);
                ends.insert(block, offsets);
            }
        }
        ends
    }
}

fn follow(inst: &Inst, offsets: &mut Offsets) {
    let added = match inst.op {
        Op::Move => Some(0),
        Op::Alu(_, _, Overflow::Wrap) if !inst.is_modular() => None,
        Op::Alu(Alu::Add, ..) => inst.args[1].as_constant(),
        Op::Alu(Alu::Sub, ..) => inst.args[1].as_constant().map(u64::wrapping_neg),
        _ => None,
    };
    let offset = added.and_then(|added| {
        let from = Some(inst.args[0]).filter(|arg| arg.symbol.0 == 0)?;
        Some(
            offsets
                .get(&from.var)?
                .wrapping_add(from.offset.wrapping_add(added) as i64),
        )
    });
    for def in &inst.defs {
        offsets.remove(def);
    }
    if let Some(offset) = offset.filter(|_| inst.defs[0] != Var::ZERO) {
        offsets.insert(inst.defs[0], offset);
    }
}
