//! Functions and constants as they are written, in the block or in the library.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use proc_macro2::Span;

use super::{Check, Checker, Reported, name_of};
use crate::library::{self, Entry};
use crate::types::{Field, Kind, Ty};

/// An index into [`Checker::definitions`].
pub type DefinitionId = usize;

/// The types of the parameters and of the result.
pub type Signature = (Vec<Ty>, Ty);

pub struct Definition {
    pub name: String,
    pub span: Span,
    /// Where it is in the library, if it is.
    pub entry: Option<Entry>,
    /// The type parameters, of which the first is `Self` in an `impl` or `trait`.
    pub generics: Rc<[String]>,
    /// The type after `impl`.
    pub self_type: Option<syn::Type>,
    pub inputs: Vec<syn::FnArg>,
    pub output: Option<syn::Type>,
    pub source: Source,
    pub item_scope: usize,
    /// It has `#[inline(never)]`.
    pub is_shared: bool,
    pub is_called: Cell<bool>,
    /// The signature, once it is resolved, if there are no type parameters. `None` is an error.
    pub signature: RefCell<Option<Option<Signature>>>,
}

pub enum Source {
    Function(syn::Block),
    Constant(Box<syn::Expr>),
    Primitive,
    /// It was refused, and its uses are passed over in silence.
    Refused,
}

impl Definition {
    fn new(ident: &syn::Ident, source: Source) -> Definition {
        Definition {
            name: name_of(ident),
            span: ident.span(),
            entry: None,
            generics: Rc::new([]),
            self_type: None,
            inputs: Vec::new(),
            output: None,
            source,
            item_scope: 0,
            is_shared: false,
            is_called: Cell::new(false),
            signature: RefCell::new(None),
        }
    }

    fn function(signature: syn::Signature, source: Source) -> Definition {
        Definition {
            inputs: signature.inputs.into_iter().collect(),
            output: match signature.output {
                syn::ReturnType::Default => None,
                syn::ReturnType::Type(_, ty) => Some(*ty),
            },
            ..Definition::new(&signature.ident, source)
        }
    }

    fn constant(ident: &syn::Ident, ty: syn::Type, value: syn::Expr) -> Definition {
        Definition {
            output: Some(ty),
            ..Definition::new(ident, Source::Constant(Box::new(value)))
        }
    }

    pub fn is_constant(&self) -> bool {
        matches!(self.source, Source::Constant(_))
    }
}

impl Checker {
    /// Adds an item of the block, or of a function's body, to the current scope.
    pub(super) fn declare(&mut self, item: &syn::Item) -> Check<DefinitionId> {
        let scope = self.state.item_scope;
        let mut definition = match item {
            syn::Item::Fn(function) => match self.plain_function(function) {
                Ok(()) => {
                    let body = Source::Function((*function.block).clone());
                    Definition {
                        is_shared: function.attrs.iter().any(is_inline_never),
                        ..Definition::function(function.sig.clone(), body)
                    }
                }
                Err(Reported) => Definition::new(&function.sig.ident, Source::Refused),
            },
            syn::Item::Const(constant) => {
                let (ty, value) = ((*constant.ty).clone(), (*constant.expr).clone());
                Definition::constant(&constant.ident, ty, value)
            }
            other => return self.refuse_item(other),
        };
        definition.item_scope = scope;
        let (name, span, id) = (
            definition.name.clone(),
            definition.span,
            self.definitions.len(),
        );
        self.definitions.push(Rc::new(definition));
        if name != "_"
            && self.item_scopes[scope]
                .items
                .insert(name.clone(), id)
                .is_some()
        {
            let advice = "rename one, or put `#[cfg]` on whole blocks";
            return self.error(span, format!("`{name}` is defined twice; {advice}"));
        }
        Ok(id)
    }

    fn plain_function(&mut self, function: &syn::ItemFn) -> Check<()> {
        let signature = &function.sig;

        if let Some(token) = signature.asyncness {
            let advice = "write blocking code, and await `ring.run(..)` outside";
            return self.lacks(token, "`async` functions", advice);
        }
        if !matches!(signature.safety, syn::Safety::Default) {
            return self.lacks(&signature.safety, "`unsafe` code", "remove `unsafe`");
        }
        if let Some(abi) = &signature.abi {
            return self.lacks(abi, "`extern` functions", "remove `extern`");
        }
        if let Some(variadic) = &signature.variadic {
            return self.lacks(variadic, "variadic functions", "pass a slice");
        }
        let mut parameters = signature.generics.params.iter();
        if let Some(generic) = parameters.find(|it| !matches!(it, syn::GenericParam::Lifetime(_))) {
            return self.lacks(
                generic,
                "generic functions",
                "write one function for each type",
            );
        }
        for input in &signature.inputs {
            match input {
                syn::FnArg::Typed(typed) => self.attributes(&typed.attrs)?,
                syn::FnArg::Receiver(receiver) => {
                    return self.lacks(receiver, "methods", "pass the fields as parameters");
                }
            }
        }
        Ok(())
    }

    fn refuse_item<T>(&mut self, item: &syn::Item) -> Check<T> {
        match item {
            syn::Item::Struct(it) => self.lacks(it.struct_token, "structs", "use a tuple"),
            syn::Item::Enum(it) => self.lacks(it.enum_token, "enums", "use integer constants"),
            syn::Item::Static(it) => self.lacks(
                it.static_token,
                "statics",
                "use a `const`, or a `&mut` parameter",
            ),
            syn::Item::Use(it) => self.lacks(
                it.use_token,
                "`use`",
                "all that a block can name is already in scope",
            ),
            syn::Item::Type(it) => self.lacks(it.type_token, "type aliases", "write the type out"),
            syn::Item::Macro(it) => self.lacks(
                &it.mac.path,
                "macros of your own",
                "call cosy! from the macro instead",
            ),
            _ => self.lacks(
                item,
                "items but `fn` and `const`",
                "move this out of the block",
            ),
        }
    }

    /// Refuses attributes that could change what code means.
    pub(super) fn attributes(&mut self, attributes: &[syn::Attribute]) -> Check<()> {
        for attribute in attributes {
            let first = attribute
                .path()
                .segments
                .first()
                .map(|it| it.ident.to_string());
            let harmless = [
                "allow", "expect", "warn", "deny", "doc", "rustfmt", "inline", "cold", "must_use",
            ];
            if !harmless.contains(&first.unwrap_or_default().as_str()) {
                let message = "cosy! cannot apply this attribute inside a function; put it on a whole function or block";
                return self.error_at(attribute, message);
            }
        }
        Ok(())
    }

    /// Parses a function or constant of the library.
    pub(super) fn load(&mut self, entry: Entry) -> Check<DefinitionId> {
        if let Some(&id) = self.loaded.get(&(entry.owner, entry.name)) {
            return Ok(id);
        }
        let (mut generics, mut self_type) = (Vec::new(), None);
        if !entry.header.starts_with("mod") {
            generics.push("Self".to_owned());
        }
        if entry.header.starts_with("impl") {
            let header: syn::ItemImpl = self.parse(&format!("{}}}", entry.header))?;
            generics.extend(names_of(&header.generics));
            self_type = Some(*header.self_ty);
        }
        let definition = match self.parse(entry.source)? {
            syn::TraitItem::Fn(function) => {
                generics.extend(names_of(&function.sig.generics));
                let source = function.default.map_or(Source::Primitive, Source::Function);
                Definition::function(function.sig, source)
            }
            syn::TraitItem::Const(syn::TraitItemConst {
                ident,
                ty,
                default: Some((_, value)),
                ..
            }) => Definition::constant(&ident, ty, value),
            other => return self.error_at(other, "the library has only functions and constants"),
        };
        self.definitions.push(Rc::new(Definition {
            entry: Some(entry),
            generics: generics.into(),
            self_type,
            ..definition
        }));
        self.loaded
            .insert((entry.owner, entry.name), self.definitions.len() - 1);
        Ok(self.definitions.len() - 1)
    }

    /// A struct of the library. Type arguments that are not given are inferred.
    pub(super) fn library_struct(&mut self, name: &str, args: &[Ty]) -> Check<Ty> {
        let Some(entry) = library::find(library::STRUCTS, name) else {
            return self.error(Span::call_site(), format!("the library lacks `{name}`"));
        };
        if !self.types.structs.contains_key(entry.name) {
            let item: syn::ItemStruct = self.parse(entry.source)?;
            let names: Rc<[String]> = names_of(&item.generics).collect();
            let parameters = (0..names.len()).map(|at| self.types.make(Kind::Parameter(at), &[]));
            let parameters: Vec<Ty> = parameters.collect();
            let fields = self.within(true, 0, names, &parameters, |this| {
                let fields = item.fields.iter().map(|field| {
                    Ok(Field {
                        name: field.ident.as_ref().map(name_of).unwrap_or_default(),
                        public: matches!(field.vis, syn::Visibility::Public(_)),
                        ty: this.written_type(&field.ty)?,
                    })
                });
                fields.collect::<Check<_>>()
            })?;
            self.types.structs.insert(entry.name, fields);
        }
        let head = entry.source.split_once('{').map_or("", |(head, _)| head);
        let count = head.matches(['<', ',']).count();
        let arg = |index| {
            args.get(index)
                .copied()
                .unwrap_or_else(|| self.types.unknown())
        };
        let args: Vec<Ty> = (0..count).map(arg).collect();
        Ok(self.types.make(Kind::Struct(entry.name), &args))
    }

    fn parse<T: syn::parse::Parse>(&mut self, source: &str) -> Check<T> {
        syn::parse_str(source).or_else(|error| self.error(error.span(), error))
    }
}

fn is_inline_never(attribute: &syn::Attribute) -> bool {
    attribute.path().is_ident("inline")
        && attribute
            .parse_args::<syn::Ident>()
            .is_ok_and(|how| how == "never")
}

fn names_of(generics: &syn::Generics) -> impl Iterator<Item = String> {
    generics
        .params
        .iter()
        .filter_map(|parameter| match parameter {
            syn::GenericParam::Type(it) => Some(name_of(&it.ident)),
            syn::GenericParam::Const(it) => Some(name_of(&it.ident)),
            syn::GenericParam::Lifetime(_) => None,
        })
}
