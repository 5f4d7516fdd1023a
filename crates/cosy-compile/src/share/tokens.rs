//! What can be told of a token from its neighbours.

use proc_macro2::{Ident, Spacing, TokenTree};

/// The keywords behind which `!` is an operator.
const KEYWORDS: &str = "break else if in match mut return while";

pub fn is_among(word: &str, words: &str) -> bool {
    words.split_whitespace().any(|other| other == word)
}

pub fn is_capital(name: &Ident) -> bool {
    name.to_string().starts_with(char::is_uppercase)
}

pub fn is_word(token: Option<&TokenTree>, word: &str) -> bool {
    matches!(token, Some(TokenTree::Ident(ident)) if ident == word)
}

pub fn is_symbol(token: Option<&TokenTree>, symbol: char) -> bool {
    matches!(token, Some(TokenTree::Punct(punct)) if punct.as_char() == symbol)
}

pub fn starts_with_colons(tokens: &[TokenTree]) -> bool {
    matches!(tokens, [TokenTree::Punct(first), second, ..]
        if first.as_char() == ':' && first.spacing() == Spacing::Joint && is_symbol(Some(second), ':'))
}

/// The token that is `distance` before the end.
pub fn back(tokens: &[TokenTree], distance: usize) -> Option<&TokenTree> {
    tokens.get(tokens.len().checked_sub(distance)?)
}

/// The name of the macro whose arguments or rules follow `before`.
pub fn macro_name(before: &[TokenTree]) -> Option<String> {
    match before {
        [.., TokenTree::Ident(name), bang] if is_symbol(Some(bang), '!') => {
            Some(name.to_string()).filter(|name| !is_among(name, KEYWORDS))
        }
        [.., rules, bang, _]
            if is_word(Some(rules), "macro_rules") && is_symbol(Some(bang), '!') =>
        {
            Some(rules.to_string())
        }
        _ => None,
    }
}

pub fn is_attribute(before: &[TokenTree]) -> bool {
    is_symbol(
        back(before, 1 + usize::from(is_symbol(back(before, 1), '!'))),
        '#',
    )
}

/// Whether this module of `cosy` holds names of the language.
pub fn is_in_language(module: &Ident) -> bool {
    module == "prelude" || module == "sync"
}
