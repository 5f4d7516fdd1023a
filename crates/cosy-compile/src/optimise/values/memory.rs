//! Simplifies loads and stores, and remembers what was loaded until anything is written.

use super::Walk;
use crate::ir::range::Range;
use crate::ir::{Alu, Endian, Inst, Object, Op, integer_of};
use crate::optimise::knowledge::{Definition, Expression, Linear};

impl Walk<'_, '_> {
    /// Folds a load of a constant or of what is at hand. Otherwise lets the load or store do the
    /// addition that made its address.
    pub(super) fn rewrite_access(&mut self, inst: &mut Inst, args: &mut Vec<Linear>) {
        if let Some(value) = self.known_load(inst, args)
            && self.become_move(inst, args, value)
        {
            return;
        }
        let address = args[1];
        if args[0] == Linear::constant(0)
            && let Definition::Sum(a, b) = self.knowledge.definition(address)
        {
            let parts = [
                Linear::of(a),
                Linear {
                    value: b,
                    ..address
                },
            ];
            if let [Some(a), Some(b)] = parts.map(|part| self.knowledge.operand(part)) {
                inst.args[..2].copy_from_slice(&[a, b]);
                args[..2].copy_from_slice(&parts);
            }
        }
    }

    fn known_load(&mut self, inst: &Inst, args: &[Linear]) -> Option<Linear> {
        let Op::Load(ty, endian) = inst.op else {
            return None;
        };
        let content = self.content(inst, args)?;
        let address = content.a;
        if address.value == 0
            && let Object::Data(data) = &self.objects[address.symbol.0 as usize]
            && let Some(rest) = data.get(address.offset as usize..)
            && let Some(bytes) = rest.get(..ty.bytes() as usize)
        {
            return Some(Linear::constant(ty.fit(integer_of(bytes, endian))));
        }
        Some(self.knowledge.recall(content)?.0)
    }

    /// What a load gives, as an operation on its address and the state of memory.
    fn content(&mut self, inst: &Inst, args: &[Linear]) -> Option<Expression> {
        let Op::Load(ty, endian) = inst.op else {
            return None;
        };
        Some(Expression {
            op: if endian == Endian::Big {
                Alu::Bswap
            } else {
                Alu::Mov
            },
            ty,
            a: self.knowledge.sum(args[0], args[1])?,
            b: self.knowledge.peek(self.memory()),
        })
    }

    /// Notes what a load has given.
    pub(super) fn remember_content(&mut self, inst: &Inst, args: &[Linear], value: Linear) {
        if let Some(content) = self.content(inst, args) {
            self.knowledge.remember(content, value, false);
        }
    }

    pub(super) fn forget_memory(&mut self) {
        let state = self.knowledge.fresh(Range::FULL);
        self.knowledge.poke(self.memory(), state);
    }
}
