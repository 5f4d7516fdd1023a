//! Resolves a path in an expression.

use proc_macro2::Span;

use super::definition::{DefinitionId, Source};
use super::{Check, Checker, Reported, advice, name_of};
use crate::hir::{Expr, ExprKind, Local, NONE_OR_OK, SOME_OR_ERR};
use crate::int::Int;
use crate::library;
use crate::types::{Kind, Ty};

/// The modules of `std` that a path may go through.
const MODULES: [&str; 19] = [
    "std",
    "core",
    "cmp",
    "ffi",
    "fs",
    "io",
    "mem",
    "net",
    "ops",
    "option",
    "os",
    "path",
    "primitive",
    "process",
    "result",
    "str",
    "thread",
    "time",
    "unix",
];

/// What the prelude brings into scope from these modules.
const IMPORTS: [(&str, &str); 5] = [
    ("mem", "drop"),
    ("mem", "size_of"),
    ("cmp", "min"),
    ("cmp", "max"),
    ("time", "UNIX_EPOCH"),
];

/// What a path names.
pub enum Named {
    Local(Local),
    /// A function or constant, with its type arguments.
    Definition(DefinitionId, Vec<Ty>),
    /// A variant of this `Option` or `Result`.
    Variant(Ty, u64),
    Int(i128, Ty),
}

/// The segments of a path behind its modules, of which there are at least `keep`.
pub fn without_modules(path: &syn::Path, keep: usize) -> Vec<&syn::PathSegment> {
    let spare = path.segments.len().saturating_sub(keep);
    let modules = path.segments.iter().take(spare);
    let modules = modules.take_while(|it| MODULES.contains(&it.ident.to_string().as_str()));
    path.segments.iter().skip(modules.count()).collect()
}

/// The span of the last name in a path.
pub fn span_of(path: &syn::Path) -> Span {
    path.segments
        .last()
        .map_or_else(Span::call_site, |last| last.ident.span())
}

impl Checker {
    pub(super) fn resolve(&mut self, path: &syn::ExprPath) -> Check<Named> {
        let segments = without_modules(&path.path, 2);
        let named = match (&path.qself, &segments[..]) {
            (None, [only]) => self.resolve_name(only)?,
            (None, [base, member]) => self.resolve_member(base, member)?,
            (Some(base), [member]) if base.position == 0 => {
                let ty = self.written_type(&base.ty)?;
                Some(self.associated(ty, member)?)
            }
            _ => None,
        };
        let names: Vec<_> = segments
            .iter()
            .map(|segment| name_of(&segment.ident))
            .collect();
        named.map_or_else(|| self.error_at(path, advice::unknown_value(&names)), Ok)
    }

    fn resolve_name(&mut self, segment: &syn::PathSegment) -> Check<Option<Named>> {
        let name = name_of(&segment.ident);
        if let Some(local) = self.state.variables.find(&name, segment.ident.span()) {
            return Ok(Some(Named::Local(local)));
        }
        if let Some(id) = self.find_item(&name) {
            return match self.definitions[id].source {
                Source::Refused => Err(Reported),
                _ => Ok(Some(Named::Definition(id, Vec::new()))),
            };
        }
        if let Some(Kind::Length(len)) = self.generic(&name).map(|ty| self.types.kind(ty)) {
            return Ok(Some(Named::Int(len.into(), Ty::USIZE)));
        }
        if let Some((kind, tag)) = variant(&name) {
            let mut args = self.type_arguments(&segment.arguments)?;
            args.resize_with(if kind == Kind::Option { 1 } else { 2 }, || {
                self.types.unknown()
            });
            return Ok(Some(Named::Variant(self.types.make(kind, &args), tag)));
        }
        match IMPORTS.iter().find(|(_, import)| *import == name) {
            Some((module, _)) => self.in_module(module, segment),
            None => Ok(None),
        }
    }

    fn resolve_member(
        &mut self,
        base: &syn::PathSegment,
        member: &syn::PathSegment,
    ) -> Check<Option<Named>> {
        let module = name_of(&base.ident);
        if module == "libc" {
            return Ok(self.libc_constant(&name_of(&member.ident)));
        }
        if let Some(named) = self.in_module(&module, member)? {
            return Ok(Some(named));
        }
        let base = self.named_type(base)?;
        base.map(|ty| self.associated(ty, member)).transpose()
    }

    fn libc_constant(&mut self, name: &str) -> Option<Named> {
        let among = |table: &[(&'static str, i64)]| table.iter().copied().find(|row| row.0 == name);
        let constant = match among(library::LIBC) {
            Some(constant) if self.assumed.contains(&constant) => constant,
            Some(constant) => *self.assumed.push_mut(constant),
            None => among(library::PRIVATE_LIBC).filter(|_| self.state.in_library)?,
        };
        Some(Named::Int(constant.1.into(), Ty::I32))
    }

    fn in_module(&mut self, module: &str, member: &syn::PathSegment) -> Check<Option<Named>> {
        let entry = library::find(module, &name_of(&member.ident))
            .filter(|entry| entry.header.starts_with("mod"))
            .filter(|entry| entry.public || self.state.in_library);
        let Some(entry) = entry else { return Ok(None) };
        let id = self.load(entry)?;
        let given = self.type_arguments(&member.arguments)?;
        let generics = self.generics_for(id, None, &given, member.ident.span())?;
        Ok(Some(Named::Definition(id, generics)))
    }

    /// `ty::member`.
    fn associated(&mut self, ty: Ty, member: &syn::PathSegment) -> Check<Named> {
        let (name, span) = (name_of(&member.ident), member.ident.span());
        match (self.types.kind(ty), name.as_str()) {
            (Kind::Int(int), "MIN") => return Ok(Named::Int(int.lowest(), ty)),
            (Kind::Int(int), "MAX") => return Ok(Named::Int(int.highest(), ty)),
            (Kind::Int(int), "BITS") => {
                return Ok(Named::Int(int.bits().into(), Ty::int(Int::U32)));
            }
            (kind, name) if let Some((_, tag)) = variant(name).filter(|it| it.0 == kind) => {
                return Ok(Named::Variant(ty, tag));
            }
            _ => {}
        }
        let Some(entry) = self.find_member(ty, &name, self.state.in_library) else {
            return self.unknown_member(ty, &name, span);
        };
        let id = self.load(entry)?;
        let given = self.type_arguments(&member.arguments)?;
        Ok(Named::Definition(
            id,
            self.generics_for(id, Some(ty), &given, span)?,
        ))
    }

    /// A path that is not called.
    pub(super) fn path_value(&mut self, path: &syn::ExprPath) -> Check<Expr> {
        let span = span_of(&path.path);
        match self.resolve(path)? {
            Named::Local(local) => {
                let variable = self.local(local, span)?;
                if self.types.kind(variable.ty) == Kind::Struct("Undo") && !self.state.in_library {
                    return self.error(span, advice::GUARD);
                }
                Ok(variable)
            }
            Named::Int(value, ty) => Ok(Expr::new(ExprKind::Int(value), ty, span)),
            Named::Variant(ty, NONE_OR_OK) if self.types.kind(ty) == Kind::Option => {
                Ok(Expr::new(ExprKind::Variant(NONE_OR_OK, None), ty, span))
            }
            Named::Definition(id, generics) if self.definitions[id].is_constant() => {
                self.apply(id, generics, Vec::new(), span)
            }
            function => self.function_value(function, span),
        }
    }

    pub(super) fn local(&mut self, local: Local, span: Span) -> Check<Expr> {
        let ty = self.state.variables.ty(local).ok_or(Reported)?;
        Ok(Expr::new(ExprKind::Local(local), ty, span))
    }
}

fn variant(name: &str) -> Option<(Kind, u64)> {
    match name {
        "None" => Some((Kind::Option, NONE_OR_OK)),
        "Some" => Some((Kind::Option, SOME_OR_ERR)),
        "Ok" => Some((Kind::Result, NONE_OR_OK)),
        "Err" => Some((Kind::Result, SOME_OR_ERR)),
        _ => None,
    }
}
