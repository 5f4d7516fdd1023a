//! The `cosy!` macro. Applications depend on `cosy-uring`, which exports and documents it.

#![deny(missing_docs)]

use proc_macro::TokenStream;

/// What `cosy!` expands to: `$crate`, and then the block.
#[proc_macro]
pub fn compile(input: TokenStream) -> TokenStream {
    let lex = |text: &str| text.parse::<TokenStream>().expect("it is Rust").into();
    cosy_compile::expand(input.into(), lex).into()
}
