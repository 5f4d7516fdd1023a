//! Removes instructions whose results nobody needs.

use crate::ir::liveness::{Liveness, group_and_bit};
use crate::ir::{Function, Inst, Op, Var};

/// Removes what feeds no effect, also in cycles, and turns `t = ...; x = t` into `x = ...`.
pub(super) fn sweep(function: &mut Function) {
    let uses = count_needed_uses(function);
    for block in &mut function.blocks {
        let mut kept: Vec<Inst> = Vec::with_capacity(block.insts.len());
        for mut inst in std::mem::take(&mut block.insts) {
            for def in &mut inst.defs {
                if uses[def.0 as usize] == 0 {
                    *def = Var::ZERO;
                }
            }
            if is_dead(&inst) {
                continue;
            }
            if matches!(inst.op, Op::Move)
                && let Some(from) = inst.args[0].as_var()
            {
                if from == inst.defs[0] {
                    continue;
                }
                if uses[from.0 as usize] == 1
                    && let Some(previous) = kept.last_mut()
                    && previous.defs == [from]
                {
                    previous.defs = inst.defs;
                    continue;
                }
            }
            kept.push(inst);
        }
        block.insts = kept;
    }
    function.tidy();
}

fn is_dead(inst: &Inst) -> bool {
    matches!(inst.defs[..], [Var::ZERO]) && inst.is_removable()
}

/// For each variable, how often instructions that must stay read it.
fn count_needed_uses(function: &Function) -> Vec<u32> {
    // The removable assignments of each variable, as linked lists.
    let mut newest = vec![usize::MAX; function.types.len()];
    let mut assignments: Vec<(&Inst, usize)> = Vec::new();
    let mut needed = Vec::new();
    for block in &function.blocks {
        for inst in &block.insts {
            if inst.is_removable() {
                let newest = &mut newest[inst.defs[0].0 as usize];
                assignments.push((inst, *newest));
                *newest = assignments.len() - 1;
            } else {
                needed.push(inst);
            }
        }
    }
    let mut uses = vec![0u32; function.types.len()];
    while let Some(inst) = needed.pop() {
        for arg in &inst.args {
            let var = arg.var.0 as usize;
            if var == 0 {
                continue;
            }
            uses[var] += 1;
            let mut link = std::mem::replace(&mut newest[var], usize::MAX);
            while link != usize::MAX {
                needed.push(assignments[link].0);
                link = assignments[link].1;
            }
        }
    }
    uses
}

/// Removes assignments that every path overwrites or ignores.
pub(super) fn remove_dead_assignments(function: &mut Function) {
    let liveness = Liveness::new(function, &function.predecessors());
    // Per group of variables: the block for which its bits are valid, and the bits.
    let mut live = vec![(usize::MAX, 0u64); function.types.len().div_ceil(64)];
    for (index, block) in function.blocks.iter_mut().enumerate() {
        for &(group, bits) in liveness.groups(index) {
            live[group] = (index, bits);
        }
        let mut replace = |var: Var, now_live: bool| {
            let (group, bit) = group_and_bit(var);
            let slot = &mut live[group];
            let bits = if slot.0 == index { slot.1 } else { 0 };
            *slot = (index, if now_live { bits | bit } else { bits & !bit });
            bits & bit != 0
        };
        let mut any_dead = false;
        for inst in block.insts.iter_mut().rev() {
            for def in &mut inst.defs {
                if !replace(*def, false) {
                    *def = Var::ZERO;
                }
            }
            if is_dead(inst) {
                any_dead = true;
                continue;
            }
            for arg in &inst.args {
                if arg.var.0 != 0 {
                    replace(arg.var, true);
                }
            }
        }
        if any_dead {
            block.insts.retain(|inst| !is_dead(inst));
        }
    }
    sweep(function);
}
