//! Parses the input of the macro.

use proc_macro2::{Delimiter, Spacing, Span, TokenStream, TokenTree};
use syn::parse::{ParseStream, Parser};
use syn::{Attribute, Error, Result, Token, parse_quote_spanned};

use crate::limits;

/// The name of the function that the expression form stands for.
const EXPRESSION_NAME: &str = "compound";

/// What is between the macro's brackets.
pub struct Input {
    pub optimize: bool,
    /// The expression form, whose closure has become the only item.
    pub is_expression: bool,
    pub items: Vec<syn::Item>,
}

pub fn parse(tokens: TokenStream) -> Result<Input> {
    check_nesting(tokens.clone(), 0, 0)?;
    parse_input.parse2(tokens)
}

fn parse_input(input: ParseStream) -> Result<Input> {
    let mut optimize = true;
    for attribute in input.call(Attribute::parse_inner)? {
        if !attribute.path().is_ident("optimize") {
            let message = "the only attribute of a whole block is `#![optimize(false)]`";
            return Err(Error::new_spanned(attribute, message));
        }
        optimize = attribute.parse_args::<syn::LitBool>()?.value;
    }
    let is_async_closure = input.peek(Token![async]) && input.peek2(Token![|]);
    let is_expression = input.peek(Token![|]) || input.peek(Token![move]) || is_async_closure;
    let mut items = Vec::new();
    if is_expression {
        items.push(function_of(input.parse()?)?);
        input.parse::<Option<Token![,]>>()?;
    }
    while !is_expression && !input.is_empty() {
        items.push(input.parse()?);
    }
    Ok(Input {
        optimize,
        is_expression,
        items,
    })
}

fn function_of(closure: syn::ExprClosure) -> Result<syn::Item> {
    if let Some(token) = closure.asyncness {
        let message = "a block is blocking code: remove `async`, and await `ring.run(..)` instead";
        return Err(Error::new(token.span, message));
    }
    if let Some(token) = closure.capture {
        let message = "remove `move`: the type of each parameter says how its variable is taken";
        return Err(Error::new(token.span, message));
    }
    for input in &closure.inputs {
        if !matches!(input, syn::Pat::Type(typed) if matches!(*typed.pat, syn::Pat::Ident(_))) {
            let message = "write the name of a variable and its type, as in `file: &File`";
            return Err(Error::new_spanned(input, message));
        }
    }
    let (inputs, output) = (closure.inputs, closure.output);
    let (syn::ReturnType::Type(..), syn::Expr::Block(body)) = (&output, *closure.body) else {
        let message = "state the result, as in `|file: &File| -> Result<u64> { .. }`";
        return Err(Error::new(closure.inputs_end.span, message));
    };
    let span = closure.inputs_begin.span;
    let name = syn::Ident::new(EXPRESSION_NAME, span.resolved_at(Span::mixed_site()));
    let mut function: syn::ItemFn = parse_quote_spanned!(span=> fn #name(#inputs) #output {});
    *function.block = body.block;
    Ok(syn::Item::Fn(function))
}

/// Refuses input that would take the parser, which recurses without a limit, too deep.
///
/// Each operator, keyword or bracket can add a level, until a separator ends the expression.
fn check_nesting(tokens: TokenStream, brackets: usize, outer: usize) -> Result<()> {
    let mut chain = outer;
    // Behind `<` or `|`, a comma may belong to type arguments or to a closure's parameters.
    let mut maybe_in_list = false;
    let (mut after_block, mut after_equals) = (false, false);
    for token in tokens {
        let (ends, links) = match &token {
            TokenTree::Punct(punct) => match punct.as_char() {
                ';' => (true, false),
                ',' => (!maybe_in_list, false),
                '>' if after_equals => (true, false),
                '#' => (after_block, false),
                symbol => {
                    maybe_in_list |= matches!(symbol, '<' | '|');
                    (false, symbol != ':')
                }
            },
            TokenTree::Ident(ident) => {
                let word = ident.to_string();
                let goes_on = matches!(word.as_str(), "else" | "as" | "in");
                (after_block && !goes_on, goes_on || is_prefix_keyword(&word))
            }
            TokenTree::Group(_) => (false, true),
            TokenTree::Literal(_) => (false, false),
        };
        if ends {
            (chain, maybe_in_list) = (outer, false);
        }
        chain += usize::from(links);
        if chain > limits::CHAIN {
            let limit = limits::CHAIN;
            let message =
                format!("more than {limit} operators in one expression; split it with `let`");
            return Err(Error::new(token.span(), message));
        }
        after_equals = matches!(&token, TokenTree::Punct(punct)
            if punct.as_char() == '=' && punct.spacing() == Spacing::Joint);
        after_block = false;
        if let TokenTree::Group(group) = token {
            if brackets == limits::BRACKETS {
                let message =
                    format!("brackets nest more than {brackets} deep; use a helper or `let`");
                return Err(Error::new(group.span_open(), message));
            }
            after_block = group.delimiter() == Delimiter::Brace;
            check_nesting(group.stream(), brackets + 1, chain)?;
        }
    }
    Ok(())
}

fn is_prefix_keyword(word: &str) -> bool {
    matches!(
        word,
        "return" | "break" | "yield" | "become" | "box" | "if" | "match" | "while" | "for" | "let"
    )
}
