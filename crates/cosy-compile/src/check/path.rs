//! Resolves a path in an expression or pattern.

use proc_macro2::Span;

use super::advice;
use super::checker::{Check, Checker, Reported};
use super::member::{ANY, Callee, Via, best};
use super::records::scope::{Meaning, Namespace};
use super::records::traits::{Bound, TraitName};
use super::spelling::{name_of, names_of, span_of};
use super::written::Start;
use crate::hir::{Expr, ExprKind, Local};
use crate::int::Int;
use crate::libc_constants::{LIBC, PRIVATE_LIBC};
use crate::library;
use crate::types::{Form, Kind, Ty};

/// What the prelude brings into scope from these modules.
const IMPORTS: [(&str, &str); 6] = [
    ("mem", "drop"),
    ("mem", "size_of"),
    ("cmp", "min"),
    ("cmp", "max"),
    ("time", "UNIX_EPOCH"),
    ("strand", "race"),
];

/// What a path names.
pub enum Named {
    Local(Local),
    /// A function or constant.
    Callee(Callee),
    /// A struct, or a variant of an enum.
    Variant(Ty, usize),
    Int(i128, Ty),
    /// A method of a trait of `std`, which its first argument must choose.
    Method(Bound, String),
}

impl Checker {
    /// In the namespace of types, a path leads to what is written before `{ field: .. }`.
    pub(super) fn resolve(
        &mut self,
        qself: &Option<syn::QSelf>,
        path: &syn::Path,
        namespace: Namespace,
    ) -> Check<Named> {
        if let (None, Some(ident), Namespace::Value) = (qself, path.get_ident(), namespace)
            && let Some(local) = self.state.variables.find(&name_of(ident), ident.span())
        {
            return Ok(Named::Local(local));
        }
        let (start, rest) = self.start(qself, path, namespace)?;
        let names = match &start {
            Start::Item(Meaning::Unseen(names), _) => names.clone(),
            Start::Item(Meaning::Std { module, name }, _) => {
                let start = [module, name]
                    .into_iter()
                    .filter(|it| !it.is_empty())
                    .cloned();
                start
                    .chain(rest.iter().map(|it| name_of(&it.ident)))
                    .collect()
            }
            _ => names_of(path),
        };
        let named = match (start, &rest[..]) {
            (Start::Item(meaning, segment), []) => self.item_value(meaning, segment)?,
            (Start::Item(meaning, segment), [member]) => {
                self.item_member(&meaning, segment, member)?
            }
            (Start::Type(ty, _), []) => match (self.types.kind(ty), self.generic(&names[0])) {
                (Kind::Length(value), Some((_, Some(ty)))) => Some(Named::Int(
                    self.native(ty).unwrap_or(Int::U64).wrap(value.into()),
                    ty,
                )),
                _ => self.as_struct(ty),
            },
            (Start::Type(mut ty, mut bound), [types @ .., member]) => {
                for segment in types {
                    ty = self.projection(
                        ty,
                        &name_of(&segment.ident),
                        bound.take(),
                        segment.ident.span(),
                    )?;
                }
                Some(self.associated(ty, &name_of(&member.ident), member, bound)?)
            }
            _ => None,
        };
        named.map_or_else(|| self.error_at(path, advice::unknown_value(&names)), Ok)
    }

    fn as_struct(&self, ty: Ty) -> Option<Named> {
        self.types
            .adt(ty)
            .filter(|adt| adt.tag.is_none())
            .map(|_| Named::Variant(ty, 0))
    }

    fn item_value(&mut self, meaning: Meaning, segment: &syn::PathSegment) -> Check<Option<Named>> {
        let (base, name) = match meaning {
            Meaning::Value(id) => {
                let given = self.type_arguments(&segment.arguments)?;
                return Ok(Some(Named::Callee(Callee::of(id, given))));
            }
            Meaning::Variant(base, name) => (*base, name),
            Meaning::Std {
                ref module,
                ref name,
            } => {
                let owner = match name.as_str() {
                    "Some" | "None" => "Option",
                    "Ok" | "Err" => "Result",
                    _ if module == "libc" => return Ok(self.libc_constant(name)),
                    _ if let Some(named) = self.in_module(module, name, segment)? => {
                        return Ok(Some(named));
                    }
                    _ => {
                        return Ok(self
                            .named_type(&meaning, segment, false)?
                            .and_then(|ty| self.as_struct(ty)));
                    }
                };
                let args = self.type_arguments(&segment.arguments)?;
                let ty = self.library_type(owner, &args)?;
                return Ok(self.variant_named(ty, name));
            }
            _ => {
                return Ok(self
                    .named_type(&meaning, segment, false)?
                    .and_then(|ty| self.as_struct(ty)));
            }
        };
        let base = self.named_type(&base, segment, false)?;
        base.map(|ty| self.associated(ty, &name, &segment.ident.clone().into(), None))
            .transpose()
    }

    fn item_member(
        &mut self,
        meaning: &Meaning,
        segment: &syn::PathSegment,
        member: &syn::PathSegment,
    ) -> Check<Option<Named>> {
        let name = name_of(&member.ident);
        if let Some(ty) = self.named_type(meaning, segment, false)? {
            return self.associated(ty, &name, member, None).map(Some);
        }
        let args = self.type_arguments(&segment.arguments)?;
        match meaning {
            Meaning::Trait(id) => {
                let (ty, bound) = (
                    self.types.unknown(),
                    Bound {
                        name: TraitName::Block(*id),
                        args,
                    },
                );
                self.associated(ty, &name, member, Some(bound)).map(Some)
            }
            Meaning::Std { name: owner, .. } => {
                Ok(self.in_module(owner, &name, member)?.or_else(|| {
                    let is_trait = library::find(owner, &name).is_some()
                        || matches!(name.as_str(), "fmt" | "next" | "read" | "write" | "seek");
                    is_trait.then(|| Named::Method(Bound::std(owner), name))
                }))
            }
            _ => Ok(None),
        }
    }

    fn libc_constant(&mut self, name: &str) -> Option<Named> {
        let among = |table: &[(&'static str, i64)]| table.iter().copied().find(|row| row.0 == name);
        let for_target = |(name, value)| (name, self.target.constant(name, value));
        let constant = match among(LIBC).map(for_target) {
            Some(constant) if self.assumed.contains(&constant) => constant,
            Some(constant) => *self.assumed.push_mut(constant),
            None => among(PRIVATE_LIBC).filter(|_| self.in_library())?,
        };
        Some(Named::Int(constant.1.into(), Ty::I32))
    }

    fn in_module(
        &mut self,
        module: &str,
        name: &str,
        segment: &syn::PathSegment,
    ) -> Check<Option<Named>> {
        let imported = IMPORTS
            .iter()
            .find(|(_, import)| matches!(module, "" | "prelude") && *import == name);
        let entry = library::find(imported.map_or(module, |it| it.0), name)
            .filter(|entry| entry.header.starts_with("mod"))
            .filter(|entry| entry.public || self.in_library());
        let Some(entry) = entry else { return Ok(None) };
        let (id, given) = (self.load(entry)?, self.type_arguments(&segment.arguments)?);
        Ok(Some(Named::Callee(Callee::of(id, given))))
    }

    fn variant_named(&self, ty: Ty, name: &str) -> Option<Named> {
        let adt = self.types.adt(ty).filter(|adt| adt.tag.is_some())?;
        Some(Named::Variant(
            ty,
            adt.variants.iter().position(|it| it.name == name)?,
        ))
    }

    /// `<ty as bound>::name`.
    fn associated(
        &mut self,
        ty: Ty,
        name: &str,
        segment: &syn::PathSegment,
        bound: Option<Bound>,
    ) -> Check<Named> {
        let (given, span) = (
            self.type_arguments(&segment.arguments)?,
            segment.ident.span(),
        );
        if let Some(variant) = self.variant_named(ty, name).filter(|_| bound.is_none()) {
            self.commit(&Vec::from_iter(
                given.into_iter().zip(self.types.args(ty).iter().copied()),
            ));
            return Ok(variant);
        }
        for via in bound.map_or_else(|| self.ways(ty, name), |bound| vec![Via::Bound(bound)]) {
            let mut members = self.members(ty, name, &via)?;
            if !matches!(
                via,
                Via::Bound(Bound {
                    name: TraitName::Block(_),
                    ..
                })
            ) {
                if let Some(limit) = self.limit_of(ty, name) {
                    return Ok(limit);
                }
                // Every type is `From` itself, which the integers' own `from` covers.
                let is_needed =
                    members.is_empty() || (name == "from" && !self.types.kind(ty).is_number());
                if let Some(entry) = library::find(ANY, name).filter(|_| is_needed) {
                    members.push(self.library_member(entry, ty)?);
                }
            }
            if !members.is_empty() {
                return Ok(Named::Callee(Callee {
                    members: best(members, |it| it.rank),
                    given,
                }));
            }
        }
        self.unknown_member(ty, name, span)
    }

    fn limit_of(&self, ty: Ty, name: &str) -> Option<Named> {
        match (self.types.kind(ty), name) {
            (Kind::Int(int), "MIN") => Some(Named::Int(int.lowest(), ty)),
            (Kind::Int(int), "MAX") => Some(Named::Int(int.highest(), ty)),
            (Kind::Int(int), "BITS") => Some(Named::Int(int.bits().into(), Ty::int(Int::U32))),
            _ => None,
        }
    }

    /// A path that is not called.
    pub(super) fn path_value(&mut self, path: &syn::ExprPath) -> Check<Expr> {
        let named = self.resolve(&path.qself, &path.path, Namespace::Value)?;
        self.named_value(named, span_of(&path.path))
    }

    pub(super) fn named_value(&mut self, named: Named, span: Span) -> Check<Expr> {
        match named {
            Named::Local(local) => {
                let variable = self.local(local, span)?;
                if self.types.kind(variable.ty) == Kind::UNDO && !self.in_library() {
                    return self.error(span, advice::GUARD);
                }
                Ok(variable)
            }
            Named::Int(value, ty) => Ok(Expr::new(ExprKind::Int(value), ty, span)),
            Named::Variant(ty, variant) if self.form(ty, variant) == Form::Unit => {
                Ok(Expr::construct(variant, [], ty, span))
            }
            Named::Callee(callee) if !self.is_function(&callee) => {
                self.apply(callee, Vec::new(), span)
            }
            function => self.function_value(function, span),
        }
    }

    pub(super) fn local(&mut self, local: Local, span: Span) -> Check<Expr> {
        let variables = &mut self.state.variables;
        let ty = variables.ty(local).ok_or(Reported)?;
        if local < variables.first_own {
            variables.captured.push((local, ty));
        }
        Ok(Expr::new(ExprKind::Local(local), ty, span))
    }
}
