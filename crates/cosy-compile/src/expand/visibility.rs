//! Keeps items as visible as they were written, when they move into a hidden module.

use quote::quote;
use syn::Visibility;

/// The visibility of something that is `depth` modules inside a block, which moves `levels` down.
pub fn moved(vis: &Visibility, depth: usize, levels: usize) -> Visibility {
    let segments: Vec<_> = match vis {
        Visibility::Restricted(it) => it.path.segments.iter().map(|it| &it.ident).collect(),
        _ => Vec::new(),
    };
    let is_absolute = matches!(vis, Visibility::Public(_))
        || segments
            .first()
            .is_some_and(|first| *first != "self" && *first != "super");
    let segments: Vec<_> = segments.into_iter().filter(|it| *it != "self").collect();
    let supers = segments.iter().take_while(|it| **it == "super").count();
    if levels == 0 || is_absolute || supers < depth {
        return vis.clone();
    }
    let up = (0..levels).map(|_| quote!(super));
    syn::parse_quote!(pub(in #(#up)::* #(::#segments)*))
}

/// Applies [`moved`] to an item, and to its fields, members and items.
pub fn move_item(item: &mut syn::Item, depth: usize, levels: usize) {
    let widen = |vis: &mut Visibility| *vis = moved(vis, depth, levels);
    match item {
        syn::Item::Struct(it) => {
            widen(&mut it.vis);
            it.fields.iter_mut().for_each(|field| widen(&mut field.vis));
        }
        syn::Item::Impl(it) if it.trait_.is_none() => {
            for member in &mut it.items {
                match member {
                    syn::ImplItem::Const(it) => widen(&mut it.vis),
                    syn::ImplItem::Fn(it) => widen(&mut it.vis),
                    _ => {}
                }
            }
        }
        syn::Item::Mod(it) => {
            widen(&mut it.vis);
            let items = it.content.iter_mut().flat_map(|(_, items)| items);
            items.for_each(|item| move_item(item, depth + 1, levels));
        }
        syn::Item::Use(it) if !matches!(it.vis, Visibility::Inherited) => widen(&mut it.vis),
        syn::Item::Const(syn::ItemConst { vis, .. })
        | syn::Item::Enum(syn::ItemEnum { vis, .. })
        | syn::Item::Fn(syn::ItemFn { vis, .. })
        | syn::Item::Static(syn::ItemStatic { vis, .. })
        | syn::Item::Trait(syn::ItemTrait { vis, .. })
        | syn::Item::Type(syn::ItemType { vis, .. }) => widen(vis),
        _ => {}
    }
}
