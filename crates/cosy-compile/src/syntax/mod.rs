//! Parses the input of the macro.

mod items;

use proc_macro2::{Span, TokenStream, TokenTree};
use syn::buffer::Cursor;
use syn::parse::{ParseStream, Parser};
use syn::{Attribute, Error, Result, Token, parse_quote_spanned};

use crate::nesting;
pub use items::{attributes, declared, has_c_layout, is_shared_attribute, parameters, referent};

/// The name of the function that the expression form stands for.
const EXPRESSION_NAME: &str = "compound";

/// What is between the macro's brackets.
pub struct Input {
    pub optimize: bool,
    /// The expression form, whose closure has become the only item.
    pub is_expression: bool,
    pub items: Vec<syn::Item>,
    /// For the items from the first on, the last token as it came, which of a function is its body.
    pub last_tokens: Vec<Option<TokenTree>>,
}

pub fn parse(tokens: TokenStream) -> Result<Input> {
    nesting::check(tokens.clone())?;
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
    let (mut items, mut last_tokens) = (Vec::new(), Vec::new());
    if is_expression {
        items.push(function_of(input.parse()?)?);
        input.parse::<Option<Token![,]>>()?;
    }
    while !is_expression && !input.is_empty() {
        let start = input.cursor();
        refuse_shared(items.push_mut(item(input)?))?;
        last_tokens.push(last_token(start, input.cursor()));
    }
    Ok(Input {
        optimize,
        is_expression,
        items,
        last_tokens,
    })
}

fn item(input: ParseStream) -> Result<syn::Item> {
    let start = input.fork();
    input.parse().map_err(|error| {
        if !start.peek(Token![let]) && start.fork().parse::<syn::Expr>().is_err() {
            return error;
        }
        start.error("put this code in a `fn`, or in a closure such as `|file: &File| -> Result<u64> { .. }`")
    })
}

fn last_token(mut at: Cursor, end: Cursor) -> Option<TokenTree> {
    loop {
        let (token, next) = at.token_tree()?;
        if next >= end {
            return (next == end).then_some(token);
        }
        at = next;
    }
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

fn refuse_shared(item: &syn::Item) -> Result<()> {
    let mut attributes = declared(item).into_iter().flat_map(|it| it.attributes);
    match attributes.find(|it| is_shared_attribute(it)) {
        Some(attribute) => Err(Error::new_spanned(
            attribute,
            "a shared item stands outside the block; move it there, and `use` it here",
        )),
        None => Ok(()),
    }
}
