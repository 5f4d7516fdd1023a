//! What can be read off a piece of syntax alone.

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::ToTokens;

use crate::types::Kind;

/// The name of an identifier, without `r#`.
pub fn name_of(ident: &syn::Ident) -> String {
    let name = ident.to_string();
    match name.strip_prefix("r#") {
        Some(raw) => raw.to_owned(),
        None => name,
    }
}

/// An expression without its parentheses, visible or made by `macro_rules!`.
pub fn unwrapped(mut expr: &syn::Expr) -> &syn::Expr {
    loop {
        expr = match expr {
            syn::Expr::Paren(paren) => &paren.expr,
            syn::Expr::Group(group) => &group.expr,
            _ => return expr,
        }
    }
}

pub fn lacking(tokens: impl ToTokens, what: &str, advice: &str) -> syn::Error {
    syn::Error::new_spanned(tokens, format!("cosy! has no {what}; {advice}"))
}

/// The names of a path's segments.
pub fn names_of(path: &syn::Path) -> Vec<String> {
    path.segments.iter().map(|it| name_of(&it.ident)).collect()
}

/// The span of the last name in a path.
pub fn span_of(path: &syn::Path) -> Span {
    path.segments
        .last()
        .map_or_else(Span::call_site, |last| last.ident.span())
}

pub(super) fn attributes_of(expr: &syn::Expr) -> &[syn::Attribute] {
    macro_rules! of {
        ($($kind:ident)*) => { match expr { $(syn::Expr::$kind(it) => &it.attrs,)* _ => &[] } };
    }
    of! {
        Array Assign Binary Block Break Call Cast Closure Continue Field ForLoop Group If Index Let
        Lit Loop Macro Match MethodCall Paren Path Range Reference Repeat Return Struct Try Tuple Unary While
    }
}

pub fn reference_kind(mutability: &Option<syn::Token![mut]>) -> Kind {
    if mutability.is_some() {
        Kind::RefMut
    } else {
        Kind::Ref
    }
}

/// Splits `name = value` in the arguments of a format.
pub fn named_argument(argument: &syn::Expr) -> (Option<String>, &syn::Expr) {
    if let syn::Expr::Assign(assign) = argument
        && let syn::Expr::Path(path) = &*assign.left
        && let Some(name) = path.path.get_ident()
    {
        return (Some(name_of(name)), &assign.right);
    }
    (None, argument)
}

pub fn count_names(tokens: TokenStream, names: &[&str]) -> usize {
    let mut count = 0;
    each_name(tokens, &mut |ident| {
        count += usize::from(names.iter().any(|name| ident == name))
    });
    count
}

pub fn each_name(tokens: TokenStream, found: &mut dyn FnMut(&syn::Ident)) {
    for token in tokens {
        match token {
            TokenTree::Ident(ident) => found(&ident),
            TokenTree::Group(group) => each_name(group.stream(), found),
            _ => {}
        }
    }
}
