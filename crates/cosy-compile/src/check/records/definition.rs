//! A function or constant as it is written, in the block or in the library.

use std::cell::{Cell, RefCell};

use proc_macro2::Span;
use quote::ToTokens;

use super::context::Context;
use crate::check::spelling::{count_names, lacking, name_of, reference_kind};
use crate::library::Entry;
use crate::types::{Kind, Ty};

/// The types of the parameters and of the result.
pub type Signature = (Vec<Ty>, Ty);

pub struct Definition {
    pub name: String,
    pub span: Span,
    /// Where it is in the library, if it is.
    pub entry: Option<Entry>,
    /// Its type parameters are those of its owner, one for each `impl Trait`, and then its own.
    pub context: Context,
    /// How many type parameters it names itself.
    pub own_generics: usize,
    pub inputs: Vec<syn::FnArg>,
    pub output: Option<syn::Type>,
    pub source: Source,
    /// It has `#[inline(never)]`.
    pub is_shared: bool,
    /// Its result has an `impl Trait`, whose type only the body tells.
    pub is_opaque: bool,
    /// It is a constant that is written as a `static`.
    pub is_static: bool,
    pub is_called: Cell<bool>,
    /// The signature, once it is resolved, if there are no type parameters.
    pub signature: RefCell<Option<Signature>>,
}

pub enum Source {
    Function(syn::Block),
    Constant(Box<syn::Expr>),
    Primitive,
    /// What to report if it is used.
    Refused(syn::Error),
}

/// How a method takes `self`: as a reference of some kind, or else by value.
pub type Receiver = Option<Kind>;

impl Definition {
    pub fn new(context: &Context, ident: &syn::Ident, source: Source) -> Definition {
        Definition {
            name: name_of(ident),
            span: ident.span(),
            entry: None,
            context: context.clone(),
            own_generics: 0,
            inputs: Vec::new(),
            output: None,
            source,
            is_shared: false,
            is_opaque: false,
            is_static: false,
            is_called: Cell::new(false),
            signature: RefCell::new(None),
        }
    }

    pub fn function(
        context: &Context,
        attributes: &[syn::Attribute],
        signature: syn::Signature,
        source: Source,
    ) -> Definition {
        let source = refusal(&signature).map_or(source, Source::Refused);
        let count = |tokens: &dyn ToTokens, names: &[&str]| match context.scope {
            Some(_) => count_names(tokens.to_token_stream(), names),
            None => 0,
        };
        // A `Formatter` is generic too, over where it writes.
        let anonymous = count(&signature.inputs, &["impl", "Formatter"]);
        let context = context.with(anonymous, &signature.generics);
        Definition {
            own_generics: signature.generics.params.len() - signature.generics.lifetimes().count(),
            is_shared: attributes.iter().any(is_inline_never),
            is_opaque: count(&signature.output, &["impl"]) > 0,
            inputs: signature.inputs.into_iter().collect(),
            output: match signature.output {
                syn::ReturnType::Default => None,
                syn::ReturnType::Type(_, ty) => Some(*ty),
            },
            ..Definition::new(&context, &signature.ident, source)
        }
    }

    pub fn constant(
        context: &Context,
        ident: &syn::Ident,
        ty: &syn::Type,
        value: &syn::Expr,
    ) -> Definition {
        Definition {
            output: Some(ty.clone()),
            ..Definition::new(context, ident, Source::Constant(Box::new(value.clone())))
        }
    }

    pub fn is_constant(&self) -> bool {
        matches!(self.source, Source::Constant(_))
    }

    /// Whether it means nothing until a use gives it types.
    pub fn is_generic(&self) -> bool {
        !self.context.generics.is_empty()
    }

    /// How it takes `self`, if it is a method.
    pub fn receiver(&self) -> Option<Receiver> {
        let syn::FnArg::Receiver(receiver) = self.inputs.first()? else {
            return None;
        };
        Some(match &receiver.kind {
            syn::ReceiverKind::Reference(_, _, mutability) => Some(reference_kind(mutability)),
            syn::ReceiverKind::Typed(_, ty) if let syn::Type::Reference(it) = &**ty => {
                Some(reference_kind(&it.mutability))
            }
            _ => None,
        })
    }
}

/// Why no function with this signature can be compiled.
pub fn refusal(signature: &syn::Signature) -> Option<syn::Error> {
    if let Some(token) = signature.asyncness {
        let advice = "write blocking code, and await `ring.run(..)` outside";
        return Some(lacking(token, "`async` functions", advice));
    }
    if !matches!(signature.safety, syn::Safety::Default) {
        return Some(lacking(
            &signature.safety,
            "`unsafe` code",
            "remove `unsafe`",
        ));
    }
    if let Some(abi) = &signature.abi {
        return Some(lacking(abi, "`extern` functions", "remove `extern`"));
    }
    let variadic = signature.variadic.as_ref()?;
    Some(lacking(variadic, "variadic functions", "pass a slice"))
}

fn is_inline_never(attribute: &syn::Attribute) -> bool {
    attribute.path().is_ident("inline")
        && attribute
            .parse_args::<syn::Ident>()
            .is_ok_and(|how| how == "never")
}
