//! The hidden module, which has the block as plain Rust.

use proc_macro2::{Delimiter, Ident, Literal, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::visit_mut::VisitMut;

use super::attributes::only;
use super::expansion::Expansion;
use super::{manual, visibility};
use crate::boundary::TypePath;
use crate::{derive, syntax};

impl Expansion<'_> {
    /// The module, which `is_named` if the code outside needs something of it.
    ///
    /// After an error only editors get all of it, so that nothing is reported twice.
    pub(super) fn copy(&self, name: &Ident, is_named: bool, aliases: &TokenStream) -> TokenStream {
        let items = self.input.items.iter().enumerate();
        let items = items.map(|(index, item)| match item {
            syn::Item::Fn(function) => self.function(index, function),
            _ => self.moved(item).into_token_stream(),
        });
        let module = self.module(name, quote!(#(#items)* #aliases));
        match (self.block.errors.is_empty(), is_named) {
            (true, true) => module,
            (true, false) => quote!(const _: () = { #module };),
            (false, _) => {
                let outline = is_named.then(|| {
                    let outline = self.outline();
                    let outline = self.module(name, quote!(#outline #aliases));
                    quote!(#[allow(unused)] #outline)
                });
                quote! {
                    #[allow(unexpected_cfgs)]
                    const _: () = { #[cfg(rust_analyzer)] #module };
                    #outline
                }
            }
        }
    }

    fn module(&self, name: &Ident, mut items: TokenStream) -> TokenStream {
        if let Some(links) = self.links {
            items = links.moved_down(items, self.depth() + 1);
        }
        // The macro runs on the machine that builds, whose constants may not be the target's.
        let cosy = self.cosy;
        let assumed = self.block.checked.assumed.iter().map(|(name, value)| {
            let (name, value) = (format_ident!("{name}"), Literal::i64_unsuffixed(*value));
            quote!(::core::assert!(#cosy::prelude::libc::#name == #value, "cosy! cannot cross-compile to a target with other open flags or errno values");)
        });
        quote! {
            #[allow(dead_code, unreachable_pub, clippy::redundant_pub_crate)]
            mod #name {
                #[allow(unused_imports, clippy::wildcard_imports)]
                use #cosy::prelude::*;
                const _: () = { #(#assumed)* };
                #items
            }
        }
    }

    /// A function of the block itself, whose other attributes are for its wrapper.
    fn function(&self, index: usize, function: &syn::ItemFn) -> TokenStream {
        let syn::ItemFn {
            attrs, sig, block, ..
        } = function;
        let attributes = only(attrs, &["cfg", "allow", "expect", "warn", "deny", "forbid"]);
        let is_outer = |it: &syn::Attribute| matches!(it.style, syn::AttrStyle::Outer);
        match self.input.last_tokens.get(index) {
            // Handing the braces back whole is far quicker than printing the tree.
            Some(Some(TokenTree::Group(body)))
                if body.delimiter() == Delimiter::Brace && attrs.iter().all(is_outer) =>
            {
                quote!(#attributes #sig #body)
            }
            _ => quote!(#attributes #sig #block),
        }
    }

    fn moved(&self, item: &syn::Item) -> syn::Item {
        let mut item = item.clone();
        visibility::move_item(&mut item, 0, self.depth() + 1);
        syntax::attributes(&mut item)
            .into_iter()
            .for_each(manual::withhold);
        self.derive(&mut item, &mut Vec::new());
        item
    }

    /// Derives `Cross` for the types that go into a run or come out of one, and for those that may be shared.
    fn derive(&self, item: &mut syn::Item, path: &mut TypePath) {
        use syn::ext::IdentExt;
        match item {
            syn::Item::Struct(syn::ItemStruct { attrs, ident, .. })
            | syn::Item::Enum(syn::ItemEnum { attrs, ident, .. }) => {
                let path = [&path[..], &[ident.unraw().to_string()]].concat();
                let mut boundaries = self.block.items.iter().flat_map(|it| &it.boundary);
                if syntax::has_c_layout(attrs)
                    || boundaries.any(|boundary| boundary.user_types.contains(&path))
                {
                    attrs.extend(derive::attributes(self.cosy));
                }
            }
            syn::Item::Mod(syn::ItemMod {
                ident,
                content: Some((_, items)),
                ..
            }) => {
                path.push(ident.unraw().to_string());
                items.iter_mut().for_each(|item| self.derive(item, path));
                path.pop();
            }
            _ => {}
        }
    }

    /// What the code outside can use of a block that has errors, without the bodies.
    fn outline(&self) -> TokenStream {
        let items = &self.input.items;
        let has_callers = items
            .iter()
            .any(|it| !matches!(it, syn::Item::Fn(_) | syn::Item::Const(_)));
        let kept = items
            .iter()
            .zip(&self.block.items)
            .filter(|(written, item)| match written {
                syn::Item::Fn(function) => has_callers || function.sig.constness.is_some(),
                syn::Item::Const(_) => item.is_sound_constant,
                _ => true,
            });
        let hollowed = kept.map(|(written, _)| {
            let mut item = self.moved(written);
            Hollow.visit_item_mut(&mut item);
            item.into_token_stream()
        });
        hollowed.collect()
    }
}

/// Empties the functions whose bodies no other item depends on.
struct Hollow;

impl Hollow {
    fn empty(signature: &syn::Signature, body: &mut syn::Block) {
        let is_opaque = signature
            .output
            .to_token_stream()
            .to_string()
            .contains("impl ");
        if signature.constness.is_none() && !is_opaque {
            *body = syn::parse_quote!({ ::core::unreachable!() });
        }
    }
}

impl VisitMut for Hollow {
    fn visit_item_fn_mut(&mut self, function: &mut syn::ItemFn) {
        Hollow::empty(&function.sig, &mut function.block);
    }

    fn visit_impl_item_fn_mut(&mut self, function: &mut syn::ImplItemFn) {
        Hollow::empty(&function.sig, &mut function.block);
    }

    fn visit_trait_item_fn_mut(&mut self, function: &mut syn::TraitItemFn) {
        if let Some(body) = &mut function.default {
            Hollow::empty(&function.sig, body);
        }
    }
}
