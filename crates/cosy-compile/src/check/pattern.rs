//! Patterns, with Rust's default binding modes.

use proc_macro2::Span;
use syn::punctuated::Punctuated;

use super::advice;
use super::checker::{Check, Checker};
use super::path::Named;
use super::records::scope::{Meaning, Namespace};
use super::spelling::{name_of, reference_kind, span_of};
use crate::hir::{Binding, Expr, Fields, Local, Pattern, PatternKind};
use crate::types::{Form, Kind, Ty};

/// The variables of one pattern.
#[derive(Default)]
struct Bound {
    variables: Vec<(syn::Ident, Local)>,
    /// In a later alternative of `|`, those that the first one declared.
    expected: Vec<(syn::Ident, Local)>,
}

/// The kind of reference that a variable becomes, after references were matched implicitly.
type Mode = Option<Kind>;

impl Checker {
    /// Checks a pattern, and brings its variables into scope.
    pub(super) fn pattern(&mut self, written: &syn::Pat, ty: Ty) -> Check<Pattern> {
        let mut bound = Bound::default();
        let pattern = self.subpattern(written, ty, None, &mut bound)?;
        for (ident, local) in &bound.variables {
            self.state.variables.show(ident, *local);
        }
        Ok(pattern)
    }

    fn subpattern(
        &mut self,
        written: &syn::Pat,
        ty: Ty,
        mode: Mode,
        bound: &mut Bound,
    ) -> Check<Pattern> {
        let kind = match written {
            syn::Pat::Paren(it) => return self.subpattern(&it.pat, ty, mode, bound),
            syn::Pat::Type(it) => {
                let annotated = self.sized_type(&it.ty)?;
                self.unify(annotated, ty, it.colon_token.span)?;
                return self.subpattern(&it.pat, ty, mode, bound);
            }
            syn::Pat::Wild(_) => PatternKind::Any,
            syn::Pat::Ident(it) if !self.names_constant(it) => self.binding(it, ty, mode, bound)?,
            syn::Pat::Or(it) => self.alternatives(it, ty, mode, bound)?,
            syn::Pat::Reference(it) => {
                let target = self.types.unknown();
                let reference = self.types.make(reference_kind(&it.mutability), &[target]);
                self.unify(reference, ty, it.and_token.span)?;
                PatternKind::Deref(Box::new(self.subpattern(&it.pat, target, None, bound)?))
            }
            _ if self.types.kind(ty).is_reference() => {
                let mode = if mode == Some(Kind::Ref) {
                    mode
                } else {
                    Some(self.types.kind(ty))
                };
                PatternKind::Deref(Box::new(self.subpattern(
                    written,
                    self.types.arg(ty, 0),
                    mode,
                    bound,
                )?))
            }
            syn::Pat::Lit(it) => {
                let value = self.literal(&it.lit, false)?;
                self.equal(value, ty)?
            }
            syn::Pat::Ident(it) => {
                let path = syn::ExprPath {
                    attrs: Vec::new(),
                    qself: None,
                    path: it.ident.clone().into(),
                };
                self.constant_pattern(&path, ty)?
            }
            syn::Pat::Path(it) => self.constant_pattern(it, ty)?,
            syn::Pat::Range(it) => {
                let scalar = self.types.unknown();
                let bounds = self.bounds(it, scalar)?;
                let span = bounds
                    .start
                    .iter()
                    .chain(&bounds.end)
                    .map(|end| end.span)
                    .next();
                self.comparable(ty, scalar, true, span.unwrap_or_else(Span::call_site))?;
                PatternKind::Range(bounds)
            }
            syn::Pat::Tuple(it) => self.tuple_pattern(it, ty, mode, bound)?,
            syn::Pat::TupleStruct(it) => self.variant_pattern(it, ty, mode, bound)?,
            syn::Pat::Slice(it) => self.slice_pattern(it, ty, mode, bound)?,
            syn::Pat::Struct(it) => self.struct_pattern(it, ty, mode, bound)?,
            _ => {
                return self.lacks(
                    written,
                    "such pattern",
                    "bind a variable, and test it with `if`",
                );
            }
        };
        Ok(Pattern { kind, ty })
    }

    /// Whether a lone name in a pattern is, or by its capital is meant as, a constant.
    fn names_constant(&mut self, pattern: &syn::PatIdent) -> bool {
        let name = name_of(&pattern.ident);
        let is_lone =
            pattern.by_ref.is_none() && pattern.mutability.is_none() && pattern.subpat.is_none();
        let is_variant = |this: &mut Self| {
            matches!(
                this.find_item(&name, Namespace::Value),
                Some(Meaning::Type(_) | Meaning::Variant(..))
            )
        };
        is_lone
            && (name.starts_with(char::is_uppercase) || self.is_constant(&name) || is_variant(self))
    }

    fn binding(
        &mut self,
        written: &syn::PatIdent,
        matched: Ty,
        mode: Mode,
        bound: &mut Bound,
    ) -> Check<PatternKind> {
        let (ident, span) = (&written.ident, written.ident.span());
        let (mode, mutable) = match (written.by_ref, written.mutability) {
            (Some(_), Some(_)) => (Some(Kind::RefMut), false),
            (Some(_), None) => (Some(Kind::Ref), false),
            (None, Some(_)) => (None, true),
            (None, None) => (mode, false),
        };
        let ty = mode.map_or(matched, |kind| self.types.make(kind, &[matched]));
        if self.types.kind(ty).is_unsized() {
            let found = self.types.show(ty);
            return self.error(
                span,
                format!("`{found}` has no fixed size; borrow it with `&`"),
            );
        }
        if !self.types.kind(ty).is_integer() {
            self.limit_size(ty, span)?;
            self.require(span, ty, |_, _| None);
        }
        let local = match bound.expected.iter().find(|(name, _)| name == ident) {
            Some(&(_, local)) => {
                let first = self.local(local, span)?.ty;
                self.unify(ty, first, span)?;
                self.require(span, ty, |types, ty| {
                    let message = "cosy! cannot move a file, `Vec` or `String` on both sides of `|`; write two arms";
                    types.needs_drop(ty).then(|| message.to_owned())
                });
                local
            }
            None => self.state.variables.add(Some(ty)),
        };
        bound.variables.push((ident.clone(), local));
        let inner = written
            .subpat
            .as_ref()
            .filter(|(_, inner)| !matches!(**inner, syn::Pat::Rest(_)));
        let inner = inner.map(|(_, inner)| {
            self.subpattern(
                inner,
                matched,
                mode.filter(|_| written.by_ref.is_none()),
                bound,
            )
        });
        let binding = Binding {
            local,
            ty,
            mutable,
            borrows: mode.is_some(),
        };
        Ok(PatternKind::Bind(binding, inner.transpose()?.map(Box::new)))
    }

    fn alternatives(
        &mut self,
        written: &syn::PatOr,
        ty: Ty,
        mode: Mode,
        bound: &mut Bound,
    ) -> Check<PatternKind> {
        let mut first: Option<Vec<(syn::Ident, Local)>> = None;
        let mut alternatives = Vec::new();
        for case in &written.cases {
            let expected = first.clone().unwrap_or_else(|| bound.expected.clone());
            let mut own = Bound {
                variables: Vec::new(),
                expected,
            };
            alternatives.push(self.subpattern(case, ty, mode, &mut own)?);
            own.variables.sort_by_key(|&(_, local)| local);
            if *first.get_or_insert_with(|| own.variables.clone()) != own.variables {
                return self.error_at(case, "every side of `|` must bind the same variables");
            }
        }
        bound.variables.extend(first.unwrap_or_default());
        Ok(PatternKind::Or(alternatives))
    }

    fn equal(&mut self, value: Expr, ty: Ty) -> Check<PatternKind> {
        let value = match self.types.kind(ty) {
            Kind::Unknown => value,
            _ => self.through_references(value),
        };
        self.comparable(ty, value.ty, false, value.span)?;
        Ok(PatternKind::Equal(Box::new(value)))
    }

    fn constant_pattern(&mut self, path: &syn::ExprPath, ty: Ty) -> Check<PatternKind> {
        let span = span_of(&path.path);
        match self.resolve(&path.qself, &path.path, Namespace::Value)? {
            Named::Variant(found, variant) if self.form(found, variant) == Form::Unit => {
                self.unify(found, ty, span)?;
                Ok(PatternKind::Variant(variant, Vec::new()))
            }
            Named::Local(_) => {
                self.error_at(path, "start the name of a variable with a small letter")
            }
            named => {
                let value = self.named_value(named, span)?;
                self.equal(value, ty)
            }
        }
    }

    fn variant_pattern(
        &mut self,
        written: &syn::PatTupleStruct,
        ty: Ty,
        mode: Mode,
        bound: &mut Bound,
    ) -> Check<PatternKind> {
        let Named::Variant(found, variant) =
            self.resolve(&written.qself, &written.path, Namespace::Value)?
        else {
            return self.error_at(&written.path, "this is no struct or variant");
        };
        self.unify(found, ty, span_of(&written.path))?;
        let types = self.variant_fields(ty, variant);
        let rests = written
            .elems
            .iter()
            .filter(|it| matches!(it, syn::Pat::Rest(_)))
            .count();
        let named = written.elems.len() - rests;
        if rests > 1 || named > types.len() || (rests == 0 && named < types.len()) {
            return self.error_at(written, "this variant has another number of fields");
        }
        Ok(PatternKind::Variant(
            variant,
            self.positional(&written.elems, &types, mode, bound)?,
        ))
    }

    fn struct_pattern(
        &mut self,
        written: &syn::PatStruct,
        ty: Ty,
        mode: Mode,
        bound: &mut Bound,
    ) -> Check<PatternKind> {
        let (found, variant) = self.braced_variant(&written.qself, &written.path)?;
        self.unify(found, ty, span_of(&written.path))?;
        let types = self.variant_fields(ty, variant);
        let fields = written.fields.iter().map(|field| {
            self.attributes(&field.attrs)?;
            match self.field_index(ty, variant, &field.member) {
                Some(index) => Ok((
                    index,
                    self.subpattern(&field.pat, types[index], mode, bound)?,
                )),
                None => self.no_field(ty, &field.member),
            }
        });
        Ok(PatternKind::Variant(variant, fields.collect::<Check<_>>()?))
    }

    /// The patterns in a pair of parentheses, of which the first `..` stands for what they leave out.
    fn positional(
        &mut self,
        written: &Punctuated<syn::Pat, syn::Token![,]>,
        types: &[Ty],
        mode: Mode,
        bound: &mut Bound,
    ) -> Check<Fields<Pattern>> {
        let rest = written
            .iter()
            .position(|field| matches!(field, syn::Pat::Rest(_)));
        let fields = written
            .iter()
            .enumerate()
            .filter(|&(at, _)| Some(at) != rest)
            .map(|(at, field)| {
                let index = if rest.is_some_and(|rest| at > rest) {
                    at + types.len() - written.len()
                } else {
                    at
                };
                Ok((index, self.subpattern(field, types[index], mode, bound)?))
            });
        fields.collect()
    }

    fn tuple_pattern(
        &mut self,
        written: &syn::PatTuple,
        ty: Ty,
        mode: Mode,
        bound: &mut Bound,
    ) -> Check<PatternKind> {
        let rest = written
            .elems
            .iter()
            .position(|field| matches!(field, syn::Pat::Rest(_)));
        let named = written.elems.len() - usize::from(rest.is_some());
        let count = match (rest, self.types.kind(ty)) {
            (Some(_), Kind::Tuple) => named.max(self.types.args(ty).len()),
            (Some(_), Kind::Unknown) => return self.error_at(written, advice::ANNOTATE),
            _ => named,
        };
        let types: Vec<Ty> = (0..count).map(|_| self.types.unknown()).collect();
        let tuple = self.types.make(Kind::Tuple, &types);
        self.unify(tuple, ty, written.paren_token.span.join())?;
        Ok(PatternKind::Variant(
            0,
            self.positional(&written.elems, &types, mode, bound)?,
        ))
    }

    fn slice_pattern(
        &mut self,
        written: &syn::PatSlice,
        ty: Ty,
        mode: Mode,
        bound: &mut Bound,
    ) -> Check<PatternKind> {
        let is_rest = |pattern: &syn::Pat| match pattern {
            syn::Pat::Ident(it) => {
                matches!(&it.subpat, Some((_, inner)) if matches!(**inner, syn::Pat::Rest(_)))
            }
            other => matches!(other, syn::Pat::Rest(_)),
        };
        let rest_at = written.elems.iter().position(is_rest);
        let named = (written.elems.len() - usize::from(rest_at.is_some())) as u64;
        if self.types.kind(ty) == Kind::Array && rest_at.is_none() {
            let len = self.types.make(Kind::Length(named), &[]);
            self.types.unify(self.types.arg(ty, 1), len);
        }
        let rest_ty = match self.types.kind(ty) {
            Kind::Slice => ty,
            Kind::Array => match self.types.length(ty).and_then(|len| len.checked_sub(named)) {
                Some(left) if left == 0 || rest_at.is_some() => {
                    self.types.array(self.types.arg(ty, 0), left)
                }
                _ => {
                    return self.error_at(
                        written,
                        format!("this does not match `{}`", self.types.show(ty)),
                    );
                }
            },
            Kind::Unknown => return self.error_at(written, advice::ANNOTATE),
            _ => {
                return self.error_at(
                    written,
                    format!("`{}` is no array or slice", self.types.show(ty)),
                );
            }
        };
        let (mut before, mut rest, mut after) = (Vec::new(), None, Vec::new());
        for (index, element) in written.elems.iter().enumerate() {
            if Some(index) == rest_at {
                rest = Some(Box::new(match element {
                    syn::Pat::Rest(_) => Pattern {
                        kind: PatternKind::Any,
                        ty: rest_ty,
                    },
                    _ => self.subpattern(element, rest_ty, mode, bound)?,
                }));
            } else {
                let element = self.subpattern(element, self.types.arg(ty, 0), mode, bound)?;
                if rest.is_none() {
                    &mut before
                } else {
                    &mut after
                }
                .push(element);
            }
        }
        Ok(PatternKind::Slice(before, rest, after))
    }
}
