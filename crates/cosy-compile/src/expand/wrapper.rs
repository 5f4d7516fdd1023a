//! The function that a caller sees, which packs its arguments into a `Compound`.

use proc_macro2::{Group, Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};

use super::attributes::{is_one_of, only};
use super::expansion::Expansion;
use super::{manual, visibility};
use crate::boundary::{Boundary, Passing, has_user_type};
use crate::syntax::{self, referent};
use crate::types::{Kind, Ty};

pub struct Wrapper {
    pub function: TokenStream,
    /// Items for the hidden module.
    pub aliases: TokenStream,
}

/// Names the types of one function for its wrapper.
///
/// A path to a type of the user's holds only where it is written, so it gets an alias there.
struct Speller<'a> {
    expansion: &'a Expansion<'a>,
    module: &'a Ident,
    function: &'a syn::ItemFn,
    aliases: Vec<TokenStream>,
}

impl Expansion<'_> {
    pub(super) fn wrapper(
        &self,
        module: &Ident,
        function: &syn::ItemFn,
        boundary: &Boundary,
        program: &TokenStream,
    ) -> Wrapper {
        let (
            cosy,
            syn::ItemFn {
                attrs, vis, sig, ..
            },
        ) = (self.cosy, function);
        let mut speller = Speller {
            expansion: self,
            module,
            function,
            aliases: Vec::new(),
        };
        let (mut parameters, mut arguments) = (Vec::new(), quote!(#cosy::Arguments::new()));
        let inputs = syntax::parameters(sig).zip(&boundary.parameters);
        for (index, (input, &(ty, passing))) in inputs.enumerate() {
            let unnamed = || format_ident!("argument{index}", span = Span::mixed_site());
            let name = variable(input).cloned().unwrap_or_else(unnamed);
            let (ty, push) = speller.parameter(&input.ty, ty, passing);
            parameters.push(quote!(#name: #ty));
            arguments = quote!(#cosy::__private::#push(#arguments, #name));
        }
        let mut attributes = attrs.clone();
        attributes.retain(|it| !is_one_of(it, &["expect"]));
        if self.links.is_some() {
            manual::withhold(&mut attributes);
            attributes
                .push(syn::parse_quote!(#[allow(unreachable_pub, clippy::redundant_pub_crate)]));
        }
        let attributes = attributes.iter().map(|it| &it.meta);
        let (vis, output) = (
            visibility::moved(vis, 0, self.depth()),
            speller.output(boundary),
        );
        let (token, name) = (sig.fn_token, &sig.ident);
        let function = quote! {
            #(#[#attributes])*
            #[allow(clippy::too_many_arguments, clippy::type_complexity, clippy::used_underscore_binding)]
            #vis #token #name<'run>(#(#parameters),*) -> #cosy::Compound<'run, #output> {
                static __PROGRAM: #cosy::Program = #program;
                #cosy::__private::compound(&__PROGRAM, #arguments)
            }
        };
        let (conditions, aliases) = (only(attrs, &["cfg"]), speller.aliases);
        Wrapper {
            function,
            aliases: quote!(#(#conditions #aliases)*),
        }
    }
}

impl Speller<'_> {
    /// The type that a caller passes, and the function that adds it to the arguments.
    fn parameter(
        &mut self,
        written: &syn::Type,
        ty: Ty,
        passing: Passing,
    ) -> (TokenStream, TokenStream) {
        let types = &self.expansion.block.checked.types;
        let (file, kind) = (quote!(::std::os::fd::AsFd), types.kind(ty));
        let is_slice = kind.is_reference() && types.kind(types.arg(ty, 0)) == Kind::Slice;
        let push = match (passing, kind) {
            (Passing::Plain(_), Kind::Ref) => quote!(plain_ref),
            (Passing::Plain(_), _) => quote!(plain),
            (Passing::Memory, _) => quote!(memory),
            (Passing::Shared { print, .. }, _) => quote!(shared::<_, #print>),
            (Passing::Channel, Kind::Ref) => quote!(sender),
            (Passing::Channel, _) => quote!(receiver),
            (Passing::Packed, Kind::Ref) if is_slice => quote!(packed_slice),
            (Passing::Packed, Kind::RefMut) if is_slice => quote!(packed_slice_mut),
            (Passing::Packed, Kind::Ref) => quote!(packed_ref),
            (Passing::Packed, Kind::RefMut) => quote!(packed_mut),
            (Passing::Packed, _) => quote!(packed),
            (Passing::File, _) => return (quote!(&'run impl #file), quote!(file)),
            (Passing::OwnedFile, _) => {
                let ty = quote!(impl #file + ::core::marker::Send + ::core::marker::Sync + 'static);
                return (ty, quote!(owned_file));
            }
            (Passing::Files, _) => {
                let ty = quote!(impl ::core::iter::IntoIterator<Item = &'run (impl #file + 'run)>);
                return (ty, quote!(files));
            }
            (Passing::Texts, _) => {
                let element = self.spelled(types.arg(types.arg(types.arg(ty, 0), 0), 0));
                let ty = quote!(&'run [impl ::core::convert::AsRef<#element>]);
                return (ty, quote!(texts::<#element>));
            }
        };
        if !has_user_type(types, ty) {
            return (self.spelled(ty), push);
        }
        let ty = match referent(written) {
            Some((mutability, target)) => {
                let target = self.alias(target);
                quote!(&'run #mutability #target)
            }
            None => self.alias(written),
        };
        (ty, push)
    }

    fn output(&mut self, boundary: &Boundary) -> TokenStream {
        let (cosy, types) = (self.expansion.cosy, &self.expansion.block.checked.types);
        let (true, syn::ReturnType::Type(_, written)) = (
            has_user_type(types, boundary.output),
            &self.function.sig.output,
        ) else {
            return self.spelled(boundary.output);
        };
        if !boundary.is_fallible {
            return self.alias(written);
        }
        // The first argument reads better in a manual, but an alias may make something else of it.
        let projected = quote!(<#written as #cosy::__private::Fallible>::Output);
        let (name, shown) = (self.alias_name(), first_argument(written));
        let shown = shown.map_or_else(|| projected.clone(), ToTokens::to_token_stream);
        self.aliases
            .push(quote!(#[cfg(doc)] pub(super) type #name = #shown;));
        self.aliases
            .push(quote!(#[cfg(not(doc))] pub(super) type #name = #projected;));
        let module = self.module;
        quote!(#module::#name)
    }

    fn alias_name(&self) -> Ident {
        let (function, count) = (&self.function.sig.ident, self.aliases.len());
        format_ident!("__cosy_{function}_{count}", span = Span::call_site())
    }

    fn alias(&mut self, written: &syn::Type) -> TokenStream {
        let (module, name) = (self.module, self.alias_name());
        self.aliases.push(quote!(pub(super) type #name = #written;));
        quote!(#module::#name)
    }

    /// A type of the library, with names that mean the same anywhere.
    fn spelled(&self, ty: Ty) -> TokenStream {
        let text = self
            .expansion
            .block
            .checked
            .types
            .spell(ty, "cosy::prelude::", "&'run ");
        with_crate(self.expansion.cosy, text.parse().unwrap_or_default())
    }
}

/// The `T` of `Result<T>`.
fn first_argument(ty: &syn::Type) -> Option<&syn::GenericArgument> {
    let syn::Type::Path(syn::TypePath { path, .. }) = ty else {
        return None;
    };
    match &path
        .segments
        .last()
        .filter(|it| it.ident == "Result")?
        .arguments
    {
        syn::PathArguments::AngleBracketed(list) => list.args.first(),
        _ => None,
    }
}

/// Puts the crate's real path in place of each `cosy`.
fn with_crate(cosy: &TokenStream, tokens: TokenStream) -> TokenStream {
    let replace = |token| match token {
        TokenTree::Ident(name) if name == "cosy" => cosy.clone(),
        TokenTree::Group(group) => {
            Group::new(group.delimiter(), with_crate(cosy, group.stream())).into_token_stream()
        }
        other => other.into(),
    };
    tokens.into_iter().map(replace).collect()
}

fn variable(input: &syn::PatType) -> Option<&Ident> {
    match &*input.pat {
        syn::Pat::Ident(pattern) => Some(&pattern.ident),
        _ => None,
    }
}

/// The expression form: a call of the wrapper that is among `items`.
pub fn call(cosy: &TokenStream, signature: &syn::Signature, items: &TokenStream) -> TokenStream {
    let captures = syntax::parameters(signature).map(|input| {
        let name = variable(input);
        let method = match referent(&input.ty) {
            Some((Some(_), target)) if !names_files(target) => quote!(__lend_mut),
            Some(_) => quote!(__lend),
            None => return name.into_token_stream(),
        };
        quote!({ use #cosy::__private::Lend as _; #name.#method() })
    });
    // The captures stay outside the braces, where no name of the block hides them.
    let name = &signature.ident;
    quote!(({ #items #name })(#(#captures),*))
}

/// Whether a type is a file or a slice of files, which a shared reference can also write to.
fn names_files(ty: &syn::Type) -> bool {
    match ty {
        syn::Type::Group(syn::TypeGroup { elem, .. })
        | syn::Type::Slice(syn::TypeSlice { elem, .. }) => names_files(elem),
        syn::Type::Path(it) => {
            let name = it.path.segments.last().map(|last| last.ident.to_string());
            name.is_some_and(|name| crate::check::FILES.contains(&&*name))
        }
        _ => false,
    }
}
