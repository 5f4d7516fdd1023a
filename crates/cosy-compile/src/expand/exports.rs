//! The names that a block gives to the module in which it stands.

use std::hash::{DefaultHasher, Hash, Hasher};

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

use super::attributes::only;
use super::{manual, visibility};
use crate::share::imports;
use crate::syntax;

pub struct Export<'a> {
    /// Its `#[cfg]`s.
    conditions: TokenStream,
    attributes: &'a [syn::Attribute],
    vis: &'a syn::Visibility,
    name: Ident,
}

impl Export<'_> {
    /// A private `use` gives no name, so that several blocks can have the same.
    pub fn all_of(item: &syn::Item) -> Vec<Export<'_>> {
        let (attributes, vis, names) = match (item, syntax::declared(item)) {
            (syn::Item::Use(it), _) if !matches!(it.vis, syn::Visibility::Inherited) => {
                let imports = imports::of_item(it);
                let names = imports.iter().filter_map(|import| import.name().cloned());
                (&it.attrs[..], &it.vis, names.collect())
            }
            (_, Some(it)) => (it.attributes, it.vis, vec![it.name.clone()]),
            _ => return Vec::new(),
        };
        let export = |name| Export {
            conditions: only(attributes, &["cfg"]),
            attributes,
            vis,
            name,
        };
        names
            .into_iter()
            .filter(|name| name != "_")
            .map(export)
            .collect()
    }

    /// The `use` for it, to stand `depth` modules below the block.
    pub fn import(&self, module: &Ident, depth: usize) -> TokenStream {
        let (
            Export {
                conditions, name, ..
            },
            vis,
        ) = (self, visibility::moved(self.vis, 0, depth));
        let manual = (depth == 0).then(|| manual::text(self.attributes));
        quote! {
            #conditions #manual
            #[allow(unused_imports, unreachable_pub, deprecated, clippy::redundant_pub_crate)]
            #vis use #module::#name;
        }
    }
}

/// A name that no other block of the module has, and that does not change with the bodies.
pub fn module_name(items: &[syn::Item]) -> Ident {
    let mut hasher = DefaultHasher::new();
    for Export {
        conditions, name, ..
    } in items.iter().flat_map(Export::all_of)
    {
        (conditions.to_string(), name).hash(&mut hasher);
    }
    format_ident!("__cosy_{:08x}", hasher.finish() as u32)
}
