//! Expressions that make a struct or a variant, and that name a field.

use proc_macro2::Span;

use super::advice;
use super::checker::{Check, Checker};
use super::path::Named;
use super::records::scope::Namespace;
use super::spelling::{name_of, span_of};
use crate::hir::{Expr, ExprKind};
use crate::ir::StepCode;
use crate::types::{Form, Kind, Ty};

impl Checker {
    pub(super) fn form(&self, ty: Ty, variant: usize) -> Form {
        self.types
            .adt(ty)
            .map_or(Form::Tuple, |adt| adt.variants[variant].form)
    }

    pub(super) fn variant_fields(&mut self, ty: Ty, variant: usize) -> Vec<Ty> {
        self.types.fields(ty)[self.types.fields_of(ty, variant)].to_vec()
    }

    /// The index of a field that the current code may name. The library may number any field.
    pub(super) fn field_index(
        &self,
        ty: Ty,
        variant: usize,
        member: &syn::Member,
    ) -> Option<usize> {
        let name = match member {
            syn::Member::Named(ident) => name_of(ident),
            syn::Member::Unnamed(it) if self.in_library() || self.types.kind(ty) == Kind::Tuple => {
                return Some(it.index as usize)
                    .filter(|&index| index < self.types.fields_of(ty, variant).len());
            }
            syn::Member::Unnamed(it) => it.index.to_string(),
        };
        let adt = self.types.adt(ty)?;
        let mut fields = adt.variants[variant].fields.iter();
        fields.position(|field| field.name == name && (field.public || self.in_library()))
    }

    pub(super) fn no_field<T>(&mut self, ty: Ty, member: &syn::Member) -> Check<T> {
        match self.types.kind(ty) {
            Kind::Unknown => self.error_at(member, advice::ANNOTATE),
            _ => self.error_at(
                member,
                format!("`{}` has no such field", self.types.show(ty)),
            ),
        }
    }

    pub(super) fn field(&mut self, field: &syn::ExprField) -> Check<Expr> {
        let find = |this: &Self, ty: Ty| match this.types.kind(ty) {
            Kind::Tuple | Kind::Adt(_) if this.types.tag(ty).is_none() => {
                this.field_index(ty, 0, &field.member)
            }
            _ => None,
        };
        let base = self.expr(&field.base, None)?;
        let shown = self.types.referent(base.ty);
        let base = self.deref_until(base, |this, ty| find(this, ty).is_some())?;
        let Some(index) = find(self, base.ty) else {
            return self.no_field(shown, &field.member);
        };
        let span = match &field.member {
            syn::Member::Named(it) => it.span(),
            syn::Member::Unnamed(it) => it.span,
        };
        let ty = self.types.fields(base.ty)[index];
        Ok(Expr::new(ExprKind::Field(Box::new(base), index), ty, span))
    }

    /// Each field's type, and the type that the place of the whole wants for it.
    fn wanted_fields(&mut self, ty: Ty, variant: usize, hint: Option<Ty>) -> Vec<(Ty, Ty)> {
        let hint = hint.filter(|&hint| self.types.kind(hint) == self.types.kind(ty));
        let hints = self.variant_fields(hint.unwrap_or(ty), variant);
        self.variant_fields(ty, variant)
            .into_iter()
            .zip(hints)
            .collect()
    }

    fn field_value(&mut self, written: &syn::Expr, (ty, hint): (Ty, Ty)) -> Check<Expr> {
        let value = self.part(written, Some(hint))?;
        self.coerce(value, ty)
    }

    /// `Variant(a, b)`.
    pub(super) fn tuple_variant(
        &mut self,
        call: &syn::ExprCall,
        (ty, variant): (Ty, usize),
        hint: Option<Ty>,
        span: Span,
    ) -> Check<Expr> {
        let wanted = self.wanted_fields(ty, variant, hint);
        self.count_arguments(wanted.len(), call.args.len(), span)?;
        let fields = call
            .args
            .iter()
            .zip(wanted)
            .map(|(field, wanted)| self.field_value(field, wanted));
        Ok(Expr::construct(
            variant,
            fields.collect::<Check<Vec<_>>>()?,
            ty,
            span,
        ))
    }

    /// The struct or variant before `{ field: .. }`.
    pub(super) fn braced_variant(
        &mut self,
        qself: &Option<syn::QSelf>,
        path: &syn::Path,
    ) -> Check<(Ty, usize)> {
        match self.resolve(qself, path, Namespace::Type)? {
            Named::Variant(ty, variant) => Ok((ty, variant)),
            _ => self.error_at(path, "this is no struct or variant"),
        }
    }

    pub(super) fn struct_literal(
        &mut self,
        literal: &syn::ExprStruct,
        hint: Option<Ty>,
    ) -> Check<Expr> {
        if self.in_library() && literal.path.segments[0].ident == "step" {
            return self.step(literal);
        }
        let ((ty, variant), span) = (
            self.braced_variant(&literal.qself, &literal.path)?,
            span_of(&literal.path),
        );
        let mut wanted: Vec<_> = self
            .wanted_fields(ty, variant, hint)
            .into_iter()
            .map(Some)
            .collect();
        let fields = literal.fields.iter().map(|field| {
            self.attributes(&field.attrs)?;
            let index = self.field_index(ty, variant, &field.member);
            match index.and_then(|index| Some((index, wanted[index].take()?))) {
                Some((index, wanted)) => Ok((index, self.field_value(&field.expr, wanted)?)),
                None if index.is_some() => {
                    self.error_at(&field.member, "this field is given twice")
                }
                None => self.no_field(ty, &field.member),
            }
        });
        let fields = fields.collect::<Check<_>>()?;
        let base = literal
            .rest
            .as_ref()
            .map(|base| self.expect(base, ty).map(Box::new))
            .transpose()?;
        if let (Some(missing), None, Some(adt)) = (
            wanted.iter().position(Option::is_some),
            &base,
            self.types.adt(ty),
        ) {
            return self.error(
                span,
                format!(
                    "the field `{}` is missing",
                    adt.variants[variant].fields[missing].name
                ),
            );
        }
        if self.types.kind(ty) == Kind::VEC {
            self.state
                .operators
                .push(("drop", vec![self.types.arg(ty, 0)], span));
        }
        if self.types.has_glue(self.types.kind(ty)) {
            self.operator("on_drop", &[ty], span);
        }
        Ok(Expr::new(
            ExprKind::Construct(variant, fields, base),
            ty,
            span,
        ))
    }

    /// In the library, `step::Read { fd, addr, len }`.
    fn step(&mut self, literal: &syn::ExprStruct) -> Check<Expr> {
        let span = literal.brace_token.span.open();
        let Some(code) = literal
            .path
            .segments
            .last()
            .and_then(|it| step_code(&name_of(&it.ident)))
        else {
            return self.error(span, "there is no such step");
        };
        let fields = literal.fields.iter().map(|field| match &field.member {
            syn::Member::Named(name) => Ok((name_of(name), self.expr(&field.expr, None)?)),
            syn::Member::Unnamed(_) => self.error(span, "the fields of a step have names"),
        });
        let kind = ExprKind::Step(code, fields.collect::<Check<_>>()?);
        Ok(Expr::new(kind, self.io_result(Ty::U64)?, span))
    }
}

fn step_code(name: &str) -> Option<StepCode> {
    let mut codes = StepCode::ALL.iter().copied();
    codes.find(|code| format!("{code:?}") == name)
}
