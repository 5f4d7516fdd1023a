//! Simplifies one instruction by what is known, and learns from it.

use super::{Walk, joins};
use crate::ir::range::{Range, bounds_of};
use crate::ir::{
    Alu, Cond, Inst, Intrinsic, Op, Operand, Overflow, StepCode, StepKind, Type, Var, field, word,
};
use crate::optimise::knowledge::{Comparison, Definition, Expression, Linear};

/// The longest integer in decimal, with its sign.
const DECIMAL_BYTES: i128 = 20;

impl Walk<'_, '_> {
    /// Simplifies an instruction, leaves the values of its arguments in `args`, and says whether it
    /// is still needed.
    pub(super) fn rewrite(&mut self, inst: &mut Inst, args: &mut Vec<Linear>) -> bool {
        args.clear();
        if matches!(inst.op, Op::Move)
            && inst.args[0]
                .as_var()
                .is_some_and(|var| self.knowledge.peek(var).is_undefined())
        {
            *inst = Inst::new(Op::Undefined, inst.defs.clone(), Vec::new(), inst.location);
        }
        for &arg in &inst.args {
            args.push(self.knowledge.read(arg));
        }
        if let Some(watch) = &mut self.watch {
            watch.before(inst, args, &mut self.knowledge);
        }
        if inst.can_swap() && args[0].value == 0 && args[1].value != 0 {
            inst.swap();
            args.swap(0, 1);
        }
        match inst.op {
            Op::Cast(ty) => self.rewrite_cast(inst, args, ty),
            Op::Alu(..) => self.rewrite_alu(inst, args),
            Op::Load(..) | Op::Store(..) => self.rewrite_access(inst, args),
            Op::Compare(..) | Op::Branch(..) | Op::Assert(..) => {
                self.absorb_flag(inst, args);
                match (inst.op, self.knowledge.decide(self.comparison(inst, args))) {
                    (Op::Assert(..), Some(true)) => return false,
                    (Op::Compare(..), Some(holds)) => {
                        self.become_move(inst, args, Linear::constant(holds.into()));
                    }
                    _ => self.move_offset(inst, args),
                }
            }
            Op::Intrinsic(Intrinsic::Copy | Intrinsic::Fill) if args[1] == Linear::constant(0) => {
                return false;
            }
            _ => {}
        }
        if inst.can_swap() && !self.is_bare(args[0]) && self.is_bare(args[1]) {
            inst.swap();
            args.swap(0, 1);
        }
        self.choose_operands(inst, args);
        true
    }

    fn is_bare(&self, linear: Linear) -> bool {
        self.knowledge
            .operand(linear)
            .is_some_and(|operand| operand.as_var().is_some())
    }

    /// Reads each argument from the variable that first held its value, or as a constant.
    fn choose_operands(&self, inst: &mut Inst, args: &[Linear]) {
        let bare = inst.bare_position();
        let is_step = matches!(inst.op, Op::Step(_));
        for (position, arg) in inst.args.iter_mut().enumerate() {
            if arg.var.0 == 0 {
                continue;
            }
            let Some(new) = self.knowledge.operand(args[position]) else {
                continue;
            };
            let suits = match position {
                _ if bare == Some(position) => new.as_var().is_some() || new == Operand::ZERO,
                // As a constant, this offset would mean the file's position.
                field::OFF | field::ADDR if is_step => new != Operand::NONE,
                field::LEN if is_step => new.var.0 == 0 || new.offset as i64 >= 0,
                _ => true,
            };
            if suits {
                *arg = new;
            }
        }
    }

    /// Turns an instruction into a move of `result`, if that is to be had.
    pub(super) fn become_move(
        &self,
        inst: &mut Inst,
        args: &mut Vec<Linear>,
        result: Linear,
    ) -> bool {
        let Some(operand) = self.knowledge.operand(result) else {
            return false;
        };
        (inst.op, inst.args) = (Op::Move, vec![operand]);
        *args = vec![result];
        true
    }

    fn rewrite_cast(&self, inst: &mut Inst, args: &mut Vec<Linear>, ty: Type) {
        let ((low, high), (min, max)) = (
            self.knowledge.bounds(args[0], ty.is_signed()),
            bounds_of(ty),
        );
        if min <= low && high <= max {
            inst.op = Op::Move;
        } else if let Some(constant) = args[0].as_constant() {
            self.become_move(inst, args, Linear::constant(ty.fit(constant)));
        }
    }

    fn comparison(&self, inst: &Inst, args: &[Linear]) -> Comparison {
        let (cond, signed) = inst
            .condition()
            .unwrap_or_else(|| unreachable!("{inst:?} compares nothing"));
        Comparison {
            cond,
            signed,
            a: args[0],
            b: args[1],
        }
    }

    /// Turns `x + 16 <= 100` into `x <= 84` where nothing wraps, since only the right side of a
    /// comparison can add a constant for free.
    fn move_offset(&self, inst: &mut Inst, args: &mut [Linear]) {
        let Comparison { signed, a, b, .. } = self.comparison(inst, args);
        let (Some(sum), Some(_)) = (self.knowledge.operand(a), b.as_constant()) else {
            return;
        };
        if sum.var.0 == 0 || sum.symbol.0 != 0 || sum.offset == 0 {
            return;
        }
        let [x, limit] = [a, b].map(|side| side.plus(sum.offset.wrapping_neg()));
        if self.knowledge.distance(a, x, signed).is_some()
            && self.knowledge.distance(b, limit, signed).is_some()
        {
            inst.args = vec![sum.var.into(), Operand::constant(limit.offset)];
            args.copy_from_slice(&[x, limit]);
            if let Some(check) = inst.bounds_check() {
                check.shift = check.shift.wrapping_add(sum.offset);
            }
        }
    }

    /// The comparison that made a flag, if `outer` only asks whether the flag is set.
    fn inner_comparison(&self, outer: Comparison) -> Option<Comparison> {
        let Definition::Flag(inner) = self.knowledge.definition(outer.a) else {
            return None;
        };
        if outer.a != Linear::of(outer.a.value) {
            return None;
        }
        let constant = outer.b.as_constant()?;
        match [0, 1].map(|flag| outer.cond.holds(word(outer.signed), flag, constant)) {
            [false, true] => Some(inner),
            [true, false] => Some(inner.negated()),
            _ => None,
        }
    }

    pub(super) fn absorb_flag(&self, inst: &mut Inst, args: &mut Vec<Linear>) {
        if inst.bounds_check().is_none()
            && let Some(inner) = self.inner_comparison(self.comparison(inst, args))
            && let [Some(a), Some(b)] = [inner.a, inner.b].map(|arg| self.knowledge.operand(arg))
        {
            inst.set_condition((inner.cond, inner.signed));
            inst.args = vec![a, b];
            *args = vec![inner.a, inner.b];
        }
    }

    /// Learns the outcome of a branch or an assertion.
    pub(super) fn assume(&mut self, inst: &Inst, args: &[Linear], holds: bool) {
        let comparison = self.comparison(inst, args);
        let comparison = if holds {
            comparison
        } else {
            comparison.negated()
        };
        self.knowledge.assume(comparison);
        if let Some(inner) = self.inner_comparison(comparison) {
            self.knowledge.assume(inner);
        }
    }

    /// The successor to which a terminator that has two will go, if that is certain.
    pub(super) fn certain_edge(&self, inst: &Inst, args: &[Linear]) -> Option<usize> {
        match inst.op {
            Op::Branch(..) => {
                let holds = self.knowledge.decide(self.comparison(inst, args))?;
                Some(usize::from(!holds))
            }
            Op::Alu(_, _, Overflow::Jump) | Op::Step(_) | Op::Intrinsic(_) | Op::Fork => None,
            _ => Some(0),
        }
    }

    /// Learns what holds once an instruction has succeeded.
    pub(super) fn execute(&mut self, inst: &Inst, args: &[Linear]) {
        if joins::writes(inst) {
            self.forget_memory();
        }
        let result = match inst.op {
            Op::Undefined => Linear::UNDEFINED,
            Op::Move => args[0],
            Op::Zero => Linear::constant(0),
            Op::Cast(ty) => self.knowledge.fresh(Range::of(ty)),
            Op::Load(ty, _) => {
                let value = self.knowledge.fresh(Range::of(ty));
                self.remember_content(inst, args, value);
                value
            }
            Op::Alu(op, ty, overflow) => self.execute_alu(
                Expression {
                    op,
                    ty,
                    a: args[0],
                    b: args[1],
                },
                overflow,
            ),
            Op::Compare(..) => {
                let definition = Definition::Flag(self.comparison(inst, args));
                self.knowledge.fresh_as(Range::between(0, 1), definition)
            }
            Op::Assert(..) => return self.assume(inst, args, true),
            Op::Intrinsic(intrinsic) => self.intrinsic_result(intrinsic, args),
            Op::Step(kind) => self.step_result(kind, args),
            Op::Call(_) | Op::Strand(_) => {
                for &def in &inst.defs {
                    let value = self.forget(def);
                    self.note_start(def, value);
                }
                return;
            }
            _ => Linear::UNDEFINED,
        };
        if let Some(&def) = inst.defs.first() {
            // A result that nothing needs goes to variable 0, whose type says nothing about it.
            if result.value > 1 && def != Var::ZERO {
                self.knowledge
                    .narrow(result, Range::of(self.types[def.0 as usize]));
            }
            self.knowledge.assign(def, result);
            if joins::trend(inst).is_none() {
                self.note_start(def, result);
            }
        }
        if let Some(watch) = &mut self.watch {
            watch.after(inst, args, result, &mut self.knowledge);
        }
    }

    fn intrinsic_result(&mut self, intrinsic: Intrinsic, args: &[Linear]) -> Linear {
        let (least, mut len) = self.knowledge.bounds(args[1], false);
        if let Intrinsic::Format(_) = intrinsic {
            if least >= DECIMAL_BYTES {
                return self.knowledge.fresh(Range::between(1, DECIMAL_BYTES));
            }
            len = len.min(DECIMAL_BYTES);
        }
        let len = len.min(u32::MAX.into());
        // The result is "none", which is -1, or this far below the length.
        let mut below_len = |gap| {
            let result = self.knowledge.fresh(Range::between(-1, len - gap));
            self.knowledge.order(result, gap, args[1], true);
            result
        };
        match intrinsic {
            Intrinsic::Copy | Intrinsic::Fill => Linear::UNDEFINED,
            Intrinsic::FindByte => below_len(1),
            Intrinsic::Find | Intrinsic::Format(_) | Intrinsic::Search(..) => below_len(0),
            Intrinsic::Compare => self.knowledge.fresh(Range::between(-1, 1)),
            Intrinsic::Crc32c => self.knowledge.fresh(Range::of(Type::U32)),
            Intrinsic::Parse(ty) | Intrinsic::Atomic(_, ty) => self.knowledge.fresh(Range::of(ty)),
        }
    }

    fn step_result(&mut self, kind: StepKind, args: &[Linear]) -> Linear {
        use StepCode::{
            Accept, CopyRange, Getdents, Open, Open2, Read, Readlink, Recv, RecvFrom, Send, SendTo,
            SendZc, Socket, Write,
        };
        match kind.code {
            _ if kind.all => args[field::LEN],
            Read | Write | Recv | Send | SendZc | Getdents | CopyRange | RecvFrom | SendTo
            | Readlink => {
                let moved = self.knowledge.fresh(Range::of(Type::U32));
                self.knowledge.order(moved, 0, args[field::LEN], false);
                moved
            }
            Open | Open2 | Socket | Accept => self
                .knowledge
                .fresh(Range::between(0, i128::from(cosy_sys::COSY_MAX_SLOTS) - 1)),
            _ => self.knowledge.fresh(Range::FULL),
        }
    }

    /// Turns `flag ^ 1` into the opposite comparison.
    pub(super) fn rewrite_not(&self, inst: &mut Inst, args: &mut Vec<Linear>) {
        if matches!(inst.op, Op::Alu(Alu::Xor, ..)) && args[1] == Linear::constant(1) {
            let (low, high) = self.knowledge.bounds(args[0], false);
            if low >= 0 && high <= 1 {
                inst.op = Op::Compare(Cond::Ne, false);
                self.absorb_flag(inst, args);
            }
        }
    }
}
