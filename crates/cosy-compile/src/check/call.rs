//! Calls of functions and closures, and the closures themselves.

use std::rc::Rc;

use proc_macro2::Span;

use super::definition::{DefinitionId, Signature};
use super::path::{Named, span_of};
use super::{Check, Checker, Reported, advice, unwrapped};
use crate::hir::{Body, Expr, ExprKind, NONE_OR_OK};
use crate::types::{Kind, Ty};

/// The functions of the library that put a value behind a `&mut`, as an assignment does.
const STORES: [&str; 5] = ["swap", "replace", "insert", "get_or_insert", "fill"];

/// An argument that is still to be checked, or one that the checker has made.
pub enum Argument<'a> {
    Written(&'a syn::Expr),
    Checked(Expr),
}

impl Checker {
    pub(super) fn call(&mut self, call: &syn::ExprCall, hint: Option<Ty>) -> Check<Expr> {
        let arguments: Vec<_> = call.args.iter().map(Argument::Written).collect();
        let syn::Expr::Path(path) = unwrapped(&call.func) else {
            let closure = self.expr(&call.func, None)?;
            return self.invoke(closure, arguments);
        };
        let span = span_of(&path.path);
        match self.resolve(path)? {
            Named::Local(local) => {
                let closure = self.local(local, span)?;
                self.invoke(closure, arguments)
            }
            Named::Definition(id, generics) if !self.definitions[id].is_constant() => {
                self.apply(id, generics, arguments, span)
            }
            Named::Variant(ty, tag) if let Some(payload) = self.payload(ty, tag) => {
                self.count_arguments(1, arguments.len(), span)?;
                let hint = hint.filter(|&hint| self.types.kind(hint) == self.types.kind(ty));
                let hint = hint.and_then(|hint| self.payload(hint, tag));
                let value = self.part(&call.args[0], hint.or(Some(payload)))?;
                let value = self.coerce(value, payload)?;
                Ok(Expr::new(
                    ExprKind::Variant(tag, Some(Box::new(value))),
                    ty,
                    span,
                ))
            }
            _ => self.error_at(path, "this is no function; remove the parentheses"),
        }
    }

    /// The type of what a variant of an `Option` or `Result` holds.
    pub(super) fn payload(&self, ty: Ty, tag: u64) -> Option<Ty> {
        match (self.types.kind(ty), tag) {
            (Kind::Option, NONE_OR_OK) => None,
            (Kind::Option, _) => Some(self.types.arg(ty, 0)),
            _ => Some(self.types.arg(ty, tag as usize)),
        }
    }

    /// The type arguments for one use of a definition: `this` for `Self`, and `given` last.
    pub(super) fn generics_for(
        &mut self,
        id: DefinitionId,
        this: Option<Ty>,
        given: &[Ty],
        span: Span,
    ) -> Check<Vec<Ty>> {
        let definition = self.definitions[id].clone();
        let mut generics = Vec::from_iter(this);
        let Some(inferred) = (definition.generics.len() - generics.len()).checked_sub(given.len())
        else {
            return self.error(span, "too many type arguments");
        };
        generics.extend((0..inferred).map(|_| self.types.unknown()));
        generics.extend(given);
        if let (Some(this), Some(written)) = (this, &definition.self_type) {
            let owner = self.inside(&definition, &generics, |this| this.written_type(written))?;
            if !self.types.unify(owner, this) {
                let (owner, this) = (self.types.show(owner), self.types.show(this));
                let name = &definition.name;
                return self.error(
                    span,
                    format!("in cosy!, `{name}` is for `{owner}`, not `{this}`"),
                );
            }
        }
        Ok(generics)
    }

    /// The signature for a use at `span`. One of the library can fail for want of a type.
    pub(super) fn signature_at(
        &mut self,
        id: DefinitionId,
        generics: &[Ty],
        span: Span,
    ) -> Check<Signature> {
        let errors = self.errors.len();
        let signature = self.signature(id, generics);
        if self.definitions[id].entry.is_some() && signature.is_err() {
            self.errors.truncate(errors);
            return self.error(span, advice::ANNOTATE);
        }
        signature
    }

    /// Calls a function, or uses a constant.
    pub(super) fn apply(
        &mut self,
        id: DefinitionId,
        generics: Vec<Ty>,
        arguments: Vec<Argument>,
        span: Span,
    ) -> Check<Expr> {
        let definition = self.definitions[id].clone();
        let (parameters, result) = self.signature_at(id, &generics, span)?;
        if definition
            .entry
            .is_some_and(|entry| STORES.contains(&entry.name))
        {
            self.forbid_entry(span, parameters[0]);
        }
        let is_method = matches!(definition.inputs.first(), Some(syn::FnArg::Receiver(_)))
            && matches!(arguments.first(), Some(Argument::Checked(_)));
        let receivers = usize::from(is_method);
        self.count_arguments(
            parameters.len() - receivers,
            arguments.len() - receivers,
            span,
        )?;
        let arguments = self.arguments(arguments, &parameters)?;
        let call = self.add_call(id, generics, span);
        Ok(Expr::new(ExprKind::Call(call, arguments), result, span))
    }

    fn count_arguments(&mut self, wanted: usize, given: usize, span: Span) -> Check<()> {
        let plural = if wanted == 1 { "" } else { "s" };
        match wanted == given {
            true => Ok(()),
            false => self.error(
                span,
                format!("this takes {wanted} argument{plural}, not {given}"),
            ),
        }
    }

    fn arguments(&mut self, arguments: Vec<Argument>, parameters: &[Ty]) -> Check<Vec<Expr>> {
        let pairs = arguments.into_iter().zip(parameters);
        let checked = pairs.map(|(argument, &ty)| match argument {
            Argument::Written(written) => self.expect(written, ty),
            Argument::Checked(expr) => self.coerce(expr, ty),
        });
        checked.collect()
    }

    pub(super) fn invoke(&mut self, closure: Expr, arguments: Vec<Argument>) -> Check<Expr> {
        let closure = self.through_references(closure);
        let parts = self.types.args(closure.ty);
        let (Kind::Closure, Some((&result, parameters))) =
            (self.types.kind(closure.ty), parts.split_last())
        else {
            let found = self.types.show(closure.ty);
            return self.error(
                closure.span,
                format!("expected a function, found `{found}`"),
            );
        };
        let span = closure.span;
        self.count_arguments(parameters.len(), arguments.len(), span)?;
        let arguments = self.arguments(arguments, parameters)?;
        Ok(Expr::new(
            ExprKind::Invoke(Box::new(closure), arguments),
            result,
            span,
        ))
    }

    pub(super) fn closure(&mut self, closure: &syn::ExprClosure, hint: Option<Ty>) -> Check<Expr> {
        if let Some(token) = closure.capture {
            return self.lacks(token, "`move` closures", "remove `move`");
        }
        if let Some(token) = closure.asyncness {
            return self.lacks(token, "`async`", advice::BLOCKING);
        }
        let (count, span) = (closure.inputs.len(), closure.inputs_begin.span);
        let parts = match hint.filter(|&hint| self.types.kind(hint) == Kind::Closure) {
            Some(hint) => self.types.args(hint),
            None => (0..=count).map(|_| self.types.unknown()).collect(),
        };
        if parts.len() != count + 1 {
            let wanted = parts.len() - 1;
            return self.error(
                span,
                format!("the number of parameters must be {wanted} here"),
            );
        }
        let result = parts[count];
        if let Some(written) = self.return_type(&closure.output)? {
            self.unify(written, result, span)?;
        }
        let body = self.closure_body(result, |this| {
            let parameters = closure.inputs.iter().zip(parts.iter());
            let parameters = parameters.map(|(input, &ty)| this.pattern(input, ty));
            Ok((
                parameters.collect::<Check<_>>()?,
                this.expect(&closure.body, result)?,
            ))
        })?;
        Ok(Expr::new(
            ExprKind::Closure(body),
            self.types.make(Kind::Closure, &parts),
            span,
        ))
    }

    /// A function or variant that is named and not called, as a closure that calls it.
    pub(super) fn function_value(&mut self, function: Named, span: Span) -> Check<Expr> {
        let (mut parts, result) = match &function {
            Named::Definition(id, generics) => self.signature_at(*id, generics, span)?,
            Named::Variant(ty, tag) => (Vec::from_iter(self.payload(*ty, *tag)), *ty),
            Named::Local(_) | Named::Int(..) => return self.error(span, "expected a function"),
        };
        let body = self.closure_body(result, |this| {
            let (mut patterns, mut values) = (Vec::new(), Vec::new());
            for &ty in &parts {
                let (pattern, local) = this.variable_pattern(None, ty, false);
                patterns.push(pattern);
                values.push(this.local(local, span)?);
            }
            let value = match function {
                Named::Definition(id, generics) => {
                    let arguments = values.into_iter().map(Argument::Checked).collect();
                    this.apply(id, generics, arguments, span)?
                }
                Named::Variant(ty, tag) => {
                    Expr::new(ExprKind::Variant(tag, values.pop().map(Box::new)), ty, span)
                }
                Named::Local(_) | Named::Int(..) => return Err(Reported),
            };
            Ok((patterns, value))
        })?;
        parts.push(result);
        let ty = self.types.make(Kind::Closure, &parts);
        Ok(Expr::new(ExprKind::Closure(body), ty, span))
    }

    /// Checks code that has its own `return` and `?`, and sees no loop around it.
    pub(super) fn closure_body(
        &mut self,
        result: Ty,
        work: impl FnOnce(&mut Self) -> Check<(Vec<crate::hir::Pattern>, Expr)>,
    ) -> Check<Rc<Body>> {
        let first_local = self.state.variables.count();
        let first_own = std::mem::replace(&mut self.state.variables.first_own, first_local);
        let targets = std::mem::take(&mut self.state.targets);
        let outer_result = self.state.result.replace(result);
        let checked = self.scoped(work);
        self.state.variables.first_own = first_own;
        (self.state.targets, self.state.result) = (targets, outer_result);
        let (parameters, value) = checked?;
        Ok(Rc::new(Body {
            parameters,
            value,
            result,
            first_local,
        }))
    }
}
