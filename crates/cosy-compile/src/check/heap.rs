//! What the checker must know of `Vec` and `String`: their macros, drops and associated types.

use proc_macro2::Span;

use super::checker::{Check, Checker};
use super::written::not_an_element;
use crate::hir::{Expr, ExprKind};
use crate::types::{Kind, Ty};

impl Checker {
    /// `vec![a, b]` or `vec![item; len]`.
    pub(super) fn vec_macro(
        &mut self,
        call: &syn::Macro,
        hint: Option<Ty>,
        span: Span,
    ) -> Check<Expr> {
        let item = hint.and_then(|hint| self.item_of(hint));
        let tokens = &call.tokens;
        let (name, arguments) = match syn::parse2(quote::quote_spanned!(span=> [#tokens])) {
            Ok(syn::Expr::Repeat(it)) => (
                "repeat",
                vec![self.part(&it.expr, item)?, self.expect(&it.len, Ty::USIZE)?],
            ),
            Ok(syn::Expr::Array(it)) => {
                let (items, ty) = self.elements(&it, item)?;
                let ty = self.types.array(ty, items.len() as u64);
                ("of", vec![Expr::new(ExprKind::Array(items), ty, span)])
            }
            Ok(other) => return self.error_at(other, "expected the items of a `Vec`"),
            Err(error) => return self.error(error.span(), error),
        };
        self.call_library("vec", name, arguments, span)
    }

    pub(super) fn format_macro(&mut self, call: &syn::Macro, span: Span) -> Check<Expr> {
        let tokens = &call.tokens;
        let block = syn::parse_quote_spanned!(span=> {
            let mut __text = std::string::String::new();
            std::write!(__text, #tokens).unwrap();
            __text
        });
        self.block(&block, None)
    }

    /// Finds the function that drops a `Vec` of `item`s.
    pub(super) fn resolve_drop(&mut self, item: Ty, span: Span) -> Check<()> {
        if let Some(message) = not_an_element(&self.types, item) {
            return self.error(span, message);
        }
        let id = self.library_function("heap", "drop")?;
        let function = self.instantiate(id, vec![item], span)?;
        self.operators.insert(("drop", vec![item]), function);
        Ok(())
    }

    /// The type of the items of a list, or of the bytes of a text.
    fn item_of(&self, list: Ty) -> Option<Ty> {
        let list = self.types.referent(list);
        match self.types.kind(list) {
            Kind::VEC | Kind::Slice | Kind::Array => Some(self.types.arg(list, 0)),
            Kind::STRING | Kind::Text("str") => Some(Ty::U8),
            _ => None,
        }
    }

    /// For `(T, Item)`, what `T` must be for a `Vec<T>` to be extended by such items, once that is known.
    pub(super) fn owned_item(&self, pair: Ty) -> Option<Ty> {
        let (own, item) = (self.types.arg(pair, 0), self.types.arg(pair, 1));
        let is_known = |ty| self.types.kind(self.types.referent(ty)) != Kind::Unknown;
        let depth = |ty| {
            let inner = |&ty: &Ty| {
                self.types
                    .kind(ty)
                    .is_reference()
                    .then(|| self.types.arg(ty, 0))
            };
            std::iter::successors(Some(ty), inner).count()
        };
        match self.types.kind(item) {
            Kind::Unknown => None,
            Kind::Ref if self.types.kind(self.types.arg(item, 0)).is_unsized() => Some(item),
            Kind::Ref if !is_known(own) || !is_known(item) => None,
            Kind::Ref if depth(item) > depth(own) => Some(self.types.arg(item, 0)),
            _ => Some(item),
        }
    }

    /// The associated types by which the library ties a collection to what it is made of.
    pub(super) fn collection_type(
        &mut self,
        base: Ty,
        name: &str,
        span: Span,
    ) -> Check<Option<Ty>> {
        let kind = self.types.kind(self.types.referent(base));
        Ok(match (name, kind, self.item_of(base)) {
            ("Element", _, item) | ("Collects", Kind::VEC, item) => item,
            // A `String` takes characters and texts alike.
            ("Collects", Kind::STRING, _) => Some(self.types.unknown()),
            ("Collects", Kind::OPTION | Kind::RESULT, _) => {
                let mut args = self.types.args(base).to_vec();
                args[0] = self.projection(args[0], name, None, span)?;
                Some(self.types.make(kind, &args))
            }
            ("Collects", ..) if self.is_of_block(base) => Some(self.types.unknown()),
            ("Collects", ..) => {
                let found = self.types.show(base);
                return self.error(
                    span,
                    format!("cosy! cannot collect into `{found}`; use a `Vec`, or a loop"),
                );
            }
            ("Joined", Kind::STRING | Kind::Text(_), _) => Some(self.library_type("String", &[])?),
            ("Joined", _, Some(item)) => Some(self.library_type("Vec", &[item])?),
            _ => None,
        })
    }
}
