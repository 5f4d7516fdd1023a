//! Tells the kernel where the content of a view is dead.
//!
//! The kernel lends cached pages to a view only until the next step, before which it copies them
//! into the array. Binding the view afresh gives them back uncopied. A `SEND_ZC` instead leaves the
//! view with pages that can change, so it stays one only where nobody looks at the view afterwards.

use super::access::{Access, access};
use super::origins::Origins;
use super::views::bind;
use crate::ir::{Function, Inst, Module, Object, Op, Operand, StepCode, Symbol, field};

/// Binding a smaller view before each read costs more than the copies that it saves.
const MIN_REBOUND_BYTES: u64 = 16 << 10;

/// A bit for each of the module's views.
type Views = u8;

/// Of the `transient` arrays, nothing is seen but what the latest read brought.
pub(super) fn end_early(
    module: &mut Module,
    functions: &[usize],
    private: &[bool],
    transient: &[Symbol],
) {
    if module.views.is_empty() {
        return;
    }
    for &index in functions {
        let function = &mut module.functions[index];
        let facts = Facts {
            views: &module.views,
            objects: &module.objects,
            origins: Origins::new(function, &module.objects, false),
            transient: select(&module.views, |array| transient.contains(&array)),
            shared: select(&module.views, |array| !private[array.0 as usize]),
        };
        let live = facts.live_at_starts(function);
        let lent = facts.lent_at_starts(function);
        let refilled = facts.refilled(function);
        for (block, mut lent) in function.blocks.iter_mut().zip(lent) {
            let ends: Vec<Views> = block.next.iter().map(|&next| live[next]).collect();
            let around = facts.liveness(&block.insts, &ends);
            for (mut inst, (before, after)) in
                std::mem::take(&mut block.insts).into_iter().zip(around)
            {
                if may_sleep(&inst) {
                    let dead = lent & !before & (refilled | !facts.reads_into(&inst));
                    let arrays = facts.arrays(dead);
                    block
                        .insts
                        .extend(arrays.map(|array| bind(array, inst.location)));
                }
                if let Op::Step(kind) = &mut inst.op
                    && kind.code == StepCode::SendZc
                    && facts.may_be_seen(inst.args[field::ADDR], after)
                {
                    kind.code = StepCode::Send;
                }
                lent = facts.lent_after(&inst, lent);
                block.insts.push(inst);
            }
        }
    }
}

fn select(views: &[Symbol], mut wanted: impl FnMut(Symbol) -> bool) -> Views {
    let chosen = views.iter().zip(0..).filter(|&(&array, _)| wanted(array));
    chosen.fold(0, |bits, (_, view)| bits | 1 << view)
}

/// Whether the kernel may end a loan for it.
fn may_sleep(inst: &Inst) -> bool {
    match inst.op {
        Op::Step(kind) => !matches!(kind.code, StepCode::Clock | StepCode::Getpid),
        op => matches!(op, Op::Release | Op::Call(_)),
    }
}

/// What is known of the views in one function.
struct Facts<'a> {
    views: &'a [Symbol],
    objects: &'a [Object],
    origins: Origins<'a>,
    transient: Views,
    /// Those that a helper or an undo block names too, and may look at whenever it runs.
    shared: Views,
}

impl Facts<'_> {
    fn arrays(&self, bits: Views) -> impl Iterator<Item = Symbol> {
        let views = self.views.iter().zip(0..);
        views.filter_map(move |(&array, view)| (bits >> view & 1 == 1).then_some(array))
    }

    fn behind(&self, address: Operand) -> Views {
        let origins = self.origins.of(address);
        select(self.views, |array| {
            origins.iter().any(|origin| origin.array == array)
        })
    }

    /// Whether `address` may lie in one of the `live` views, or in any of a caller's.
    fn may_be_seen(&self, address: Operand, live: Views) -> bool {
        let [_, variable] = self.origins.of(address);
        self.behind(address) & live != 0 || variable.parameters != 0
    }

    /// The view to whose first byte `inst` reads.
    fn reads_into(&self, inst: &Inst) -> Views {
        match inst.op {
            Op::Step(kind) if kind.code == StepCode::Read => {
                select(self.views, |array| inst.args[field::ADDR] == array.into())
            }
            _ => 0,
        }
    }

    /// The views whose content `inst` may look at, or let others look at.
    fn uses(&self, inst: &Inst) -> Views {
        if inst.op == Op::Return {
            return Views::MAX;
        }
        let args = inst.args.iter().enumerate();
        args.filter(|&(at, _)| !matches!(access(inst, at), None | Some(Access::ReadsInto(_))))
            .fold(0, |bits, (_, &arg)| bits | self.behind(arg))
    }

    /// The views whose old content is gone when `inst` has succeeded.
    fn replaces(&self, inst: &Inst) -> Views {
        match inst.op {
            Op::Zero => select(self.views, |array| inst.args[0].symbol == array),
            Op::Step(kind) if kind.all => {
                let len = inst.args[field::LEN].as_constant();
                let is_whole = |array: Symbol| len == Some(self.objects[array.0 as usize].bytes());
                self.reads_into(inst) & select(self.views, is_whole)
            }
            _ => 0,
        }
    }

    /// The live views before and after each instruction of a block. `ends` has those at the starts
    /// of its successors, of which the second is where a failed step goes.
    fn liveness(&self, insts: &[Inst], ends: &[Views]) -> Vec<(Views, Views)> {
        let mut live = ends.first().copied().unwrap_or(0);
        let mut otherwise = ends.get(1).copied().unwrap_or(0);
        let mut around = vec![(0, 0); insts.len()];
        for (inst, around) in insts.iter().zip(&mut around).rev() {
            let after = live | otherwise;
            let kept = live & !self.replaces(inst) | std::mem::take(&mut otherwise);
            live = kept & !(self.reads_into(inst) & self.transient) | self.uses(inst);
            *around = (live | self.shared, after | self.shared);
        }
        around
    }

    fn live_at_starts(&self, function: &Function) -> Vec<Views> {
        let predecessors = function.predecessors();
        let mut live = vec![0; function.blocks.len()];
        let mut pending: Vec<usize> = (0..live.len()).collect();
        while let Some(index) = pending.pop() {
            let block = &function.blocks[index];
            let ends: Vec<Views> = block.next.iter().map(|&next| live[next]).collect();
            let start = self.liveness(&block.insts, &ends)[0].0 & !self.shared;
            if std::mem::replace(&mut live[index], start) != start {
                pending.extend(&predecessors[index]);
            }
        }
        live
    }

    /// The views that may have a loan after `inst`. A mistake here costs only time.
    fn lent_after(&self, inst: &Inst, lent: Views) -> Views {
        match inst.op {
            Op::Zero => lent & !self.replaces(inst),
            Op::Step(kind) if kind.code == StepCode::SendZc => {
                lent & self.behind(inst.args[field::ADDR])
            }
            Op::Call(_) => self.uses(inst),
            _ if may_sleep(inst) => self.reads_into(inst),
            _ => lent,
        }
    }

    fn lent_at_starts(&self, function: &Function) -> Vec<Views> {
        let mut lent = vec![0; function.blocks.len()];
        let mut pending: Vec<usize> = (0..lent.len()).rev().collect();
        while let Some(index) = pending.pop() {
            let block = &function.blocks[index];
            let insts = block.insts.iter();
            let end = insts.fold(lent[index], |lent, inst| self.lent_after(inst, lent));
            for &next in &block.next {
                if end & !lent[next] != 0 {
                    lent[next] |= end;
                    pending.push(next);
                }
            }
        }
        lent
    }

    /// The views that are worth binding even before a read into them. The kernel swaps one loan for
    /// the next, but copies what a short read leaves, and all of a loan that is no longer locked or
    /// is from another file.
    fn refilled(&self, function: &Function) -> Views {
        let large = select(self.views, |array| {
            self.objects[array.0 as usize].bytes() >= MIN_REBOUND_BYTES
        });
        let mut files = vec![None; self.views.len()];
        let mut refilled = 0;
        for inst in function.insts() {
            let Op::Step(kind) = inst.op else { continue };
            let view = self.reads_into(inst);
            if kind.code == StepCode::SendZc {
                refilled |= self.behind(inst.args[field::ADDR]);
            } else if view != 0 {
                let file = inst.args[field::FD];
                let first = *files[view.trailing_zeros() as usize].get_or_insert(file);
                if first != file || (!kind.all && view & large != 0) {
                    refilled |= view;
                }
            }
        }
        refilled
    }
}
