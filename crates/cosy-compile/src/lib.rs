//! The compiler behind the `cosy!` macro.
//!
//! | Phase | Module | Makes |
//! |---|---|---|
//! | parse | `syntax` | `syn`'s tree |
//! | link | `share` | the shared code that the block uses, as modules beside its items |
//! | check | `check`, with `std` as written in `library/` | the typed tree of `hir` |
//! | lower | `lower` | an `ir::Module` for each function that can be run |
//! | optimise, emit | `optimise`, `emit` | a [`Program`](cosy_isa::Program) |
//! | write | `native` | the same program as Rust |
//! | expand | `expand` | the Rust code that holds and calls the programs |

#![deny(missing_docs)]

mod block;
mod boundary;
mod check;
mod derive;
mod emit;
mod expand;
mod helpers;
mod hir;
mod int;
mod ir;
mod libc_constants;
mod library;
mod limits;
mod lower;
mod native;
mod nesting;
mod optimise;
mod share;
mod syntax;
mod target;
mod text;
mod types;
mod unicode;

use proc_macro2::{Span, TokenStream, TokenTree};

pub use emit::Options;
use expand::Expansion;
use share::{Links, Progress};
pub use target::Target;
pub use text::{Errors, compile};

/// Expands a call of `cosy!`. What is wrong with it becomes calls of `compile_error!`.
///
/// The first token is the path of the crate `cosy-uring`, which a user may have renamed.
/// `lex` turns text into tokens. proc-macro2 would first do that itself, which is slow.
pub fn expand(input: TokenStream, target: Target, lex: fn(&str) -> TokenStream) -> TokenStream {
    let mut tokens = input.into_iter();
    let cosy: TokenStream = tokens.next().into_iter().collect();
    let tokens: TokenStream = tokens.collect();
    let input = match syntax::parse(tokens.clone()) {
        Ok(input) => input,
        Err(error) => return expand::errors(&[error]),
    };
    if let Some(links) = share::links(&tokens) {
        let calls = or_errors(link(&cosy, &tokens, &links, &[], target, lex));
        return expand::around(&cosy, &input, &calls);
    }
    let (cosy, input, block) = (&cosy, &input, &block::compile(&input, &[], target));
    Expansion {
        cosy,
        input,
        block,
        links: None,
        lex,
    }
    .whole()
}

/// Expands `#[shared]`, with the arguments of that attribute, on an item.
pub fn share(arguments: TokenStream, item: TokenStream) -> TokenStream {
    share::define::define(arguments, item.clone())
        .unwrap_or_else(|error| TokenStream::from_iter([error.into_compile_error(), item]))
}

/// Goes on with a block or a shared item, when the macros that its expansion called have answered.
pub fn resume(input: TokenStream, target: Target, lex: fn(&str) -> TokenStream) -> TokenStream {
    use TokenTree::{Group, Ident};
    or_errors(match &Vec::from_iter(input)[..] {
        [Ident(_), Group(cosy), Ident(id), Group(item), answers @ ..] => {
            share::define::resume(&cosy.stream(), id, &item.stream(), answers)
        }
        [Ident(_), Group(cosy), Group(block), answers @ ..]
            if let Some(links) = share::links(&block.stream()) =>
        {
            link(
                &cosy.stream(),
                &block.stream(),
                &links,
                answers,
                target,
                lex,
            )
        }
        _ => Err(syn::Error::new(
            Span::call_site(),
            "only cosy's macros call this one",
        )),
    })
}

/// Expands the derive that lets a struct or enum go into a run and come out of it.
pub fn derive_cross(item: TokenStream) -> TokenStream {
    or_errors(syn::parse2(item).map(|item| derive::cross(&item)))
}

/// Asks for the shared code that a block still lacks, or else compiles the block.
fn link(
    cosy: &TokenStream,
    tokens: &TokenStream,
    links: &Links,
    answers: &[TokenTree],
    target: Target,
    lex: expand::Lex,
) -> syn::Result<TokenStream> {
    let linked = match share::import(cosy, tokens, links, answers)? {
        Progress::Asks(calls) => return Ok(calls),
        Progress::Has(linked) => linked,
    };
    let mut block = block::compile(&syntax::parse(linked.tokens)?, &linked.units, target);
    // The checker's errors would follow from these.
    if !linked.errors.is_empty() {
        block.errors = linked.errors;
    }
    let (input, block) = (&syntax::parse(tokens.clone())?, &block);
    Ok(Expansion {
        cosy,
        input,
        block,
        links: Some(links),
        lex,
    }
    .items())
}

fn or_errors(expansion: syn::Result<TokenStream>) -> TokenStream {
    expansion.unwrap_or_else(syn::Error::into_compile_error)
}
