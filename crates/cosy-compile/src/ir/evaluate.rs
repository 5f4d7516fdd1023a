//! Runs a function that only computes, so that a constant is worked out once, by the compiler.

use std::collections::HashMap;

use cosy_isa::{AluOp as Alu, Endian};

use super::code::{Function, Object};
use super::inst::{Inst, Intrinsic, Op, Overflow, word};
use super::operand::{Operand, Symbol};

/// A constant that takes longer is computed where it is used.
const MAX_INSTRUCTIONS: u64 = 2_000_000;
/// So is one that needs more memory.
const MAX_BYTES: u64 = 256 << 10;
/// Filling or copying this many bytes counts as one instruction.
const BYTES_PER_INSTRUCTION: u64 = 256;

/// What a function has given. No operand has a variable.
pub(super) struct Evaluated {
    pub results: Vec<Operand>,
    pub arrays: HashMap<Symbol, Vec<u8>>,
}

struct Evaluator<'a> {
    objects: &'a [Object],
    /// Indexed by variable.
    values: Vec<Operand>,
    arrays: HashMap<Symbol, Vec<u8>>,
    free_bytes: u64,
    fuel: u64,
}

/// Gives `None` if the function traps, exceeds a limit, or needs what only a run has. Addresses are
/// not known yet, so that includes storing one.
pub(super) fn evaluate(function: &Function, objects: &[Object]) -> Option<Evaluated> {
    let mut evaluator = Evaluator {
        objects,
        values: vec![Operand::ZERO; function.types.len()],
        arrays: HashMap::new(),
        free_bytes: MAX_BYTES,
        fuel: MAX_INSTRUCTIONS,
    };
    let mut block = &function.blocks[0];
    loop {
        evaluator.fuel = evaluator.fuel.checked_sub(block.insts.len() as u64)?;
        let (end, body) = block.insts.split_last()?;
        for inst in body {
            evaluator.execute(inst).filter(|&goes_on| goes_on)?;
        }
        if end.op == Op::Return {
            return Some(Evaluated {
                results: end.args.iter().map(|&arg| evaluator.read(arg)).collect(),
                arrays: evaluator.arrays,
            });
        }
        block = &function.blocks[block.next[usize::from(!evaluator.execute(end)?)]];
    }
}

/// `a + b`, unless both are addresses.
fn sum(a: Operand, b: Operand) -> Option<Operand> {
    match (a.as_constant(), b.as_constant()) {
        (_, Some(b)) => Some(a.plus(b)),
        (a, None) => Some(b.plus(a?)),
    }
}

impl Evaluator<'_> {
    fn read(&self, operand: Operand) -> Operand {
        let mut value = self.values[operand.var.0 as usize].plus(operand.offset);
        value.symbol.0 |= operand.symbol.0;
        value
    }

    fn number(&self, inst: &Inst, position: usize) -> Option<u64> {
        self.read(inst.args[position]).as_constant()
    }

    fn bytes_mut(&mut self, address: Operand, len: u64) -> Option<&mut [u8]> {
        let &Object::Array { bytes, .. } = &self.objects[address.symbol.0 as usize] else {
            return None;
        };
        if !self.arrays.contains_key(&address.symbol) {
            self.free_bytes = self.free_bytes.checked_sub(bytes)?;
            self.arrays.insert(address.symbol, vec![0; bytes as usize]);
        }
        self.fuel = self.fuel.checked_sub(len / BYTES_PER_INSTRUCTION)?;
        let rest = (self.arrays.get_mut(&address.symbol)?).get_mut(address.offset as usize..)?;
        rest.get_mut(..len as usize)
    }

    fn bytes(&mut self, address: Operand, len: u64) -> Option<&[u8]> {
        match &self.objects[address.symbol.0 as usize] {
            Object::Data(data) => data.get(address.offset as usize..)?.get(..len as usize),
            _ => self.bytes_mut(address, len).map(|bytes| &*bytes),
        }
    }

    /// Says whether the instruction goes on to its first successor.
    fn execute(&mut self, inst: &Inst) -> Option<bool> {
        let arg = |this: &Self, position: usize| this.read(inst.args[position]);
        let holds = |this: &Self| {
            let (cond, signed) = inst.condition()?;
            Some(cond.holds(word(signed), this.number(inst, 0)?, this.number(inst, 1)?))
        };
        let result = match inst.op {
            Op::Jump | Op::Undefined => return Some(true),
            Op::Branch(..) | Op::Assert(..) => return holds(self),
            Op::Move | Op::Part => arg(self, 0),
            Op::Cast(ty) => ty.fit(self.number(inst, 0)?).into(),
            Op::Compare(..) => u64::from(holds(self)?).into(),
            Op::Alu(Alu::Add, ty, Overflow::Wrap) if ty.bits() == 64 => {
                sum(arg(self, 0), arg(self, 1))?
            }
            Op::Alu(op, ty, overflow) => {
                let result = op.apply(ty, self.number(inst, 0)?, self.number(inst, 1)?)?;
                match overflow {
                    Overflow::Trap if result.overflowed => return None,
                    Overflow::Jump if result.overflowed => return Some(false),
                    _ => result.value.into(),
                }
            }
            Op::Load(ty, endian) => {
                let bytes = self.bytes(sum(arg(self, 0), arg(self, 1))?, ty.bytes().into())?;
                ty.fit(integer_of(bytes, endian)).into()
            }
            _ => return self.change_memory(inst).map(|()| true),
        };
        self.values[inst.defs[0].0 as usize] = result;
        Some(true)
    }

    fn change_memory(&mut self, inst: &Inst) -> Option<()> {
        let to = self.read(*inst.args.first()?);
        match inst.op {
            Op::Store(ty, endian) => {
                let value = self.number(inst, 2)?.to_le_bytes();
                let bytes = self.bytes_mut(sum(to, self.read(inst.args[1]))?, ty.bytes().into())?;
                bytes.copy_from_slice(&value[..bytes.len()]);
                if endian == Endian::Big {
                    bytes.reverse();
                }
            }
            Op::Zero => {
                let len = self.objects[to.symbol.0 as usize].bytes();
                self.bytes_mut(to, len)?.fill(0);
            }
            Op::Intrinsic(Intrinsic::Fill) => {
                let (len, byte) = (self.number(inst, 1)?, self.number(inst, 2)?);
                self.bytes_mut(to, len)?.fill(byte as u8);
            }
            Op::Intrinsic(Intrinsic::Copy) => {
                let len = self.number(inst, 1)?;
                let from = self.bytes(self.read(inst.args[2]), len)?.to_vec();
                self.bytes_mut(to, len)?.copy_from_slice(&from);
            }
            _ => return None,
        }
        Some(())
    }
}

/// Up to 8 bytes as a number without a sign.
pub(crate) fn integer_of(bytes: &[u8], endian: Endian) -> u64 {
    let push = |value: u64, byte: &u8| value << 8 | u64::from(*byte);
    match endian {
        Endian::Big => bytes.iter().fold(0, push),
        Endian::Little => bytes.iter().rfold(0, push),
    }
}
