//! Asks rustc what a macro cannot see, by way of macros that call one another.
//!
//! Each question is a module with a macro `answer`. That adds its answer to its input, and calls the
//! macro whose path heads the input. The last is `resume!`, which comes back to the compiler.

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{format_ident, quote, quote_spanned};

/// How many macros may call one another, within rustc's default `recursion_limit` of 128.
pub const LIMIT: usize = 110;

/// The lints that the code for questions and answers has to be spared.
pub fn allowed() -> TokenStream {
    quote!(#[allow(unused_imports, dead_code, non_camel_case_types, unreachable_pub, hidden_glob_reexports, clippy::all, clippy::pedantic, clippy::nursery)])
}

/// Questions that are asked together.
pub struct Chain<'a> {
    cosy: &'a TokenStream,
    /// Begins the names of its modules.
    name: String,
    modules: TokenStream,
    macros: Vec<TokenStream>,
}

impl<'a> Chain<'a> {
    pub fn new(cosy: &'a TokenStream, name: &str) -> Self {
        Chain {
            cosy,
            name: name.to_owned(),
            modules: TokenStream::new(),
            macros: Vec::new(),
        }
    }

    fn ask(&mut self, items: &TokenStream) {
        let (module, allowed) = (
            format_ident!("__cosy_{}{}", self.name, self.macros.len()),
            allowed(),
        );
        self.modules.extend(quote!(#allowed mod #module { #items }));
        self.macros.push(quote!(#module::answer));
    }

    /// The item that answers `yes` or `no`.
    fn says(&self, word: &str) -> TokenStream {
        let (cosy, word) = (self.cosy, format_ident!("{word}"));
        quote!(pub(super) use #cosy::__private::answers::#word as answer;)
    }

    /// Whether a predicate of `#[cfg]` holds.
    pub fn ask_cfg(&mut self, predicate: &TokenStream) {
        let (yes, no) = (self.says("yes"), self.says("no"));
        self.ask(&quote!(#[cfg(#predicate)] #yes #[cfg(not(#predicate))] #no));
    }

    /// Whether a token is of edition 2024 or later, where `expr` matches `_`.
    pub fn ask_edition(&mut self, span: Span) {
        let (yes, no) = (self.says("yes"), self.says("no"));
        let rules = quote_spanned!(span=> ($value:expr) => { #yes }; (_) => { #no };);
        self.ask(&quote! {
            #[allow(edition_2024_expr_fragment_specifier, unused_macro_rules)]
            macro_rules! is_since_2024 { #rules }
            is_since_2024!(_);
        });
    }

    /// What the macro `name` of a module says, or else `no`. The path is for two modules down.
    ///
    /// The struct lets the import succeed if there is no such macro, and then the glob gives one.
    /// rustc calls that choice ambiguous, unless it is reached through another glob.
    pub fn ask_module(&mut self, module: &TokenStream, name: &Ident) {
        let cosy = self.cosy;
        self.ask(&quote! {
            mod look {
                pub(in super::super) use #module::*;
                pub struct #name {}
            }
            mod choose {
                pub use #cosy::__private::answers::otherwise::*;
                pub(in super::super) use super::look::#name as answer;
            }
            pub(super) use self::choose::*;
        });
    }

    /// What an exported macro says, which may not be defined yet.
    ///
    /// rustc refuses the plain path to a macro that a macro of the same crate has exported. It also
    /// waits for a name only in a module that has a call to expand.
    pub fn ask_export(&mut self, root: &TokenTree, name: &Ident) {
        self.ask(
            &quote!(pub(super) use #root::*; self::#name!(); pub(super) use self::#name as answer;),
        );
    }

    /// The code that ends in `resume!` of `state` and the answers. It is items, or a block's content.
    pub fn finish(self, state: &TokenStream) -> TokenStream {
        let (cosy, modules) = (self.cosy, self.modules);
        let mut macros = self
            .macros
            .into_iter()
            .chain([quote!(#cosy::__private::resume)]);
        let first = macros.next();
        quote!(#modules #first! { #([#macros])* #state })
    }
}

/// The rules of a macro that gives an answer.
pub fn rules(answer: &TokenStream) -> TokenStream {
    quote!(([$($next:tt)*] $($rest:tt)*) => { $($next)*! { $($rest)* (#answer) } };)
}

/// The content of a group.
pub fn inside(token: &TokenTree) -> Vec<TokenTree> {
    match token {
        TokenTree::Group(group) => Vec::from_iter(group.stream()),
        _ => Vec::new(),
    }
}

pub fn is_yes(answer: &TokenTree) -> bool {
    matches!(&inside(answer)[..], [TokenTree::Ident(word)] if word == "yes")
}
