//! Moves out of loops what is the same on every turn.

use crate::ir::graph::{Dominators, Loops, NONE, sole_assignments};
use crate::ir::{Function, Inst, Op, Operand, Type};

/// How many registers one loop may spend on such values.
const MAX_HOISTED: usize = 8;

pub(super) fn hoist(function: &mut Function) {
    let dominators = Dominators::new(function);
    let loops = Loops::new(&dominators);
    let mut home = sole_assignments(function, &dominators);
    let mut hoisted: Vec<Vec<Inst>> = vec![Vec::new(); function.blocks.len()];
    for index in 0..function.blocks.len() {
        let header = loops.header[index];
        if header == NONE {
            continue;
        }
        let before = dominators.parent[header];
        if loops.depth[before] >= loops.depth[header] {
            continue;
        }
        // Whatever the terminator there assigns comes too late.
        let late = function.blocks[before].terminator().defs.clone();
        let out = &mut hoisted[header];
        let mut kept = Vec::new();
        for mut inst in std::mem::take(&mut function.blocks[index].insts) {
            let is_ready = |arg: &Operand| {
                let at = home[arg.var.0 as usize];
                arg.var.0 == 0
                    || at != NONE && dominators.dominates(at, before) && !late.contains(&arg.var)
            };
            if out.len() < MAX_HOISTED
                && inst.is_pure()
                && !matches!(inst.op, Op::Undefined)
                && home[inst.defs[0].0 as usize] == index
                && inst.args.iter().all(is_ready)
            {
                home[inst.defs[0].0 as usize] = before;
                out.push(inst);
                continue;
            }
            if let Some(position) = inst.bare_position()
                && let constant = inst.args[position]
                && constant.var.0 == 0
                && constant != Operand::ZERO
                && out.len() < MAX_HOISTED
            {
                let var = function.variable(Type::U64);
                home.push(before);
                out.push(Inst::assign(var, constant, inst.location));
                inst.args[position] = var.into();
            }
            kept.push(inst);
        }
        function.blocks[index].insts = kept;
    }
    for (header, insts) in hoisted.into_iter().enumerate() {
        if !insts.is_empty() {
            function.blocks[dominators.parent[header]].append(insts);
        }
    }
}
