//! Finds out where the paths lead that leave a block or a shared item.

use std::collections::HashMap;

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{format_ident, quote};
use syn::ext::IdentExt;

use super::chain::{self, Chain};
use super::paths::{Anchor, Code, Outside, Role};
use super::tokens::{is_among, is_capital, is_in_language};

/// Macros, derives and attributes that are in scope everywhere, or share a name with many types.
/// Another macro of such a name would get in their way.
const TAKEN: &str = "assert assert_eq assert_ne bench cfg cfg_attr cfg_select cold column compile_error \
    concat dbg debug_assert debug_assert_eq debug_assert_ne derive env eprint eprintln file format \
    format_args global_allocator include include_bytes include_str line matches module_path option_env \
    panic print println stringify test thread_local todo try unimplemented unreachable vec write writeln \
    allow deny doc expect forbid ignore inline link path repr used warn cosy \
    Clone Copy Debug Default Display Eq Error Hash Ord PartialEq PartialOrd";

/// The names of the macros that answer for a shared item.
///
/// The first is the item's own, which follows it through every `use`. The second cannot be that of
/// some other macro, which must not be called.
pub fn macro_names(item: &Ident) -> (Option<Ident>, Ident) {
    let (mut own, name) = (item.clone(), item.unraw().to_string());
    own.set_span(Span::call_site());
    let own = Some(own).filter(|_| !is_among(&name, TAKEN));
    (own, format_ident!("__cosy_item_{name}"))
}

/// A shared item, as the macros name it.
#[derive(Clone)]
pub struct UnitName {
    /// The `$crate` that has it.
    pub root: TokenTree,
    pub id: Ident,
}

/// What a macro is asked for: the module that has it, and its name.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Question(Anchor, Vec<Ident>, Ident);

/// The paths that lead out of some code.
pub struct Links {
    code: Code,
    paths: Vec<Outside>,
    questions: Vec<Question>,
}

/// The code as the checker takes it.
pub struct Resolved {
    pub tokens: TokenStream,
    pub units: Vec<UnitName>,
    /// The paths that lead to nothing shared.
    pub unshared: Vec<Outside>,
}

impl Links {
    pub fn of(code: Code) -> Links {
        let mut paths = Vec::new();
        code.replace(&mut |path| {
            paths.push(path.clone());
            None
        });
        let mut links = Links {
            code,
            paths,
            questions: Vec::new(),
        };
        for path in &links.paths {
            let item = links.about_item(path).map(|(question, _)| question);
            for question in about_prelude(path).into_iter().chain(item) {
                if !links.questions.contains(&question) {
                    links.questions.push(question);
                }
            }
        }
        links
    }

    pub fn is_empty(&self) -> bool {
        self.paths.is_empty()
    }

    pub fn question_count(&self) -> usize {
        self.questions.len()
    }

    /// The question about the item that a path names, and the segments behind that item.
    fn about_item<'p>(&self, path: &'p Outside) -> Option<(Question, &'p [Ident])> {
        let (segments, last) = (&path.segments, path.segments.len().checked_sub(1)?);
        let at = segments.iter().position(is_capital).unwrap_or(last);
        let is_near = matches!(path.anchor, Anchor::Crate | Anchor::Above(_));
        let anchor = match path.anchor {
            Anchor::Scope if at == 0 && self.paths.iter().any(is_glob_of_parent) => {
                Anchor::Above(0)
            }
            _ if at == 0 && !is_near => return None,
            anchor => anchor,
        };
        // A shared module may import any macro, which plain Rust must go on accepting.
        let may_be_macro = self.code.is_shared()
            && (!is_near
                || path.role == Role::Export
                || self.code.macros.contains(&segments[at].to_string()));
        let (own, hidden) = macro_names(&segments[at]);
        let name = own.filter(|_| !may_be_macro).unwrap_or(hidden);
        Some((
            Question(anchor, segments[..at].to_vec(), name),
            &segments[at + 1..],
        ))
    }

    /// Adds the questions to a chain that is in a module beside the code.
    /// Gives an item to put beside the chain.
    pub fn ask(&self, chain: &mut Chain<'_>) -> TokenStream {
        let scope = format_ident!("__cosy_scope");
        for Question(anchor, segments, name) in &self.questions {
            let module = spell(*anchor, segments, 3, &quote!(super::super::#scope));
            chain.ask_module(&module, name);
        }
        self.scope(&scope, 1)
    }

    /// A module that has each first segment of [`Anchor::Scope`], whatever kind of name it is.
    fn scope(&self, name: &Ident, depth: usize) -> TokenStream {
        let mut roots = Vec::new();
        for path in &self.paths {
            if path.anchor == Anchor::Scope
                && path.segments.len() > 1
                && !roots.contains(&&path.segments[0])
            {
                roots.push(&path.segments[0]);
            }
        }
        if roots.is_empty() {
            return TokenStream::new();
        }
        let around =
            (!self.code.is_shared()).then(|| spell(Anchor::Above(0), &[], depth + 1, &quote!()));
        let globs = self.paths.iter().filter(|path| path.role == Role::Glob);
        let globs = globs.map(
            |Outside {
                 anchor, segments, ..
             }| match anchor {
                Anchor::Scope => quote!(#(#segments)::*),
                _ => spell(*anchor, segments, depth + 1, &quote!()),
            },
        );
        let (globs, allowed) = (around.into_iter().chain(globs), chain::allowed());
        let aliases = roots.iter().map(|root| root_alias(root));
        quote! {
            #allowed
            mod #name {
                #(pub(super) use #globs::*;)*
                #(pub(super) use #roots::{self as #aliases};)*
            }
        }
    }

    /// Points the paths at the modules in which the checker gets the shared items.
    pub fn resolve(&self, answers: &[TokenTree]) -> Resolved {
        let answers: HashMap<_, _> = self.questions.iter().zip(answers).collect();
        let (mut units, mut unshared) = (Vec::new(), Vec::new());
        let tokens = self.code.replace(&mut |path| {
            let prelude = about_prelude(path).and_then(|question| answers.get(&question));
            if prelude.is_some_and(|answer| chain::is_yes(answer)) {
                let rest = &path.segments[1..];
                return Some(quote!(cosy #(::#rest)*));
            }
            let item = self.about_item(path);
            let item = item
                .and_then(|(question, rest)| Some((chain::inside(answers.get(&question)?), rest)));
            let span = path.span;
            let at = |ident: &Ident| {
                let mut ident = ident.clone();
                ident.set_span(span);
                ident
            };
            let start = Ident::new("crate", span);
            if let Some((answer, rest)) = item
                && let [root, TokenTree::Ident(id), inner @ ..] = &answer[..]
            {
                let (root, id) = (root.clone(), id.clone());
                let inner = inner.iter().filter_map(|token| match token {
                    TokenTree::Ident(segment) => Some(at(segment)),
                    _ => None,
                });
                let module = at(&id);
                units.push(UnitName { root, id });
                return Some(quote!(#start::#module #(::#inner)* #(::#rest)*));
            }
            unshared.push(path.clone());
            let (module, segments) = (Ident::new(UNSHARED, span), &path.segments);
            matches!(path.role, Role::Name | Role::Export)
                .then(|| quote!(#start::#module #(::#segments)*))
        });
        Resolved {
            tokens,
            units,
            unshared,
        }
    }

    /// The items of a block, for a module that is `levels` below where the block is written.
    pub fn moved_down(&self, items: TokenStream, levels: usize) -> TokenStream {
        let scope = format_ident!("__cosy_outside");
        let mut items = Code::of_block(items).replace(&mut |path| {
            let up = (0..path.depth).map(|_| quote!(::super));
            Some(spell(
                path.anchor,
                &path.segments,
                path.depth + levels,
                &quote!(self #(#up)* ::#scope),
            ))
        });
        items.extend(self.scope(&scope, levels));
        items
    }
}

/// The module, which does not exist, in which the checker looks for what is not shared.
const UNSHARED: &str = "__cosy_unshared";

fn is_glob_of_parent(path: &Outside) -> bool {
    path.role == Role::Glob && path.anchor == Anchor::Above(0) && path.segments.is_empty()
}

/// Asks whether a path leads to the prelude or `sync` of `cosy`, under another name.
fn about_prelude(path: &Outside) -> Option<Question> {
    let is_crate = matches!(path.anchor, Anchor::Scope | Anchor::Extern);
    let module = path.segments.get(..1)?.to_vec();
    (is_crate && is_in_language(path.segments.get(1)?))
        .then(|| Question(path.anchor, module, format_ident!("__cosy_is_prelude")))
}

fn root_alias(root: &Ident) -> Ident {
    format_ident!("__cosy_root_{}", root.unraw(), span = Span::call_site())
}

/// A path, for use `depth` modules inside the one that holds the code.
fn spell(anchor: Anchor, segments: &[Ident], depth: usize, scope: &TokenStream) -> TokenStream {
    match (anchor, segments) {
        (Anchor::Scope, [root, rest @ ..]) => {
            let alias = root_alias(root);
            quote!(#scope::#alias #(::#rest)*)
        }
        (Anchor::Scope | Anchor::Extern, _) => quote!(#(::#segments)*),
        (Anchor::Macro, _) => quote!(#(#segments)::*),
        (Anchor::Crate, _) => quote!(crate #(::#segments)*),
        (Anchor::Above(levels), _) => {
            let up = (0..levels + depth).map(|_| quote!(super));
            quote!(#(#up)::* #(::#segments)*)
        }
    }
}
