//! The `cosy!` macro. Applications depend on `cosy-uring`, which exports and documents it.

#![deny(missing_docs)]

use proc_macro::TokenStream;

/// What `cosy!` expands to: `$crate`, and then the block.
#[proc_macro]
pub fn compile(input: TokenStream) -> TokenStream {
    cosy_compile::expand(input.into()).into()
}
