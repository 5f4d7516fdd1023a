//! The compiler behind the `cosy!` macro.
//!
//! | Phase | Module | Makes |
//! |---|---|---|
//! | parse | `syntax` | `syn`'s tree |
//! | link | `share` | the shared code that the block uses, as modules beside its items |
//! | check | `check`, with `std` as written in `library/` | the typed tree of `hir` |
//! | lower | `lower` | an `ir::Module` for each function that can be run |
//! | optimise, emit | `optimise`, `emit` | a [`Program`] |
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
mod library;
mod limits;
mod lower;
mod native;
mod nesting;
mod optimise;
mod share;
mod syntax;
mod target;
mod types;
mod unicode;

use std::{fmt, panic, thread};

use cosy_isa::Program;
use proc_macro2::{Span, TokenStream, TokenTree};

pub use emit::Options;
use expand::Expansion;
use share::{Links, Progress};
pub use target::Target;

/// The stack of a main thread, on which rustc runs macros. The limits are set to fit it.
const STACK_BYTES: usize = 8 << 20;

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

/// Compiles the text between the brackets of a `cosy!`, and gives a program for each function that
/// is not a helper.
///
/// Borrows, mutability and the exhaustiveness of patterns are rustc's to check, so the programs
/// mean what the text does only if it is valid Rust. It can use no shared code.
///
/// # Errors
/// If the text is not in the language, or exceeds a limit.
pub fn compile(source: &str, options: Options) -> Result<Vec<Program>, Errors> {
    let work = || {
        let input = source
            .parse()
            .map_err(syn::Error::from)
            .and_then(syntax::parse);
        let mut input = input.map_err(|error| Errors::of([error]))?;
        input.optimize &= options.optimise;
        let block = block::compile(&input, &[], Target::Builder);
        match block.errors.is_empty() {
            true => Ok(block
                .items
                .into_iter()
                .filter_map(|item| Some(item.program?.ok()?.0))
                .collect()),
            false => Err(Errors::of(block.errors)),
        }
    };
    // A thread of its own has enough stack, and frees the source map that proc-macro2 keeps.
    thread::scope(|scope| {
        match thread::Builder::new()
            .stack_size(STACK_BYTES)
            .spawn_scoped(scope, work)
        {
            Ok(thread) => thread
                .join()
                .unwrap_or_else(|payload| panic::resume_unwind(payload)),
            Err(_) => work(),
        }
    })
}

/// Why a text was refused. It displays as a line `LINE:COLUMN: MESSAGE` for each error.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Errors(Vec<String>);

impl Errors {
    fn of(errors: impl IntoIterator<Item = syn::Error>) -> Errors {
        let lines = errors.into_iter().flatten().map(|error| {
            let start = error.span().start();
            format!("{}:{}: {error}", start.line, start.column + 1)
        });
        Errors(lines.collect())
    }
}

impl fmt::Display for Errors {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.join("\n"))
    }
}

impl std::error::Error for Errors {}
