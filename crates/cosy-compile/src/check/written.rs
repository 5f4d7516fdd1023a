//! Turns a type as it is written into a [`Ty`].

use super::path::without_modules;
use super::{Check, Checker, advice, name_of};
use crate::int::Int;
use crate::library;
use crate::types::{Kind, Ty, Types};

const TEXTS: [&str; 3] = ["str", "Path", "OsStr"];
const FILES: [&str; 8] = [
    "File",
    "TcpStream",
    "TcpListener",
    "UnixStream",
    "UnixListener",
    "UdpSocket",
    "PipeReader",
    "PipeWriter",
];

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
                let kind = if it.mutability.is_some() {
                    Kind::RefMut
                } else {
                    Kind::Ref
                };
                let target = self.written_type(&it.elem)?;
                Ok(self.types.make(kind, &[target]))
            }
            syn::Type::Slice(it) => {
                let element = self.sized_type(&it.elem)?;
                Ok(self.types.make(Kind::Slice, &[element]))
            }
            syn::Type::Array(it) => {
                let (element, len) = (self.sized_type(&it.elem)?, self.array_length(&it.len)?);
                if let Some(message) = not_an_element(&self.types, element) {
                    return self.error_at(it, message);
                }
                Ok(self.types.make(Kind::Array, &[element, len]))
            }
            syn::Type::Tuple(it) => {
                let fields = it.elems.iter().map(|field| self.sized_type(field));
                let fields = fields.collect::<Check<Vec<_>>>()?;
                Ok(self.types.make(Kind::Tuple, &fields))
            }
            syn::Type::Path(it) if it.qself.is_none() => self.path_type(&it.path),
            syn::Type::FnPtr(it) if self.state.in_library => {
                let inputs = it.inputs.iter().map(|input| self.written_type(&input.ty));
                let mut parts = inputs.collect::<Check<Vec<_>>>()?;
                parts.push(self.return_type(&it.output)?.unwrap_or(Ty::UNIT));
                Ok(self.types.make(Kind::Closure, &parts))
            }
            syn::Type::Ptr(_) => self.lacks(written, "raw pointers", "use a slice and an index"),
            syn::Type::ImplTrait(_) | syn::Type::TraitObject(_) => self.lacks(
                written,
                "traits",
                "name one type, such as `&Path` or `&File`",
            ),
            _ => self.lacks(written, "such type", advice::TYPES),
        }
    }

    pub(super) fn return_type(&mut self, output: &syn::ReturnType) -> Check<Option<Ty>> {
        match output {
            syn::ReturnType::Default => Ok(None),
            syn::ReturnType::Type(_, ty) => self.sized_type(ty).map(Some),
        }
    }

    fn path_type(&mut self, path: &syn::Path) -> Check<Ty> {
        let segments = without_modules(path, 1);
        match segments[..] {
            [only] => match self.named_type(only)? {
                Some(ty) => Ok(ty),
                None => self.error_at(path, advice::unknown_type(&name_of(&only.ident))),
            },
            [base, member] if self.state.in_library => match self.named_type(base)? {
                Some(base) => self.associated_type(base, &member.ident),
                None => self.error_at(path, "no such type"),
            },
            _ => {
                let last = segments
                    .last()
                    .map(|it| name_of(&it.ident))
                    .unwrap_or_default();
                self.error_at(
                    path,
                    advice::foreign_type(&last, FILES.contains(&last.as_str())),
                )
            }
        }
    }

    fn associated_type(&mut self, base: Ty, member: &syn::Ident) -> Check<Ty> {
        match (name_of(member).as_str(), self.types.kind(base)) {
            ("Item", _) => self.item_type(base, member.span()),
            ("Copied", _) => match self.item_type(base, member.span())? {
                item if self.types.kind(item) == Kind::Ref => Ok(self.types.arg(item, 0)),
                _ => self.error(member.span(), "the items are no references"),
            },
            ("Payload", _) => match self.item_type(base, member.span())? {
                item if matches!(self.types.kind(item), Kind::Option | Kind::Result) => {
                    Ok(self.types.arg(item, 0))
                }
                _ => self.error(member.span(), "the items are no `Option`s or `Result`s"),
            },
            ("Unsigned", Kind::Int(int)) => Ok(Ty::int(int.unsigned())),
            ("Signed", Kind::Int(int)) => Ok(Ty::int(int.signed())),
            ("Bytes", Kind::Int(int)) => Ok(self.types.array(Ty::U8, int.bytes())),
            _ => self.error(member.span(), advice::ANNOTATE),
        }
    }

    pub(super) fn generic(&self, name: &str) -> Option<Ty> {
        let index = self
            .state
            .generic_names
            .iter()
            .position(|generic| generic == name)?;
        self.state.generics.get(index).copied()
    }

    /// The type that one segment of a path names, if it names one.
    pub(super) fn named_type(&mut self, segment: &syn::PathSegment) -> Check<Option<Ty>> {
        let name = name_of(&segment.ident);
        if let Some(ty) = self.generic(&name).or(Int::named(&name).map(Ty::int)) {
            return Ok(Some(ty));
        }
        let mut args = self.type_arguments(&segment.arguments)?;
        let among = |names: &[&'static str]| names.iter().copied().find(|&known| known == name);
        let (kind, count) = match name.as_str() {
            "bool" => (Kind::Bool, 0),
            "Option" => (Kind::Option, 1),
            "Result" => (Kind::Result, 2),
            _ if let Some(name) = among(&TEXTS) => (Kind::Text(name), 0),
            _ if let Some(name) = among(&FILES) => (Kind::File(name), 0),
            _ => {
                let entry = library::find(library::STRUCTS, &name);
                let visible = entry.is_some_and(|entry| entry.public || self.state.in_library);
                return visible
                    .then(|| self.library_struct(&name, &args))
                    .transpose();
            }
        };
        if kind == Kind::Result && args.len() == 1 {
            args.push(self.library_struct("Error", &[])?);
        }
        if args.len() > count {
            return self.error_at(segment, format!("too many type arguments for `{name}`"));
        }
        args.resize_with(count, || self.types.unknown());
        Ok(Some(self.types.make(kind, &args)))
    }

    pub(super) fn type_arguments(&mut self, arguments: &syn::PathArguments) -> Check<Vec<Ty>> {
        match arguments {
            syn::PathArguments::None => Ok(Vec::new()),
            syn::PathArguments::AngleBracketed(list) => self.turbofish(list),
            syn::PathArguments::Parenthesized(_) => self.lacks(arguments, "traits", "name a type"),
        }
    }

    pub(super) fn turbofish(
        &mut self,
        list: &syn::AngleBracketedGenericArguments,
    ) -> Check<Vec<Ty>> {
        let mut types = Vec::new();
        for argument in &list.args {
            match argument {
                syn::GenericArgument::Lifetime(_) => {}
                syn::GenericArgument::Const(len) => types.push(self.array_length(len)?),
                // The parser takes the name of a constant for a type.
                syn::GenericArgument::Type(syn::Type::Path(it))
                    if it
                        .path
                        .get_ident()
                        .is_some_and(|name| self.is_constant(&name_of(name))) =>
                {
                    types.push(self.array_length(&syn::parse_quote!(#it))?);
                }
                syn::GenericArgument::Type(ty) => types.push(self.sized_type(ty)?),
                _ => return self.error_at(argument, "expected a type"),
            }
        }
        Ok(types)
    }

    /// `Result<ok>`.
    pub(super) fn io_result(&mut self, ok: Ty) -> Check<Ty> {
        let error = self.library_struct("Error", &[])?;
        Ok(self.types.make(Kind::Result, &[ok, error]))
    }
}

/// Why an array cannot have elements of this type.
pub fn not_an_element(types: &Types, element: Ty) -> Option<String> {
    if types.owns_file(element) {
        let advice = "keep each in a variable, or take a `&[File]` parameter";
        return Some(format!("cosy! has no arrays of files; {advice}"));
    }
    let closure = types.contains(element, |kind| kind == Kind::Closure);
    closure.then(|| "cosy! has no arrays of closures; use `match`".to_owned())
}
