//! Functions and constants as they are written, in the block or in the library.

use std::collections::HashSet;
use std::rc::Rc;

use proc_macro2::Span;
use quote::ToTokens;

use super::checker::{Check, Checker};
use super::records::context::{Context, Owner};
use super::records::definition::{Definition, Source};
use super::records::ids::DefinitionId;
use super::spelling::{each_name, name_of};
use crate::library::{self, Entry};

impl Checker {
    pub(super) fn add_definition(&mut self, definition: Definition) -> DefinitionId {
        self.definitions.push(Rc::new(definition));
        self.definitions.len() - 1
    }

    /// Parses a function or constant of the library.
    pub(super) fn load(&mut self, entry: Entry) -> Check<DefinitionId> {
        if let Some(&id) = self.loaded.get(&(entry.owner, entry.name)) {
            return Ok(id);
        }
        let mut context = Context::default();
        if entry.header.starts_with("impl") {
            let header: syn::ItemImpl = self.parse(&format!("{}}}", entry.header))?;
            context = context.of_owner(Owner::None, &header.generics);
            context.self_type = Some(Rc::new(*header.self_ty));
        } else if entry.header.starts_with("trait") {
            context = context.of_owner(Owner::None, &syn::Generics::default());
        }
        let definition = match self.parse(&[entry.attributes, entry.source].concat())? {
            syn::TraitItem::Fn(function) => {
                let source = function.default.map_or(Source::Primitive, Source::Function);
                Definition::function(&context, &function.attrs, function.sig, source)
            }
            syn::TraitItem::Const(syn::TraitItemConst {
                ident,
                ty,
                default: Some((_, value)),
                ..
            }) => Definition::constant(&context, &ident, &ty, &value),
            other => return self.error_at(other, "the library has only functions and constants"),
        };
        let id = self.add_definition(Definition {
            entry: Some(entry),
            ..definition
        });
        self.loaded.insert((entry.owner, entry.name), id);
        Ok(id)
    }

    pub(super) fn library_function(&mut self, module: &str, name: &str) -> Check<DefinitionId> {
        match library::find(module, name) {
            Some(entry) => self.load(entry),
            None => self.error(
                Span::call_site(),
                format!("the library lacks `{module}::{name}`"),
            ),
        }
    }

    pub(super) fn parse<T: syn::parse::Parse>(&mut self, source: &str) -> Check<T> {
        syn::parse_str(source).or_else(|error| self.error(error.span(), error))
    }

    /// Notes as called the functions that are named by code that no run uses, and so is not checked.
    pub(super) fn note_unchecked_calls(&mut self, candidates: &[DefinitionId]) {
        let checked: HashSet<_> = self.instances.keys().map(|key| key.0).collect();
        let mut names = HashSet::new();
        for (id, definition) in self.definitions.iter().enumerate() {
            if let (Source::Function(body), None, false) =
                (&definition.source, definition.entry, checked.contains(&id))
            {
                each_name(body.to_token_stream(), &mut |name| {
                    _ = names.insert(name_of(name))
                });
            }
        }
        for definition in candidates.iter().map(|&id| &self.definitions[id]) {
            definition
                .is_called
                .set(definition.is_called.get() || names.contains(&definition.name));
        }
    }
}
