//! Matches patterns, and binds their variables once all of a pattern has matched.

use super::lowerer::Lowerer;
use super::records::exits::JoinId;
use super::records::place::{Origin, Place};
use super::records::value::{Diverged, Flow, Scalar, Value};
use crate::hir::{Binding, Bounds, Expr, Pattern, PatternKind};
use crate::int::Int;
use crate::ir::{Alu, Cond, Operand};
use crate::types::{Kind, Ty};

/// The variables of a pattern, each with the place that holds its value.
pub type Matched<'p> = Vec<(&'p Binding, Place)>;

impl Lowerer<'_> {
    pub(super) fn scrutinee(&mut self, value: &Expr, is_borrowed: bool) -> Flow<Place> {
        self.place(value, is_borrowed && self.types.kind(value.ty) != Kind::Ref)
    }

    pub(super) fn bind(&mut self, binding: &Binding, value: &[Scalar]) -> Flow<()> {
        let mut place = self.keep(binding.ty, value, binding.mutable, Origin::of(binding))?;
        place.share_arrays();
        self.frame().locals[binding.local] = Some(place);
        Ok(())
    }

    /// Declares the variables of a `let` without a value.
    pub(super) fn declare(&mut self, pattern: &Pattern) -> Flow<()> {
        let nothing = self.absent(pattern.ty)?;
        let place = self.fixed(pattern.ty, &nothing)?;
        for (binding, _) in self.test(pattern, place, None)? {
            let nothing = self.absent(binding.ty)?;
            let place = self.keep(binding.ty, &nothing, true, Origin::of(binding))?;
            self.frame().locals[binding.local] = Some(place);
        }
        Ok(())
    }

    /// Binds a pattern that always matches.
    pub(super) fn bind_value(&mut self, pattern: &Pattern, value: &[Scalar]) -> Flow<()> {
        if let Some(binding) = pattern.lone_variable() {
            return self.bind(binding, value);
        }
        let place = self.keep(
            pattern.ty,
            value,
            pattern.borrows(),
            Origin::of(&pattern.ty),
        )?;
        self.match_and_bind(pattern, place, None)
    }

    pub(super) fn match_and_bind(
        &mut self,
        pattern: &Pattern,
        place: Place,
        fail: Option<JoinId>,
    ) -> Flow<()> {
        let matched = self.test(pattern, place, fail)?;
        self.bind_all(matched)
    }

    pub(super) fn take_all<'p>(&mut self, matched: Matched<'p>) -> Flow<Vec<(&'p Binding, Value)>> {
        Ok(matched
            .into_iter()
            .map(|(binding, place)| (binding, self.take(&place)))
            .collect())
    }

    pub(super) fn bind_all(&mut self, matched: Matched) -> Flow<()> {
        self.take_all(matched)?
            .into_iter()
            .try_for_each(|(binding, value)| self.bind(binding, &value))
    }

    /// Tests a pattern and its guard, which sees the variables before anything is moved.
    pub(super) fn test_guarded<'p>(
        &mut self,
        pattern: &'p Pattern,
        guard: Option<&Expr>,
        place: Place,
        fail: Option<JoinId>,
    ) -> Flow<Matched<'p>> {
        if let PatternKind::Or(alternatives) = &pattern.kind {
            return self.alternatives(alternatives, guard, place, fail);
        }
        let matched = self.test(pattern, place, fail)?;
        if let (Some(guard), Some(fail)) = (guard, fail) {
            for (binding, place) in &matched {
                let mut place = place.clone();
                place.share_arrays();
                self.frame().locals[binding.local] = Some(place);
            }
            self.condition(guard, fail)?;
        }
        Ok(matched)
    }

    /// Goes on if a place matches, and otherwise leaves for `fail`. Without that, it does match.
    pub(super) fn test<'p>(
        &mut self,
        pattern: &'p Pattern,
        mut place: Place,
        fail: Option<JoinId>,
    ) -> Flow<Matched<'p>> {
        self.spend()?;
        let ty = pattern.ty;
        let mut matched = Vec::new();
        match (&pattern.kind, fail) {
            (PatternKind::Any, _) | (PatternKind::Equal(_) | PatternKind::Range(_), None) => {}
            (PatternKind::Bind(binding, inner), _) => {
                if let Some(inner) = inner {
                    place.share_arrays();
                    matched = self.test(inner, place.clone(), fail)?;
                }
                if binding.borrows {
                    let reference = self.borrow(place, binding.ty)?;
                    place = self.fixed(binding.ty, &reference)?;
                }
                matched.push((binding, place));
            }
            (PatternKind::Variant(variant, fields), _) => {
                if let (Some((int, tag)), Some(fail)) = (self.tag(ty, *variant), fail) {
                    let found = self.read(place.cells[0]);
                    let found = self.operand(found)?;
                    self.unless(Cond::Eq, int, found, tag, fail)?;
                }
                let first = self.types.fields_of(ty, *variant).start;
                for (index, field) in fields {
                    let part = self.project(&place, ty, first + index)?;
                    matched.extend(self.test(field, part, fail)?);
                }
            }
            (PatternKind::Deref(inner), _) => {
                let reference = self.peek(&place);
                let referent = self.referent(&reference, ty)?;
                matched = self.test(inner, referent, fail)?;
            }
            (PatternKind::Equal(constant), Some(fail)) => {
                let (found, wanted) = (self.peek(&place), self.comparand(constant)?);
                self.relate(Cond::Eq, (ty, &found), (constant.ty, &wanted), fail)?;
            }
            (PatternKind::Range(bounds), Some(fail)) => {
                self.test_range(bounds, &place, ty, fail)?
            }
            (PatternKind::Slice(..), _) => matched = self.test_slice(pattern, &place, fail)?,
            (PatternKind::Or(alternatives), _) => {
                matched = self.alternatives(alternatives, None, place, fail)?
            }
        }
        Ok(matched)
    }

    fn test_range(&mut self, bounds: &Bounds, place: &Place, ty: Ty, fail: JoinId) -> Flow<()> {
        let found = self.peek(place);
        let below = if bounds.inclusive { Cond::Le } else { Cond::Lt };
        for (cond, end) in [(Cond::Ge, &bounds.start), (below, &bounds.end)] {
            if let Some(end) = end {
                let end = self.value(end)?;
                self.relate(cond, (ty, &found), (ty, &end), fail)?;
            }
        }
        Ok(())
    }

    fn test_slice<'p>(
        &mut self,
        pattern: &'p Pattern,
        place: &Place,
        fail: Option<JoinId>,
    ) -> Flow<Matched<'p>> {
        let PatternKind::Slice(before, rest, after) = &pattern.kind else {
            return Err(Diverged);
        };
        let (start, len) = self.extent(place, pattern.ty)?;
        let (first, last) = (before.len() as u64, after.len() as u64);
        if let Some(fail) = fail {
            let cond = if rest.is_some() { Cond::Ge } else { Cond::Eq };
            self.unless(cond, Int::U64, len, (first + last).into(), fail)?;
        }
        let end = self.exact(Alu::Sub, Int::U64, len, last.into());
        let mut matched = Vec::new();
        for (base, patterns) in [(Operand::ZERO, before), (end, after)] {
            for (index, element) in (0..).zip(patterns) {
                let place = self.element(start, base.plus(index), element.ty)?;
                matched.extend(self.test(element, place, fail)?);
            }
        }
        if let Some(rest) = rest {
            let place = self.subslice(start, first.into(), end, rest.ty)?;
            matched.extend(self.test(rest, place, fail)?);
        }
        Ok(matched)
    }

    fn alternatives<'p>(
        &mut self,
        alternatives: &'p [Pattern],
        guard: Option<&Expr>,
        place: Place,
        fail: Option<JoinId>,
    ) -> Flow<Matched<'p>> {
        let (done, mut bindings) = (self.join(), Vec::new());
        for (index, alternative) in alternatives.iter().enumerate() {
            let next = self.join();
            let fail = if index + 1 == alternatives.len() {
                fail
            } else {
                Some(next)
            };
            let value = self
                .test_guarded(alternative, guard, place.clone(), fail)
                .map(|mut matched| {
                    matched.sort_by_key(|(binding, _)| binding.local);
                    bindings = matched.iter().map(|(binding, _)| *binding).collect();
                    matched
                        .iter()
                        .flat_map(|(_, place)| self.peek(place))
                        .collect()
                });
            self.arrive(done, value);
            if self.land(next, Ty::UNIT).is_err() {
                break;
            }
        }
        let shapes = bindings
            .iter()
            .map(|binding| self.shape(binding.ty))
            .collect::<Flow<Vec<_>>>()?;
        let value = self.merge(done, &shapes.concat())?;
        let (mut matched, mut rest) = (Vec::new(), &value[..]);
        for (binding, shape) in bindings.into_iter().zip(shapes) {
            matched.push((binding, self.fixed(binding.ty, rest)?));
            rest = &rest[shape.len()..];
        }
        Ok(matched)
    }
}
