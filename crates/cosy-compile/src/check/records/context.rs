//! Where a piece of syntax stands: its scope, its `impl` and its type parameters.

use std::rc::Rc;

use super::ids::{ImplId, ScopeId, TraitId};
use crate::check::spelling::name_of;
use crate::int::Int;
use crate::types::Ty;

/// What gives the names in a piece of code their meanings.
#[derive(Clone, Default)]
pub struct Context {
    /// The library has none.
    pub scope: Option<ScopeId>,
    pub owner: Owner,
    /// The type after `impl`.
    pub self_type: Option<Rc<syn::Type>>,
    /// In an `impl` or `trait`, the first is `Self`.
    pub generics: Rc<[Generic]>,
    pub predicates: Rc<[(syn::Type, syn::TypeParamBound)]>,
}

#[derive(Clone, Copy, Default)]
pub enum Owner {
    #[default]
    None,
    Impl(ImplId),
    Trait(TraitId),
}

#[derive(Clone, Default)]
pub struct Generic {
    /// That of an `impl Trait` is empty.
    pub name: String,
    /// The type of a const parameter.
    pub constant: Option<Ty>,
}

impl Context {
    /// The context inside an `impl` or `trait`.
    pub fn of_owner(&self, owner: Owner, generics: &syn::Generics) -> Context {
        let this = Generic {
            name: "Self".to_owned(),
            constant: None,
        };
        let context = Context {
            owner,
            generics: Rc::new([this]),
            ..self.clone()
        };
        context.with(0, generics)
    }

    /// This context with more type parameters: some without names, and then those that are written.
    pub fn with(&self, anonymous: usize, written: &syn::Generics) -> Context {
        let (mut generics, mut predicates) = (self.generics.to_vec(), self.predicates.to_vec());
        generics.extend(vec![Generic::default(); anonymous]);
        for parameter in &written.params {
            let (ident, constant) = match parameter {
                syn::GenericParam::Lifetime(_) => continue,
                syn::GenericParam::Const(it) => (&it.ident, Some(primitive(&it.ty))),
                syn::GenericParam::Type(syn::TypeParam { ident, bounds, .. }) => {
                    predicates.extend(
                        bounds
                            .iter()
                            .map(|bound| (syn::parse_quote!(#ident), bound.clone())),
                    );
                    (ident, None)
                }
            };
            generics.push(Generic {
                name: name_of(ident),
                constant,
            });
        }
        for predicate in written
            .where_clause
            .iter()
            .flat_map(|clause| &clause.predicates)
        {
            if let syn::WherePredicate::Type(it) = predicate {
                predicates.extend(
                    it.bounds
                        .iter()
                        .map(|bound| (it.bounded_ty.clone(), bound.clone())),
                );
            }
        }
        Context {
            generics: generics.into(),
            predicates: predicates.into(),
            ..self.clone()
        }
    }
}

/// The type of a const parameter.
fn primitive(written: &syn::Type) -> Ty {
    match quote::quote!(#written).to_string().as_str() {
        "bool" => Ty::BOOL,
        "char" => Ty::CHAR,
        name => Int::named(name).map_or(Ty::USIZE, Ty::int),
    }
}
