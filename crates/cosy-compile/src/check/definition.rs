//! Functions and constants as they are written, in the block or in the library.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::rc::Rc;

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::ToTokens;

use super::generics::{Context, Owner};
use super::{Check, Checker, lacking, name_of};
use crate::library::{self, Entry};
use crate::types::{Kind, Ty};

/// An index into [`Checker::definitions`].
pub type DefinitionId = usize;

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

pub fn reference_kind(mutability: &Option<syn::Token![mut]>) -> Kind {
    if mutability.is_some() {
        Kind::RefMut
    } else {
        Kind::Ref
    }
}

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

/// Why no function with this signature can be compiled.
fn refusal(signature: &syn::Signature) -> Option<syn::Error> {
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

fn count_names(tokens: TokenStream, names: &[&str]) -> usize {
    let mut count = 0;
    each_name(tokens, &mut |ident| {
        count += usize::from(names.iter().any(|name| ident == name))
    });
    count
}

fn each_name(tokens: TokenStream, found: &mut dyn FnMut(&syn::Ident)) {
    for token in tokens {
        match token {
            TokenTree::Ident(ident) => found(&ident),
            TokenTree::Group(group) => each_name(group.stream(), found),
            _ => {}
        }
    }
}
