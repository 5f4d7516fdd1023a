//! Turns a copy or fill of a few bytes into loads and stores, which cost less than an intrinsic.

use crate::ir::{Endian, Function, Inst, Intrinsic, Object, Op, Operand, Symbol, Type};

/// A copy holds all its words in registers, since its two ranges may overlap.
const MAX_COPIED_BYTES: u64 = 32;
const MAX_FILLED_BYTES: u64 = 64;

/// Whether `inst` is a store, or a copy or fill that is going to be a few of them.
pub(super) fn is_stores(inst: &Inst) -> bool {
    let is_within = |limit| inst.args[1].as_constant().is_some_and(|len| len <= limit);
    match inst.op {
        Op::Intrinsic(Intrinsic::Copy) => is_within(MAX_COPIED_BYTES),
        Op::Intrinsic(Intrinsic::Fill) => {
            is_within(MAX_FILLED_BYTES) && inst.args[2].as_constant().is_some()
        }
        op => matches!(op, Op::Store(..)),
    }
}

/// The `views` keep their zeroing, at which their loans end.
pub(super) fn expand(function: &mut Function, objects: &[Object], views: &[Symbol]) {
    for index in 0..function.blocks.len() {
        let insts = std::mem::take(&mut function.blocks[index].insts);
        let mut kept = Vec::with_capacity(insts.len());
        for inst in insts {
            let (len, byte) = match inst.op {
                Op::Zero if !views.contains(&inst.args[0].symbol) => (
                    Some(objects[inst.args[0].symbol.0 as usize].bytes()),
                    Some(0),
                ),
                Op::Intrinsic(Intrinsic::Fill) => {
                    (inst.args[1].as_constant(), inst.args[2].as_constant())
                }
                Op::Intrinsic(Intrinsic::Copy) => (inst.args[1].as_constant(), None),
                _ => (None, None),
            };
            match (len, byte) {
                (Some(len @ 1..=MAX_FILLED_BYTES), Some(byte)) => {
                    fill(function, &inst, len, byte as u8, &mut kept);
                }
                (Some(len @ 1..=MAX_COPIED_BYTES), _)
                    if inst.op == Op::Intrinsic(Intrinsic::Copy) =>
                {
                    copy(function, &inst, len, &mut kept);
                }
                _ => kept.push(inst),
            }
        }
        function.blocks[index].insts = kept;
    }
}

/// The type of the words that cover `len` bytes, and their offsets. The last two may overlap.
fn words(len: u64) -> (Type, impl Iterator<Item = u64>) {
    let ty = [Type::U8, Type::U16, Type::U32, Type::U64][len.min(8).ilog2() as usize];
    let size = u64::from(ty.bytes());
    (
        ty,
        (0..len.div_ceil(size)).map(move |word| (word * size).min(len - size)),
    )
}

fn store(inst: &Inst, ty: Type, offset: u64, value: Operand) -> Inst {
    let args = vec![Operand::ZERO, inst.args[0].plus(offset), value];
    Inst::new(
        Op::Store(ty, Endian::Little),
        Vec::new(),
        args,
        inst.location,
    )
}

fn fill(function: &mut Function, inst: &Inst, len: u64, byte: u8, out: &mut Vec<Inst>) {
    let (ty, offsets) = words(len);
    let mut value = Operand::constant(ty.fit(u64::from_le_bytes([byte; 8])));
    if byte != 0 {
        let var = function.variable(ty);
        out.push(Inst::assign(var, value, inst.location));
        value = var.into();
    }
    out.extend(offsets.map(|offset| store(inst, ty, offset, value)));
}

fn copy(function: &mut Function, inst: &Inst, len: u64, out: &mut Vec<Inst>) {
    let (ty, offsets) = words(len);
    let mut stores = Vec::new();
    for offset in offsets {
        let (var, from) = (function.variable(ty), inst.args[2].plus(offset));
        let load = Op::Load(ty, Endian::Little);
        out.push(Inst::new(
            load,
            vec![var],
            vec![Operand::ZERO, from],
            inst.location,
        ));
        stores.push(store(inst, ty, offset, var.into()));
    }
    out.append(&mut stores);
}
