//! The `cosy!` macro. Applications depend on `cosy-uring`, which exports and documents it.

#![deny(missing_docs)]

use cosy_compile::Target;
use proc_macro::TokenStream;

/// What `cosy!` expands to: `$crate`, and then the block.
#[proc_macro]
pub fn compile(input: TokenStream) -> TokenStream {
    cosy_compile::expand(input.into(), Target::Builder, |text| lex(text).into()).into()
}

/// Goes on with a block or a shared item, when the macros that it has called have answered.
#[proc_macro]
pub fn resume(input: TokenStream) -> TokenStream {
    cosy_compile::resume(input.into(), Target::Builder, |text| lex(text).into()).into()
}

/// `compile!` for arm64. A macro cannot ask what the target is, so its caller chooses.
#[proc_macro]
pub fn compile_for_arm64(input: TokenStream) -> TokenStream {
    cosy_compile::expand(input.into(), Target::Arm64, |text| lex(text).into()).into()
}

/// `resume!` for arm64.
#[proc_macro]
pub fn resume_for_arm64(input: TokenStream) -> TokenStream {
    cosy_compile::resume(input.into(), Target::Arm64, |text| lex(text).into()).into()
}

/// Blocks can use the item too.
#[proc_macro_attribute]
pub fn shared(arguments: TokenStream, item: TokenStream) -> TokenStream {
    cosy_compile::share(arguments.into(), item.into()).into()
}

/// Lets the values of a struct or enum go into a run and come out of it.
#[proc_macro_derive(Cross, attributes(cosy_crate))]
pub fn cross(item: TokenStream) -> TokenStream {
    cosy_compile::derive_cross(item.into()).into()
}

fn lex(text: &str) -> TokenStream {
    text.parse().expect("it is Rust")
}
