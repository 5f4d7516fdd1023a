//! Finds the method that a call means.

use proc_macro2::Span;

use super::advice;
use super::call::Argument;
use super::checker::{Check, Checker};
use super::member::{ANY, Callee, Member, Via, best};
use super::records::definition::Receiver;
use super::records::traits::{Bound, TraitName};
use super::spelling::{name_of, unwrapped};
use crate::hir::{Expr, ExprKind};
use crate::types::{Kind, Ty};
use crate::{library, limits};

/// The methods that a call may mean, and how its receiver becomes theirs.
struct Found {
    derefs: usize,
    borrow: Receiver,
    members: Vec<Member>,
}

impl Checker {
    pub(super) fn method_call(
        &mut self,
        call: &syn::ExprMethodCall,
        hint: Option<Ty>,
    ) -> Check<Expr> {
        let (mut name, span) = (name_of(&call.method), call.method.span());
        let receiver = match self.guard(call)? {
            Some(guard) => guard,
            None => self.expr(&call.receiver, None)?,
        };
        let given = call
            .turbofish
            .as_ref()
            .map_or(Ok(Vec::new()), |list| self.turbofish(list))?;
        let mut arguments: Vec<_> = call.args.iter().map(Argument::Written).collect();
        let (mut via, referent) = (None, self.types.referent(receiver.ty));
        // These take a trait of `std` as a parameter, which the library cannot say.
        match (name.as_str(), call.args.first().map(unwrapped)) {
            ("zip" | "chain", Some(other))
                if self.has_member(referent, "next") && self.is_of_library(referent, &name) =>
            {
                let other = self.expr(other, None)?;
                arguments[0] = Argument::Checked(self.iterator(other)?);
            }
            (
                "get" | "get_mut" | "copy_within" | "split_off" | "drain" | "extend_from_within",
                Some(index),
            ) if self.is_of_library(referent, &name) => {
                let index = self.expr(index, Some(Ty::USIZE))?;
                if matches!(self.types.kind(index.ty), Kind::Adt(_)) {
                    if let Some(&end) = self.types.args(index.ty).first() {
                        self.unify(end, Ty::USIZE, index.span)?;
                    }
                    if name.starts_with("get") {
                        (name, via) = (format!("{name}_range"), Some(Via::Library));
                    }
                }
                arguments[0] = Argument::Checked(index);
            }
            ("fmt", Some(formatter)) if let Some(name) = self.format_trait_for(receiver.ty) => {
                return self.delegate_format(name, receiver, formatter, span);
            }
            ("into_iter", None) if self.is_of_library(referent, &name) => {
                return self.iterator(receiver);
            }
            _ => {}
        }
        let reads_directory = |this: &Self, ty| this.types.mentions(ty, |it| it == Kind::READ_DIR);
        let over_directory = reads_directory(self, receiver.ty);
        let call = self.method(receiver, (&name, given), arguments, span, (via, hint))?;
        if over_directory && !reads_directory(self, call.ty) {
            self.forbid_entry(span, call.ty);
        }
        Ok(call)
    }

    /// Whether the block gives a type no member of this name.
    fn is_of_library(&mut self, ty: Ty, name: &str) -> bool {
        let members = self.members(ty, name, &Via::Block).unwrap_or_default();
        self.in_library()
            || members
                .iter()
                .all(|member| self.definitions[member.id].entry.is_some())
    }

    /// The receiver of `guard.dismiss()`, which is the only use of an undo guard.
    fn guard(&mut self, call: &syn::ExprMethodCall) -> Check<Option<Expr>> {
        let syn::Expr::Path(path) = unwrapped(&call.receiver) else {
            return Ok(None);
        };
        let ident = path.path.get_ident().filter(|_| call.method == "dismiss");
        let local =
            ident.and_then(|it| Some((self.state.variables.find(&name_of(it), it.span())?, it)));
        match local {
            Some((local, ident)) if local >= self.state.variables.first_own => {
                self.local(local, ident.span()).map(Some)
            }
            _ => Ok(None),
        }
    }

    /// A call that the checker writes itself.
    pub(super) fn call_method(
        &mut self,
        receiver: Expr,
        name: &str,
        arguments: Vec<Expr>,
        span: Span,
    ) -> Check<Expr> {
        let arguments = arguments.into_iter().map(Argument::Checked).collect();
        self.method(
            receiver,
            (name, Vec::new()),
            arguments,
            span,
            (Some(Via::Library), None),
        )
    }

    /// Without `via`, it finds what the current code would.
    pub(super) fn method(
        &mut self,
        mut receiver: Expr,
        (name, mut given): (&str, Vec<Ty>),
        mut arguments: Vec<Argument>,
        span: Span,
        (via, hint): (Option<Via>, Option<Ty>),
    ) -> Check<Expr> {
        // A type parameter is the last that rustc dereferences to.
        let mut subject = receiver.ty;
        while self.types.parameter(subject).is_none() && self.types.kind(subject).is_reference() {
            subject = self.types.arg(subject, 0);
        }
        let ways = via.map_or_else(|| self.ways(subject, name), |via| vec![via]);
        let Found {
            derefs,
            mut borrow,
            mut members,
        } = self.find_method(receiver.ty, (name, subject), &ways, span)?;
        for _ in 0..derefs {
            receiver = match self.types.kind(receiver.ty) {
                Kind::Array => self.unsize(receiver),
                _ => self.deref(receiver)?,
            };
        }
        let definition = self.definitions[members[0].id].clone();
        // A reference to an iterator or a reader is one itself, and is what such a method takes.
        let is_lent = definition
            .entry
            .is_some_and(|entry| matches!(entry.owner, "Iterator" | "Stream" | "Read"));
        if let (None, true, ExprKind::Deref(_), Some(entry)) =
            (borrow, is_lent, &receiver.kind, definition.entry)
        {
            let reference = self.types.make(Kind::RefMut, &[receiver.ty]);
            (borrow, members) = (
                Some(Kind::RefMut),
                vec![self.library_member(entry, reference)?],
            );
        }
        // The library's `into` has the type parameter that `Into` has in `std`.
        if let Via::Bound(Bound {
            name: TraitName::Std(_),
            args,
        }) = &ways[0]
            && members
                .iter()
                .all(|it| self.definitions[it.id].own_generics == args.len())
            && given.is_empty()
        {
            given.clone_from(args);
        }
        let prepared = self.prepare(Callee { members, given }, span)?;
        // As in rustc, a wanted slice makes the `b".."` of `map_or(b"..", f)` one.
        if let (Some(hint), (_, (_, result))) = (hint, &prepared)
            && definition
                .entry
                .is_some_and(|entry| entry.name.starts_with("map_or"))
            && self.types.kind(hint).is_reference()
            && self.types.kind(self.types.arg(hint, 0)) == Kind::Slice
            && self.types.kind(*result) == Kind::Unknown
        {
            self.types.unify(*result, hint);
        }
        if let Some(kind) = borrow {
            receiver = self.borrow(receiver, kind);
        }
        arguments.insert(0, Argument::Checked(receiver));
        let mut call = self.finish_call(prepared, arguments, span)?;
        if self.types.parameter(subject).is_some() {
            call.ty = self.as_associated(name, call.ty);
        }
        Ok(call)
    }

    /// Generic code knows the iterator and the items of a type parameter only by their bounds.
    fn as_associated(&mut self, method: &str, result: Ty) -> Ty {
        match (method, self.types.kind(result)) {
            ("into_iter", Kind::Adt(_)) => self.types.parameter_for(result),
            ("next" | "next_back", Kind::OPTION) => {
                let item = self.types.parameter_for(self.types.arg(result, 0));
                self.types.make(Kind::OPTION, &[item])
            }
            _ => result,
        }
    }

    fn find_method(
        &mut self,
        ty: Ty,
        (name, subject): (&str, Ty),
        ways: &[Via],
        span: Span,
    ) -> Check<Found> {
        for via in ways {
            if let Some(found) = self.probe(ty, (name, subject), via, span)? {
                return Ok(found);
            }
        }
        match library::find(ANY, name) {
            Some(entry) => Ok(Found {
                derefs: 0,
                borrow: None,
                members: vec![self.library_member(entry, ty)?],
            }),
            None => self.unknown_member(self.types.referent(ty), name, span),
        }
    }

    /// At each dereference rustc looks for a method that takes just that type, then `&`, then `&mut`.
    fn probe(
        &mut self,
        mut ty: Ty,
        (name, subject): (&str, Ty),
        via: &Via,
        span: Span,
    ) -> Check<Option<Found>> {
        let methods = |this: &mut Self, ty: Ty| match via {
            // A bound says nothing of other types than its own.
            Via::Bound(Bound {
                name: TraitName::Block(_),
                ..
            }) if !this.types.same(ty, subject) => Ok(Vec::new()),
            _ if this.types.kind(ty) == Kind::Unknown => this.error(span, advice::ANNOTATE),
            _ => this.members(ty, name, via),
        };
        let mut own = methods(self, ty)?;
        for derefs in 0..limits::BRACKETS {
            let kind = self.types.kind(ty);
            let inner = kind
                .is_reference()
                .then(|| methods(self, self.types.arg(ty, 0)))
                .transpose()?;
            let taking = |members: &[Member], borrow: Receiver, derefs: usize| {
                let takes =
                    |member: &&Member| self.definitions[member.id].receiver() == Some(borrow);
                let members = best(members.iter().filter(takes).cloned().collect(), |it| {
                    it.rank
                });
                Vec::from_iter((!members.is_empty()).then_some(Found {
                    derefs,
                    borrow,
                    members,
                }))
            };
            let mut exact = taking(&own, None, derefs);
            exact.extend(
                inner
                    .iter()
                    .flat_map(|inner| taking(inner, Some(kind), derefs + 1)),
            );
            let mut found = best(exact, |it| it.members[0].rank);
            found.extend(
                [Kind::Ref, Kind::RefMut]
                    .into_iter()
                    .flat_map(|kind| taking(&own, Some(kind), derefs)),
            );
            if let Some(found) = found.into_iter().next() {
                return Ok(Some(found));
            }
            ty = match kind {
                Kind::Array => self.types.make(Kind::Slice, &[self.types.arg(ty, 0)]),
                _ if let Some(target) = self.deref_target(ty, span)? => target,
                _ => return Ok(None),
            };
            own = inner.map_or_else(|| methods(self, ty), Ok)?;
        }
        let limit = limits::BRACKETS;
        self.note_limit(&format!("a receiver takes more than {limit} dereferences"));
        Ok(None)
    }

    /// The result of a method that the checker could call, unless the type lacks it.
    pub(super) fn result_of(&mut self, ty: Ty, name: &str, span: Span) -> Check<Option<Ty>> {
        let Some(member) = self.members(ty, name, &Via::Library)?.into_iter().next() else {
            return Ok(None);
        };
        self.commit(&member.pairs);
        let candidate = self.candidate(member, &[], span)?;
        self.pending.extend(candidate.pending);
        Ok(Some(candidate.signature.1))
    }

    /// `IntoIterator::into_iter(value)`.
    pub(super) fn iterator(&mut self, value: Expr) -> Check<Expr> {
        let span = value.span;
        match self.way_to_iterate(value.ty, span)? {
            Some(name) => self.call_method(value, name, Vec::new(), span),
            None => Ok(value),
        }
    }

    /// The method that makes an iterator of a type, unless it is one.
    fn way_to_iterate(&mut self, ty: Ty, span: Span) -> Check<Option<&'static str>> {
        let referent = self.types.referent(ty);
        let name = match self.types.kind(ty) {
            _ if self.types.kind(referent) == Kind::Unknown => {
                return self.error(span, advice::ANNOTATE);
            }
            _ if self.has_member(referent, "next") => return Ok(None),
            _ if self.has_member(ty, "into_iter") => "into_iter",
            Kind::Ref if self.probe(ty, ("iter", ty), &Via::Library, span)?.is_some() => "iter",
            Kind::RefMut
                if self
                    .probe(ty, ("iter_mut", ty), &Via::Library, span)?
                    .is_some() =>
            {
                "iter_mut"
            }
            _ => {
                let (found, advice) = (
                    self.types.show(ty),
                    "use a range, a slice, an array or an iterator",
                );
                return self.error(
                    span,
                    format!("cosy! cannot iterate over `{found}`; {advice}"),
                );
            }
        };
        Ok(Some(name))
    }

    /// `<ty as IntoIterator>::IntoIter`.
    pub(super) fn iterator_type(&mut self, ty: Ty, span: Span) -> Check<Ty> {
        if let Some(name) = self.way_to_iterate(ty, span)?
            && let Some(mut found) = self.probe(ty, (name, ty), &Via::Library, span)?
        {
            let member = found.members.swap_remove(0);
            self.commit(&member.pairs);
            return Ok(self.candidate(member, &[], span)?.signature.1);
        }
        Ok(ty)
    }

    /// `<ty as IntoIterator>::Item`.
    pub(super) fn item_type(&mut self, ty: Ty, span: Span) -> Check<Ty> {
        let ty = self.iterator_type(ty, span)?;
        match self.result_of(self.types.referent(ty), "next", span)? {
            Some(option) if self.types.kind(option) == Kind::OPTION => {
                Ok(self.types.arg(option, 0))
            }
            _ => self.unknown_member(ty, "next", span),
        }
    }
}
