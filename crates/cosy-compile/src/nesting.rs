//! Refuses input that would take the parser, which recurses without a limit, too deep.
//!
//! Tokens alone do not say what is a type and what an expression, so the counts are upper bounds.

use proc_macro2::{Delimiter, Spacing, TokenStream, TokenTree};
use syn::{Error, Result};

use crate::limits;

/// How deep the parser may be at a token.
#[derive(Clone, Copy, Default)]
struct Depth {
    /// Brackets, and the levels of a type, which take much of the stack.
    levels: usize,
    /// Operators, keywords and brackets since the expression began.
    chain: usize,
}

/// What came before a token.
#[derive(Clone, Copy, PartialEq)]
enum Previous {
    Word,
    /// A literal, `(..)` or `[..]`, behind which `<`, `&` and `|` are operators.
    Operand,
    Block,
    /// A symbol, and whether the next token touches it.
    Symbol(char, bool),
    /// The first half of `<<` or `&&`, as an operator.
    Operator,
    /// A word such as `mut`, or nothing.
    Prefix,
}

pub fn check(tokens: TokenStream) -> Result<()> {
    check_within(tokens, Depth::default())
}

fn check_within(tokens: TokenStream, outer: Depth) -> Result<()> {
    let (mut depth, mut previous) = (outer, Previous::Prefix);
    // Behind `<` or `|`, a comma may belong to type arguments or to a closure's parameters.
    let mut maybe_in_list = false;
    for token in tokens {
        if ends_expression(&token, previous, maybe_in_list) {
            (depth, maybe_in_list) = (outer, false);
        }
        previous = match &token {
            TokenTree::Punct(punct) => {
                let (symbol, is_joint) = (punct.as_char(), punct.spacing() == Spacing::Joint);
                let is_operator = matches!(previous, Previous::Operand | Previous::Operator)
                    || (previous == Previous::Word && matches!(symbol, '&' | '*'));
                match symbol {
                    '<' | '&' | '*' if !is_operator => depth.levels += 1,
                    '>' if previous == Previous::Symbol('-', true) => depth.levels += 1,
                    '>' => depth.levels = outer.levels.max(depth.levels.saturating_sub(1)),
                    _ => {}
                }
                maybe_in_list |= matches!(symbol, '<' | '|') && !is_operator;
                depth.chain +=
                    usize::from(!matches!(symbol, ',' | ';' | ':') || (symbol == ':' && is_joint));
                match symbol {
                    '<' | '&' if is_operator && is_joint && previous != Previous::Operator => {
                        Previous::Operator
                    }
                    _ => Previous::Symbol(symbol, is_joint),
                }
            }
            TokenTree::Ident(ident) => {
                let word = ident.to_string();
                depth.chain += usize::from(goes_on(&word) || is_prefix_keyword(&word));
                depth.levels = if word == "else" {
                    outer.levels
                } else {
                    depth.levels
                };
                let is_prefix = matches!(word.as_str(), "mut" | "const" | "as")
                    || matches!(previous, Previous::Symbol('\'', _));
                if is_prefix {
                    Previous::Prefix
                } else {
                    Previous::Word
                }
            }
            TokenTree::Literal(_) => Previous::Operand,
            TokenTree::Group(group) => {
                depth.chain += 1;
                let inner = Depth {
                    levels: depth.levels + 1,
                    ..depth
                };
                refuse_excess(inner, &token)?;
                check_within(group.stream(), inner)?;
                if group.delimiter() == Delimiter::Brace {
                    Previous::Block
                } else {
                    Previous::Operand
                }
            }
        };
        refuse_excess(depth, &token)?;
    }
    Ok(())
}

fn refuse_excess(depth: Depth, token: &TokenTree) -> Result<()> {
    let message = if depth.levels > limits::BRACKETS {
        format!(
            "brackets and types nest more than {} deep; use a helper or `let`",
            limits::BRACKETS
        )
    } else if depth.chain > limits::CHAIN {
        format!(
            "more than {} operators in one expression; split it with `let`",
            limits::CHAIN
        )
    } else {
        return Ok(());
    };
    let span = match token {
        TokenTree::Group(group) => group.span_open(),
        _ => token.span(),
    };
    Err(Error::new(span, message))
}

fn ends_expression(token: &TokenTree, previous: Previous, maybe_in_list: bool) -> bool {
    match token {
        TokenTree::Punct(punct) => match punct.as_char() {
            ';' => true,
            ',' => !maybe_in_list,
            '>' => previous == Previous::Symbol('=', true),
            '#' | '\'' => previous == Previous::Block,
            _ => false,
        },
        TokenTree::Ident(ident) => previous == Previous::Block && !goes_on(&ident.to_string()),
        _ => false,
    }
}

fn goes_on(word: &str) -> bool {
    matches!(word, "else" | "as" | "in")
}

fn is_prefix_keyword(word: &str) -> bool {
    matches!(
        word,
        "return" | "break" | "yield" | "become" | "box" | "if" | "match" | "while" | "for" | "let"
    )
}
