//! Declares variables, and ends their scopes.

use super::checker::Checker;
use crate::hir::{Binding, Local, Pattern, PatternKind};
use crate::types::Ty;

impl Checker {
    /// Runs `work`, and then ends the scope of the variables that it declared.
    pub(super) fn scoped<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let mark = self.state.variables.mark();
        let result = work(self);
        self.state.variables.hide(mark);
        result
    }

    /// Declares a variable, which without a name only the checker can use.
    pub(super) fn variable_pattern(
        &mut self,
        name: Option<&syn::Ident>,
        ty: Ty,
        mutable: bool,
    ) -> (Pattern, Local) {
        let local = self.state.variables.add(Some(ty));
        if let Some(name) = name {
            self.state.variables.show(name, local);
        }
        let binding = Binding {
            local,
            ty,
            mutable,
            borrows: false,
        };
        (
            Pattern {
                kind: PatternKind::Bind(binding, None),
                ty,
            },
            local,
        )
    }
}
