//! Conditions and comparisons.

use super::flow::{JoinId, decide};
use super::{Flow, Lowerer, Scalar, Value, word};
use crate::hir::{Expr, ExprKind, NONE_OR_OK, SOME_OR_ERR};
use crate::int::Int;
use crate::ir::{Cond, Endian, Operand};
use crate::types::{Kind, Ty};

/// A constant of up to two words is compared faster by loads than by the intrinsic.
const SHORT_BYTES: u64 = 16;

/// One side of a comparison.
pub type Side<'a> = (Ty, &'a [Scalar]);

impl Lowerer<'_> {
    /// Goes on if a `bool` is true, and otherwise leaves for `fail`.
    ///
    /// The variables and temporaries of a `let` in it stay in the current scope.
    pub(super) fn condition(&mut self, test: &Expr, fail: JoinId) -> Flow<()> {
        match &test.kind {
            ExprKind::Let(pattern, value) => {
                let place = self.scrutinee(value, pattern.borrows())?;
                self.match_and_bind(pattern, place, Some(fail))
            }
            ExprKind::And(a, b) => self
                .condition(a, fail)
                .and_then(|()| self.condition(b, fail)),
            ExprKind::Or(a, b) => {
                let (second, done) = (self.join(), self.join());
                let first = self.condition(a, second);
                self.arrive(done, first.map(|()| Vec::new()));
                let second = self
                    .land(second, Ty::UNIT)
                    .and_then(|_| self.condition(b, fail));
                self.arrive(done, second.map(|()| Vec::new()));
                self.land(done, Ty::UNIT).map(drop)
            }
            ExprKind::Not(inner) => self.negated(fail, |this, fail| this.condition(inner, fail)),
            ExprKind::Compare(cond, a, b) => self.scope(|this| {
                let (x, y) = (this.comparand(a)?, this.comparand(b)?);
                this.relate(*cond, (a.ty, &x), (b.ty, &y), fail)
            }),
            _ => {
                let value = self.scope(|this| this.word(test))?;
                self.unless(Cond::Ne, Int::U8, value, Operand::ZERO, fail)
            }
        }
    }

    /// Goes on where `test` leaves, and leaves for `fail` where it goes on.
    fn negated(
        &mut self,
        fail: JoinId,
        test: impl FnOnce(&mut Self, JoinId) -> Flow<()>,
    ) -> Flow<()> {
        let done = self.join();
        let held = test(self, done);
        self.arrive(fail, held.map(|()| Vec::new()));
        self.land(done, Ty::UNIT).map(drop)
    }

    pub(super) fn comparand(&mut self, expr: &Expr) -> Flow<Value> {
        let place = self.place(expr, false)?;
        Ok(self.peek(&place))
    }

    /// The value of a condition.
    pub(super) fn truth(&mut self, test: &Expr) -> Flow<Value> {
        if let ExprKind::Compare(cond, a, b) = &test.kind
            && let Kind::Int(int) = self.types.kind(a.ty)
        {
            let (a, b) = (self.word(a)?, self.word(b)?);
            return Ok(vec![match decide(*cond, int, a, b) {
                Some(answer) => word(u64::from(answer)),
                None => word(self.builder.compare(*cond, int.ir(), a, b)),
            }]);
        }
        let (fail, done) = (self.join(), self.join());
        let held = self.condition(test, fail);
        self.arrive(done, held.map(|()| vec![word(1)]));
        let failed = self.land(fail, Ty::UNIT);
        self.arrive(done, failed.map(|_| vec![word(0)]));
        self.land(done, Ty::BOOL)
    }

    /// Goes on if `a cond b`, and otherwise leaves for `fail`.
    pub(super) fn relate(&mut self, cond: Cond, a: Side, b: Side, fail: JoinId) -> Flow<()> {
        self.spend()?;
        let inner = |(ty, value)| (self.types.referent(ty), value);
        let (a, b) = (inner(a), inner(b));
        match self.types.kind(a.0) {
            Kind::Int(_) | Kind::Bool => {
                let (x, y) = (self.operand(a.1[0])?, self.operand(b.1[0])?);
                self.unless(cond, self.int(a.0), x, y, fail)
            }
            Kind::Array | Kind::Slice | Kind::Text(_) => self.relate_bytes(cond, a, b, fail),
            Kind::Tuple | Kind::Struct(_) if a.1.len() == 1 || cond != Cond::Ne => {
                self.relate_fields(cond, a, b, fail)
            }
            _ if cond == Cond::Ne => {
                self.negated(fail, |this, fail| this.relate(Cond::Eq, a, b, fail))
            }
            _ => self.equal_variants(a, b, fail),
        }
    }

    fn relate_bytes(&mut self, cond: Cond, a: Side, b: Side, fail: JoinId) -> Flow<()> {
        if cond == Cond::Ne {
            return self.negated(fail, |this, fail| this.relate_bytes(Cond::Eq, a, b, fail));
        }
        let ((a, a_len), (b, b_len)) = (self.byte_range(a)?, self.byte_range(b)?);
        if cond == Cond::Eq {
            self.unless(cond, Int::U64, a_len, b_len, fail)?;
            if let Some(len @ 1..=SHORT_BYTES) = a_len.as_constant().or(b_len.as_constant())
                && (self.builder.is_data(a) || self.builder.is_data(b))
            {
                return self.equal_words(a, b, len, fail);
            }
        }
        let order = self.builder.compare_bytes(a, a_len, b, b_len);
        self.unless(cond, Int::I8, order.into(), Operand::ZERO, fail)
    }

    /// Tests `len` bytes for equality as one integer, or as two that may overlap.
    fn equal_words(&mut self, a: Operand, b: Operand, len: u64, fail: JoinId) -> Flow<()> {
        let (int, bytes) = match len {
            1 => (Int::U8, 1),
            2..4 => (Int::U16, 2),
            4..8 => (Int::U32, 4),
            _ => (Int::U64, 8),
        };
        for offset in [0].into_iter().chain((len > bytes).then_some(len - bytes)) {
            let load = |side: Operand| {
                self.builder
                    .load(int.ir(), Endian::Little, side.plus(offset))
            };
            let [x, y] = [a, b].map(load);
            self.unless(Cond::Eq, int, x.into(), y.into(), fail)?;
        }
        Ok(())
    }

    /// The address and the length in bytes of an array, slice or text.
    pub(super) fn byte_range(&mut self, (ty, value): Side) -> Flow<(Operand, Operand)> {
        let bytes = match self.types.kind(ty) {
            Kind::Array => self.size(ty)?.into(),
            Kind::Slice => {
                let (len, size) = (self.operand(value[1])?, self.size(self.types.arg(ty, 0))?);
                self.scale(len, size)
            }
            _ => self.operand(value[1])?,
        };
        Ok((self.operand(value[0])?, bytes))
    }

    /// Compares tuples or structs field by field, where the first difference decides an order.
    fn relate_fields(&mut self, cond: Cond, (ty, a): Side, (_, b): Side, fail: JoinId) -> Flow<()> {
        let (fields, done) = (self.types.fields(ty), self.join());
        if fields.is_empty() {
            return self.unless(cond, Int::U8, Operand::ZERO, Operand::ZERO, fail);
        }
        let all = fields.iter().enumerate().try_for_each(|(index, &field)| {
            let part = self.part(ty, index)?;
            let (a, b) = ((field, &a[part.clone()]), (field, &b[part]));
            if cond == Cond::Eq || index + 1 == fields.len() {
                return self.relate(cond, a, b, fail);
            }
            let same = self.join();
            let decided = self
                .relate(Cond::Ne, a, b, same)
                .and_then(|()| self.relate(cond, a, b, fail));
            self.arrive(done, decided.map(|()| Vec::new()));
            self.land(same, Ty::UNIT).map(drop)
        });
        self.arrive(done, all.map(|()| Vec::new()));
        self.land(done, Ty::UNIT).map(drop)
    }

    fn equal_variants(&mut self, (ty, a): Side, (_, b): Side, fail: JoinId) -> Flow<()> {
        let (x, y) = (self.operand(a[0])?, self.operand(b[0])?);
        self.unless(Cond::Eq, Int::U8, x, y, fail)?;
        let known = if y.as_constant().is_some() { y } else { x };
        let tags: &[u64] = if self.types.kind(ty) == Kind::Option {
            &[SOME_OR_ERR]
        } else {
            &[NONE_OR_OK, SOME_OR_ERR]
        };
        for &tag in tags {
            let (index, done) = (self.payload_index(ty, tag), self.join());
            let (payload, part) = (self.types.arg(ty, index), self.part(ty, index)?);
            let equal = self
                .unless(Cond::Eq, Int::U8, known, tag.into(), done)
                .and_then(|()| {
                    self.relate(
                        Cond::Eq,
                        (payload, &a[part.clone()]),
                        (payload, &b[part]),
                        fail,
                    )
                });
            self.arrive(done, equal.map(|()| Vec::new()));
            self.land(done, Ty::UNIT)?;
        }
        Ok(())
    }
}
