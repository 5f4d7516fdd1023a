//! Type parameters, their bounds, and the signatures that mention them.
//!
//! rustc proves that bounds hold. Here they only guide inference, and choose among methods.

use proc_macro2::Span;

use super::checker::{Check, Checker};
use super::records::context::{Context, Owner};
use super::records::definition::{Definition, Signature, Source};
use super::records::function::State;
use super::records::ids::DefinitionId;
use super::records::pending::Pending;
use super::records::traits::{Bound, TraitName};
use super::spelling::{name_of, span_of};
use crate::limits;
use crate::types::{Kind, Ty};

pub fn too_many_lookups() -> String {
    let limit = limits::LOOKUPS;
    format!(
        "finding one type takes more than {limit} steps through aliases and impls; write it out"
    )
}

impl Checker {
    /// Runs `work` in another context, with these type arguments.
    pub(super) fn within<T>(
        &mut self,
        context: &Context,
        generics: &[Ty],
        work: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let state = State::new(context.clone(), generics.to_vec());
        let outer = std::mem::replace(&mut self.state, state);
        let result = work(self);
        self.state = outer;
        result
    }

    /// Runs `work`, which is about another definition, unless too many lead to it.
    pub(super) fn deeper<T>(
        &mut self,
        span: Span,
        work: impl FnOnce(&mut Self) -> Check<T>,
    ) -> Check<T> {
        if self.open_functions == limits::CALLS {
            let limit = limits::CALLS;
            let message = format!("helpers, constants and types nest more than {limit} deep");
            self.note_limit(&message);
            return self.error(span, message);
        }
        self.lookups += 1;
        if self.lookups > limits::LOOKUPS {
            return self.error(span, too_many_lookups());
        }
        self.open_functions += 1;
        let result = work(self);
        self.open_functions -= 1;
        result
    }

    /// The argument of a type parameter, and its type if it is a const parameter.
    pub(super) fn generic(&self, name: &str) -> Option<(Ty, Option<Ty>)> {
        let generics = &self.state.context.generics;
        let index = generics.iter().rposition(|generic| generic.name == name)?;
        Some((*self.state.generics.get(index)?, generics[index].constant))
    }

    /// The type arguments for one use of a definition: `first` ones, and its own, which are `given`.
    pub(super) fn generics_for(
        &mut self,
        id: DefinitionId,
        first: &[Ty],
        given: &[Ty],
        span: Span,
    ) -> Check<Vec<Ty>> {
        let definition = self.definitions[id].clone();
        let (count, mut generics) = (definition.context.generics.len(), first.to_vec());
        if given.len() > definition.own_generics {
            return self.error(span, "too many type arguments");
        }
        generics.resize_with(count - given.len(), || self.types.unknown());
        generics.extend(given);
        Ok(generics)
    }

    /// The signature for some type arguments, about which its bounds may tell more.
    pub(super) fn signature(&mut self, id: DefinitionId, generics: &[Ty]) -> Check<Signature> {
        let definition = self.definitions[id].clone();
        if let Some(known) = definition.signature.borrow().clone() {
            return Ok(known);
        }
        let signature = self.deeper(definition.span, |this| {
            this.within(&definition.context, generics, |this| {
                this.written_signature(&definition)
            })
        })?;
        if generics.is_empty() && !definition.is_opaque {
            definition.signature.replace(Some(signature.clone()));
        }
        Ok(signature)
    }

    /// The signature of the definition that the current context belongs to.
    pub(super) fn written_signature(&mut self, definition: &Definition) -> Check<Signature> {
        if let Source::Refused(error) = &definition.source {
            return self.report([error.clone()]);
        }
        self.assume_bounds()?;
        let generics = definition.context.generics.iter().zip(&self.state.generics);
        self.state.anonymous = generics
            .filter(|(it, _)| it.name.is_empty())
            .map(|(_, &ty)| ty)
            .rev()
            .collect();
        let inputs = definition.inputs.iter().map(|input| match input {
            syn::FnArg::Typed(typed) => self
                .attributes(&typed.attrs)
                .and_then(|()| self.sized_type(&typed.ty)),
            syn::FnArg::Receiver(receiver) => match (self.generic("Self"), &receiver.kind) {
                (None, _) => self.error_at(receiver, "only a function of an `impl` has `self`"),
                (_, syn::ReceiverKind::Typed(_, ty)) => self.sized_type(ty),
                (Some((this, _)), _) => Ok(definition
                    .receiver()
                    .flatten()
                    .map_or(this, |kind| self.types.make(kind, &[this]))),
            },
        });
        let inputs: Vec<_> = inputs.collect();
        self.state.anonymous.clear();
        let output = definition
            .output
            .as_ref()
            .map_or(Ok(Ty::UNIT), |ty| self.sized_type(ty));
        let (inputs, output) = (inputs.into_iter().collect::<Check<Vec<_>>>()?, output?);
        let is_open = |&ty: &Ty| self.types.mentions(ty, |kind| kind == Kind::Unknown);
        let must_be_known = !(self.in_library() || definition.is_generic() || definition.is_opaque);
        if must_be_known && inputs.iter().chain([&output]).any(is_open) {
            return self.error(definition.span, "write the types of this signature in full");
        }
        Ok((inputs, output))
    }

    /// Takes the bounds of the current context for granted.
    pub(super) fn assume_bounds(&mut self) -> Check<()> {
        let context = self.state.context.clone();
        if let Owner::Trait(id) = context.owner {
            let count = self.traits[id].context.generics.len();
            let args = self.state.generics[1..count].to_vec();
            let name = TraitName::Block(id);
            self.assume(
                self.state.generics[0],
                Bound { name, args },
                Span::call_site(),
            )?;
        }
        context.predicates.iter().try_for_each(|(ty, bound)| {
            let ty = self.written_type(ty)?;
            self.assume_written(ty, bound)
        })
    }

    /// Takes `ty: bound` for granted.
    pub(super) fn assume_written(&mut self, ty: Ty, bound: &syn::TypeParamBound) -> Check<()> {
        let syn::TypeParamBound::Trait(syn::TraitBound {
            path, maybe: None, ..
        }) = bound
        else {
            return Ok(());
        };
        let (span, Some(last)) = (span_of(path), path.segments.last()) else {
            return Ok(());
        };
        if let syn::PathArguments::Parenthesized(it) = &last.arguments {
            let closure = self.closure_type(it.inputs.iter(), &it.output)?;
            let target = self.types.referent(ty);
            return self.unify(target, closure, span);
        }
        let Some(bound) = self.written_bound(path, ty)? else {
            return Ok(());
        };
        self.assume(ty, bound.clone(), span)?;
        if let syn::PathArguments::AngleBracketed(list) = &last.arguments {
            for argument in &list.args {
                if let syn::GenericArgument::AssocType(it) = argument {
                    let found = self.projection(ty, &name_of(&it.ident), None, span)?;
                    let wanted = self.written_type(&it.ty)?;
                    self.unify(found, wanted, span)?;
                }
            }
        }
        Ok(())
    }

    fn assume(&mut self, ty: Ty, bound: Bound, span: Span) -> Check<()> {
        self.state.bounds.push((ty, bound.clone()));
        let TraitName::Block(id) = bound.name else {
            return Ok(());
        };
        let generics = [&[ty], &bound.args[..]].concat();
        if generics
            .iter()
            .any(|&ty| self.types.mentions(ty, Kind::is_unknown))
        {
            self.pending.push(Pending::Implements(ty, bound));
        }
        let declaration = self.traits[id].clone();
        let inherited = self.deeper(span, |this| {
            this.within(&declaration.context, &generics, |this| {
                declaration
                    .supertraits
                    .iter()
                    .try_for_each(|it| this.assume_written(ty, it))?;
                Ok(std::mem::take(&mut this.state.bounds))
            })
        })?;
        if self.state.bounds.len() + inherited.len() > limits::TYPE_PARTS {
            return self.error(
                span,
                format!("these are more than {} bounds", limits::TYPE_PARTS),
            );
        }
        self.state.bounds.extend(inherited);
        Ok(())
    }

    /// The one bound of a type parameter whose trait has a member of this name.
    pub(super) fn bound_with(&self, ty: Ty, member: &str) -> Option<Bound> {
        let has_member = |bound: &Bound| match &bound.name {
            TraitName::Block(id) => self.traits[*id].members.contains_key(member),
            TraitName::Std(name) => name.eq_ignore_ascii_case(&member.replace('_', "")),
        };
        let mut bounds = Vec::from_iter(self.state.bounds.iter());
        bounds.retain(|(bounded, bound)| has_member(bound) && self.types.same(*bounded, ty));
        // `I::Item` is known by a parameter of its own, even where a bound says that it is `T`.
        let is_own = |it: &&(Ty, Bound)| self.types.parameter(it.0) == self.types.parameter(ty);
        if self.types.parameter(ty).is_none() || bounds.iter().any(is_own) {
            bounds.retain(is_own);
        }
        let mut bounds = bounds.into_iter();
        let mut first = bounds.next()?.1.clone();
        // With several, such as `Codec<u8> + Codec<u16>`, the arguments of the call decide.
        let agrees = |other: &Bound| {
            other
                .args
                .iter()
                .zip(&first.args)
                .all(|(&a, &b)| self.types.same(a, b))
        };
        if !bounds.all(|(_, other)| agrees(other)) {
            first.args.clear();
        }
        Some(first)
    }
}
