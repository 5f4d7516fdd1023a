//! Applies `#[cfg]` to a shared item, as it holds in the crate that has the item.

use proc_macro2::TokenStream;
use syn::punctuated::Punctuated;
use syn::visit_mut::{self, VisitMut};

use crate::syntax::attributes;

/// Leaves out the parts for whose predicates `holds` says no, all documentation, and the items that
/// the checker would refuse even if no run used them.
pub fn apply(item: &mut syn::Item, holds: &mut dyn FnMut(&TokenStream) -> bool) {
    let mut filter = Filter(holds);
    filter.keeps(attributes(item));
    filter.visit_item_mut(item);
}

fn is_foreign(item: &syn::Item) -> bool {
    use syn::Item::{ExternCrate, ForeignMod, Macro, Mod, Union};
    matches!(
        item,
        ExternCrate(_)
            | ForeignMod(_)
            | Macro(_)
            | Union(_)
            | Mod(syn::ItemMod { content: None, .. })
    )
}

struct Filter<'a>(&'a mut dyn FnMut(&TokenStream) -> bool);

impl Filter<'_> {
    fn keeps(&mut self, attributes: Option<&mut Vec<syn::Attribute>>) -> bool {
        let mut keeps = true;
        attributes.into_iter().for_each(|attributes| {
            attributes.retain(|attribute| match &attribute.meta {
                syn::Meta::List(list) if list.path.is_ident("cfg") => {
                    keeps &= self.0(&list.tokens);
                    false
                }
                meta => !meta.path().is_ident("doc"),
            });
        });
        keeps
    }

    fn filter<T, P: Default>(
        &mut self,
        list: &mut Punctuated<T, P>,
        attributes: fn(&mut T) -> &mut Vec<syn::Attribute>,
    ) {
        for mut element in std::mem::take(list) {
            if self.keeps(Some(attributes(&mut element))) {
                list.push(element);
            }
        }
    }
}

impl VisitMut for Filter<'_> {
    fn visit_item_mod_mut(&mut self, module: &mut syn::ItemMod) {
        if let Some((_, items)) = &mut module.content {
            items.retain_mut(|item| !is_foreign(item) && self.keeps(attributes(item)));
        }
        visit_mut::visit_item_mod_mut(self, module);
    }

    fn visit_item_impl_mut(&mut self, block: &mut syn::ItemImpl) {
        block
            .items
            .retain(|item| !matches!(item, syn::ImplItem::Macro(_)));
        block.items.retain_mut(|item| {
            self.keeps(match item {
                syn::ImplItem::Const(item) => Some(&mut item.attrs),
                syn::ImplItem::Fn(item) => Some(&mut item.attrs),
                syn::ImplItem::Type(item) => Some(&mut item.attrs),
                _ => None,
            })
        });
        visit_mut::visit_item_impl_mut(self, block);
    }

    fn visit_item_trait_mut(&mut self, block: &mut syn::ItemTrait) {
        block.items.retain_mut(|item| {
            self.keeps(match item {
                syn::TraitItem::Const(item) => Some(&mut item.attrs),
                syn::TraitItem::Fn(item) => Some(&mut item.attrs),
                syn::TraitItem::Type(item) => Some(&mut item.attrs),
                _ => None,
            })
        });
        visit_mut::visit_item_trait_mut(self, block);
    }

    fn visit_item_enum_mut(&mut self, item: &mut syn::ItemEnum) {
        self.filter(&mut item.variants, |variant| &mut variant.attrs);
        visit_mut::visit_item_enum_mut(self, item);
    }

    fn visit_fields_named_mut(&mut self, fields: &mut syn::FieldsNamed) {
        self.filter(&mut fields.named, |field| &mut field.attrs);
    }

    fn visit_fields_unnamed_mut(&mut self, fields: &mut syn::FieldsUnnamed) {
        self.filter(&mut fields.unnamed, |field| &mut field.attrs);
    }

    fn visit_expr_struct_mut(&mut self, value: &mut syn::ExprStruct) {
        self.filter(&mut value.fields, |field| &mut field.attrs);
        if value.rest.is_some() && !value.fields.is_empty() {
            value.fields.push_punct(Default::default());
        }
        visit_mut::visit_expr_struct_mut(self, value);
    }

    fn visit_expr_match_mut(&mut self, value: &mut syn::ExprMatch) {
        value
            .arms
            .retain_mut(|arm| self.keeps(Some(&mut arm.attrs)));
        visit_mut::visit_expr_match_mut(self, value);
    }

    fn visit_block_mut(&mut self, block: &mut syn::Block) {
        block.stmts.retain_mut(|statement| {
            self.keeps(match statement {
                syn::Stmt::Item(item) => attributes(item),
                syn::Stmt::Local(local) => Some(&mut local.attrs),
                syn::Stmt::Macro(call) => Some(&mut call.attrs),
                syn::Stmt::Expr(syn::Expr::Block(inner), _) => Some(&mut inner.attrs),
                syn::Stmt::Expr(..) => None,
            })
        });
        visit_mut::visit_block_mut(self, block);
    }
}
