//! Finds and replaces the paths that lead out of a block or a shared item.
//!
//! It works on tokens, since such paths are also in the arguments of macros.

use std::collections::HashSet;

use proc_macro2::{Delimiter, Group, Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};

use super::imports::{self, Import};
use super::tokens::{
    back, is_among, is_attribute, is_capital, is_in_language, is_symbol, is_word, macro_name,
    starts_with_colons,
};

/// The first segments of paths that the checker resolves: crates, and the modules of the prelude.
const KNOWN_ROOTS: &str =
    "std core alloc atomic cmp ffi fs io libc mem net process str thread time";
/// The macros whose arguments are expressions.
const KNOWN_MACROS: &str = "assert assert_eq assert_ne debug_assert debug_assert_eq debug_assert_ne \
    format format_args matches panic todo unimplemented unreachable vec write writeln";

/// Where a path starts.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Anchor {
    Crate,
    /// At the `$crate` of a macro, which is the first segment.
    Macro,
    /// At `::`.
    Extern,
    /// This many levels above the module that holds the code.
    Above(usize),
    /// At a name that is a crate, or comes from a glob or from the module around a block.
    Scope,
}

/// How a path is used.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// In an expression, a pattern, a type or a private `use`.
    Name,
    Export,
    Glob,
    /// It is a name that a glob may give, or the module around a constant.
    Guess,
}

/// A path that leads out of the code.
#[derive(Clone)]
pub struct Outside {
    pub anchor: Anchor,
    pub segments: Vec<Ident>,
    pub role: Role,
    /// How many of the code's modules are around it.
    pub depth: usize,
    /// That of the last segment as written.
    pub span: Span,
}

/// Gives the path to write in place of one. Without any, an import is left out.
pub type Replace<'a> = dyn FnMut(&Outside) -> Option<TokenStream> + 'a;

/// The tokens of a block or of a shared item, with the names in them.
pub struct Code {
    tokens: TokenStream,
    /// That of a shared item.
    name: Option<String>,
    /// Items and imports, at any depth.
    declared: HashSet<String>,
    /// The names of macros that it calls, and the words in its attributes.
    pub macros: HashSet<String>,
    /// Names that may be of constants or modules.
    loose: Vec<Ident>,
    is_constant: bool,
}

impl Code {
    pub fn of_block(tokens: TokenStream) -> Code {
        Code::new(tokens, None, false)
    }

    pub fn of_shared(tokens: TokenStream, name: &Ident, is_constant: bool) -> Code {
        Code::new(tokens, Some(name.to_string()), is_constant)
    }

    fn new(tokens: TokenStream, name: Option<String>, is_constant: bool) -> Code {
        let mut code = Code {
            tokens: tokens.clone(),
            name,
            declared: HashSet::new(),
            macros: HashSet::new(),
            loose: Vec::new(),
            is_constant,
        };
        code.note_names(tokens, false);
        let mut seen = code.declared.clone();
        code.loose.retain(|name| seen.insert(name.to_string()));
        code
    }

    pub fn is_shared(&self) -> bool {
        self.name.is_some()
    }

    fn note_names(&mut self, tokens: TokenStream, in_attribute: bool) {
        let tokens = Vec::from_iter(tokens);
        for (at, token) in tokens.iter().enumerate() {
            let (before, rest) = (&tokens[..at], &tokens[at + 1..]);
            match token {
                TokenTree::Group(group) => {
                    self.macros.extend(macro_name(before));
                    self.note_names(group.stream(), in_attribute || is_attribute(before));
                }
                TokenTree::Ident(word) if in_attribute => _ = self.macros.insert(word.to_string()),
                TokenTree::Ident(word) => self.note_word(word, before, rest),
                _ => {}
            }
        }
    }

    fn note_word(&mut self, word: &Ident, before: &[TokenTree], rest: &[TokenTree]) {
        let text = word.to_string();
        match (&*text, rest.first()) {
            ("use", _) => {
                let imports = imports::parse(rest).into_iter().flat_map(|it| it.0);
                // `use parser;` and `use self::parser;` do not make that a name of the code's own.
                let names = imports.filter_map(|it| {
                    let first = it.segments.iter().find(|segment| *segment != "self");
                    it.name().filter(|&name| Some(name) != first).cloned()
                });
                self.declared.extend(names.map(|name| name.to_string()));
            }
            (
                "mod" | "struct" | "enum" | "union" | "trait" | "type" | "const" | "static"
                | "crate",
                Some(TokenTree::Ident(name)),
            ) => _ = self.declared.insert(name.to_string()),
            _ if is_symbol(before.last(), '.') && !is_symbol(back(before, 2), '.') => {}
            _ if before.len() >= 2 && starts_with_colons(&before[before.len() - 2..]) => {}
            ("self" | "Self" | "super" | "crate" | "$crate", _) => {}
            _ => {
                let is_loose = match is_capital(word) {
                    true => self.is_constant || (text.len() > 1 && text == text.to_uppercase()),
                    false => {
                        starts_with_colons(rest) && matches!(rest.get(2), Some(TokenTree::Ident(_)))
                    }
                };
                if is_loose && !is_among(&text, KNOWN_ROOTS) {
                    self.loose.push(word.clone());
                }
            }
        }
    }

    /// The code with other paths in place of those that lead out of it.
    pub fn replace(&self, replace: &mut Replace<'_>) -> TokenStream {
        let mut tokens = TokenStream::new();
        if self.is_constant {
            let guesses = self.guesses(Anchor::Above(0), 0, replace);
            tokens.extend(quote!(use { #(#guesses),* };));
        }
        tokens.extend(self.walk(self.tokens.clone(), 0, replace));
        tokens
    }

    fn walk(&self, tokens: TokenStream, depth: usize, replace: &mut Replace<'_>) -> TokenStream {
        let (tokens, mut written, mut at) = (Vec::from_iter(tokens), Vec::new(), 0);
        // Behind a `#[cfg]` that is still there, a path may lead nowhere.
        let mut is_conditional = false;
        while let Some(token) = tokens.get(at) {
            let (before, rest) = (&tokens[..at], &tokens[at + 1..]);
            let found = match token {
                TokenTree::Group(group) => {
                    is_conditional |= self.is_shared()
                        && is_attribute(before)
                        && is_word(group.stream().into_iter().next().as_ref(), "cfg");
                    let group = self.group(group, before, depth, is_conditional, replace);
                    Some((group.into_token_stream(), 0))
                }
                _ if is_conditional => None,
                TokenTree::Ident(word) if word == "use" => {
                    self.imports(word, before, rest, depth, replace)
                }
                TokenTree::Ident(word)
                    if starts_with_colons(rest)
                        && is_among(&word.to_string(), "crate $crate self super") =>
                {
                    self.path(word, rest, depth, replace)
                }
                _ => None,
            };
            match found {
                Some((tokens, len)) => {
                    written.extend(tokens);
                    at += len;
                }
                None => written.push(token.clone()),
            }
            at += 1;
        }
        TokenStream::from_iter(written)
    }

    fn group(
        &self,
        group: &Group,
        before: &[TokenTree],
        depth: usize,
        is_conditional: bool,
        replace: &mut Replace<'_>,
    ) -> Group {
        let is_opaque = macro_name(before).is_some_and(|name| !is_among(&name, KNOWN_MACROS));
        let is_module = group.delimiter() == Delimiter::Brace && is_word(back(before, 2), "mod");
        let first = group.stream().into_iter().next();
        let is_visibility = is_word(before.last(), "pub") && is_word(first.as_ref(), "in");
        let tokens = if is_attribute(before) || is_visibility {
            return group.clone();
        } else if !is_opaque && !is_conditional {
            self.walk(group.stream(), depth + usize::from(is_module), replace)
        } else if self.is_shared() {
            // No block can compile it, and a `$` in it would upset the macro that carries the item.
            TokenStream::new()
        } else {
            return group.clone();
        };
        let mut new = Group::new(group.delimiter(), tokens);
        new.set_span(group.span());
        new
    }

    /// Replaces a path that begins with `first`, and says how much of the `rest` that has taken.
    fn path(
        &self,
        first: &Ident,
        rest: &[TokenTree],
        depth: usize,
        replace: &mut Replace<'_>,
    ) -> Option<(TokenStream, usize)> {
        let (mut segments, mut len) = (vec![first.clone()], 0);
        while starts_with_colons(&rest[len..])
            && let Some(TokenTree::Ident(segment)) = rest.get(len + 2)
        {
            segments.push(segment.clone());
            len += 3;
        }
        let is_macro =
            is_symbol(rest.get(len), '!') && matches!(rest.get(len + 1), Some(TokenTree::Group(_)));
        let outside = self.outside(false, &segments, Role::Name, depth);
        let path = outside.filter(|_| !is_macro).and_then(|it| replace(&it));
        Some((
            path.unwrap_or_else(|| {
                quote!(#first)
                    .into_iter()
                    .chain(rest[..len].iter().cloned())
                    .collect()
            }),
            len,
        ))
    }

    /// As [`path`](Self::path), for a `use`.
    fn imports(
        &self,
        keyword: &Ident,
        before: &[TokenTree],
        rest: &[TokenTree],
        depth: usize,
        replace: &mut Replace<'_>,
    ) -> Option<(TokenStream, usize)> {
        let (imports, len) = imports::parse(rest)?;
        let is_export = is_word(before.last(), "pub") || is_word(back(before, 2), "pub");
        let outside = |import: &Import| {
            let role = match import.name() {
                None => Role::Glob,
                Some(_) if is_export => Role::Export,
                Some(_) => Role::Name,
            };
            self.outside(import.is_rooted, &import.segments, role, depth)
        };
        if imports.iter().all(|import| outside(import).is_none()) {
            return Some((
                quote!(#keyword)
                    .into_iter()
                    .chain(rest[..len].iter().cloned())
                    .collect(),
                len,
            ));
        }
        let mut trees = Vec::new();
        for import in &imports {
            let Some(outside) = outside(import) else {
                trees.push(import.with_path(&import.path()));
                continue;
            };
            trees.extend(replace(&outside).map(|path| import.with_path(&path)));
            if self.is_shared() && outside.role == Role::Glob && outside.segments.is_empty() {
                trees.extend(self.guesses(outside.anchor, depth, replace));
            }
        }
        Some((quote!(#keyword { #(#trees),* }), len))
    }

    /// Imports of those loose names that are shared items of a module.
    fn guesses(&self, anchor: Anchor, depth: usize, replace: &mut Replace<'_>) -> Vec<TokenStream> {
        let guess = |name: &Ident| {
            let path = replace(&Outside {
                anchor,
                segments: vec![name.clone()],
                role: Role::Guess,
                span: name.span(),
                depth,
            })?;
            Some(quote!(#path as #name))
        };
        self.loose.iter().filter_map(guess).collect()
    }

    fn outside(
        &self,
        is_rooted: bool,
        path: &[Ident],
        role: Role,
        depth: usize,
    ) -> Option<Outside> {
        let first = path.first()?.to_string();
        let is_prelude = first == "cosy" && path.get(1).is_some_and(is_in_language);
        let skipped = usize::from(first == "self");
        let supers = path[skipped..]
            .iter()
            .take_while(|it| *it == "super")
            .count();
        let (anchor, segments) = match &*first {
            "crate" => (Anchor::Crate, &path[1..]),
            "$crate" => (Anchor::Macro, path),
            "self" | "super" => {
                let (above, segments) = (supers.checked_sub(depth)?, &path[skipped + supers..]);
                let next = segments.first().map(Ident::to_string);
                let is_own = match &self.name {
                    Some(name) => next.as_ref() == Some(name),
                    None => depth > 0 || next.is_some_and(|next| self.declared.contains(&next)),
                };
                if above == 0 && is_own {
                    return None;
                }
                (Anchor::Above(above), segments)
            }
            _ if is_prelude || is_among(&first, KNOWN_ROOTS) => return None,
            _ if is_rooted => (Anchor::Extern, path),
            // The name of a shared module is not in scope inside it.
            _ if self.declared.contains(&first) && self.name.as_ref() != Some(&first) => {
                return None;
            }
            _ if is_capital(&path[0]) && (path.len() > 1 || role == Role::Glob) => return None,
            _ if path.len() == 1 && !self.is_shared() => (Anchor::Above(0), path),
            _ => (Anchor::Scope, path),
        };
        Some(Outside {
            anchor,
            segments: segments.to_vec(),
            role,
            depth,
            span: path.last()?.span(),
        })
    }
}
