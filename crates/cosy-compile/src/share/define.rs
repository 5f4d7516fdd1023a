//! What `#[shared]` writes: the item, a macro for each name in it, and a macro that carries it.

use std::collections::{BTreeMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Mutex;

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::parse::{ParseStream, Parser};
use syn::{Error, Result, Token};

use super::chain::{self, Chain};
use super::links::{Links, macro_names};
use super::paths::Code;
use super::tokens::{is_among, is_capital};
use super::{conditions, imports};
use crate::{derive, nesting, syntax};

pub fn define(arguments: TokenStream, tokens: TokenStream) -> Result<TokenStream> {
    let cosy = crate_path
        .parse2(arguments)?
        .unwrap_or_else(|| quote!(::cosy));
    nesting::check(tokens.clone())?;
    let mut item: syn::Item = syn::parse2(tokens.clone())?;
    let (_, keyword) = head(&item)?;
    let id = new_id(&tokens, keyword);
    let mut chain = Chain::new(&cosy, "condition");
    chain.ask_edition(keyword);
    let predicates = predicates(&item);
    limit(predicates.len(), keyword)?;
    for predicate in predicates {
        chain.ask_cfg(&predicate);
    }
    let chain = chain.finish(&quote!(shared (#cosy) #id (#tokens)));
    let mut marker = Marker {
        cosy: &cosy,
        id: &id,
        path: Vec::new(),
        count: 0,
    };
    let macros = marker.mark(&mut item, &mut HashSet::new(), &HashSet::new());
    Ok(quote!(#item #macros mod #id { #chain }))
}

/// Goes on with the answers so far: the edition, those for `#[cfg]`, and those for the paths.
pub fn resume(
    cosy: &TokenStream,
    id: &Ident,
    tokens: &TokenStream,
    answers: &[TokenTree],
) -> Result<TokenStream> {
    let mut item: syn::Item = syn::parse2(tokens.clone())?;
    let ((name, keyword), predicates) = (head(&item)?, predicates(&item));
    let Some(([edition, truths @ ..], found)) = answers.split_at_checked(1 + predicates.len())
    else {
        return Err(Error::new(keyword, "an answer is missing"));
    };
    let truths: BTreeMap<_, _> = predicates
        .iter()
        .map(ToString::to_string)
        .zip(truths)
        .collect();
    conditions::apply(&mut item, &mut |it| {
        truths
            .get(&it.to_string())
            .is_some_and(|it| chain::is_yes(it))
    });
    if let syn::Item::Mod(syn::ItemMod { vis, .. }) | syn::Item::Const(syn::ItemConst { vis, .. }) =
        &mut item
    {
        *vis = syn::parse_quote!(pub);
    }
    let is_constant = matches!(item, syn::Item::Const(_));
    let links = Links::of(Code::of_shared(
        item.into_token_stream(),
        &name,
        is_constant,
    ));
    if found.len() < links.question_count() {
        limit(answers.len() + links.question_count(), keyword)?;
        let mut chain = Chain::new(cosy, "link");
        let scope = links.ask(&mut chain);
        let chain = chain.finish(&quote!(shared (#cosy) #id (#tokens) #(#answers)*));
        return Ok(quote!(#scope #chain));
    }
    let resolved = links.resolve(found);
    let needs = resolved.units.iter().map(|unit| {
        let (root, id) = (&unit.root, &unit.id);
        quote!((#root #id))
    });
    let (tokens, keyword) = (&resolved.tokens, Ident::new("mod", keyword));
    let rules = chain::rules(&quote!(#id #edition [#(#needs)*] { #keyword #id { #tokens } }));
    Ok(quote! {
        #[doc(hidden)]
        #[macro_export]
        #[allow(non_local_definitions, clippy::crate_in_macro_def)]
        macro_rules! #id { () => {}; #rules }
    })
}

fn crate_path(input: ParseStream) -> Result<Option<TokenStream>> {
    if input.is_empty() {
        return Ok(None);
    }
    let expected = |error: Error| Error::new(error.span(), "the only argument is `crate = PATH`");
    input.parse::<Token![crate]>().map_err(expected)?;
    input.parse::<Token![=]>()?;
    Ok(Some(
        input.call(syn::Path::parse_mod_style)?.into_token_stream(),
    ))
}

/// The name of an item that can be shared, and its keyword.
fn head(item: &syn::Item) -> Result<(Ident, Span)> {
    match item {
        syn::Item::Mod(module) if module.content.is_some() => {
            Ok((module.ident.clone(), module.mod_token.span))
        }
        syn::Item::Const(constant) if constant.ident != "_" => {
            Ok((constant.ident.clone(), constant.const_token.span))
        }
        _ => Err(Error::new(
            Span::call_site(),
            "only a constant, or a module with its items in braces, can be shared; put this in a module, and mark that",
        )),
    }
}

fn limit(questions: usize, span: Span) -> Result<()> {
    let limit = chain::LIMIT;
    let message = format!(
        "a shared item has at most {limit} conditions and names from outside; import modules in place of their items"
    );
    (questions <= limit)
        .then_some(())
        .ok_or_else(|| Error::new(span, message))
}

/// Those of each `#[cfg]`, once.
fn predicates(item: &syn::Item) -> Vec<TokenStream> {
    let mut found = BTreeMap::new();
    conditions::apply(&mut item.clone(), &mut |predicate| {
        found.insert(predicate.to_string(), predicate.clone());
        true
    });
    found.into_values().collect()
}

/// A name that no other shared item has, in any crate.
fn new_id(tokens: &TokenStream, keyword: Span) -> Ident {
    // A macro can write the same item more than once.
    static COUNTS: Mutex<BTreeMap<u64, u64>> = Mutex::new(BTreeMap::new());
    let mut hasher = DefaultHasher::new();
    let package = ["CARGO_CRATE_NAME", "CARGO_PKG_VERSION"].map(std::env::var_os);
    (
        package,
        tokens.to_string(),
        keyword.file(),
        keyword.start().line,
    )
        .hash(&mut hasher);
    let mut counts = COUNTS.lock().unwrap_or_else(|error| error.into_inner());
    let count = counts.entry(hasher.finish()).or_default();
    *count += 1;
    count.hash(&mut hasher);
    format_ident!("__cosy_{:016x}", hasher.finish())
}

/// Adds to the real item what blocks need of it.
struct Marker<'a> {
    cosy: &'a TokenStream,
    id: &'a Ident,
    /// The modules around the current item, from the shared one on.
    path: Vec<Ident>,
    count: usize,
}

impl Marker<'_> {
    /// Gives the macros to put beside an item. `named` has those that are there already.
    fn mark(
        &mut self,
        item: &mut syn::Item,
        named: &mut HashSet<String>,
        dropped: &HashSet<String>,
    ) -> TokenStream {
        let mut conditions = TokenStream::new();
        if let Some(attributes) = syntax::attributes(item) {
            attributes.retain(|attribute| !syntax::is_shared_attribute(attribute));
            let cfgs = attributes
                .iter()
                .filter(|it| it.path().is_ident("cfg"))
                .map(|it| &it.meta);
            conditions = quote!(#(#[#cfgs])*);
        }
        match item {
            syn::Item::Struct(syn::ItemStruct { attrs, ident, .. })
            | syn::Item::Enum(syn::ItemEnum { attrs, ident, .. })
                if !dropped.contains(&ident.to_string()) =>
            {
                attrs.extend(derive::attributes(self.cosy));
            }
            syn::Item::Mod(module) => self.mark_module(module),
            _ => {}
        }
        let mut macros = TokenStream::new();
        for (vis, name, needs_own) in names(item) {
            let is_importable = self.path.is_empty() || !matches!(vis, syn::Visibility::Inherited);
            if is_importable && name != "_" && named.insert(format!("{name} {conditions}")) {
                macros.extend(self.macros(&conditions, vis, &name, needs_own));
            }
        }
        macros
    }

    fn mark_module(&mut self, module: &mut syn::ItemMod) {
        let Some((_, items)) = &mut module.content else {
            return;
        };
        self.path.push(module.ident.clone());
        let dropped = items.iter().filter_map(dropped_type).collect();
        // An item cannot give its name to a macro if the module has one of that name.
        let mut named: HashSet<_> = (items.iter())
            .filter_map(|item| match item {
                syn::Item::Macro(rules) => rules.ident.as_ref().map(|name| format!("{name} ")),
                _ => None,
            })
            .collect();
        let macros = items
            .iter_mut()
            .map(|item| self.mark(item, &mut named, &dropped))
            .collect();
        items.push(syn::Item::Verbatim(macros));
        self.path.pop();
    }

    /// The macro that says which item `name` is, under the names by which it is looked for.
    fn macros(
        &mut self,
        conditions: &TokenStream,
        vis: &syn::Visibility,
        name: &Ident,
        needs_own: bool,
    ) -> TokenStream {
        self.count += 1;
        let (id, path) = (self.id, &self.path);
        let (answer, rules) = (
            format_ident!("{id}_{}", self.count),
            chain::rules(&quote!($crate #id #(#path)* #name)),
        );
        let export = matches!(vis, syn::Visibility::Public(_)).then(|| quote!(#[macro_export]));
        let (own, hidden) = macro_names(name);
        let names = own.filter(|_| needs_own).into_iter().chain([hidden]);
        quote! {
            #conditions #export
            #[doc(hidden)]
            #[allow(unused_macros, non_local_definitions)]
            macro_rules! #answer { #rules }
            #conditions
            #[doc(hidden)]
            #[allow(unused_imports, unreachable_pub)]
            #vis use { #(#answer as #names),* };
        }
    }
}

/// The names that an item declares. An import of a shared item brings that item's macro along, and
/// one of any other crate may bring a macro too, so neither needs one of its own name.
fn names(item: &syn::Item) -> Vec<(&syn::Visibility, Ident, bool)> {
    let syn::Item::Use(import) = item else {
        return Vec::from_iter(syntax::declared(item).map(|it| (it.vis, it.name.clone(), true)));
    };
    let name = |it: imports::Import| {
        let name = it.name()?.clone();
        let is_of_std = is_among(&it.segments[0].to_string(), "std core alloc");
        let is_variant = it.segments.iter().rev().nth(1).is_some_and(is_capital);
        let needs_own = is_variant || (is_of_std && is_capital(&name));
        Some((&import.vis, name, needs_own))
    };
    imports::of_item(import)
        .into_iter()
        .filter_map(name)
        .collect()
}

/// The type for which an item implements `Drop`. Its fields cannot be moved out.
fn dropped_type(item: &syn::Item) -> Option<String> {
    let syn::Item::Impl(block) = item else {
        return None;
    };
    let (syn::Type::Path(ty), Some((implemented, _))) = (&*block.self_ty, &block.trait_) else {
        return None;
    };
    let is_drop = implemented.segments.last()?.ident == "Drop";
    ty.path
        .segments
        .last()
        .filter(|_| is_drop)
        .map(|it| it.ident.to_string())
}
