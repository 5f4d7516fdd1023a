//! What the parts of an expansion are written from.

use proc_macro2::TokenStream;

use crate::block::Block;
use crate::share::Links;
use crate::syntax::Input;

pub type Lex = fn(&str) -> TokenStream;

/// A compiled block, and where its code goes.
pub struct Expansion<'a> {
    /// The path of the crate `cosy-uring`.
    pub cosy: &'a TokenStream,
    pub input: &'a Input,
    pub block: &'a Block,
    /// The paths to shared code, if it has any.
    pub links: Option<&'a Links>,
    pub lex: Lex,
}
