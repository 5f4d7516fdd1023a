//! Structs, enums and aliases, which are resolved when they are first used.

use std::rc::Rc;

use proc_macro2::Span;
use syn::punctuated::Punctuated;

use super::checker::{Check, Checker, Reported};
use super::records::context::Context;
use super::records::declared::{Declared, Progress, Projections, generics_of};
use super::records::ids::TypeId;
use super::records::scope::Meaning;
use super::spelling::name_of;
use crate::int::Int;
use crate::library;
use crate::types::{Adt, AdtId, Field, Form, Kind, Ty, Variant};

impl Checker {
    /// A type of the library. Type arguments that are not given are inferred.
    pub(super) fn library_type(&mut self, name: &str, args: &[Ty]) -> Check<Ty> {
        let Some(entry) = library::find(library::TYPES, name) else {
            return self.error(Span::call_site(), format!("the library lacks `{name}`"));
        };
        let id = self.load_type(entry)?;
        self.declared_type(id, args, false, Span::call_site())
    }

    pub(super) fn load_type(&mut self, entry: library::Entry) -> Check<TypeId> {
        if let Some(&id) = self.loaded.get(&(entry.owner, entry.name)) {
            return Ok(id);
        }
        let item = self.parse(&[entry.attributes, entry.source].concat())?;
        let ident = syn::Ident::new(entry.name, Span::call_site());
        let declared = Declared::new(&mut self.types, &Context::default(), item, &ident);
        self.declared.push(Rc::new(declared));
        self.loaded
            .insert((entry.owner, entry.name), self.declared.len() - 1);
        Ok(self.declared.len() - 1)
    }

    /// Whether `use base::name` can import a variant.
    pub(super) fn has_variant(&mut self, base: &Meaning, name: &str) -> bool {
        let id = match base {
            Meaning::Type(id) => Some(*id),
            // The library writes some enums as structs with constants.
            Meaning::Std { name: owner, .. }
                if name.starts_with(char::is_uppercase) && library::find(owner, name).is_some() =>
            {
                return true;
            }
            Meaning::Std { name, .. } => {
                library::find(library::TYPES, name).and_then(|it| self.load_type(it).ok())
            }
            _ => None,
        };
        id.is_some_and(|id| matches!(&self.declared[id].item, syn::Item::Enum(it) if it.variants.iter().any(|it| name_of(&it.ident) == name)))
    }

    /// A declared type with some arguments. The rest have their defaults, or are inferred.
    pub(super) fn declared_type(
        &mut self,
        id: TypeId,
        given: &[Ty],
        takes_defaults: bool,
        span: Span,
    ) -> Check<Ty> {
        let declared = self.declared[id].clone();
        let first = usize::from(declared.id.is_some());
        let count = declared.context.generics.len();
        if given.len() > count - first {
            return self.error(span, "too many type arguments");
        }
        let mut generics = [&[Ty::UNIT][..first], given].concat();
        if takes_defaults && generics.len() < count {
            self.add_defaults(&declared, given.len(), &mut generics)?;
        }
        generics.resize_with(count, || self.types.unknown());
        let Some(adt) = declared.id else {
            let syn::Item::Type(alias) = &declared.item else {
                return Err(Reported);
            };
            let ty = self.deeper(span, |this| {
                this.within(&declared.context, &generics, |this| {
                    this.written_type(&alias.ty)
                })
            })?;
            return self.limit_size(ty, span).map(|()| ty);
        };
        let mut args = generics.split_off(1);
        for (base, name) in self.define(&declared, adt)? {
            let base = self.types.substitute(base, &args);
            args.push(self.projection(base, &name, None, span)?);
        }
        Ok(self.types.make(Kind::Adt(adt), &args))
    }

    fn add_defaults(
        &mut self,
        declared: &Declared,
        given: usize,
        generics: &mut Vec<Ty>,
    ) -> Check<()> {
        let written = generics_of(&declared.item).params.into_iter();
        for parameter in written
            .filter(|it| !matches!(it, syn::GenericParam::Lifetime(_)))
            .skip(given)
        {
            let default = self.deeper(declared.span, |this| {
                this.within(&declared.context, generics, |this| match &parameter {
                    syn::GenericParam::Type(syn::TypeParam {
                        default: Some((_, ty)),
                        ..
                    }) => this.written_type(ty),
                    syn::GenericParam::Const(syn::ConstParam {
                        default: Some((_, value)),
                        ..
                    }) => this.const_argument(value),
                    _ => Ok(this.types.unknown()),
                })
            });
            generics.push(default?);
        }
        Ok(())
    }

    /// In the fields of a type, the argument that stands for an associated type of a parameter.
    pub(super) fn projection_in_fields(&mut self, base: Ty, name: &str) -> Option<Ty> {
        if !self
            .types
            .mentions(base, |kind| matches!(kind, Kind::Parameter(_)))
        {
            return None;
        }
        let (first, projections) = self.projections.as_mut()?;
        projections.push((base, name.to_owned()));
        Some(
            self.types
                .make(Kind::Parameter(*first + projections.len() - 1), &[]),
        )
    }

    /// Resolves the fields of a type, once. The errors of that are reported at each use.
    fn define(&mut self, declared: &Declared, id: AdtId) -> Check<Projections> {
        match declared.progress.borrow().clone() {
            Progress::New => {}
            Progress::Open => return Ok(Vec::new()),
            Progress::Failed(errors) => return self.report(errors),
            Progress::Done(projections) => return Ok(projections),
        }
        declared.progress.replace(Progress::Open);
        let (errors, count) = (self.errors.len(), declared.context.generics.len() - 1);
        let mut generics: Vec<Ty> = (0..count)
            .map(|at| self.types.make(Kind::Parameter(at), &[]))
            .collect();
        generics.insert(0, self.types.make(Kind::Adt(id), &generics));
        let outer = self.projections.replace((count, Vec::new()));
        let adt = self.deeper(declared.span, |this| {
            this.within(&declared.context, &generics, |this| this.adt(declared))
        });
        let (_, projections) = std::mem::replace(&mut self.projections, outer).unwrap_or_default();
        let Ok(adt) = adt else {
            let errors = self.errors[errors..].iter().map(|(error, _)| error.clone());
            declared
                .progress
                .replace(Progress::Failed(errors.collect()));
            return Err(Reported);
        };
        self.types.define(id, adt);
        declared
            .progress
            .replace(Progress::Done(projections.clone()));
        Ok(projections)
    }

    fn adt(&mut self, declared: &Declared) -> Check<Adt> {
        if !self.in_library() && self.has_impl(self.state.generics[0], "Drop") {
            let advice = "clean up with `let guard = undo(|| ..);`";
            return self.error(
                declared.span,
                format!("cosy! has no `impl Drop`, which this type has; {advice}"),
            );
        }
        let (attributes, variants, tag) = match &declared.item {
            syn::Item::Struct(it) => (
                &it.attrs,
                vec![self.variant(&it.ident, &it.fields, 0, false)?],
                None,
            ),
            syn::Item::Enum(it) => {
                let variants = self.variants(it)?;
                let holds = |int: &Int| variants.iter().all(|it| int.holds(it.discriminant));
                let tag = [Int::U8, Int::I8, Int::U16, Int::U32, Int::I64]
                    .into_iter()
                    .find(holds);
                (&it.attrs, variants, tag.or(Some(Int::U64)))
            }
            _ => return Err(Reported),
        };
        let derives = listed(attributes, "derive")
            .filter_map(|it| Some(name_of(&it.path().segments.last()?.ident)));
        let align = listed(attributes, "repr").filter_map(|it| {
            let list = it
                .require_list()
                .ok()
                .filter(|list| list.path.is_ident("align"))?;
            list.parse_args::<syn::LitInt>().ok()?.base10_parse().ok()
        });
        let has_glue = self.in_library()
            && tag.is_none()
            && library::find(&variants[0].name, "on_drop").is_some();
        Ok(Adt {
            is_c: tag.is_none() && crate::syntax::has_c_layout(attributes),
            has_glue,
            path: self.module_path(),
            tag,
            variants,
            derives: derives.collect(),
            align: align.max().unwrap_or(1),
        })
    }

    fn variants(&mut self, item: &syn::ItemEnum) -> Check<Vec<Variant>> {
        let repr = listed(&item.attrs, "repr")
            .find_map(|it| Int::named(&it.path().get_ident()?.to_string()));
        let (repr, mut next) = (Ty::int(repr.unwrap_or(Int::Isize)), 0);
        let variants = item.variants.iter().map(|variant| {
            self.unconditional(&variant.attrs)?;
            let discriminant = match &variant.discriminant {
                Some((_, value)) => self.constant_value(value, repr, "discriminant")?,
                None => next,
            };
            next = discriminant + 1;
            let mut resolved = self.variant(&variant.ident, &variant.fields, discriminant, true)?;
            resolved.is_default = variant.attrs.iter().any(|it| it.path().is_ident("default"));
            Ok(resolved)
        });
        variants.collect()
    }

    fn variant(
        &mut self,
        ident: &syn::Ident,
        written: &syn::Fields,
        discriminant: i128,
        in_enum: bool,
    ) -> Check<Variant> {
        let fields = written.iter().enumerate().map(|(index, field)| {
            self.unconditional(&field.attrs)?;
            let ty = self.sized_type(&field.ty)?;
            self.limit_size(ty, ident.span())?;
            if self.types.mentions(
                ty,
                |kind| matches!(kind, Kind::Adt(id) if !self.types.is_defined(id)),
            ) {
                let advice = "keep the parts in a list, and let them name each other by index";
                return self.lacks(&field.ty, "recursive types", advice);
            }
            if self.types.mentions(ty, Kind::is_unknown) {
                return self.error_at(&field.ty, "write this type in full");
            }
            Ok(Field {
                name: field.ident.as_ref().map_or(index.to_string(), name_of),
                // rustc checks who may see the fields of the block's types.
                public: in_enum
                    || !self.in_library()
                    || matches!(field.vis, syn::Visibility::Public(_)),
                ty,
            })
        });
        Ok(Variant {
            name: name_of(ident),
            discriminant,
            is_default: !in_enum,
            form: match written {
                syn::Fields::Named(_) => Form::Named,
                syn::Fields::Unnamed(_) => Form::Tuple,
                syn::Fields::Unit => Form::Unit,
            },
            fields: fields.collect::<Check<_>>()?,
        })
    }

    fn unconditional(&mut self, attributes: &[syn::Attribute]) -> Check<()> {
        match attributes.iter().find(|it| it.path().is_ident("cfg")) {
            Some(cfg) => self.error_at(cfg, super::advice::CFG),
            None => Ok(()),
        }
    }
}

/// What stands in the brackets of the attributes of some name.
fn listed(attributes: &[syn::Attribute], name: &str) -> impl Iterator<Item = syn::Meta> {
    let lists = attributes.iter().filter(move |it| it.path().is_ident(name));
    lists.flat_map(|it| {
        it.parse_args_with(Punctuated::<syn::Meta, syn::Token![,]>::parse_terminated)
            .unwrap_or_default()
    })
}
