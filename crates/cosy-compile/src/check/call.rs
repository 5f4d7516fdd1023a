//! Calls of functions and closures.

use proc_macro2::Span;

use super::checker::{Check, Checker};
use super::member::{Callee, Member, Via};
use super::path::Named;
use super::records::definition::{Signature, Source};
use super::records::pending::{Candidate, Pending};
use super::records::scope::Namespace;
use super::records::traits::TraitName;
use super::spelling::{span_of, unwrapped};
use super::written::not_in_array;
use crate::hir::{CallId, Expr, ExprKind};
use crate::types::{Form, Kind, Ty};

/// The functions of the library that put a value behind a `&mut`, as an assignment does.
const STORES: [&str; 8] = [
    "push",
    "extend",
    "swap",
    "replace",
    "insert",
    "get_or_insert",
    "get_or_insert_with",
    "fill",
];

/// The functions of the library whose closures take over what they capture.
const STRANDS: [(&str, &str); 3] = [("thread", "scope"), ("Scope", "spawn"), ("strand", "race")];

/// An argument that is still to be checked, or one that the checker has made.
pub enum Argument<'a> {
    Written(&'a syn::Expr),
    Checked(Expr),
}

impl Checker {
    pub(super) fn call(&mut self, call: &syn::ExprCall, hint: Option<Ty>) -> Check<Expr> {
        let mut arguments: Vec<_> = call.args.iter().map(Argument::Written).collect();
        let syn::Expr::Path(path) = unwrapped(&call.func) else {
            let closure = self.expr(&call.func, None)?;
            return self.invoke(closure, arguments);
        };
        let span = span_of(&path.path);
        match self.resolve(&path.qself, &path.path, Namespace::Value)? {
            Named::Callee(callee) if self.is_function(&callee) => {
                let prepared = self.prepare(callee, span)?;
                self.expect_slices(prepared.1.1, hint);
                self.finish_call(prepared, arguments, span)
            }
            Named::Variant(ty, variant) if self.form(ty, variant) == Form::Tuple => {
                self.tuple_variant(call, (ty, variant), hint, span)
            }
            Named::Method(bound, name) if let Some(first) = call.args.first() => {
                let receiver = self.expr(first, None)?;
                arguments.remove(0);
                if let (TraitName::Std(owner), "fmt", Some(formatter), false) = (
                    &bound.name,
                    name.as_str(),
                    call.args.get(1),
                    self.in_library(),
                ) {
                    return self.delegate_format(owner, receiver, formatter, span);
                }
                self.method(
                    receiver,
                    (&name, Vec::new()),
                    arguments,
                    span,
                    (Some(Via::Bound(bound)), None),
                )
            }
            named @ (Named::Local(_) | Named::Callee(_)) => {
                let closure = self.named_value(named, span)?;
                self.invoke(closure, arguments)
            }
            _ => self.error_at(path, "this is no function; remove the parentheses"),
        }
    }

    /// As in rustc, a wanted `Cursor<&[u8]>` makes a slice of the array in `Cursor::new(&array)`.
    fn expect_slices(&mut self, result: Ty, hint: Option<Ty>) {
        let Some(hint) = hint.filter(|&hint| self.types.kind(hint) == self.types.kind(result))
        else {
            return;
        };
        for (&open, &wanted) in self.types.args(result).iter().zip(&*self.types.args(hint)) {
            if self.types.kind(wanted).is_reference()
                && self.types.kind(self.types.arg(wanted, 0)).is_unsized()
                && self.types.kind(open) == Kind::Unknown
            {
                self.types.unify(open, wanted);
            }
        }
    }

    pub(super) fn is_function(&self, callee: &Callee) -> bool {
        !matches!(
            self.definitions[callee.members[0].id].source,
            Source::Constant(_)
        )
    }

    /// A member with all its type arguments, and its signature for them.
    pub(super) fn candidate(
        &mut self,
        member: Member,
        given: &[Ty],
        span: Span,
    ) -> Check<Candidate> {
        let Member {
            id,
            generics,
            pairs,
            ..
        } = member;
        let generics = self.generics_for(id, &generics, given, span)?;
        let (errors, outer) = (self.errors.len(), std::mem::take(&mut self.pending));
        let signature = self.signature(id, &generics);
        let mut pending = std::mem::replace(&mut self.pending, outer);
        if !self.in_library() && self.hide_library_errors(errors) {
            let name = &self.definitions[id].name;
            let this = generics
                .first()
                .map_or(String::new(), |&ty| self.types.show(ty));
            return self.error(
                span,
                format!("in cosy!, `{name}` does not work on `{this}`"),
            );
        }
        for pending in &mut pending {
            if let Pending::Projection { span: own, .. } = pending {
                *own = span;
            }
        }
        Ok(Candidate {
            id,
            generics,
            pairs,
            signature: signature?,
            pending,
        })
    }

    /// Notes a use of a function or constant, and gives what is known of its signature so far.
    pub(super) fn prepare(
        &mut self,
        Callee { mut members, given }: Callee,
        span: Span,
    ) -> Check<(CallId, Signature)> {
        let call = self.add_call(members[0].id, span);
        if let [only] = &members[..] {
            if !self.commit(&only.pairs) {
                let (owner, this) = (
                    self.types.show(only.pairs[0].0),
                    self.types.show(only.pairs[0].1),
                );
                let name = &self.definitions[only.id].name;
                return self.error(
                    span,
                    format!("in cosy!, `{name}` is for `{owner}`, not `{this}`"),
                );
            }
            let Candidate {
                id,
                generics,
                signature,
                pending,
                ..
            } = self.candidate(members.remove(0), &given, span)?;
            self.pending.extend(pending);
            self.set_callee(call, id, generics, signature.1);
            return Ok((call, signature));
        }
        let count = self.definitions[members[0].id].inputs.len();
        members.retain(|member| self.definitions[member.id].inputs.len() == count);
        let candidates = members
            .into_iter()
            .map(|member| self.candidate(member, &given, span));
        let candidates = candidates.collect::<Check<Vec<_>>>()?;
        let mut common = |pick: &dyn Fn(&Signature) -> Ty| {
            self.types.common(&Vec::from_iter(
                candidates.iter().map(|it| pick(&it.signature)),
            ))
        };
        let parameters = (0..count)
            .map(|at| common(&|signature| signature.0[at]))
            .collect();
        let signature = (parameters, common(&|signature| signature.1));
        self.pending.push(Pending::Overload {
            call,
            signature: signature.clone(),
            candidates,
        });
        Ok((call, signature))
    }

    /// Calls a function, or uses a constant.
    pub(super) fn apply(
        &mut self,
        callee: Callee,
        arguments: Vec<Argument>,
        span: Span,
    ) -> Check<Expr> {
        let prepared = self.prepare(callee, span)?;
        self.finish_call(prepared, arguments, span)
    }

    pub(super) fn finish_call(
        &mut self,
        (call, (parameters, result)): (CallId, Signature),
        arguments: Vec<Argument>,
        span: Span,
    ) -> Check<Expr> {
        let definition = self.definitions[self.calls[call].definition].clone();
        if definition
            .entry
            .is_some_and(|entry| STORES.contains(&entry.name))
        {
            self.forbid_entry(span, parameters[0]);
        }
        let named = definition.entry.map(|entry| (entry.owner, entry.name));
        if matches!(named, Some(("array", "map" | "from_fn"))) && !self.in_library() {
            self.require(span, self.types.arg(result, 0), not_in_array);
        }
        let is_method = definition.receiver().is_some()
            && matches!(arguments.first(), Some(Argument::Checked(_)));
        let receivers = usize::from(is_method);
        self.count_arguments(
            parameters.len() - receivers,
            arguments.len() - receivers,
            span,
        )?;
        let hands_over = named.is_some_and(|named| STRANDS.contains(&named));
        let arguments = self.arguments(arguments, &parameters, hands_over)?;
        self.solve()?;
        Ok(Expr::new(ExprKind::Call(call, arguments), result, span))
    }

    /// Calls a function of a module of the library.
    pub(super) fn call_library(
        &mut self,
        module: &str,
        name: &str,
        arguments: Vec<Expr>,
        span: Span,
    ) -> Check<Expr> {
        let callee = Callee::of(self.library_function(module, name)?, Vec::new());
        self.apply(
            callee,
            arguments.into_iter().map(Argument::Checked).collect(),
            span,
        )
    }

    pub(super) fn count_arguments(&mut self, wanted: usize, given: usize, span: Span) -> Check<()> {
        let plural = if wanted == 1 { "" } else { "s" };
        match wanted == given {
            true => Ok(()),
            false => self.error(
                span,
                format!("this takes {wanted} argument{plural}, not {given}"),
            ),
        }
    }

    /// As in rustc, closures come last, when the others have told the types of their parameters.
    fn arguments(
        &mut self,
        arguments: Vec<Argument>,
        parameters: &[Ty],
        hands_over: bool,
    ) -> Check<Vec<Expr>> {
        let is_closure = |it: &syn::Expr| matches!(unwrapped(it), syn::Expr::Closure(_));
        let mut arguments: Vec<_> = arguments.into_iter().enumerate().collect();
        arguments.sort_by_key(|(_, it)| matches!(it, Argument::Written(it) if is_closure(it)));
        let checked = arguments.into_iter().map(|(at, argument)| match argument {
            Argument::Written(written) => {
                self.state.hands_over = hands_over && is_closure(written);
                Ok((at, self.expect(written, parameters[at])?))
            }
            Argument::Checked(expr) => Ok((at, self.coerce(expr, parameters[at])?)),
        });
        let mut checked = checked.collect::<Check<Vec<_>>>()?;
        checked.sort_by_key(|&(at, _)| at);
        Ok(checked.into_iter().map(|(_, expr)| expr).collect())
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
        let arguments = self.arguments(arguments, parameters, false)?;
        Ok(Expr::new(
            ExprKind::Invoke(Box::new(closure), arguments),
            result,
            span,
        ))
    }
}
