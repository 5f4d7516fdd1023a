//! The part of the [`Builder`] that computes.

use cosy_isa::{AluOp as Alu, Cond, Type};

use super::{Builder, Input, Label};
use crate::ir::inst::{Op, Overflow, Trap};
use crate::ir::operand::Var;

/// Arithmetic. Every result is a new variable. An operation of one input ignores `b`. Moves and
/// comparisons have methods of their own, and are not passed as an [`Alu`].
impl Builder {
    /// `to = from`.
    pub fn assign(&mut self, to: Var, from: impl Input) {
        self.push(Op::Move, vec![to], vec![from.into()]);
    }

    /// Assigns a value that may be copied but is never looked at. It costs nothing.
    pub fn undefined(&mut self, to: Var) {
        self.push(Op::Undefined, vec![to], Vec::new());
    }

    /// The value that `from` has now, which must fit `ty`.
    pub fn copy(&mut self, ty: Type, from: impl Input) -> Var {
        self.value(Op::Move, ty, vec![from.into()])
    }

    /// `from as ty`.
    pub fn cast(&mut self, ty: Type, from: impl Input) -> Var {
        self.value(Op::Cast(ty), ty, vec![from.into()])
    }

    /// `a op b`, wrapping. Division by zero ends the run, here and in the other forms.
    pub fn wrapping(&mut self, op: Alu, ty: Type, a: impl Input, b: impl Input) -> Var {
        let op = Op::Alu(op, ty, Overflow::Wrap);
        self.value(op, ty, vec![a.into(), b.into()])
    }

    /// `a op b`, where an overflow ends the run.
    pub fn trapping(&mut self, op: Alu, ty: Type, a: impl Input, b: impl Input) -> Var {
        let op = Op::Alu(op, ty, Overflow::Trap);
        self.value(op, ty, vec![a.into(), b.into()])
    }

    /// `a op b`, which the caller knows not to overflow, such as the step of a `for` loop.
    pub fn exact(&mut self, op: Alu, ty: Type, a: impl Input, b: impl Input) -> Var {
        let op = Op::Alu(op, ty, Overflow::Never);
        self.value(op, ty, vec![a.into(), b.into()])
    }

    /// `a op b`, where an overflow goes to `overflow` with the result unspecified.
    pub fn checked(
        &mut self,
        op: Alu,
        ty: Type,
        a: impl Input,
        b: impl Input,
        overflow: Label,
    ) -> Var {
        let op = Op::Alu(op, ty, Overflow::Jump);
        self.fork_value(op, ty, vec![a.into(), b.into()], overflow)
    }

    /// `address + bytes`.
    pub fn offset(&mut self, address: impl Input, bytes: impl Input) -> Var {
        self.wrapping(Alu::Add, Type::U64, address, bytes)
    }

    /// 1 if `a cond b`, else 0. Only the sign of `ty` matters, as in all comparisons.
    pub fn compare(&mut self, cond: Cond, ty: Type, a: impl Input, b: impl Input) -> Var {
        let op = Op::Compare(cond, ty.is_signed());
        self.value(op, Type::U8, vec![a.into(), b.into()])
    }

    /// Ends the run unless `a cond b`.
    pub fn assert(&mut self, cond: Cond, ty: Type, a: impl Input, b: impl Input, trap: Trap) {
        let op = Op::Assert(cond, ty.is_signed(), trap);
        self.push(op, Vec::new(), vec![a.into(), b.into()]);
    }
}
