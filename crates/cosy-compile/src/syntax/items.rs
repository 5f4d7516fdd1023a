//! Reads the parts of items: their names, parameters and attributes.

use syn::{Attribute, Token};

/// Whether it is `#[cosy::shared]`, under any name of the crate.
pub fn is_shared_attribute(attribute: &Attribute) -> bool {
    attribute
        .path()
        .segments
        .last()
        .is_some_and(|last| last.ident == "shared")
}

/// The head of an item that has a name.
pub struct Declared<'a> {
    pub attributes: &'a [Attribute],
    pub vis: &'a syn::Visibility,
    pub name: &'a syn::Ident,
}

pub fn declared(item: &syn::Item) -> Option<Declared<'_>> {
    let (attributes, vis, name) = match item {
        syn::Item::Const(it) => (&it.attrs, &it.vis, &it.ident),
        syn::Item::Enum(it) => (&it.attrs, &it.vis, &it.ident),
        syn::Item::Fn(it) => (&it.attrs, &it.vis, &it.sig.ident),
        syn::Item::Mod(it) => (&it.attrs, &it.vis, &it.ident),
        syn::Item::Static(it) => (&it.attrs, &it.vis, &it.ident),
        syn::Item::Struct(it) => (&it.attrs, &it.vis, &it.ident),
        syn::Item::Trait(it) => (&it.attrs, &it.vis, &it.ident),
        syn::Item::Type(it) => (&it.attrs, &it.vis, &it.ident),
        _ => return None,
    };
    Some(Declared {
        attributes,
        vis,
        name,
    })
}

pub fn parameters(signature: &syn::Signature) -> impl Iterator<Item = &syn::PatType> {
    signature.inputs.iter().filter_map(|input| match input {
        syn::FnArg::Typed(typed) => Some(typed),
        syn::FnArg::Receiver(_) => None,
    })
}

/// The `mut` and the target of a type that is written as a reference.
pub fn referent(ty: &syn::Type) -> Option<(Option<Token![mut]>, &syn::Type)> {
    match ty {
        syn::Type::Group(it) => referent(&it.elem),
        syn::Type::Paren(it) => referent(&it.elem),
        syn::Type::Reference(it) => Some((it.mutability, &it.elem)),
        _ => None,
    }
}

pub fn attributes(item: &mut syn::Item) -> Option<&mut Vec<syn::Attribute>> {
    Some(match item {
        syn::Item::Const(item) => &mut item.attrs,
        syn::Item::Enum(item) => &mut item.attrs,
        syn::Item::ExternCrate(item) => &mut item.attrs,
        syn::Item::Fn(item) => &mut item.attrs,
        syn::Item::ForeignMod(item) => &mut item.attrs,
        syn::Item::Impl(item) => &mut item.attrs,
        syn::Item::Macro(item) => &mut item.attrs,
        syn::Item::Mod(item) => &mut item.attrs,
        syn::Item::Static(item) => &mut item.attrs,
        syn::Item::Struct(item) => &mut item.attrs,
        syn::Item::Trait(item) => &mut item.attrs,
        syn::Item::Type(item) => &mut item.attrs,
        syn::Item::Union(item) => &mut item.attrs,
        syn::Item::Use(item) => &mut item.attrs,
        _ => return None,
    })
}

/// Whether a struct with these attributes has `#[repr(C)]`, and is not `packed`.
pub fn has_c_layout(attributes: &[syn::Attribute]) -> bool {
    let has = |name: &str| {
        let reprs = attributes.iter().filter(|it| it.path().is_ident("repr"));
        let lists = reprs.filter_map(|it| it.meta.require_list().ok());
        (lists.flat_map(|list| list.tokens.clone())).any(|word| word.to_string() == name)
    };
    has("C") && !has("packed")
}
