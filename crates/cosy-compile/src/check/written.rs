//! Turns a type as it is written into a [`Ty`].

use proc_macro2::Span;

use super::advice;
use super::checker::{Check, Checker};
use super::records::scope::{Meaning, Namespace};
use super::records::traits::Bound;
use super::spelling::{name_of, names_of, reference_kind, span_of};
use crate::int::Int;
use crate::library;
use crate::types::{Kind, Ty, Types};

const TEXTS: [&str; 3] = ["str", "Path", "OsStr"];
pub const FILES: [&str; 8] = [
    "File",
    "TcpStream",
    "TcpListener",
    "UnixStream",
    "UnixListener",
    "UdpSocket",
    "PipeReader",
    "PipeWriter",
];

/// What the first segments of a path name.
pub enum Start<'a> {
    /// A type parameter or `<Type>`, or with a trait `<Type as Trait>`.
    Type(Ty, Option<Bound>),
    /// An item, with the segment that holds its type arguments.
    Item(Meaning, &'a syn::PathSegment),
}

impl Checker {
    /// The type of a variable or result.
    pub(super) fn sized_type(&mut self, written: &syn::Type) -> Check<Ty> {
        let ty = self.written_type(written)?;
        if self.types.kind(ty).is_unsized() {
            let name = self.types.show(ty);
            return self.error_at(
                written,
                format!("`{name}` has no fixed size; write `&{name}`"),
            );
        }
        Ok(ty)
    }

    pub(super) fn written_type(&mut self, written: &syn::Type) -> Check<Ty> {
        match written {
            syn::Type::Paren(it) => self.written_type(&it.elem),
            syn::Type::Group(it) => self.written_type(&it.elem),
            syn::Type::Infer(_) => Ok(self.types.unknown()),
            syn::Type::Never(_) => Ok(Ty::NEVER),
            syn::Type::Reference(it) => {
                let target = self.written_type(&it.elem)?;
                Ok(self.types.make(reference_kind(&it.mutability), &[target]))
            }
            syn::Type::Slice(it) => {
                let element = self.sized_type(&it.elem)?;
                Ok(self.types.make(Kind::Slice, &[element]))
            }
            syn::Type::Array(it) => {
                let (element, len) = (self.sized_type(&it.elem)?, self.array_length(&it.len)?);
                if let Some(message) = not_in_array(&self.types, element)
                    && !self.in_library()
                {
                    return self.error_at(it, message);
                }
                Ok(self.types.make(Kind::Array, &[element, len]))
            }
            syn::Type::Tuple(it) => {
                let fields = it.elems.iter().map(|field| self.sized_type(field));
                let fields = fields.collect::<Check<Vec<_>>>()?;
                Ok(self.types.make(Kind::Tuple, &fields))
            }
            syn::Type::Path(it) => self.path_type(it),
            syn::Type::FnPtr(it) => self.closure_type(it.inputs.iter(), &it.output),
            syn::Type::ImplTrait(it) => {
                let ty = self.anonymous();
                it.bounds
                    .iter()
                    .try_for_each(|bound| self.assume_written(ty, bound))?;
                Ok(ty)
            }
            syn::Type::Ptr(_) => self.lacks(written, "raw pointers", "use a slice and an index"),
            syn::Type::TraitObject(_) => {
                let advice = "take an `impl Trait` or a type parameter, or choose with an enum";
                self.lacks(written, "`dyn`", advice)
            }
            _ => self.lacks(written, "such type", advice::TYPES),
        }
    }

    pub(super) fn return_type(&mut self, output: &syn::ReturnType) -> Check<Option<Ty>> {
        match output {
            syn::ReturnType::Default => Ok(None),
            syn::ReturnType::Type(_, ty) => self.sized_type(ty).map(Some),
        }
    }

    /// The type of the next `impl Trait`: a type parameter among the inputs, and otherwise unknown.
    fn anonymous(&mut self) -> Ty {
        self.state
            .anonymous
            .pop()
            .unwrap_or_else(|| self.types.unknown())
    }

    pub(super) fn closure_type<'a>(
        &mut self,
        inputs: impl Iterator<Item = &'a syn::NamedArg>,
        output: &syn::ReturnType,
    ) -> Check<Ty> {
        let mut parts = inputs
            .map(|input| self.written_type(&input.ty))
            .collect::<Check<Vec<_>>>()?;
        parts.push(self.return_type(output)?.unwrap_or(Ty::UNIT));
        Ok(self.types.make(Kind::Closure, &parts))
    }

    /// Splits a path into what its first segments name, and the members of that.
    pub(super) fn start<'a>(
        &mut self,
        qself: &Option<syn::QSelf>,
        path: &'a syn::Path,
        namespace: Namespace,
    ) -> Check<(Start<'a>, Vec<&'a syn::PathSegment>)> {
        let names = names_of(path);
        let (start, taken) = if let Some(qself) = qself {
            let (ty, segments) = (
                self.written_type(&qself.ty)?,
                path.segments.iter().take(qself.position),
            );
            let named = syn::Path {
                leading_colon: None,
                segments: segments.cloned().collect(),
            };
            let bound = if qself.position == 0 {
                None
            } else {
                self.written_bound(&named, ty)?
            };
            (Start::Type(ty, bound), qself.position)
        } else if let Some((ty, _)) = self.generic(&names[0]) {
            (Start::Type(ty, None), 1)
        } else {
            let (meaning, taken) = self.follow(&names, namespace);
            (Start::Item(meaning, &path.segments[taken - 1]), taken)
        };
        Ok((start, path.segments.iter().skip(taken).collect()))
    }

    fn path_type(&mut self, written: &syn::TypePath) -> Check<Ty> {
        let (start, rest) = self.start(&written.qself, &written.path, Namespace::Type)?;
        let (mut ty, mut bound) = match start {
            Start::Type(ty, bound) => (ty, bound),
            Start::Item(meaning, segment) => match self.named_type(&meaning, segment, true)? {
                Some(ty) => (ty, None),
                None => {
                    let names = match meaning {
                        Meaning::Unseen(path) => path,
                        Meaning::Std { name, .. } if rest.is_empty() => vec![name],
                        _ => names_of(&written.path),
                    };
                    let is_file = names
                        .last()
                        .is_some_and(|last| FILES.contains(&last.as_str()));
                    return self.error_at(&written.path, advice::unknown_type(&names, is_file));
                }
            },
        };
        for member in rest {
            ty = self.projection(
                ty,
                &name_of(&member.ident),
                bound.take(),
                span_of(&written.path),
            )?;
        }
        Ok(ty)
    }

    /// The type that an item is, if it is one. In an expression, arguments that are left out are inferred.
    pub(super) fn named_type(
        &mut self,
        meaning: &Meaning,
        segment: &syn::PathSegment,
        is_in_type: bool,
    ) -> Check<Option<Ty>> {
        let (args, span) = (
            self.type_arguments(&segment.arguments)?,
            segment.ident.span(),
        );
        match meaning {
            Meaning::Type(id) => self
                .declared_type(*id, &args, is_in_type || !args.is_empty(), span)
                .map(Some),
            Meaning::Std { module, name } => self.std_type(module, name, args, span),
            _ => Ok(None),
        }
    }

    fn std_type(
        &mut self,
        module: &str,
        name: &str,
        mut args: Vec<Ty>,
        span: Span,
    ) -> Check<Option<Ty>> {
        let among = |names: &[&'static str]| names.iter().copied().find(|&known| known == name);
        match (name, &args[..]) {
            _ if let Some(int) = Int::named(name) => return Ok(Some(Ty::int(int))),
            _ if let Some(name) = among(&TEXTS) => {
                return Ok(Some(self.types.make(Kind::Text(name), &[])));
            }
            _ if let Some(name) = among(&FILES) => {
                return Ok(Some(self.types.make(Kind::File(name), &[])));
            }
            _ if let Some(value) = atomic_value(name) => {
                return self.library_type("Atomic", &[value]).map(Some);
            }
            ("LockResult" | "TryLockResult", &[guard]) => {
                let error = if name == "LockResult" {
                    "PoisonError"
                } else {
                    "TryLockError"
                };
                let error = self.library_type(error, &[guard])?;
                return self.library_type("Result", &[guard, error]).map(Some);
            }
            ("bool", _) => return Ok(Some(Ty::BOOL)),
            ("char", _) => return Ok(Some(Ty::CHAR)),
            // What makes a `Formatter` fail is an `io::Error`, which `fmt::Error` stands for.
            ("Result", []) if module == "fmt" => return self.io_result(Ty::UNIT).map(Some),
            ("Result", &[ok]) if module == "thread" => {
                args = vec![ok, self.library_type("Panicked", &[])?];
            }
            ("Result", &[ok]) => return self.io_result(ok).map(Some),
            ("Formatter", []) => args.push(self.anonymous()),
            _ => {}
        }
        let entry = library::find(library::TYPES, name).filter(|it| it.public || self.in_library());
        let id = entry.map(|entry| self.load_type(entry)).transpose()?;
        id.map(|id| self.declared_type(id, &args, false, span))
            .transpose()
    }

    pub(super) fn type_arguments(&mut self, arguments: &syn::PathArguments) -> Check<Vec<Ty>> {
        match arguments {
            syn::PathArguments::None => Ok(Vec::new()),
            syn::PathArguments::AngleBracketed(list) => self.turbofish(list),
            syn::PathArguments::Parenthesized(_) => Ok(Vec::new()),
        }
    }

    pub(super) fn turbofish(
        &mut self,
        list: &syn::AngleBracketedGenericArguments,
    ) -> Check<Vec<Ty>> {
        let mut types = Vec::new();
        for argument in &list.args {
            match argument {
                syn::GenericArgument::Lifetime(_)
                | syn::GenericArgument::AssocType(_)
                | syn::GenericArgument::Constraint(_) => {}
                syn::GenericArgument::Const(len) => types.push(self.const_argument(len)?),
                // The parser takes the name of a constant for a type.
                syn::GenericArgument::Type(syn::Type::Path(it))
                    if it
                        .path
                        .get_ident()
                        .is_some_and(|name| self.is_constant(&name_of(name))) =>
                {
                    types.push(self.const_argument(&syn::parse_quote!(#it))?);
                }
                syn::GenericArgument::Type(ty) => types.push(self.written_type(ty)?),
                _ => return self.error_at(argument, "expected a type"),
            }
        }
        Ok(types)
    }

    pub(super) fn is_constant(&mut self, name: &str) -> bool {
        let item = self.find_item(name, Namespace::Value);
        matches!(item, Some(Meaning::Value(id)) if self.definitions[id].is_constant())
    }

    /// `Result<ok>`.
    pub(super) fn io_result(&mut self, ok: Ty) -> Check<Ty> {
        let error = self.library_type("Error", &[])?;
        self.library_type("Result", &[ok, error])
    }
}

/// The type of the value in the atomic of this name.
fn atomic_value(name: &str) -> Option<Ty> {
    match name.strip_prefix("Atomic")? {
        "Bool" => Some(Ty::BOOL),
        int => Int::named(&int.to_lowercase()).map(Ty::int),
    }
}

/// Why an array cannot have elements of this type.
pub fn not_in_array(types: &Types, element: Ty) -> Option<String> {
    let message =
        "cosy! has no arrays that hold a `Vec` or `String`; use `vec![..]`, or borrow them";
    let would_leak = types.owns_heap(element) && !types.owns_glue(element);
    not_an_element(types, element).or_else(|| would_leak.then(|| message.to_owned()))
}

/// Why no array or `Vec` can.
pub fn not_an_element(types: &Types, element: Ty) -> Option<String> {
    if types.owns_file(element) {
        let advice = "keep each in a variable, or take a `&[File]` parameter";
        return Some(format!("cosy! has no arrays of files; {advice}"));
    }
    let closure = types.contains(element, |kind| kind == Kind::Closure);
    closure.then(|| "cosy! has no arrays of closures; use `match`".to_owned())
}
