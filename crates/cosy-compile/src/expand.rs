//! Writes the Rust code for a block.
//!
//! Each function that can be run becomes one that packs its arguments into a `Compound`. The block
//! as it was written goes into a module that nothing calls, for rustc and editors to check. That
//! module sees the prelude and nothing else, just as the checker does.

use cosy_isa::Program;
use proc_macro2::{Delimiter, Group, Literal, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};

use crate::block::{Block, Item};
use crate::boundary::{Boundary, Passing};
use crate::emit::Hints;
use crate::native;
use crate::syntax::Input;
use crate::types::{Kind, Ty, Types};

type Lex = fn(&str) -> TokenStream;

/// Errors alone, in a form that suits both an item and an expression.
pub fn errors(errors: &[syn::Error]) -> TokenStream {
    errors.iter().map(syn::Error::to_compile_error).collect()
}

pub fn expand(cosy: &TokenStream, input: &Input, block: &Block, lex: Lex) -> TokenStream {
    let types = &block.checked.types;
    let outside =
        input
            .items
            .iter()
            .zip(&block.items)
            .map(|(written, item)| match (written, item) {
                (
                    syn::Item::Fn(written),
                    Item {
                        boundary: Some(boundary),
                        ..
                    },
                ) => function(
                    cosy,
                    types,
                    written,
                    boundary,
                    program(cosy, written, item, lex),
                ),
                (
                    syn::Item::Const(written),
                    Item {
                        constant: Some(ty), ..
                    },
                ) => constant(cosy, types, written, *ty, &input.items),
                _ => TokenStream::new(),
            });
    let (errors, copy) = (errors(&block.errors), copy(cosy, input, block));
    let items = quote!(#errors #copy #(#outside)*);
    match (input.is_expression, &input.items[..], &block.items[..]) {
        (
            true,
            [syn::Item::Fn(written)],
            [
                Item {
                    boundary: Some(boundary),
                    ..
                },
            ],
        ) => {
            let (name, captures) = (
                &written.sig.ident,
                written.sig.inputs.iter().zip(&boundary.parameters),
            );
            let captures = captures
                .map(|(input, &(ty, passing))| capture(cosy, input, types.kind(ty), passing));
            // The captures stay outside the braces, where no name of the block hides them.
            quote!(({ #items #name })(#(#captures),*))
        }
        (true, ..) => quote!({ #items ::core::unreachable!() }),
        (false, ..) => items,
    }
}

fn is_one_of(attribute: &syn::Attribute, names: &[&str]) -> bool {
    names.iter().any(|name| attribute.path().is_ident(name))
}

/// The block for rustc. After an error only editors get it, so that nothing is reported twice.
fn copy(cosy: &TokenStream, input: &Input, block: &Block) -> TokenStream {
    let kept = |attributes: &[syn::Attribute]| {
        let names = ["cfg", "allow", "expect", "warn", "deny", "forbid"];
        let kept = attributes
            .iter()
            .filter(|it| is_one_of(it, &names))
            .map(|it| &it.meta);
        quote!(#(#[#kept])*)
    };
    let items = input
        .items
        .iter()
        .enumerate()
        .map(|(index, item)| match item {
            syn::Item::Fn(syn::ItemFn {
                attrs, sig, block, ..
            }) => {
                let attributes = kept(attrs);
                let is_outer = |it: &syn::Attribute| matches!(it.style, syn::AttrStyle::Outer);
                match input.last_tokens.get(index) {
                    // Handing the braces back whole is far quicker than printing the tree.
                    Some(Some(TokenTree::Group(body)))
                        if body.delimiter() == Delimiter::Brace && attrs.iter().all(is_outer) =>
                    {
                        quote!(#attributes #sig #body)
                    }
                    _ => quote!(#attributes #sig #block),
                }
            }
            syn::Item::Const(syn::ItemConst {
                attrs,
                const_token,
                ident,
                ty,
                expr,
                ..
            }) => {
                let attributes = kept(attrs);
                quote!(#attributes #const_token #ident: #ty = #expr;)
            }
            other => other.to_token_stream(),
        });
    // The macro runs on the machine that builds, whose constants may not be the target's.
    let assumed = block.checked.assumed.iter().map(|(name, value)| {
        let (name, value) = (format_ident!("{name}"), Literal::i64_unsuffixed(*value));
        quote!(::core::assert!(libc::#name == #value, "cosy! cannot cross-compile to a target with other open flags or errno values");)
    });
    let gate = (!block.errors.is_empty()).then(|| quote!(#[cfg(rust_analyzer)]));
    quote! {
        #[allow(dead_code, unexpected_cfgs)]
        const _: () = {
            #gate
            mod block {
                #[allow(unused_imports, clippy::wildcard_imports)]
                use #cosy::prelude::*;
                const _: () = { #(#assumed)* };
                #(#items)*
            }
        };
    }
}

/// A type, with names that mean the same anywhere.
fn spelled(cosy: &TokenStream, types: &Types, ty: Ty, reference: &str) -> TokenStream {
    let text = types.spell(ty, "cosy::prelude::", reference);
    with_crate(cosy, text.parse().unwrap_or_default())
}

/// Puts the crate's real path in place of each `cosy`.
fn with_crate(cosy: &TokenStream, tokens: TokenStream) -> TokenStream {
    let replace = |token| match token {
        TokenTree::Ident(name) if name == "cosy" => cosy.clone(),
        TokenTree::Group(group) => {
            Group::new(group.delimiter(), with_crate(cosy, group.stream())).into_token_stream()
        }
        other => other.into(),
    };
    tokens.into_iter().map(replace).collect()
}

fn outer_attributes(attributes: &[syn::Attribute]) -> TokenStream {
    let kept = attributes
        .iter()
        .filter(|it| !is_one_of(it, &["expect"]))
        .map(|it| &it.meta);
    quote!(#(#[#kept])*)
}

fn constant(
    cosy: &TokenStream,
    types: &Types,
    written: &syn::ItemConst,
    ty: Ty,
    items: &[syn::Item],
) -> TokenStream {
    let syn::ItemConst {
        attrs,
        vis,
        ident,
        expr,
        ..
    } = written;
    let (attributes, ty) = (outer_attributes(attrs), spelled(cosy, types, ty, "&"));
    // Outside the block, its functions are missing or give compounds.
    let functions = items.iter().filter_map(|item| match item {
        syn::Item::Fn(syn::ItemFn { sig, block, .. }) if sig.constness.is_some() => {
            Some(quote!(#[allow(warnings)] #sig #block))
        }
        _ => None,
    });
    let is_literal = matches!(**expr, syn::Expr::Lit(_));
    let functions = functions.filter(|_| !is_literal);
    quote! {
        #attributes
        #[allow(dead_code, unused_imports, clippy::wildcard_imports)]
        #vis const #ident: #ty = {
            use #cosy::prelude::*;
            #(#functions)*
            #expr
        };
    }
}

fn function(
    cosy: &TokenStream,
    types: &Types,
    written: &syn::ItemFn,
    boundary: &Boundary,
    program: TokenStream,
) -> TokenStream {
    let (mut parameters, mut arguments) = (Vec::new(), quote!(#cosy::Arguments::new()));
    for (index, (input, &(ty, passing))) in written
        .sig
        .inputs
        .iter()
        .zip(&boundary.parameters)
        .enumerate()
    {
        let name = variable(input)
            .cloned()
            .unwrap_or_else(|| format_ident!("argument{index}", span = Span::mixed_site()));
        let (ty, push) = parameter(cosy, types, ty, passing);
        parameters.push(quote!(#name: #ty));
        arguments = quote!(#cosy::__private::#push(#arguments, #name));
    }
    let (attributes, syn::ItemFn { vis, sig, .. }) = (outer_attributes(&written.attrs), written);
    let (token, name, output) = (
        sig.fn_token,
        &sig.ident,
        spelled(cosy, types, boundary.output, "&"),
    );
    quote! {
        #attributes
        #[allow(clippy::too_many_arguments, clippy::type_complexity, clippy::used_underscore_binding)]
        #vis #token #name<'run>(#(#parameters),*) -> #cosy::Compound<'run, #output> {
            static __PROGRAM: #cosy::Program = #program;
            #cosy::__private::compound(&__PROGRAM, #arguments)
        }
    }
}

/// A function's program, for the edition in which the function is written.
fn program(cosy: &TokenStream, written: &syn::ItemFn, item: &Item, lex: Lex) -> TokenStream {
    let file = quote::quote_spanned!(written.sig.ident.span()=> ::core::file!());
    let compiled = |(program, hints): &(Program, Hints)| {
        let bytes = Literal::byte_string(&program.to_bytes());
        let slices = hints.slices;
        let code = lex(&format!("{{{}}}", native::write(program, hints)));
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
    let old = match &item.old_program {
        None => return current,
        Some(Ok(program)) => compiled(program),
        Some(Err(error)) => {
            let message = error.to_string();
            quote::quote_spanned!(error.span()=> ::core::panic!("{}", #message))
        }
    };
    // `expr` matches `_` only in a macro whose tokens are of edition 2024 or later.
    let test = quote::quote_spanned!(written.sig.fn_token.span=> {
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

/// The type that a caller passes, and the function that adds it to the arguments.
fn parameter(
    cosy: &TokenStream,
    types: &Types,
    ty: Ty,
    passing: Passing,
) -> (TokenStream, TokenStream) {
    let file = quote!(::std::os::fd::AsFd);
    let element = || {
        spelled(
            cosy,
            types,
            types.arg(types.arg(types.arg(ty, 0), 0), 0),
            "&",
        )
    };
    match passing {
        Passing::Plain(_) => (spelled(cosy, types, ty, "&"), quote!(plain)),
        Passing::Memory => (spelled(cosy, types, ty, "&'run "), quote!(memory)),
        Passing::File => (quote!(&'run impl #file), quote!(file)),
        Passing::OwnedFile => (
            quote!(impl #file + ::core::marker::Send + ::core::marker::Sync + 'static),
            quote!(owned_file),
        ),
        Passing::Files => (
            quote!(impl ::core::iter::IntoIterator<Item = &'run (impl #file + 'run)>),
            quote!(files),
        ),
        Passing::Texts => {
            let element = element();
            (
                quote!(&'run [impl ::core::convert::AsRef<#element>]),
                quote!(texts::<#element>),
            )
        }
    }
}

fn variable(input: &syn::FnArg) -> Option<&syn::Ident> {
    match input {
        syn::FnArg::Typed(syn::PatType { pat, .. }) if let syn::Pat::Ident(pattern) = &**pat => {
            Some(&pattern.ident)
        }
        _ => None,
    }
}

/// The argument of the expression form for one parameter, which borrows its variable if need be.
fn capture(cosy: &TokenStream, input: &syn::FnArg, kind: Kind, passing: Passing) -> TokenStream {
    let name = variable(input);
    let method = match (kind, passing) {
        (Kind::RefMut, Passing::Memory) => quote!(__lend_mut),
        (Kind::Ref | Kind::RefMut, _) => quote!(__lend),
        _ => return name.into_token_stream(),
    };
    quote!({ use #cosy::__private::Lend as _; #name.#method() })
}
