//! Picks attributes by their names.

use proc_macro2::TokenStream;
use quote::quote;

pub fn is_one_of(attribute: &syn::Attribute, names: &[&str]) -> bool {
    names.iter().any(|name| attribute.path().is_ident(name))
}

/// The attributes with one of some names, as outer ones.
pub fn only(attributes: &[syn::Attribute], names: &[&str]) -> TokenStream {
    let kept = attributes
        .iter()
        .filter(|it| is_one_of(it, names))
        .map(|it| &it.meta);
    quote!(#(#[#kept])*)
}
