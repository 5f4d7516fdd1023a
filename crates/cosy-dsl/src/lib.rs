//! The `cosy!` macro. Applications depend on `cosy-uring`, which exports and documents it.

#![deny(missing_docs)]

use proc_macro::TokenStream;

/// The code that this macro writes needs the crate `cosy-uring` under its own name, `cosy`.
#[proc_macro]
pub fn cosy(input: TokenStream) -> TokenStream {
    cosy_compile::expand(input.into()).into()
}
