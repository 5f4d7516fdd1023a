//! The expression that gives a function's `Program`.

use cosy_isa::Program;
use proc_macro2::{Literal, TokenStream};
use quote::{quote, quote_spanned};

use super::expansion::Expansion;
use crate::block::Item;
use crate::emit::Hints;
use crate::native;

impl Expansion<'_> {
    /// The program for the edition in which the function is written.
    pub(super) fn program(&self, written: &syn::ItemFn, item: &Item) -> TokenStream {
        let cosy = self.cosy;
        let file = quote_spanned!(written.sig.ident.span()=> ::core::file!());
        let compiled = |compiled: &syn::Result<(Program, Hints)>| {
            let (program, hints) = match compiled {
                Ok(compiled) => compiled,
                Err(error) => {
                    let message = error.to_string();
                    return quote_spanned!(error.span()=> ::core::panic!("{}", #message));
                }
            };
            let (bytes, slices) = (Literal::byte_string(&program.to_bytes()), hints.slices);
            let code = (self.lex)(&format!("{{{}}}", native::write(program, hints)));
            quote!({
                mod native {
                    use #cosy::__private::compiled::*;
                    pub(super) const CODE: Code = #code;
                }
                #cosy::Program::from_static(#bytes, #file, native::CODE, #slices)
            })
        };
        let missing =
            || quote!(#cosy::Program::from_static(b"", #file, |run, _, _| run.cpu().lost(), 0));
        let current = item.program.as_ref().map_or_else(missing, compiled);
        let Some(old) = item.old_program.as_ref().map(compiled) else {
            return current;
        };
        // `expr` matches `_` only in a macro whose tokens are of edition 2024 or later.
        let test = quote_spanned!(written.sig.fn_token.span=> {
            macro_rules! is_since_2024 {
                ($value:expr) => { true };
                (_) => { false };
            }
            is_since_2024!(_)
        });
        quote!({
            #[allow(edition_2024_expr_fragment_specifier, unused_macro_rules)]
            const IS_SINCE_2024: bool = #test;
            if IS_SINCE_2024 { #current } else { #old }
        })
    }
}
