//! The block's traits and `impl`s: which apply to a type, and their associated types.

use proc_macro2::Span;

use super::checker::{Check, Checker, Reported};
use super::records::context::Owner;
use super::records::ids::ImplId;
use super::records::pending::Pending;
use super::records::scope::{Meaning, Namespace};
use super::records::traits::{Bound, Impl, TraitName};
use super::spelling::names_of;
use crate::types::{Kind, Ty};

/// An `impl` that may be the one for a type.
pub struct Fit {
    /// New arguments for its type parameters, `Self` first.
    pub generics: Vec<Ty>,
    /// Those of its trait.
    pub args: Vec<Ty>,
    /// What is the same if it is.
    pub pairs: Vec<(Ty, Ty)>,
    /// It is for every type within its bounds.
    pub is_blanket: bool,
}

impl Checker {
    /// The trait that a path names, unless it is of another crate.
    fn trait_name(&mut self, path: &syn::Path) -> Option<TraitName> {
        match self.follow(&names_of(path), Namespace::Type) {
            (_, taken) if taken < path.segments.len() => None,
            (Meaning::Trait(id), _) => Some(TraitName::Block(id)),
            (Meaning::Std { name, .. }, _) => Some(TraitName::Std(name)),
            _ => None,
        }
    }

    /// The trait that is written as a bound of `ty`, or as one that it implements.
    pub(super) fn written_bound(&mut self, path: &syn::Path, ty: Ty) -> Check<Option<Bound>> {
        let (Some(name), Some(last)) = (self.trait_name(path), path.segments.last()) else {
            return Ok(None);
        };
        let mut args = self.type_arguments(&last.arguments)?;
        // A parameter that is left out has a default, which is nearly always `Self`.
        if let TraitName::Block(id) = name {
            args.resize(self.traits[id].context.generics.len() - 1, ty);
        }
        Ok(Some(Bound { name, args }))
    }

    pub(super) fn trait_of(&mut self, id: ImplId) -> Option<TraitName> {
        let block = self.impls[id].clone();
        let resolve = || {
            self.within(&block.context, &[], |this| {
                this.trait_name(block.path.as_ref()?)
            })
        };
        block.name.get_or_init(resolve).clone()
    }

    /// How an `impl` applies to a type, if it can. One that names types from outside never does.
    pub(super) fn fit(&mut self, id: ImplId, ty: Ty, bound: Option<&Bound>) -> Option<Fit> {
        if bound.is_some_and(|bound| self.trait_of(id).as_ref() != Some(&bound.name)) {
            return None;
        }
        let (block, errors) = (self.impls[id].clone(), self.errors.len());
        let generics: Vec<Ty> = block
            .context
            .generics
            .iter()
            .map(|_| self.types.unknown())
            .collect();
        let fit = self.deeper(Span::call_site(), |this| {
            this.within(&block.context, &generics, |this| {
                this.fit_header(&block, ty, bound)
            })
        });
        self.errors.truncate(errors);
        fit.ok()
    }

    fn fit_header(&mut self, block: &Impl, ty: Ty, bound: Option<&Bound>) -> Check<Fit> {
        let written = block.context.self_type.as_ref().ok_or(Reported)?;
        let (owner, generics) = (self.written_type(written)?, self.state.generics.clone());
        let is_blanket = self.types.kind(self.types.referent(owner)) == Kind::Unknown;
        let mut pairs = vec![(owner, ty)];
        if !self.types.unify(generics[0], owner) || !self.types.can_unify(&pairs) {
            return Err(Reported);
        }
        let args = match &block.path {
            Some(path) => self.written_bound(path, owner)?.ok_or(Reported)?.args,
            None => Vec::new(),
        };
        pairs.extend(
            args.iter()
                .copied()
                .zip(bound.iter().flat_map(|it| it.args.clone())),
        );
        let fits = self.types.can_unify(&pairs)
            && (!is_blanket || self.is_within_bounds(block, owner, ty)?);
        fits.then_some(Fit {
            generics,
            args,
            pairs,
            is_blanket,
        })
        .ok_or(Reported)
    }

    /// Whether a type has the traits that an `impl<T: Bounds> Trait for T` or `for &T` asks of `T`.
    fn is_within_bounds(&mut self, block: &Impl, mut owner: Ty, mut ty: Ty) -> Check<bool> {
        while self.types.kind(owner).is_reference() && self.types.kind(ty).is_reference() {
            (owner, ty) = (self.types.arg(owner, 0), self.types.arg(ty, 0));
        }
        for (bounded, bound) in block.context.predicates.iter() {
            let syn::TypeParamBound::Trait(syn::TraitBound {
                path, maybe: None, ..
            }) = bound
            else {
                continue;
            };
            let bounded = self.written_type(bounded)?;
            if let Some(name) = self
                .trait_name(path)
                .filter(|_| self.types.same(bounded, owner))
                && !self.types.kind(ty).is_unknown()
                && !self.implements(ty, name)
            {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether a type has a trait. Of most traits of `std` that is not known, and assumed.
    fn implements(&mut self, ty: Ty, name: TraitName) -> bool {
        let method = match &name {
            TraitName::Block(_) => {
                return !self
                    .fits(
                        ty,
                        &Bound {
                            name,
                            args: Vec::new(),
                        },
                    )
                    .is_empty();
            }
            TraitName::Std(name) => match name.as_str() {
                "Iterator" => "next",
                "Read" => "read",
                "Write" => "write",
                "Seek" => "seek",
                "Fn" | "FnMut" | "FnOnce" => {
                    return self.types.kind(self.types.referent(ty)) == Kind::Closure;
                }
                _ => return true,
            },
        };
        self.has_member(ty, method)
            || (self.types.kind(ty).is_reference() && self.implements(self.types.arg(ty, 0), name))
    }

    /// The block's `impl`s of a trait that may be for a type.
    pub(super) fn fits(&mut self, ty: Ty, bound: &Bound) -> Vec<Fit> {
        (0..self.impls.len())
            .filter_map(|id| self.fit(id, ty, Some(bound)))
            .collect()
    }

    /// Whether the block implements a trait of `std` for a type by hand.
    pub(super) fn has_impl(&mut self, ty: Ty, name: &str) -> bool {
        !self.impls.is_empty() && !self.fits(ty, &Bound::std(name)).is_empty()
    }

    /// `<base as bound>::name`, which stays unknown for as long as it must.
    pub(super) fn projection(
        &mut self,
        base: Ty,
        name: &str,
        bound: Option<Bound>,
        span: Span,
    ) -> Check<Ty> {
        if let Some(ty) = self.projection_in_fields(base, name) {
            return Ok(ty);
        }
        let own = match (self.state.context.owner, self.generic("Self")) {
            (Owner::Impl(id), Some((this, _))) if this == base && bound.is_none() => {
                self.impls[id].types.get(name).cloned()
            }
            _ => None,
        };
        if let Some(written) = own {
            return self.deeper(span, |this| this.written_type(&written));
        }
        let bound = bound.or_else(|| self.bound_with(base, name));
        let ty = match self.project(base, name, bound.as_ref(), span)? {
            Some(ty)
                if self.types.parameter(base).is_some() && !self.types.kind(ty).is_unknown() =>
            {
                self.types.parameter_for(ty)
            }
            Some(ty) => ty,
            None => {
                let (ty, name) = (self.types.unknown(), name.to_owned());
                self.pending.push(Pending::Projection {
                    base,
                    name,
                    bound,
                    ty,
                    span,
                });
                ty
            }
        };
        Ok(ty)
    }

    /// An associated type, if enough is known to find it.
    pub(super) fn project(
        &mut self,
        base: Ty,
        name: &str,
        bound: Option<&Bound>,
        span: Span,
    ) -> Check<Option<Ty>> {
        if self.types.kind(self.types.referent(base)) == Kind::Unknown {
            return Ok(None);
        }
        let ids: Vec<ImplId> = (0..self.impls.len())
            .filter(|&id| self.impls[id].types.contains_key(name))
            .collect();
        let fits = ids
            .into_iter()
            .filter_map(|id| Some((id, self.fit(id, base, bound)?)));
        match &fits.collect::<Vec<_>>()[..] {
            [] => self.library_projection(base, name, span),
            [(id, fit)] => {
                self.commit(&fit.pairs);
                let block = self.impls[*id].clone();
                let ty = self.deeper(span, |this| {
                    this.within(&block.context, &fit.generics, |this| {
                        this.assume_bounds()?;
                        this.written_type(&block.types[name])
                    })
                });
                ty.map(Some)
            }
            _ => Ok(None),
        }
    }

    /// Makes the same what was found to fit.
    pub(super) fn commit(&mut self, pairs: &[(Ty, Ty)]) -> bool {
        pairs.iter().all(|&(a, b)| self.types.unify(a, b))
    }

    /// The error of the library's `try_from` or `from_str` for a type.
    fn library_error(&mut self, base: Ty, name: &str, span: Span) -> Check<Option<Ty>> {
        let function = if name == "Err" {
            "from_str"
        } else {
            "try_from"
        };
        Ok(self
            .result_of(base, function, span)?
            .map(|result| self.types.arg(result, 1)))
    }

    /// The associated types that the library's own types have.
    fn library_projection(&mut self, base: Ty, name: &str, span: Span) -> Check<Option<Ty>> {
        if let Some(ty) = self.collection_type(base, name, span)? {
            return Ok(Some(ty));
        }
        let inside = |this: &mut Self, kinds: &[Kind]| {
            let item = this.item_type(base, span)?;
            match this.types.kind(item) {
                Kind::Unknown => Ok(None),
                kind if kinds.contains(&kind) => Ok(Some(this.types.arg(item, 0))),
                _ => this.error(
                    span,
                    format!(
                        "this does not work on items of type `{}`",
                        this.types.show(item)
                    ),
                ),
            }
        };
        Ok(Some(match (name, self.types.kind(base)) {
            (_, Kind::UnknownInt | Kind::UnknownFloat) => return Ok(None),
            ("Owned", Kind::Tuple) => return Ok(self.owned_item(base)),
            ("Target", Kind::Adt(_)) => return self.deref_target(base, span),
            ("Item", _) => self.item_type(base, span)?,
            ("Copied", _) => return inside(self, &[Kind::Ref]),
            ("Element", _) => match self.types.kind(self.types.referent(base)) {
                Kind::Array | Kind::Slice => self.types.arg(self.types.referent(base), 0),
                _ => Ty::U8,
            },
            ("IntoIter", _) => self.iterator_type(base, span)?,
            ("Unsigned", Kind::Int(int)) => Ty::int(int.unsigned()),
            ("Signed", Kind::Int(int)) => Ty::int(int.signed()),
            ("Unsigned", kind) if kind.is_wide() => self.library_type("u128", &[])?,
            ("Signed", kind) if kind.is_wide() => self.library_type("i128", &[])?,
            ("Bytes", _) if let Some(bytes) = self.size_of(base) => {
                self.types.array(Ty::U8, bytes as u64)
            }
            ("Output", kind) if kind.is_number() => base,
            ("Error" | "Err", _) if let Some(error) = self.library_error(base, name, span)? => {
                error
            }
            _ => {
                return self.error(
                    span,
                    format!("in cosy!, `{}` has no type `{name}`", self.types.show(base)),
                );
            }
        }))
    }
}
