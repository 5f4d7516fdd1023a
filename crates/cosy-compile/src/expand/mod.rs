//! Writes the Rust code for a block.
//!
//! The block as it was written goes into a hidden module, which sees the prelude and nothing else,
//! just as the checker does. There rustc checks it, and from there its types and constants are
//! imported. Each function that can be run gets a wrapper that packs its arguments into a `Compound`.
//!
//! A block that uses shared code is expanded one module further down; see [`around`].

mod attributes;
mod copy;
mod expansion;
mod exports;
mod manual;
mod program;
mod visibility;
mod wrapper;

use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use crate::helpers::Mentions;
use crate::syntax::Input;
pub use expansion::{Expansion, Lex};
use exports::Export;

/// Errors alone, in a form that suits both an item and an expression.
pub fn errors(errors: &[syn::Error]) -> TokenStream {
    errors.iter().map(syn::Error::to_compile_error).collect()
}

impl Expansion<'_> {
    /// What stands for a block that uses no shared code.
    pub fn whole(&self) -> TokenStream {
        let items = self.items();
        match (
            self.input.is_expression,
            &self.input.items[..],
            &self.block.items[..],
        ) {
            (true, [syn::Item::Fn(function)], [item]) if item.boundary.is_some() => {
                wrapper::call(self.cosy, &function.sig, &items)
            }
            (true, ..) => quote!({ #items ::core::unreachable!() }),
            (false, ..) => items,
        }
    }

    /// The errors, the hidden module, the imports from it and the wrappers.
    pub fn items(&self) -> TokenStream {
        let module = exports::module_name(&self.input.items);
        let (mut aliases, mut outside) = (TokenStream::new(), TokenStream::new());
        let mut is_named = false;
        for (written, item) in self.input.items.iter().zip(&self.block.items) {
            match (written, &item.boundary) {
                (syn::Item::Fn(function), Some(boundary)) => {
                    let program = self.program(function, item);
                    let wrapper = self.wrapper(&module, function, boundary, &program);
                    outside.extend(wrapper.function);
                    is_named |= !wrapper.aliases.is_empty();
                    aliases.extend(wrapper.aliases);
                }
                (syn::Item::Fn(_), None) => {}
                (syn::Item::Const(_), _) if !item.is_sound_constant => {}
                _ => {
                    for export in Export::all_of(written) {
                        outside.extend(export.import(&module, self.depth()));
                        is_named = true;
                    }
                }
            }
        }
        let (errors, copy) = (
            errors(&self.block.errors),
            self.copy(&module, is_named, &aliases),
        );
        quote!(#errors #copy #outside)
    }

    /// How many modules lie between the block as written and its [`items`](Self::items).
    fn depth(&self) -> usize {
        self.links.is_some().into()
    }
}

/// What stands for a block that uses shared code: a module in which `calls` lead to its
/// [`items`](Expansion::items), and imports of those.
///
/// No call may wait beside the block, since rustc could then not say which names that module lacks.
/// So the imports are written before the block is checked.
pub fn around(cosy: &TokenStream, input: &Input, calls: &TokenStream) -> TokenStream {
    let module = format_ident!("{}_linked", exports::module_name(&input.items));
    let mentions = Mentions::of(&input.items);
    let is_helper = |item: &&syn::Item| matches!(item, syn::Item::Fn(it) if mentions.is_helper(it));
    let exports = input
        .items
        .iter()
        .filter(|item| !is_helper(item))
        .flat_map(Export::all_of);
    let imports: TokenStream = exports.map(|export| export.import(&module, 0)).collect();
    let items = quote!(mod #module { #calls } #imports);
    match (input.is_expression, &input.items[..]) {
        (true, [syn::Item::Fn(function)]) => wrapper::call(cosy, &function.sig, &items),
        _ if imports.is_empty() => quote!(const _: () = { #items };),
        _ => items,
    }
}
