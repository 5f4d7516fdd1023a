//! Keeps an integer in its register when it is stored only to be loaded again, as the bytes of
//! `to_le_bytes` are on their way into a buffer.

use crate::ir::{Alu, Function, Inst, Object, Op, Operand, Overflow};

/// How far back a load looks for its store.
const MAX_DISTANCE: usize = 8;

pub(super) fn forward(function: &mut Function, objects: &[Object], private: &[bool]) {
    for block in &mut function.blocks {
        for index in 0..block.insts.len() {
            let before = &block.insts[index.saturating_sub(MAX_DISTANCE)..index];
            if let Some((op, args)) = without_memory(&block.insts[index], before) {
                (block.insts[index].op, block.insts[index].args) = (op, args);
            }
        }
    }
    remove_unseen_stores(function, objects, private);
}

/// What gives the result of a load, if the last store `before` it wrote the same bytes.
fn without_memory(load: &Inst, before: &[Inst]) -> Option<(Op, Vec<Operand>)> {
    let Op::Load(ty, endian) = load.op else {
        return None;
    };
    let keeps_memory =
        |inst: &Inst| inst.is_removable() || matches!(inst.op, Op::Assert(..) | Op::Look(_));
    let (store, between) =
        before[before.iter().rposition(|inst| !keeps_memory(inst))?..].split_first()?;
    let Op::Store(stored, stored_endian) = store.op else {
        return None;
    };
    let is_changed = |arg: &Operand| between.iter().any(|inst| inst.defs.contains(&arg.var));
    if store.args[..2] != load.args[..]
        || stored.bits() != ty.bits()
        || store.args.iter().any(is_changed)
    {
        return None;
    }
    Some(match endian == stored_endian {
        true => (Op::Cast(ty), vec![store.args[2]]),
        false => (
            Op::Alu(Alu::Bswap, ty, Overflow::Wrap),
            vec![store.args[2], Operand::ZERO],
        ),
    })
}

/// Removes the stores to arrays that nothing else names.
fn remove_unseen_stores(function: &mut Function, objects: &[Object], private: &[bool]) {
    let is_own_array = |(object, &private)| private && matches!(object, &Object::Array { .. });
    let mut unseen: Vec<bool> = objects.iter().zip(private).map(is_own_array).collect();
    for inst in function.insts() {
        for (position, arg) in inst.args.iter().enumerate() {
            unseen[arg.symbol.0 as usize] &= matches!((inst.op, position), (Op::Store(..), 1));
        }
    }
    for block in &mut function.blocks {
        block.insts.retain(|inst| {
            !matches!(inst.op, Op::Store(..)) || !unseen[inst.args[1].symbol.0 as usize]
        });
    }
}
