//! Where temporaries that own a file are dropped, which depends on the edition of the user's crate.
//!
//! Before edition 2024, those of a block's last expression outlive the block's variables, and those
//! of an `if let` outlive its `else`. A macro is not told the edition, so a function in which that
//! may matter is compiled for both, and the code that the macro writes picks one.

use std::rc::Rc;

use super::flow::Cleanup;
use super::place::Place;
use super::{Flow, Lowerer};
use crate::hir::{Expr, ExprKind, Pattern, Statement};

#[derive(Clone, Copy, PartialEq)]
pub enum Edition {
    Before2024,
    Since2024,
}

pub struct Temporaries {
    edition: Edition,
    /// The index of the [`Cleanup::DropAll`] that takes them, if the current scope does not.
    pub list: Option<usize>,
    pub depend_on_edition: bool,
}

impl Temporaries {
    pub fn new(edition: Edition) -> Temporaries {
        Temporaries {
            edition,
            list: None,
            depend_on_edition: false,
        }
    }
}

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

    /// Lowers a block: its statements, and then with `last` its last expression.
    pub(super) fn block<T>(
        &mut self,
        statements: &[Statement],
        last: impl FnOnce(&mut Self) -> Flow<T>,
    ) -> Flow<T> {
        let list = self.in_old_edition().then(|| {
            self.temporaries.list.unwrap_or_else(|| {
                self.cleanups.push(Cleanup::DropAll(Vec::new()));
                self.cleanups.len() - 1
            })
        });
        self.scope(|this| {
            statements.iter().try_for_each(|it| this.statement(it))?;
            this.temporaries.list = list;
            this.noting_files(last)
        })
    }

    /// Runs `work`, whose temporaries the editions drop at different points.
    pub(super) fn noting_files<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let depth = self.cleanups.len();
        let result = work(self);
        let has_files = self.has_files_above(depth);
        self.temporaries.depend_on_edition |= has_files && self.frame().site.is_none();
        result
    }

    pub(super) fn has_files_above(&self, depth: usize) -> bool {
        self.cleanups[depth..].iter().any(|cleanup| match cleanup {
            Cleanup::Drop(_) => true,
            Cleanup::DropAll(places) => !places.is_empty(),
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
