//! Code that blocks share with one another and with plain Rust.
//!
//! A macro sees only its own tokens, so `#[shared]` puts a module or constant, called a **unit**,
//! into macros that a block calls:
//!
//! 1. Beside each item of the unit is a small macro of the same name, which says what item of which
//!    unit that is. So wherever a path leads to the item, it also leads to the macro.
//! 2. The unit asks those macros about the paths that leave it, and points each at the unit that it
//!    leads to. It then exports a macro with its tokens. The small macros wait for nothing, so units
//!    can use one another in a circle.
//! 3. A block asks about its paths too, and calls the macros of the units that it reaches, each once.
//!    The checker gets them as modules beside the block's items.
//!
//! rustc can only say that a module lacks a macro when the module has no call left to expand. So the
//! calls are made in hidden modules.

mod chain;
mod conditions;
pub mod define;
pub mod imports;
mod links;
mod paths;
mod tokens;

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::quote;
use syn::{Error, Result};

use chain::Chain;
pub use links::Links;
use links::UnitName;
use paths::{Code, Outside};

/// A shared item that a block reaches.
pub struct Unit {
    pub is_since_2024: bool,
    /// The module that holds it.
    pub module: syn::Item,
}

/// What the macro that carries a unit answers.
struct Carried {
    id: Ident,
    is_since_2024: bool,
    needs: Vec<UnitName>,
    module: TokenStream,
}

/// How far a block is with what it imports.
pub enum Progress {
    /// The code that calls more macros.
    Asks(TokenStream),
    Has(Linked),
}

/// A block as the checker takes it.
pub struct Linked {
    /// The block, with its paths pointing at the units.
    pub tokens: TokenStream,
    pub units: Vec<Unit>,
    /// One for each path that leads to nothing shared.
    pub errors: Vec<Error>,
}

/// The paths that lead out of a block, if it has any.
pub fn links(block: &TokenStream) -> Option<Links> {
    // Printing is rustc's work, and so far quicker than a walk over the tokens.
    let links = may_leave(&block.to_string()).then(|| Links::of(Code::of_block(block.clone())));
    links.filter(|links| !links.is_empty())
}

/// Whether a text may have a `use` item, or a path that begins with a keyword.
fn may_leave(text: &str) -> bool {
    let imports = text.match_indices("use").any(|(at, _)| {
        let before = text[..at].trim_end();
        before.is_empty()
            || before.ends_with(['{', '}', ';', ']', ')', '/'])
            || before.ends_with("pub")
            || text[before.len()..at].contains('\n')
    });
    let starts_path = |word: &str| {
        let mut found = text.match_indices(word);
        found.any(|(at, _)| text[at + word.len()..].trim_start().starts_with("::"))
    };
    imports || ["crate", "self", "super"].into_iter().any(starts_path)
}

/// Takes the next step for a block, in a module of its own.
///
/// `answers` has one for each question of the links, and then the units, or nothing at first.
pub fn import(
    cosy: &TokenStream,
    block: &TokenStream,
    links: &Links,
    answers: &[TokenTree],
) -> Result<Progress> {
    let state = quote!(block (#cosy) (#block) #(#answers)*);
    let Some((found, units)) = answers.split_at_checked(links.question_count()) else {
        limit(links.question_count())?;
        let mut chain = Chain::new(cosy, "link");
        let (scope, chain) = (links.ask(&mut chain), chain.finish(&state));
        return Ok(Progress::Asks(quote!(#scope #chain)));
    };
    let resolved = links.resolve(found);
    let units: Vec<_> = units.iter().filter_map(carried).collect();
    let mut chain = Chain::new(cosy, &format!("unit{}_", units.len()));
    let mut known: Vec<_> = units.iter().map(|unit| &unit.id).collect();
    for needed in resolved
        .units
        .iter()
        .chain(units.iter().flat_map(|unit| &unit.needs))
    {
        if !known.contains(&&needed.id) {
            known.push(&needed.id);
            chain.ask_export(&needed.root, &needed.id);
        }
    }
    // A unit takes a call, and at worst a round with a call of `resume!`.
    limit(found.len() + 2 * known.len())?;
    if known.len() > units.len() {
        return Ok(Progress::Asks(chain.finish(&state)));
    }
    let unit = |it: Carried| {
        Ok(Unit {
            is_since_2024: it.is_since_2024,
            module: syn::parse2(it.module)?,
        })
    };
    Ok(Progress::Has(Linked {
        tokens: resolved.tokens,
        units: units.into_iter().map(unit).collect::<Result<_>>()?,
        errors: resolved.unshared.iter().map(refusal).collect(),
    }))
}

/// An error of the checker, without the modules to which paths were pointed.
pub fn as_written(error: Error) -> Error {
    const START: &str = "crate::__cosy_";
    let mut message = error.to_string();
    if !message.contains(START) {
        return error;
    }
    while let Some((before, rest)) = message.split_once(START) {
        message = [before, rest.split_once("::").map_or(rest, |it| it.1)].concat();
    }
    Error::new(error.span(), message)
}

fn carried(answer: &TokenTree) -> Option<Carried> {
    let [
        TokenTree::Ident(id),
        edition,
        needs,
        TokenTree::Group(module),
    ] = &chain::inside(answer)[..]
    else {
        return None;
    };
    let name = |need: &TokenTree| match &chain::inside(need)[..] {
        [root, TokenTree::Ident(id)] => Some(UnitName {
            root: root.clone(),
            id: id.clone(),
        }),
        _ => None,
    };
    Some(Carried {
        id: id.clone(),
        is_since_2024: chain::is_yes(edition),
        needs: chain::inside(needs).iter().filter_map(name).collect(),
        module: module.stream(),
    })
}

fn limit(calls: usize) -> Result<()> {
    let limit = chain::LIMIT;
    let message = format!(
        "a block has at most {limit} names from outside, and each shared module or constant that it reaches counts as two more; import modules in place of their items, and put constants in a module"
    );
    (calls <= limit)
        .then_some(())
        .ok_or_else(|| Error::new(Span::call_site(), message))
}

fn refusal(path: &Outside) -> Error {
    match path.segments.last() {
        Some(name) => Error::new(
            name.span(),
            format!(
                "`{name}` is not shared; put `#[cosy::shared]` on it if it is a constant or a module, or else move it into a module that has that mark"
            ),
        ),
        None => Error::new(
            path.span,
            "a block sees only what is shared; name the items to use, and put `#[cosy::shared]` on their module",
        ),
    }
}
