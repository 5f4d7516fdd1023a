//! Blocks and their statements.

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;

use super::advice;
use super::checker::{Check, Checker, Reported};
use super::records::scope::{Meaning, Namespace};
use super::spelling::{name_of, unwrapped};
use crate::hir::{Expr, ExprKind, PatternKind, Statement};
use crate::types::{Kind, Ty};

impl Checker {
    pub(super) fn block(&mut self, block: &syn::Block, hint: Option<Ty>) -> Check<Expr> {
        let scope = self.state.context.scope;
        self.declare_items(block);
        let checked = self.scoped(|this| this.statements(block, hint));
        self.state.context.scope = scope;
        checked
    }

    /// Brings a block's items into scope, which they are from its start.
    fn declare_items(&mut self, block: &syn::Block) {
        let outer = self.state.context.scope;
        for statement in &block.stmts {
            let syn::Stmt::Item(item) = statement else {
                continue;
            };
            if self.state.context.scope == outer {
                self.enter_scope(None);
            }
            self.state.failed |= self.declare_nested(item).is_err();
        }
    }

    fn declare_nested(&mut self, item: &syn::Item) -> Check<()> {
        let (id, ident, attributes) = match (self.declare(item)?, item) {
            (Some(id), syn::Item::Const(constant)) => (id, &constant.ident, &constant.attrs),
            (Some(id), syn::Item::Fn(function)) => (id, &function.sig.ident, &function.attrs),
            _ => return Ok(()),
        };
        let span = ident.span();
        if !self.definitions[id].is_generic() {
            self.add_call(id, span);
        }
        if self.state.variables.find(&name_of(ident), span).is_some() {
            return self.error(span, "a variable has the same name; rename one of the two");
        }
        self.attributes(attributes)
    }

    fn statements(&mut self, block: &syn::Block, hint: Option<Ty>) -> Check<Expr> {
        let (mut statements, mut tail) = (Vec::new(), None);
        let (mut diverges, mut failed) = (false, false);
        for (index, written) in block.stmts.iter().enumerate() {
            let is_last = index + 1 == block.stmts.len();
            let (expr, ended) = match written {
                syn::Stmt::Item(_) => continue,
                // A lone `;`.
                syn::Stmt::Expr(syn::Expr::Verbatim(tokens), _) if tokens.is_empty() => continue,
                syn::Stmt::Local(local) => {
                    match self.let_statement(local, &mut statements) {
                        Ok(statement) => statements.push(statement),
                        Err(Reported) => {
                            self.poison(local.pat.to_token_stream());
                            failed = true;
                        }
                    }
                    continue;
                }
                syn::Stmt::Expr(expr, semicolon) => (
                    self.expr(expr, hint.filter(|_| is_last && semicolon.is_none())),
                    semicolon.is_some(),
                ),
                syn::Stmt::Macro(it) => (
                    self.attributes(&it.attrs)
                        .and_then(|()| self.macro_call(&it.mac, hint.filter(|_| is_last))),
                    it.semi_token.is_some(),
                ),
            };
            diverges |= expr
                .as_ref()
                .is_ok_and(|expr| self.types.kind(expr.ty) == Kind::Never);
            let ty = if ended {
                self.types.unknown()
            } else {
                Ty::UNIT
            };
            match expr {
                Ok(expr) if is_last && !ended => tail = Some(expr),
                Ok(expr) => match self.coerce(expr, ty) {
                    Ok(expr) => statements.push(Statement::Expr(expr)),
                    Err(Reported) => failed = true,
                },
                Err(Reported) => failed = true,
            }
        }
        if failed {
            return Err(Reported);
        }
        let (ty, value) = match tail {
            Some(tail) if self.types.kind(tail.ty).is_unsized() => {
                return self.coerce(tail, Ty::UNIT);
            }
            Some(tail) => (tail.ty, tail),
            None => (
                if diverges { Ty::NEVER } else { Ty::UNIT },
                Expr::unit(block.brace_token.span.close()),
            ),
        };
        let span = value.span;
        Ok(Expr::new(
            ExprKind::Block(statements, Box::new(value)),
            ty,
            span,
        ))
    }

    /// Declares the names of a refused `let`, so that their uses cause no further errors.
    fn poison(&mut self, pattern: TokenStream) {
        for token in pattern {
            match token {
                TokenTree::Punct(punct) if punct.as_char() == ':' => return,
                TokenTree::Group(group) => self.poison(group.stream()),
                TokenTree::Ident(ident) if !name_of(&ident).starts_with(char::is_uppercase) => {
                    let local = self.state.variables.add(None);
                    self.state.variables.show(&ident, local);
                }
                _ => {}
            }
        }
    }

    fn let_statement(
        &mut self,
        local: &syn::Local,
        before: &mut Vec<Statement>,
    ) -> Check<Statement> {
        self.attributes(&local.attrs)?;
        let (written, ty) = match &local.pat {
            syn::Pat::Type(typed) => (&*typed.pat, Some(self.sized_type(&typed.ty)?)),
            pattern => (pattern, None),
        };
        let Some(init) = &local.init else {
            let ty = ty.unwrap_or_else(|| self.types.unknown());
            return Ok(Statement::Let {
                pattern: self.pattern(written, ty)?,
                value: None,
                otherwise: None,
            });
        };
        if let Some(closure) = self.undo_argument(&init.expr) {
            return self.undo(written, closure);
        }
        let mut value = match ty {
            Some(ty) => self.expect(&init.expr, ty)?,
            None => self.scrutinee(&init.expr)?,
        };
        let otherwise = init.diverge.as_ref().map(|(token, block)| {
            let block = self.expr(block, None)?;
            match self.types.kind(block.ty) {
                Kind::Never => Ok(Box::new(block)),
                _ => self.error(
                    token.span,
                    "this `else` must end with `return`, `break` or `continue`",
                ),
            }
        });
        let otherwise = otherwise.transpose()?;
        let pattern = self.pattern(written, value.ty)?;
        if !self.in_library() {
            let kind = if pattern.any(&|it| matches!(&it.kind, PatternKind::Bind(it, _) if it.borrows && self.types.kind(it.ty) == Kind::RefMut)) { Kind::RefMut } else { Kind::Ref };
            self.extend(&mut value, pattern.borrows().then_some(kind), before);
        }
        Ok(Statement::Let {
            pattern,
            value: Some(value),
            otherwise,
        })
    }

    /// The closure of `undo(closure)`.
    fn undo_argument<'a>(&mut self, value: &'a syn::Expr) -> Option<&'a syn::Expr> {
        let syn::Expr::Call(call) = unwrapped(value) else {
            return None;
        };
        let syn::Expr::Path(path) = unwrapped(&call.func) else {
            return None;
        };
        let name = path
            .path
            .get_ident()
            .filter(|name| *name == "undo" && call.args.len() == 1)?;
        let is_item = matches!(
            self.find_item("undo", Namespace::Value),
            Some(Meaning::Value(_))
        );
        call.args
            .first()
            .filter(|_| !is_item && self.state.variables.find("undo", name.span()).is_none())
    }

    fn undo(&mut self, written: &syn::Pat, closure: &syn::Expr) -> Check<Statement> {
        let syn::Pat::Ident(syn::PatIdent {
            ident,
            by_ref: None,
            subpat: None,
            ..
        }) = written
        else {
            return self.error_at(written, advice::UNDO);
        };
        let ty = self.types.make(Kind::Closure, &[Ty::UNIT]);
        let closure = self.expect(closure, ty)?;
        let guard = self.library_type("Undo", &[])?;
        Ok(Statement::Undo(
            self.variable_pattern(Some(ident), guard, true).0,
            closure,
        ))
    }
}
