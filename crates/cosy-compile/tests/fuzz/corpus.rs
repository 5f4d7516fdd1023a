//! The blocks to mutate: those of the language's tests, one function that can be run at a time.

use std::fs;
use std::path::Path;

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};

const FOLDERS: [&str; 5] = [
    "../cosy-uring/tests/language",
    "../cosy-uring/tests/language/programs",
    "../cosy-uring/tests/numbers",
    "../cosy-uring/tests/scopes",
    "../cosy-uring/tests/types",
];

pub fn blocks() -> Vec<TokenStream> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let entries = FOLDERS
        .iter()
        .flat_map(|folder| fs::read_dir(root.join(folder)).unwrap());
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.is_file());
    paths.sort();
    let mut blocks = Vec::new();
    for path in paths {
        for item in syn::parse_file(&fs::read_to_string(path).unwrap())
            .unwrap()
            .items
        {
            if let syn::Item::Macro(call) = item
                && (call.mac.path.is_ident("cosy") || call.mac.path.is_ident("twins"))
            {
                blocks.extend(split(&call.mac.parse_body::<syn::File>().unwrap().items));
            }
        }
    }
    blocks
}

/// Each function of a block, with the items that it names.
fn split(items: &[syn::Item]) -> Vec<TokenStream> {
    let name = |item: &syn::Item| match item {
        syn::Item::Fn(function) => function.sig.ident.to_string(),
        syn::Item::Const(syn::ItemConst { ident, .. })
        | syn::Item::Enum(syn::ItemEnum { ident, .. })
        | syn::Item::Struct(syn::ItemStruct { ident, .. })
        | syn::Item::Type(syn::ItemType { ident, .. }) => ident.to_string(),
        // Every text contains this.
        _ => String::new(),
    };
    let functions = items.iter().filter(|item| matches!(item, syn::Item::Fn(_)));
    let with_needs = functions.map(|function| {
        let mut block = function.to_token_stream();
        let mut rest: Vec<_> = items
            .iter()
            .filter(|item| name(item) != name(function))
            .collect();
        while let text = block.to_string()
            && let Some(at) = rest.iter().position(|item| text.contains(&name(item)))
        {
            let needed = rest.remove(at);
            block = quote!(#needed #block);
        }
        block
    });
    with_needs.collect()
}
