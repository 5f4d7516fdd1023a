//! Takes a `use` apart.

use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::quote;

/// One name or glob of a `use`.
pub struct Import {
    /// The path begins with `::`.
    pub is_rooted: bool,
    /// They are empty only in `use *`.
    pub segments: Vec<Ident>,
    end: End,
}

enum End {
    Name(Ident),
    /// `{self as name}`, which imports no function.
    Module(Ident),
    Glob,
}

impl Import {
    /// The name that it gives, unless it is a glob.
    pub fn name(&self) -> Option<&Ident> {
        match &self.end {
            End::Name(name) | End::Module(name) => Some(name),
            End::Glob => None,
        }
    }

    pub fn path(&self) -> TokenStream {
        let (root, segments) = (self.is_rooted.then(|| quote!(::)), &self.segments);
        quote!(#root #(#segments)::*)
    }

    /// The same import from another path.
    pub fn with_path(&self, path: &TokenStream) -> TokenStream {
        match &self.end {
            End::Name(name) => quote!(#path as #name),
            End::Module(name) => quote!(#path::{self as #name}),
            End::Glob => quote!(#path::*),
        }
    }
}

pub fn of_item(item: &syn::ItemUse) -> Vec<Import> {
    let mut imports = Vec::new();
    flatten(&item.tree, item.leading_colon.is_some(), &[], &mut imports);
    imports
}

/// The imports in the tokens behind a `use`, and how many of those come before its semicolon.
pub fn parse(tokens: &[TokenTree]) -> Option<(Vec<Import>, usize)> {
    let is_end = |token: &TokenTree| matches!(token, TokenTree::Punct(it) if it.as_char() == ';');
    let len = tokens.iter().position(is_end)?;
    let tokens = &tokens[..len];
    let item = syn::parse2(quote!(use #(#tokens)*;)).ok()?;
    Some((of_item(&item), len))
}

fn flatten(tree: &syn::UseTree, is_rooted: bool, prefix: &[Ident], imports: &mut Vec<Import>) {
    let with = |segment: &Ident| [prefix, std::slice::from_ref(segment)].concat();
    let named = |segment: &Ident, name: Option<&Ident>| match prefix.last() {
        Some(module) if segment == "self" => {
            (prefix.to_vec(), End::Module(name.unwrap_or(module).clone()))
        }
        _ => (with(segment), End::Name(name.unwrap_or(segment).clone())),
    };
    let (segments, end) = match tree {
        syn::UseTree::Path(path) => {
            return flatten(&path.tree, is_rooted, &with(&path.ident), imports);
        }
        syn::UseTree::Group(group) => {
            return (group.items.iter()).for_each(|tree| flatten(tree, is_rooted, prefix, imports));
        }
        syn::UseTree::Name(leaf) => named(&leaf.ident, None),
        syn::UseTree::Rename(leaf) => named(&leaf.ident, Some(&leaf.rename)),
        syn::UseTree::Glob(_) => (prefix.to_vec(), End::Glob),
    };
    imports.push(Import {
        is_rooted,
        segments,
        end,
    });
}
