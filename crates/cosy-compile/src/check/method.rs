//! Finds the method that a call means.

use proc_macro2::Span;

use super::call::Argument;
use super::{Check, Checker, advice, name_of, unwrapped};
use crate::hir::{Expr, ExprKind};
use crate::library::{self, Entry};
use crate::types::{Kind, Ty};

/// Who asks for a method. The checker and the library also see those that are not `pub`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Caller {
    Block,
    Checker,
}

impl Checker {
    /// The `impl`s and `trait`s of the library that apply to a type, the most specific first.
    fn owners(&self, ty: Ty) -> Vec<&'static str> {
        match self.types.kind(ty) {
            Kind::Int(int) => vec![int.name(), "Integer"],
            Kind::UnknownInt => vec!["Integer"],
            Kind::Bool => vec!["bool"],
            Kind::Ref if self.types.kind(self.types.arg(ty, 0)) == Kind::Slice => vec!["&slice"],
            Kind::Ref => vec!["&array"],
            Kind::RefMut if self.types.kind(self.types.arg(ty, 0)) == Kind::Slice => vec!["&mut"],
            Kind::Slice => vec!["slice"],
            Kind::Array => vec!["array"],
            Kind::Option => vec!["Option"],
            Kind::Result => vec!["Result"],
            Kind::File(name @ ("TcpStream" | "UnixStream" | "UdpSocket")) => {
                vec![name, "Socket", "Stream", "Descriptor"]
            }
            Kind::File(name @ ("TcpListener" | "UnixListener")) => vec![name, "Descriptor"],
            Kind::File(name) => vec![name, "Stream", "Descriptor"],
            Kind::Struct(name) if library::find(name, "next").is_some() => vec![name, "Iterator"],
            Kind::Struct(name) | Kind::Text(name) => vec![name],
            _ => Vec::new(),
        }
    }

    pub(super) fn find_member(&self, ty: Ty, name: &str, private: bool) -> Option<Entry> {
        let mut entries = self
            .owners(ty)
            .into_iter()
            .filter_map(|owner| library::find(owner, name));
        entries.find(|entry| entry.public || private)
    }

    pub(super) fn unknown_member<T>(&mut self, ty: Ty, name: &str, span: Span) -> Check<T> {
        let mut owners = self.owners(ty);
        owners.extend((self.types.kind(ty) == Kind::Array).then_some("slice"));
        let known = owners.into_iter().flat_map(library::public_names);
        let message = advice::unknown_member(&self.types.show(ty), name, known);
        self.error(span, message)
    }

    pub(super) fn method_call(
        &mut self,
        call: &syn::ExprMethodCall,
        caller: Caller,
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
        let mut caller = if self.state.in_library {
            Caller::Checker
        } else {
            caller
        };
        // These take a trait of `std` as their first parameter, which the library cannot say.
        match (name.as_str(), call.args.first().map(unwrapped)) {
            ("zip" | "chain", Some(other)) if self.types.kind(receiver.ty) != Kind::Option => {
                let other = self.expr(other, None)?;
                arguments[0] = Argument::Checked(self.iterator(other)?);
            }
            ("get" | "get_mut" | "copy_within", Some(syn::Expr::Range(range))) => {
                arguments[0] = Argument::Checked(self.range(range, Some(Ty::USIZE))?);
                if name != "copy_within" {
                    (name, caller) = (format!("{name}_range"), Caller::Checker);
                }
            }
            _ => {}
        }
        let reads_directory =
            |this: &Self, ty| this.types.contains(ty, |it| it == Kind::Struct("ReadDir"));
        let over_directory = reads_directory(self, receiver.ty);
        let call = self.method(receiver, (&name, &given), arguments, span, (caller, hint))?;
        if over_directory && !reads_directory(self, call.ty) {
            self.forbid_entry(span, call.ty);
        }
        Ok(call)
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
            (name, &[]),
            arguments,
            span,
            (Caller::Checker, None),
        )
    }

    fn method(
        &mut self,
        mut receiver: Expr,
        (name, given): (&str, &[Ty]),
        mut arguments: Vec<Argument>,
        span: Span,
        (caller, hint): (Caller, Option<Ty>),
    ) -> Check<Expr> {
        let shown = self.types.referent(receiver.ty);
        let (id, entry) = loop {
            if self.types.kind(receiver.ty) == Kind::Unknown {
                return self.error(span, advice::ANNOTATE);
            }
            if let Some(entry) = self.find_member(receiver.ty, name, caller == Caller::Checker) {
                let id = self.load(entry)?;
                if let Some(syn::FnArg::Receiver(_)) = self.definitions[id].inputs.first() {
                    break (id, entry);
                }
            }
            receiver = match self.types.kind(receiver.ty) {
                Kind::Array => self.unsize(receiver),
                _ if self.can_deref(receiver.ty) => self.deref(receiver)?,
                _ => return self.unknown_member(shown, name, span),
            };
        };
        let borrow = match self.definitions[id].inputs.first() {
            Some(syn::FnArg::Receiver(syn::Receiver {
                kind: syn::ReceiverKind::Reference(_, _, mutability),
                ..
            })) => Some(if mutability.is_some() {
                Kind::RefMut
            } else {
                Kind::Ref
            }),
            _ => None,
        };
        // A reference to an iterator or a reader is one itself, and is what such a method takes.
        let lent = matches!(entry.owner, "Iterator" | "Stream");
        if borrow.is_none() && lent && matches!(receiver.kind, ExprKind::Deref(_)) {
            receiver = self.borrow(receiver, Kind::RefMut);
        }
        let generics = self.generics_for(id, Some(receiver.ty), given, span)?;
        // As in rustc, a wanted slice makes the `b".."` of `map_or(b"..", f)` one.
        if let Some(hint) = hint
            && entry.name.starts_with("map_or")
            && self.types.kind(hint).is_reference()
            && self.types.kind(self.types.arg(hint, 0)) == Kind::Slice
            && let (_, result) = self.signature_at(id, &generics, span)?
            && self.types.kind(result) == Kind::Unknown
        {
            self.types.unify(result, hint);
        }
        if let Some(kind) = borrow {
            receiver = self.borrow(receiver, kind);
        }
        arguments.insert(0, Argument::Checked(receiver));
        self.apply(id, generics, arguments, span)
    }

    /// `IntoIterator::into_iter(value)`.
    pub(super) fn iterator(&mut self, value: Expr) -> Check<Expr> {
        let (span, referent) = (value.span, self.types.referent(value.ty));
        let is_list = matches!(self.types.kind(referent), Kind::Slice | Kind::Array);
        match self.types.kind(value.ty) {
            Kind::Ref if is_list => self.call_method(value, "iter", Vec::new(), span),
            Kind::RefMut if is_list => self.call_method(value, "iter_mut", Vec::new(), span),
            Kind::Array => self.call_method(value, "into_iter", Vec::new(), span),
            _ if self.find_member(referent, "next", true).is_some() => Ok(value),
            _ => {
                let found = self.types.show(value.ty);
                let advice = "use a range, a slice, an array or an iterator";
                self.error(
                    span,
                    format!("cosy! cannot iterate over `{found}`; {advice}"),
                )
            }
        }
    }

    /// `<iterator as Iterator>::Item`.
    pub(super) fn item_type(&mut self, iterator: Ty, span: Span) -> Check<Ty> {
        let iterator = self.types.referent(iterator);
        let Some(entry) = self.find_member(iterator, "next", true) else {
            return self.unknown_member(iterator, "next", span);
        };
        let id = self.load(entry)?;
        let generics = self.generics_for(id, Some(iterator), &[], span)?;
        let (_, option) = self.signature(id, &generics)?;
        Ok(self.types.arg(option, 0))
    }
}
