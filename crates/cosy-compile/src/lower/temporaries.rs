//! Where temporaries that need a drop are dropped, which depends on the edition of the user's crate.
//!
//! Before edition 2024, those of a block's last expression outlive the block's variables, and those
//! of an `if let` outlive its `else`. A macro is not told the edition, so a function in which that
//! may matter is compiled for both, and the code that the macro writes picks one.

use std::rc::Rc;

use super::lowerer::Lowerer;
use super::records::exits::{Cleanup, Edition};
use super::records::leaf::Leaf;
use super::records::place::Place;
use super::records::value::Flow;
use crate::hir::{Expr, ExprKind, Pattern, Statement};
use crate::types::{Kind, Ty};

impl Lowerer<'_> {
    /// The library is of edition 2024.
    fn in_old_edition(&mut self) -> bool {
        self.temporaries.edition == Edition::Before2024 && self.frame().site.is_none()
    }

    pub(super) fn drop_later(&mut self, place: Rc<Place>) {
        match self.temporaries.list.map(|index| &mut self.cleanups[index]) {
            Some(Cleanup::DropAll(places)) => places.push(place),
            _ => self.cleanups.push(Cleanup::Drop(place)),
        }
    }

    /// The list that takes temporaries, or else a new one, which is dropped after all that follows.
    pub(super) fn list_of_temporaries(&mut self) -> usize {
        self.temporaries.list.unwrap_or_else(|| {
            self.cleanups.push(Cleanup::DropAll(Vec::new()));
            self.cleanups.len() - 1
        })
    }

    /// Lowers a block: its statements, and then with `last` its last expression, of type `ty`.
    pub(super) fn block<T>(
        &mut self,
        statements: &[Statement],
        ty: Ty,
        last: impl FnOnce(&mut Self) -> Flow<T>,
    ) -> Flow<T> {
        let list = self.in_old_edition().then(|| self.list_of_temporaries());
        self.scope(|this| {
            statements.iter().try_for_each(|it| this.statement(it))?;
            this.temporaries.list = list;
            // Only a reference can tell when a `Vec` is freed.
            let borrows = |this: &Self| this.types.contains(ty, |kind| kind == Kind::Ref);
            let depth = this.cleanups.len();
            let result = this.noting_files(last);
            this.temporaries.depend_on_edition |= this.has_above(depth, Leaf::is_owner)
                && this.frame().site.is_none()
                && borrows(this);
            result
        })
    }

    /// Runs `work`, whose temporaries the editions drop at different points.
    pub(super) fn noting_files<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let depth = self.cleanups.len();
        let result = work(self);
        let has_files = self.has_above(depth, |leaf| leaf == Leaf::Owns || leaf.has_glue());
        self.temporaries.depend_on_edition |= has_files && self.frame().site.is_none();
        result
    }

    /// Whether a place that is to be dropped, above `depth`, has a leaf for which `test` holds.
    pub(super) fn has_above(&self, depth: usize, test: fn(Leaf) -> bool) -> bool {
        let has = |place: &Rc<Place>| place.cells.iter().any(|&(leaf, _)| test(leaf));
        self.cleanups[depth..].iter().any(|cleanup| match cleanup {
            Cleanup::Drop(place) => has(place),
            Cleanup::DropAll(places) => places.iter().any(has),
            Cleanup::Undo(_) | Cleanup::Nothing => false,
        })
    }

    /// In an old edition, evaluates the value of an `if let` ahead of the `if`'s own scope.
    pub(super) fn early_scrutinee<'e>(
        &mut self,
        test: &'e Expr,
    ) -> Flow<Option<(&'e Pattern, Place)>> {
        match &test.kind {
            ExprKind::Let(pattern, value) if self.in_old_edition() => {
                Ok(Some((pattern, self.scrutinee(value, pattern.borrows())?)))
            }
            _ => Ok(None),
        }
    }
}
