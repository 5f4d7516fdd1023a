//! Puts the items of the block, of its modules and of function bodies into their scopes.
//!
//! Nothing is resolved here, and little refused: a module may hold what no run could do, as long
//! as no run uses it.

use std::rc::Rc;

use super::advice;
use super::checker::{Check, Checker};
use super::records::context::{Context, Owner};
use super::records::declared::Declared;
use super::records::definition::{Definition, Source};
use super::records::ids::DefinitionId;
use super::records::scope::{Meaning, Namespace, Scope, Visible};
use super::records::traits::{Impl, Members, Trait};
use super::spelling::{lacking, name_of};

impl Checker {
    /// Adds an item to the current scope, and gives its definition if it is a function or constant.
    pub(super) fn declare(&mut self, item: &syn::Item) -> Check<Option<DefinitionId>> {
        let context = Context {
            scope: self.state.context.scope,
            ..Context::default()
        };
        let (definition, ident, vis) = match item {
            syn::Item::Fn(it) => {
                let body = Source::Function((*it.block).clone());
                (
                    Definition::function(&context, &it.attrs, it.sig.clone(), body),
                    &it.sig.ident,
                    &it.vis,
                )
            }
            syn::Item::Const(it) => (
                Definition::constant(&context, &it.ident, &it.ty, &it.expr),
                &it.ident,
                &it.vis,
            ),
            // Nothing in the language can change one, or tell its address.
            syn::Item::Static(it) if matches!(it.mutability, syn::StaticMutability::None) => (
                Definition {
                    is_static: true,
                    ..Definition::constant(&context, &it.ident, &it.ty, &it.expr)
                },
                &it.ident,
                &it.vis,
            ),
            syn::Item::Static(it) => {
                let refusal = lacking(
                    it.static_token,
                    "`static mut`",
                    "use a `const`, or a `&mut` parameter",
                );
                (
                    Definition::new(&context, &it.ident, Source::Refused(refusal)),
                    &it.ident,
                    &it.vis,
                )
            }
            other => return self.declare_other(other, &context).map(|()| None),
        };
        let id = self.add_definition(definition);
        self.name(ident, Namespace::Value, Meaning::Value(id), vis)?;
        Ok(Some(id))
    }

    fn declare_other(&mut self, item: &syn::Item, context: &Context) -> Check<()> {
        let (ident, vis, meaning) = match item {
            syn::Item::Struct(syn::ItemStruct { ident, vis, .. })
            | syn::Item::Enum(syn::ItemEnum { ident, vis, .. })
            | syn::Item::Type(syn::ItemType { ident, vis, .. }) => {
                let declared = Declared::new(&mut self.types, context, item.clone(), ident);
                self.declared.push(Rc::new(declared));
                (ident, vis, Meaning::Type(self.declared.len() - 1))
            }
            syn::Item::Trait(it) => (&it.ident, &it.vis, self.declare_trait(it, context)),
            syn::Item::Mod(it) if it.attrs.iter().any(is_for_tests) => return Ok(()),
            syn::Item::Mod(it) => (&it.ident, &it.vis, self.declare_module(it)?),
            syn::Item::Impl(it) => return self.declare_impl(it, context),
            syn::Item::Use(it) => {
                self.declare_imports(&it.tree, Vec::new(), is_public(&it.vis));
                return Ok(());
            }
            syn::Item::Macro(it) => {
                return self.lacks(
                    &it.mac.path,
                    "macros of your own",
                    "call cosy! from the macro instead",
                );
            }
            _ => return self.lacks(item, "such item", "move this out of the block"),
        };
        if matches!(item, syn::Item::Struct(it) if !matches!(it.fields, syn::Fields::Named(_))) {
            self.name(ident, Namespace::Value, meaning.clone(), vis)?;
        }
        self.name(ident, Namespace::Type, meaning, vis)
    }

    fn scope(&mut self) -> &mut Scope {
        &mut self.scopes[self.state.context.scope.unwrap_or(0)]
    }

    fn name(
        &mut self,
        ident: &syn::Ident,
        namespace: Namespace,
        meaning: Meaning,
        vis: &syn::Visibility,
    ) -> Check<()> {
        let (name, visible) = (name_of(ident), Visible(meaning, is_public(vis)));
        if name != "_"
            && self
                .scope()
                .items
                .insert((namespace, name), visible)
                .is_some()
        {
            let advice = "rename one, or put `#[cfg]` on whole blocks";
            return self.error(
                ident.span(),
                format!("`{ident}` is defined twice; {advice}"),
            );
        }
        Ok(())
    }

    /// Makes a new scope the current one.
    pub(super) fn enter_scope(&mut self, module: Option<Vec<String>>) {
        let parent = self.state.context.scope.replace(self.scopes.len());
        self.scopes.push(Scope {
            parent,
            module,
            ..Scope::default()
        });
    }

    /// The path of the module that the current code is in, unless it is in the library.
    pub(super) fn module_path(&self) -> Option<Vec<String>> {
        self.scopes[self.module_of(self.state.context.scope?)]
            .module
            .clone()
    }

    fn declare_module(&mut self, module: &syn::ItemMod) -> Check<Meaning> {
        let Some((_, items)) = &module.content else {
            return self.lacks(
                module,
                "modules in other files",
                "write the items in braces",
            );
        };
        let (outer, id) = (self.state.context.scope, self.scopes.len());
        let mut path = self.module_path().unwrap_or_default();
        path.push(name_of(&module.ident));
        self.enter_scope(Some(path));
        let declared: Vec<_> = items.iter().map(|item| self.declare(item)).collect();
        self.state.context.scope = outer;
        declared.into_iter().try_for_each(|it| it.map(drop))?;
        Ok(Meaning::Module(id))
    }

    fn declare_imports(&mut self, tree: &syn::UseTree, mut path: Vec<String>, public: bool) {
        let (ident, rename) = match tree {
            syn::UseTree::Path(it) => {
                path.push(name_of(&it.ident));
                return self.declare_imports(&it.tree, path, public);
            }
            syn::UseTree::Group(it) => {
                return it
                    .items
                    .iter()
                    .for_each(|tree| self.declare_imports(tree, path.clone(), public));
            }
            syn::UseTree::Glob(_) if path.is_empty() => return,
            syn::UseTree::Glob(_) => return self.scope().globs.push(Visible(path, public)),
            syn::UseTree::Name(it) => (&it.ident, None),
            syn::UseTree::Rename(it) => (&it.ident, Some(name_of(&it.rename))),
        };
        if ident != "self" || path.is_empty() {
            path.push(name_of(ident));
        }
        let name = rename.or(path.last().cloned()).unwrap_or_default();
        self.scope()
            .imports
            .entry(name)
            .or_default()
            .push(Visible(path, public));
    }

    fn declare_trait(&mut self, item: &syn::ItemTrait, context: &Context) -> Meaning {
        let context = context.of_owner(Owner::Trait(self.traits.len()), &item.generics);
        let mut members = Members::default();
        for member in &item.items {
            let (ident, definition) = match member {
                syn::TraitItem::Fn(it) => {
                    let body = it.default.clone().map(Source::Function);
                    let define =
                        |body| Definition::function(&context, &it.attrs, it.sig.clone(), body);
                    (&it.sig.ident, body.map(define))
                }
                syn::TraitItem::Const(it) => {
                    let define = |(_, value): &(_, _)| {
                        Definition::constant(&context, &it.ident, &it.ty, value)
                    };
                    (&it.ident, it.default.as_ref().map(define))
                }
                syn::TraitItem::Type(it) => (&it.ident, None),
                _ => continue,
            };
            members.insert(name_of(ident), definition.map(|it| self.add_definition(it)));
        }
        self.traits.push(Rc::new(Trait {
            context,
            supertraits: item.supertraits.iter().cloned().collect(),
            members,
        }));
        Meaning::Trait(self.traits.len() - 1)
    }

    fn declare_impl(&mut self, item: &syn::ItemImpl, context: &Context) -> Check<()> {
        if item.attrs.iter().any(is_for_tests) {
            return Ok(());
        }
        let mut context = context.of_owner(Owner::Impl(self.impls.len()), &item.generics);
        context.self_type = Some(Rc::new((*item.self_ty).clone()));
        let mut block = Impl::new(
            context.clone(),
            item.trait_.as_ref().map(|(path, _)| path.clone()),
        );
        for member in &item.items {
            let (attributes, mut definition) = match member {
                syn::ImplItem::Fn(it) => {
                    let body = Source::Function(it.block.clone());
                    (
                        &it.attrs,
                        Definition::function(&context, &it.attrs, it.sig.clone(), body),
                    )
                }
                syn::ImplItem::Const(it) => (
                    &it.attrs,
                    Definition::constant(&context, &it.ident, &it.ty, &it.expr),
                ),
                syn::ImplItem::Type(it) => {
                    block.types.insert(name_of(&it.ident), it.ty.clone());
                    continue;
                }
                other => {
                    return self.lacks(
                        other,
                        "macros of your own",
                        "call cosy! from the macro instead",
                    );
                }
            };
            if let Some(cfg) = attributes
                .iter()
                .chain(&item.attrs)
                .find(|it| it.path().is_ident("cfg"))
            {
                definition.source = Source::Refused(syn::Error::new_spanned(cfg, advice::CFG));
            }
            block.members.insert(
                definition.name.clone(),
                Some(self.add_definition(definition)),
            );
        }
        self.impls.push(Rc::new(block));
        Ok(())
    }

    /// Refuses attributes that could change what code means.
    pub(super) fn attributes(&mut self, attributes: &[syn::Attribute]) -> Check<()> {
        let harmless = [
            "allow", "expect", "warn", "deny", "doc", "rustfmt", "inline", "cold", "must_use",
        ];
        let is_harmless = |it: &&syn::Attribute| {
            it.path()
                .segments
                .first()
                .is_some_and(|first| harmless.iter().any(|name| first.ident == name))
        };
        match attributes.iter().find(|it| !is_harmless(it)) {
            Some(attribute) => {
                let message = "cosy! cannot apply this attribute inside a function; put it on a whole function or block";
                self.error_at(attribute, message)
            }
            None => Ok(()),
        }
    }
}

fn is_public(visibility: &syn::Visibility) -> bool {
    !matches!(visibility, syn::Visibility::Inherited)
}

fn is_for_tests(attribute: &syn::Attribute) -> bool {
    attribute.path().is_ident("cfg")
        && attribute
            .parse_args::<syn::Ident>()
            .is_ok_and(|it| it == "test")
}
