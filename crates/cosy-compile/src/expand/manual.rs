//! Moves the documentation of an item to the `use` that gives it its name outside the block.
//!
//! rustdoc resolves a link in the module where the text stands, which must not be a hidden one.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{AttrStyle, Attribute, Meta, parse_quote};

fn is_text(attribute: &Attribute) -> bool {
    matches!(attribute.style, AttrStyle::Outer)
        && matches!(&attribute.meta, Meta::NameValue(it) if it.path.is_ident("doc"))
}

/// Hides the text from rustdoc. The lints and editors still have it.
pub fn withhold(attributes: &mut Vec<Attribute>) {
    let mut has_text = false;
    for attribute in attributes.iter_mut().filter(|it| is_text(it)) {
        let text = &attribute.meta;
        (*attribute, has_text) = (parse_quote!(#[cfg_attr(not(doc), #text)]), true);
    }
    attributes.extend(has_text.then(|| parse_quote!(#[cfg_attr(doc, doc = "")])));
}

/// The text, for rustdoc alone.
pub fn text(attributes: &[Attribute]) -> TokenStream {
    let lines = attributes
        .iter()
        .filter(|it| is_text(it))
        .map(|it| &it.meta);
    quote!(#(#[cfg_attr(doc, #lines)])*)
}
