//! Implements `Cross` for a struct or enum, where its private fields are in sight, and for a
//! `#[repr(C)]` struct also `Shareable`.
//!
//! The types of the fields are bounds of the implementation. So it also compiles for a type that
//! cannot cross, and then does not apply.

use std::collections::HashSet;

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::visit::Visit;

use crate::int::Int;

/// Names of types that hold no file, unless their arguments do.
const FILELESS: &str = "bool char f32 f64 u128 i128 std core alloc io time net ops Option Result Vec String Box \
    Duration SystemTime SocketAddr Range";

/// The attributes that make a type cross. They go behind its own.
pub fn attributes(cosy: &TokenStream) -> [syn::Attribute; 2] {
    [
        syn::parse_quote!(#[derive(#cosy::__private::Cross)]),
        syn::parse_quote!(#[cosy_crate(#cosy)]),
    ]
}

/// A struct, or a variant of an enum.
struct Variant<'a> {
    path: TokenStream,
    fields: &'a syn::Fields,
    discriminant: Option<&'a syn::Expr>,
}

pub fn cross(item: &syn::DeriveInput) -> TokenStream {
    let variants: Vec<_> = match &item.data {
        syn::Data::Struct(data) => vec![Variant {
            path: quote!(Self),
            fields: &data.fields,
            discriminant: None,
        }],
        syn::Data::Enum(data) => (data.variants.iter())
            .map(|variant @ syn::Variant { ident, .. }| Variant {
                path: quote!(Self::#ident),
                fields: &variant.fields,
                discriminant: variant.discriminant.as_ref().map(|(_, value)| value),
            })
            .collect(),
        syn::Data::Union(_) => Vec::new(),
    };
    let fields = || variants.iter().flat_map(|variant| variant.fields);
    let mut found = Found::default();
    fields().for_each(|field| found.visit_type(&field.ty));
    if variants.is_empty() || found.borrows || item.generics.lifetimes().next().is_some() {
        return TokenStream::new();
    }
    let cosy: TokenStream = arguments(item, "cosy_crate").collect();
    let writer = Writer {
        private: quote!(#cosy::__private),
        is_enum: matches!(item.data, syn::Data::Enum(_)),
        is_packed: arguments(item, "repr").any(|word| word.to_string() == "packed"),
        is_c: matches!(item.data, syn::Data::Struct(_)) && crate::syntax::has_c_layout(&item.attrs),
        variants: &variants,
    };
    let (private, name) = (&writer.private, &item.ident);
    let (parameters, arguments, clause) = item.generics.split_for_impl();
    let predicates = Vec::from_iter(clause.iter().flat_map(|clause| &clause.predicates));
    let mut seen = HashSet::new();
    let types = fields().map(|field| field.ty.to_token_stream());
    let types = Vec::from_iter(types.filter(|ty| seen.insert(ty.to_string())));
    let copy = writer.is_packed.then(|| quote!(+ ::core::marker::Copy));
    // Without the `for`, a bound that has no parameters must hold.
    let bounds = types
        .iter()
        .map(|ty| quote!(for<'__cosy> #ty: #private::Cross #copy));
    let (shape, take, put) = (writer.shape(item), writer.take(), writer.put(false));
    let give = found.may_own_files.then(|| writer.put(true));
    // The fields are in C's order and all shareable, so zeros are a value and nothing points anywhere.
    let shareable = writer.is_c.then(|| {
        let (members, all) = (variants[0].fields.members(), fields().map(|field| &field.ty));
        quote! {
            #[automatically_derived]
            unsafe impl #parameters #cosy::sync::Shareable for #name #arguments
            where Self: 'static, #(#predicates,)* #(for<'__cosy> #types: #cosy::sync::Shareable,)* {}

            #[automatically_derived]
            impl #parameters #private::Laid for #name #arguments
            where #(#predicates,)* #(for<'__cosy> #types: #private::Laid + ::core::marker::Sized,)* {
                const PRINT: u64 = #private::print::<Self>(&[
                    #(::core::mem::offset_of!(Self, #members) as u64, <#all as #private::Laid>::PRINT),*
                ]);
            }
        }
    });
    quote! {
        #shareable
        #[automatically_derived]
        impl #parameters #private::Cross for #name #arguments where #(#predicates,)* #(#bounds,)* {
            #shape #take #put #give
        }
    }
}

/// What is in the parentheses of all attributes with a name.
fn arguments(item: &syn::DeriveInput, name: &str) -> impl Iterator<Item = TokenTree> {
    let attributes = item.attrs.iter().filter(move |it| it.path().is_ident(name));
    let lists = attributes.filter_map(|attribute| attribute.meta.require_list().ok());
    lists.flat_map(|list| list.tokens.clone())
}

/// What the types of the fields mention.
#[derive(Default)]
struct Found {
    borrows: bool,
    may_own_files: bool,
}

impl Visit<'_> for Found {
    fn visit_type_reference(&mut self, _: &syn::TypeReference) {
        self.borrows = true;
    }

    fn visit_expr(&mut self, _: &syn::Expr) {}

    fn visit_ident(&mut self, ident: &syn::Ident) {
        let name = ident.to_string();
        let is_fileless = FILELESS.split_whitespace().any(|word| word == name);
        self.may_own_files |= !is_fileless && Int::named(&name).is_none();
    }
}

struct Writer<'a> {
    private: TokenStream,
    is_enum: bool,
    /// The fields cannot be borrowed.
    is_packed: bool,
    /// It has C's padding if all its fields are shareable.
    is_c: bool,
    variants: &'a [Variant<'a>],
}

impl Writer<'_> {
    fn shape(&self, item: &syn::DeriveInput) -> TokenStream {
        let private = &self.private;
        let shapes = self.variants.iter().map(|variant| {
            let types = variant.fields.iter().map(|field| &field.ty);
            quote!(#private::Shape::sum(&[#(<#types as #private::Cross>::SHAPE),*]))
        });
        if self.is_c {
            let types = self.variants[0].fields.iter().map(|field| &field.ty);
            return quote! {
                const FIELDS: &'static [#private::Shape] = &[#(<#types as #private::Cross>::SHAPE),*];
                const SHAPE: #private::Shape = #private::Shape::of_struct::<Self>();
            };
        }
        if !self.is_enum {
            return quote!(const SHAPE: #private::Shape = #(#shapes)*;);
        }
        let repr = arguments(item, "repr").find(|word| Int::named(&word.to_string()).is_some());
        let ty = repr.map_or(quote!(isize), TokenTree::into_token_stream);
        let discriminants = self.variants.iter().map(|it| match it.discriminant {
            Some(value) => quote!(::core::option::Option::Some(::core::convert::identity::<#ty>(#value) as i128)),
            None => quote!(::core::option::Option::None),
        });
        quote! {
            const SHAPE: #private::Shape = <Self as #private::Cross>::VARIANTS[0].shape();
            const VARIANTS: &'static [#private::Variant] =
                &#private::Variant::table([#((#discriminants, #shapes)),*]);
        }
    }

    /// Has a source or sink skip the padding behind a field.
    fn gap(&self, stream: &syn::Ident, field: usize) -> Option<TokenStream> {
        let private = &self.private;
        self.is_c
            .then(|| quote!(#stream.skip(const { #private::Shape::gap::<Self>(#field) });))
    }

    fn take(&self) -> TokenStream {
        let (private, [source, index, value]) =
            (&self.private, ["source", "index", "value"].map(local));
        let values = self.variants.iter().map(|Variant { path, fields, .. }| {
            let members = fields.members();
            if !self.is_c {
                return quote!(#path { #(#members: #source.take()?),* });
            }
            let gaps = (0..fields.len()).map(|index| self.gap(&source, index));
            quote!(#path { #(#members: { let #value = #source.take()?; #gaps #value }),* })
        });
        let (indices, variants) = (
            0..self.variants.len(),
            quote!(<Self as #private::Cross>::VARIANTS),
        );
        let body = match self.is_enum {
            false => quote!(::core::option::Option::Some(#(#values)*)),
            true => quote! {
                let #index = #source.enter(#variants)?;
                let #value = match #index {
                    #(#indices => #values,)*
                    _ => return ::core::option::Option::None,
                };
                #source.leave(&#variants[#index]);
                ::core::option::Option::Some(#value)
            },
        };
        quote! {
            #[inline]
            fn take(#source: &mut impl #private::Source) -> ::core::option::Option<Self> { #body }
        }
    }

    /// The method `put`, or `give` if the value `is_owned`.
    fn put(&self, is_owned: bool) -> TokenStream {
        let (private, [sink, variant]) = (&self.private, ["sink", "variant"].map(local));
        let (method, receiver) = match is_owned {
            true => (quote!(give), quote!(self)),
            false => (quote!(put), quote!(&self)),
        };
        let copies = self.is_packed && !is_owned;
        let (matched, borrow) = (copies.then(|| quote!(*)), copies.then(|| quote!(&)));
        let arms = self.variants.iter().enumerate().map(|(index, it)| {
            let (path, members) = (&it.path, it.fields.members());
            let names = (0..it.fields.len()).map(|index| local(&format!("field{index}")));
            let names: Vec<_> = names.collect();
            let gaps = (0..names.len()).map(|index| self.gap(&sink, index));
            let mut body = quote!(#(#sink.#method(#borrow #names); #gaps)*);
            if self.is_enum {
                body = quote! {
                    let #variant = &<Self as #private::Cross>::VARIANTS[#index];
                    #sink.enter(#variant);
                    #body
                    #variant
                };
            }
            quote!(#path { #(#members: #names),* } => { #body })
        });
        let mut body = quote!(match #matched self { #(#arms)* });
        if self.is_enum {
            body = quote!(let #variant = #body; #sink.leave(#variant););
        }
        quote! {
            #[inline]
            fn #method(#receiver, #sink: &mut impl #private::Sink) { #body }
        }
    }
}

/// A variable. Hygiene does not keep a constant of the same name from becoming its pattern.
fn local(name: &str) -> syn::Ident {
    format_ident!("__{name}", span = Span::mixed_site())
}
