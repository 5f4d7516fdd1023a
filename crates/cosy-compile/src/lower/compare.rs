//! Conditions and comparisons.

use super::flow::decide;
use super::lowerer::Lowerer;
use super::records::exits::JoinId;
use super::records::value::{Diverged, Flow, Scalar, Value, word};
use crate::hir::{Expr, ExprKind};
use crate::int::Int;
use crate::ir::{Cond, Endian, Operand};
use crate::types::{Kind, Ty};

/// A constant of up to two words is compared faster by loads than by the intrinsic.
const SHORT_BYTES: u64 = 16;

/// One side of a comparison.
pub type Side<'a> = (Ty, &'a [Scalar]);

/// Which trait a comparison is of. An order asks `PartialOrd` also whether two parts are the same.
#[derive(Clone, Copy)]
enum How {
    Equal,
    Order,
}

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
        let how = if matches!(cond, Cond::Eq | Cond::Ne) {
            How::Equal
        } else {
            How::Order
        };
        self.relate_as(how, cond, a, b, fail)
    }

    fn relate_as(&mut self, how: How, cond: Cond, a: Side, b: Side, fail: JoinId) -> Flow<()> {
        let inner = |(ty, value)| (self.types.referent(ty), value);
        let (a, b) = (inner(a), inner(b));
        self.nested(|this| match this.types.kind(a.0) {
            kind if let Some(int) = kind.native() => {
                let (x, y) = (this.operand(a.1[0])?, this.operand(b.1[0])?);
                this.unless(cond, int, x, y, fail)
            }
            Kind::Adt(_) | Kind::Tuple if this.types.has_cell(a.0) => this.refuse(
                "cosy! has no operators for a value that holds an atomic or a `Mutex`; call `eq` or `cmp`",
            ),
            _ if let Some(answer) = this.ask(how, a, b)? => {
                let (cond, int, wanted) = match (how, cond) {
                    (How::Equal, _) => (cond, Int::U8, 1),
                    (How::Order, Cond::Gt) => (Cond::Eq, Int::I8, 1),
                    (How::Order, Cond::Ge) => (Cond::Le, Int::U64, 1),
                    (How::Order, _) => (cond, Int::I8, 0),
                };
                this.unless(cond, int, answer, wanted.into(), fail)
            }
            Kind::Array | Kind::Slice | Kind::Text(_) => this.relate_bytes(cond, a, b, fail),
            _ if this.types.tag(a.0).is_some() => this.relate_variants(how, cond, a, b, fail),
            _ if cond == Cond::Ne && this.types.fields(a.0).len() > 1 => {
                this.negated(fail, |this, fail| this.relate_as(how, Cond::Eq, a, b, fail))
            }
            _ => this.relate_fields(how, cond, 0, a, b, fail),
        })
    }

    /// Calls the function that compares these, if they have one. `library/traits.rs` has them.
    fn ask(&mut self, how: How, a: Side, b: Side) -> Flow<Option<Operand>> {
        let is_list = matches!(self.types.kind(a.0), Kind::Array | Kind::Slice);
        let (name, subject) = match (how, is_list) {
            (How::Equal, false) => ("equal", a.0),
            (How::Order, false) => ("order", a.0),
            (How::Equal, true) => ("equal_lists", self.types.arg(a.0, 0)),
            (How::Order, true) => ("order_lists", self.types.arg(a.0, 0)),
        };
        if self.operator(name, &[subject]).is_none() {
            return Ok(None);
        }
        let argument = |(ty, value): Side| match self.types.kind(ty) {
            Kind::Array => vec![value[0], word(self.types.length(ty).unwrap_or(0))],
            _ => value.to_vec(),
        };
        let answer = self.emulate(
            name,
            &[subject],
            vec![argument(a), argument(b)],
            (self.span, "comparison"),
        )?;
        self.operand(answer[0]).map(Some)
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

    /// Compares the fields of a variant in turn, where the first difference decides an order.
    fn relate_fields(
        &mut self,
        how: How,
        cond: Cond,
        variant: usize,
        (ty, a): Side,
        (_, b): Side,
        fail: JoinId,
    ) -> Flow<()> {
        let (types, fields, done) = (
            self.types.fields(ty),
            self.types.fields_of(ty, variant),
            self.join(),
        );
        if fields.is_empty() {
            return self.unless(cond, Int::U8, Operand::ZERO, Operand::ZERO, fail);
        }
        let all = fields.clone().try_for_each(|index| {
            let part = self.part(ty, index)?;
            let (a, b) = ((types[index], &a[part.clone()]), (types[index], &b[part]));
            match cond == Cond::Eq || index + 1 == fields.end {
                true => self.relate_as(how, cond, a, b, fail),
                false => self.unless_same(
                    done,
                    |this, cond, fail| this.relate_as(how, cond, a, b, fail),
                    cond,
                    fail,
                ),
            }
        });
        self.arrive(done, all.map(|()| Vec::new()));
        self.land(done, Ty::UNIT).map(drop)
    }

    /// Goes on if two parts are the same. Otherwise `cond` of them decides between `done` and `fail`.
    fn unless_same(
        &mut self,
        done: JoinId,
        relate: impl Fn(&mut Self, Cond, JoinId) -> Flow<()>,
        cond: Cond,
        fail: JoinId,
    ) -> Flow<()> {
        let same = self.join();
        let decided = relate(self, Cond::Ne, same).and_then(|()| relate(self, cond, fail));
        self.arrive(done, decided.map(|()| Vec::new()));
        self.land(same, Ty::UNIT).map(drop)
    }

    /// Compares the discriminants, and if those are the same, the fields of that variant.
    fn relate_variants(
        &mut self,
        how: How,
        cond: Cond,
        a: Side,
        b: Side,
        fail: JoinId,
    ) -> Flow<()> {
        let (ty, x, y) = (a.0, self.operand(a.1[0])?, self.operand(b.1[0])?);
        let (int, adt, done) = (
            self.int(ty),
            self.types.adt(ty).ok_or(Diverged)?,
            self.join(),
        );
        let tags = |this: &mut Self, cond, fail| this.unless(cond, int, x, y, fail);
        if self.types.fields(ty).is_empty() {
            return tags(self, cond, fail);
        }
        if cond == Cond::Ne {
            return self.negated(fail, |this, fail| {
                this.relate_variants(how, Cond::Eq, a, b, fail)
            });
        }
        let same = if cond == Cond::Eq {
            tags(self, cond, fail)
        } else {
            self.unless_same(done, tags, cond, fail)
        };
        let known = if y.as_constant().is_some() { y } else { x };
        let rest = same.and_then(|()| {
            for (index, variant) in adt
                .variants
                .iter()
                .enumerate()
                .filter(|(_, it)| !it.fields.is_empty())
            {
                let other = self.join();
                let related = self
                    .unless(
                        Cond::Eq,
                        int,
                        known,
                        (variant.discriminant as u64).into(),
                        other,
                    )
                    .and_then(|()| self.relate_fields(how, cond, index, a, b, fail));
                self.arrive(done, related.map(|()| Vec::new()));
                self.land(other, Ty::UNIT)?;
            }
            self.unless(cond, Int::U8, Operand::ZERO, Operand::ZERO, fail)
        });
        self.arrive(done, rest.map(|()| Vec::new()));
        self.land(done, Ty::UNIT).map(drop)
    }
}
