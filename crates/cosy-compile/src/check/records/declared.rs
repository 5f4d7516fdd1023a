//! A struct, enum or alias as it is written, and how far it has been resolved.

use std::cell::RefCell;

use proc_macro2::Span;

use super::context::{Context, Owner};
use crate::check::spelling::name_of;
use crate::types::{AdtId, Ty, Types};

pub struct Declared {
    /// That of a struct or enum has `Self` as its first type parameter.
    pub context: Context,
    pub item: syn::Item,
    pub span: Span,
    /// An alias has none.
    pub id: Option<AdtId>,
    pub progress: RefCell<Progress>,
}

#[derive(Clone)]
pub enum Progress {
    New,
    Open,
    Failed(Vec<syn::Error>),
    Done(Projections),
}

/// The likes of `I::Item` in the fields of a type. Each is a further type argument of it.
pub type Projections = Vec<(Ty, String)>;

impl Declared {
    pub fn new(
        types: &mut Types,
        context: &Context,
        item: syn::Item,
        ident: &syn::Ident,
    ) -> Declared {
        let (name, generics) = (name_of(ident), generics_of(&item));
        let known = AdtId::known(&name).filter(|_| context.scope.is_none());
        let (context, id) = match item {
            syn::Item::Type(_) => (context.with(0, &generics), None),
            _ => (
                context.of_owner(Owner::None, &generics),
                Some(known.unwrap_or_else(|| types.declare(name))),
            ),
        };
        Declared {
            context,
            item,
            span: ident.span(),
            id,
            progress: RefCell::new(Progress::New),
        }
    }
}

pub fn generics_of(item: &syn::Item) -> syn::Generics {
    match item {
        syn::Item::Struct(it) => it.generics.clone(),
        syn::Item::Enum(it) => it.generics.clone(),
        syn::Item::Type(it) => it.generics.clone(),
        _ => syn::Generics::default(),
    }
}
