//! Folds arithmetic, and works out the range of its result.

use super::Walk;
use crate::ir::range::{Range, bounds_of};
use crate::ir::{Alu, Inst, Op, Operand, Overflow, Symbol, Type, word};
use crate::optimise::knowledge::{Definition, Expression, Linear};

impl Walk<'_, '_> {
    pub(super) fn rewrite_alu(&mut self, inst: &mut Inst, args: &mut Vec<Linear>) {
        self.reduce_strength(inst, args);
        let Op::Alu(op, ty, mut overflow) = inst.op else {
            return;
        };
        let expression = Expression {
            op,
            ty,
            a: args[0],
            b: args[1],
        };
        let earlier = self.knowledge.recall(expression);
        if matches!(earlier, Some((_, true))) || self.fits(expression) {
            overflow = Overflow::Never;
            inst.op = Op::Alu(op, ty, overflow);
        }
        let cannot_fail = matches!(overflow, Overflow::Wrap | Overflow::Never);
        let result = match (args[0].as_constant(), args[1].as_constant()) {
            (Some(a), Some(b)) => op
                .apply(ty, a, b)
                .filter(|result| cannot_fail || !result.overflowed)
                .map(|result| Linear::constant(result.value)),
            _ if cannot_fail => earlier
                .map(|(result, _)| result)
                .or_else(|| self.identity(expression, overflow)),
            _ => None,
        };
        if !result.is_some_and(|result| self.become_move(inst, args, result)) {
            self.widen(inst, args);
            self.rewrite_not(inst, args);
        }
    }

    /// Does an operation in 64 bits, and without a sign, where that gives the same result. Engines
    /// have their fastest code for those.
    fn widen(&self, inst: &mut Inst, args: &[Linear]) {
        use Alu::{And, Div, Max, Min, Mul, Or, Rem, Shr, Xor};
        if let Op::Alu(Alu::Sub, ty, overflow @ (Overflow::Trap | Overflow::Jump)) = inst.op
            && !ty.is_signed()
        {
            inst.op = Op::Alu(Alu::Sub, Type::U64, overflow);
        }
        let Op::Alu(op @ (Mul | Div | Rem | And | Or | Xor | Shr | Min | Max), ty, Overflow::Never) =
            inst.op
        else {
            return;
        };
        let [a, b] = [args[0], args[1]].map(|arg| self.knowledge.bounds(arg, ty.is_signed()));
        let ((low, high), (min, max)) = ((a.0.min(b.0), a.1.max(b.1)), bounds_of(ty));
        if min <= low && high <= max {
            inst.op = Op::Alu(op, word(low < 0), Overflow::Never);
        }
    }

    /// Turns division of a value that is not negative by a power of two into a shift or a mask.
    fn reduce_strength(&self, inst: &mut Inst, args: &mut [Linear]) {
        if let Op::Alu(op @ (Alu::Div | Alu::Rem), ty, _) = inst.op
            && let Some(divisor) = args[1].as_constant()
            && divisor.is_power_of_two()
            && i128::from(divisor) <= bounds_of(ty).1
            && self.knowledge.bounds(args[0], ty.is_signed()).0 >= 0
        {
            let (op, constant) = match op {
                Alu::Div => (Alu::Shr, divisor.trailing_zeros().into()),
                _ => (Alu::And, divisor - 1),
            };
            inst.op = Op::Alu(op, ty, Overflow::Never);
            (inst.args[1], args[1]) = (Operand::constant(constant), Linear::constant(constant));
        }
    }

    /// The result of an operation that needs no instruction of its own.
    fn identity(&mut self, expression: Expression, overflow: Overflow) -> Option<Linear> {
        let Expression { op, ty, a, b } = expression;
        let signed = ty.is_signed();
        let is_linear = overflow == Overflow::Never || ty.bits() == 64;
        let covers = |mask: u64| {
            let high = self.knowledge.bounds(a, false).1;
            mask.wrapping_add(1).is_power_of_two() && high <= mask.into()
        };
        match (op, b.as_constant()) {
            (
                Alu::Add | Alu::Sub | Alu::Or | Alu::Xor | Alu::Shl | Alu::Shr | Alu::Rol,
                Some(0),
            ) => Some(a),
            (Alu::Mul | Alu::Div, Some(1)) => Some(a),
            (Alu::Mul | Alu::And, Some(0)) => Some(b),
            (Alu::Mul, Some(_)) if is_linear => {
                let (scaled, offset) = without_offset(expression)?;
                Some(self.knowledge.recall(scaled)?.0.plus(offset))
            }
            (Alu::And, Some(mask)) if covers(mask) => Some(a),
            // An instruction that adds a constant stays, since it shows that nothing overflows.
            (Alu::Add | Alu::Sub, Some(_)) if overflow == Overflow::Never => None,
            (Alu::Add, _) if is_linear => self.knowledge.sum(a, b),
            (Alu::Sub, _) if is_linear => self.difference(a, b),
            (Alu::Min | Alu::Max, _) if self.knowledge.excess(a, b, signed) <= 0 => {
                Some(if op == Alu::Min { a } else { b })
            }
            (Alu::Min | Alu::Max, _) if self.knowledge.excess(b, a, signed) <= 0 => {
                Some(if op == Alu::Min { b } else { a })
            }
            _ => None,
        }
    }

    /// `a - b`, wrapping, if `b` cancels out.
    fn difference(&self, a: Linear, b: Linear) -> Option<Linear> {
        let symbol = match b.symbol {
            Symbol::NONE => a.symbol,
            same if same == a.symbol => Symbol::NONE,
            _ => return None,
        };
        let value = match self.knowledge.definition(a) {
            _ if b.value == 0 => a.value,
            _ if b.value == a.value => 0,
            Definition::Sum(x, y) if x == b.value => y,
            Definition::Sum(x, y) if y == b.value => x,
            _ => return None,
        };
        Some(Linear {
            value,
            symbol,
            offset: a.offset.wrapping_sub(b.offset),
        })
    }

    /// Whether an operation certainly does not overflow.
    fn fits(&self, expression: Expression) -> bool {
        let Expression { op, ty, a, b } = expression;
        let (min, max) = bounds_of(ty);
        match op {
            Alu::Add | Alu::Sub | Alu::Mul => {
                let (low, high) = self.exact_bounds(expression);
                min <= low && high <= max
            }
            Alu::Div | Alu::Rem => {
                !ty.is_signed()
                    || !self.knowledge.range(a).contains(min as u64)
                    || !self.knowledge.range(b).contains(u64::MAX)
            }
            Alu::Shl | Alu::Shr => self.knowledge.bounds(b, false).1 < ty.bits().into(),
            _ => !op.can_overflow(),
        }
    }

    /// Bounds of the result as a mathematical integer, before it is cut to its type.
    fn exact_bounds(&self, Expression { op, ty, a, b }: Expression) -> (i128, i128) {
        let (knowledge, signed) = (&self.knowledge, ty.is_signed());
        let ((a_low, a_high), (b_low, b_high)) =
            (knowledge.bounds(a, signed), knowledge.bounds(b, signed));
        let natural = a_low >= 0 && b_low >= 0;
        let shifts = b_low >= 0 && b_high < ty.bits().into();
        match op {
            Alu::Add => (a_low + b_low, a_high + b_high),
            Alu::Sub => (
                -knowledge.excess(b, a, signed),
                knowledge.excess(a, b, signed),
            ),
            Alu::Mul => {
                let corners = [
                    (a_low, b_low),
                    (a_low, b_high),
                    (a_high, b_low),
                    (a_high, b_high),
                ];
                let [w, x, y, z] = corners.map(|(a, b)| a.saturating_mul(b));
                (w.min(x).min(y.min(z)), w.max(x).max(y.max(z)))
            }
            Alu::Div if natural => (a_low / b_high.max(1), a_high / b_low.max(1)),
            Alu::Rem if natural => (0, a_high.min(b_high - 1)),
            Alu::And if natural => (0, a_high.min(b_high)),
            Alu::And if b_low >= 0 => (0, b_high),
            Alu::Or | Alu::Xor if natural => (
                0,
                (a_high.max(b_high) as u128 + 1).next_power_of_two() as i128 - 1,
            ),
            Alu::Shl if natural && shifts && a_high << b_high <= bounds_of(ty).1 => {
                (a_low << b_low, a_high << b_high)
            }
            Alu::Shr if natural && shifts => (a_low >> b_high, a_high >> b_low),
            Alu::Min => (a_low.min(b_low), a_high.min(b_high)),
            Alu::Max => (a_low.max(b_low), a_high.max(b_high)),
            Alu::Clz | Alu::Ctz | Alu::Popcount => (0, ty.bits().into()),
            _ => bounds_of(ty),
        }
    }

    /// The result of an operation that did not trap or jump.
    pub(super) fn execute_alu(&mut self, expression: Expression, overflow: Overflow) -> Linear {
        let Expression { op, ty, a, b } = expression;
        let exact = overflow != Overflow::Wrap;
        let ((low, high), (min, max)) = (self.exact_bounds(expression), bounds_of(ty));
        let range = if exact || (min <= low && high <= max) {
            Range::between(low.max(min), high.min(max))
        } else {
            Range::of(ty)
        };
        let linear = match op {
            _ if !exact && ty.bits() < 64 => None,
            Alu::Add => self.knowledge.sum(a, b),
            Alu::Sub => self.difference(a, b),
            _ => None,
        };
        let is_plain = exact && !ty.is_signed() && [a.symbol, b.symbol] == [Symbol::NONE; 2];
        let result = linear.unwrap_or_else(|| match op {
            Alu::Sub if is_plain => self.knowledge.fresh_as(range, Definition::Difference(a, b)),
            Alu::Mul if is_plain && let Some(factor @ 1..) = b.as_constant() => self
                .knowledge
                .fresh_as(range, Definition::Multiple(a, factor)),
            _ => self.knowledge.fresh(range),
        });
        if (exact || ty.bits() == 64)
            && let Some((scaled, offset)) = without_offset(expression)
            && scaled != expression
        {
            let product = result.plus(offset.wrapping_neg());
            self.knowledge.remember(scaled, product, false);
        }
        self.knowledge.narrow(result, range);
        if exact {
            self.relate(expression, result);
        }
        if exact || linear.is_none() {
            self.knowledge.remember(expression, result, exact);
        }
        result
    }

    /// Learns how an exact result compares with the inputs.
    fn relate(&mut self, Expression { op, ty, a, b }: Expression, result: Linear) {
        let signed = ty.is_signed();
        if matches!(op, Alu::Shl | Alu::Shr) {
            self.knowledge
                .narrow(b, Range::between(0, i128::from(ty.bits()) - 1));
        }
        let mut order = |low, gap, high| self.knowledge.order(low, gap, high, signed);
        match op {
            Alu::Min => [a, b].into_iter().for_each(|input| order(result, 0, input)),
            Alu::Max => [a, b].into_iter().for_each(|input| order(input, 0, result)),
            _ if signed => {}
            Alu::Add => [a, b].into_iter().for_each(|input| order(input, 0, result)),
            Alu::Sub => {
                order(b, 0, a);
                order(result, 0, a);
            }
            Alu::Rem => order(result, 1, b),
            Alu::Div | Alu::Shr => order(result, 0, a),
            _ => {}
        }
    }
}

/// Splits `(x + c) * k` into `x * k`, in 64 bits, and the constant `c * k`.
fn without_offset(Expression { op, a, b, .. }: Expression) -> Option<(Expression, u64)> {
    let factor = b
        .as_constant()
        .filter(|_| op == Alu::Mul && a.symbol == Symbol::NONE)?;
    let scaled = Expression {
        op,
        ty: Type::U64,
        a: Linear::of(a.value),
        b,
    };
    Some((scaled, a.offset.wrapping_mul(factor)))
}
