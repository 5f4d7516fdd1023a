//! Tells from the syntax alone which functions of a block its other code uses.

use std::collections::HashSet;

use proc_macro2::{Delimiter, Ident, TokenStream, TokenTree};
use syn::visit::{self, Visit};

/// The names that a block may use as those of functions.
#[derive(Default)]
pub struct Mentions {
    used: HashSet<Ident>,
    /// In the current item, the names that are used as values, and those of variables.
    values: HashSet<Ident>,
    variables: HashSet<Ident>,
}

impl Mentions {
    pub fn of(items: &[syn::Item]) -> Mentions {
        let mut all = Mentions::default();
        for item in items {
            all.visit_item(item);
            all.used.extend(
                all.values
                    .drain()
                    .filter(|name| !all.variables.contains(name)),
            );
            all.variables.clear();
        }
        all
    }

    /// Whether a function exists only inside the block.
    pub fn is_helper(&self, function: &syn::ItemFn) -> bool {
        is_generic(&function.sig)
            || (is_private(function) && self.used.contains(&function.sig.ident))
    }

    fn scan(&mut self, tokens: TokenStream) {
        let tokens = Vec::from_iter(tokens);
        for (at, token) in tokens.iter().enumerate() {
            let is_dot = |back| matches!(at.checked_sub(back).map(|at| &tokens[at]), Some(TokenTree::Punct(it)) if it.as_char() == '.');
            match (token, tokens.get(at + 1)) {
                (TokenTree::Group(group), _) => self.scan(group.stream()),
                _ if is_dot(1) && !is_dot(2) => {}
                (TokenTree::Ident(name), Some(TokenTree::Group(next)))
                    if next.delimiter() == Delimiter::Parenthesis =>
                {
                    self.used.insert(name.clone());
                }
                (TokenTree::Ident(name), _) => _ = self.values.insert(name.clone()),
                _ => {}
            }
        }
    }
}

pub fn is_private(function: &syn::ItemFn) -> bool {
    matches!(function.vis, syn::Visibility::Inherited)
}

/// Whether a function has type parameters, named or as `impl Trait`.
fn is_generic(signature: &syn::Signature) -> bool {
    struct Finder(bool);
    impl Visit<'_> for Finder {
        fn visit_type_impl_trait(&mut self, _: &syn::TypeImplTrait) {
            self.0 = true;
        }
    }
    let generics = &signature.generics;
    let mut finder = Finder(generics.params.len() > generics.lifetimes().count());
    signature
        .inputs
        .iter()
        .for_each(|input| finder.visit_fn_arg(input));
    finder.0
}

/// The last name of a path that could lead to a function of the block.
fn name_in(expr: &syn::Expr) -> Option<Ident> {
    let syn::Expr::Path(syn::ExprPath {
        qself: None, path, ..
    }) = expr
    else {
        return None;
    };
    let mut names = path.segments.iter().map(|it| &it.ident).rev();
    let last = names.next()?;
    names
        .all(|it| it == "self" || it == "super")
        .then(|| last.clone())
}

impl Visit<'_> for Mentions {
    fn visit_expr(&mut self, expr: &syn::Expr) {
        match expr {
            syn::Expr::Call(call) => self.used.extend(name_in(&call.func)),
            _ => self.values.extend(name_in(expr)),
        }
        visit::visit_expr(self, expr);
    }

    fn visit_pat_ident(&mut self, pattern: &syn::PatIdent) {
        self.variables.insert(pattern.ident.clone());
        visit::visit_pat_ident(self, pattern);
    }

    fn visit_use_rename(&mut self, import: &syn::UseRename) {
        self.used.insert(import.ident.clone());
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.scan(call.tokens.clone());
    }
}
