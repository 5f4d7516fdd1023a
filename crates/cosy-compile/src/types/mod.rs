//! Types, and the arena that holds them.

mod adt;
mod layout;
mod show;
mod unify;

use std::collections::HashMap;
use std::rc::Rc;

use crate::int::Int;
use crate::limits;
pub use adt::{Adt, AdtId, Field, Form, Variant};

/// A type in a [`Types`] arena. What is unknown about it is filled in as checking goes on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Ty(u32);

impl Ty {
    pub const U8: Ty = Ty::int(Int::U8);
    pub const U64: Ty = Ty::int(Int::U64);
    pub const USIZE: Ty = Ty::int(Int::Usize);
    pub const I32: Ty = Ty::int(Int::I32);
    pub const BOOL: Ty = Ty(10);
    pub const NEVER: Ty = Ty(11);
    pub const UNIT: Ty = Ty(12);
    pub const CHAR: Ty = Ty(13);

    pub const fn int(int: Int) -> Ty {
        Ty(int as u32)
    }

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The outermost part of a type. The rest are its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Int(Int),
    Bool,
    Char,
    Never,
    Tuple,
    Ref,
    RefMut,
    Slice,
    /// Of an element type and a [`Kind::Length`].
    Array,
    /// The length of an array, or the value of another const parameter.
    Length(u64),
    /// `str`, `Path` or `OsStr`: bytes under another name.
    Text(&'static str),
    /// A file, socket or pipe.
    File(&'static str),
    /// Of the parameters, and then the result.
    Closure,
    /// A struct or enum.
    Adt(AdtId),
    /// In the fields of a struct or enum, one of its type arguments.
    Parameter(usize),
    Unknown,
    UnknownInt,
    UnknownFloat,
}

impl Kind {
    pub fn is_reference(self) -> bool {
        matches!(self, Kind::Ref | Kind::RefMut)
    }

    pub fn is_unsized(self) -> bool {
        matches!(self, Kind::Slice | Kind::Text(_))
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Kind::Int(_) | Kind::UnknownInt) || self.is_wide()
    }

    /// The integer type that holds such a value in a register.
    pub fn native(self) -> Option<Int> {
        match self {
            Kind::Int(int) => Some(int),
            Kind::Bool => Some(Int::U8),
            Kind::Char => Some(Int::U32),
            _ => None,
        }
    }

    pub fn is_wide(self) -> bool {
        matches!(self, Kind::U128 | Kind::I128)
    }

    pub fn is_float(self) -> bool {
        matches!(self, Kind::F32 | Kind::F64 | Kind::UnknownFloat)
    }

    /// Whether it is a number whose operators are functions of the library.
    pub fn is_emulated(self) -> bool {
        self.is_wide() || self.is_float()
    }

    pub fn is_number(self) -> bool {
        self.is_integer() || self.is_float()
    }

    pub fn is_unknown(self) -> bool {
        matches!(self, Kind::Unknown | Kind::UnknownInt | Kind::UnknownFloat)
    }
}

struct Node {
    kind: Kind,
    args: Rc<[Ty]>,
    /// A type that is the same as this one, and stands for it.
    link: Option<Ty>,
    /// What [`Types::canonical`] gave for it.
    same_as: Option<Ty>,
    /// It is a type parameter, linked to its argument. See [`Types::parameter_for`].
    is_parameter: bool,
}

/// All the types of one block.
pub struct Types {
    nodes: Vec<Node>,
    canonical: HashMap<(Kind, Vec<Ty>), Ty>,
    adts: Vec<adt::Slot>,
    layouts: HashMap<Ty, layout::Laid>,
}

impl Default for Types {
    fn default() -> Types {
        let mut types = Types {
            nodes: Vec::new(),
            canonical: HashMap::new(),
            adts: adt::known_slots(),
            layouts: HashMap::new(),
        };
        let ints = Int::all().map(Kind::Int);
        for kind in ints.chain([Kind::Bool, Kind::Never, Kind::Tuple, Kind::Char]) {
            let ty = types.make(kind, &[]);
            types.canonical(ty);
        }
        types
    }
}

impl Types {
    pub fn make(&mut self, kind: Kind, args: &[Ty]) -> Ty {
        self.nodes.push(Node {
            kind,
            args: args.into(),
            link: None,
            same_as: None,
            is_parameter: false,
        });
        Ty(self.nodes.len() as u32 - 1)
    }

    pub fn unknown(&mut self) -> Ty {
        self.make(Kind::Unknown, &[])
    }

    /// A type that is the same as `argument`, but remembers that it was named by a parameter.
    ///
    /// A generic body is checked for each list of arguments, yet must find the methods of the
    /// parameter's bounds, as rustc does, and not those of the argument.
    pub fn parameter_for(&mut self, argument: Ty) -> Ty {
        let (parameter, argument) = (self.unknown(), self.find(argument));
        let node = &mut self.nodes[parameter.index()];
        (node.link, node.is_parameter) = (Some(argument), true);
        parameter
    }

    /// The type parameter by which a type is known, if there is one.
    pub fn parameter(&self, mut ty: Ty) -> Option<Ty> {
        while !self.nodes[ty.index()].is_parameter {
            ty = self.nodes[ty.index()].link?;
        }
        Some(ty)
    }

    pub fn array(&mut self, element: Ty, len: u64) -> Ty {
        let len = self.make(Kind::Length(len), &[]);
        self.make(Kind::Array, &[element, len])
    }

    fn find(&self, mut ty: Ty) -> Ty {
        while let Some(link) = self.nodes[ty.0 as usize].link {
            ty = link;
        }
        ty
    }

    pub fn kind(&self, ty: Ty) -> Kind {
        self.nodes[self.find(ty).0 as usize].kind
    }

    pub fn args(&self, ty: Ty) -> Rc<[Ty]> {
        self.nodes[self.find(ty).0 as usize].args.clone()
    }

    pub fn arg(&self, ty: Ty, index: usize) -> Ty {
        self.nodes[self.find(ty).0 as usize].args[index]
    }

    /// The type behind any number of references.
    pub fn referent(&self, mut ty: Ty) -> Ty {
        while self.kind(ty).is_reference() {
            ty = self.arg(ty, 0);
        }
        ty
    }

    /// The length of an array, once it is known.
    pub fn length(&self, array: Ty) -> Option<u64> {
        match self.kind(self.arg(array, 1)) {
            Kind::Length(len) => Some(len),
            _ => None,
        }
    }

    /// Puts arguments in place of each [`Kind::Parameter`].
    pub fn substitute(&mut self, ty: Ty, args: &[Ty]) -> Ty {
        match self.kind(ty) {
            Kind::Parameter(index) => args[index],
            _ if args.is_empty() => ty,
            kind => {
                let parts = self.args(ty);
                let parts: Vec<Ty> = parts.iter().map(|&ty| self.substitute(ty, args)).collect();
                self.make(kind, &parts)
            }
        }
    }

    /// Whether `test` holds for the type or a part of it. It does for a type past the size limit.
    fn any_part(&self, ty: Ty, test: &dyn Fn(Ty) -> bool, budget: &mut usize) -> bool {
        if *budget == 0 {
            return true;
        }
        *budget -= 1;
        let ty = self.find(ty);
        let args = &self.nodes[ty.0 as usize].args;
        test(ty) || args.iter().any(|&arg| self.any_part(arg, test, budget))
    }

    /// Whether `test` holds for the type or an argument of it, at any depth.
    pub fn mentions(&self, ty: Ty, test: impl Fn(Kind) -> bool) -> bool {
        self.any_part(ty, &|part| test(self.kind(part)), &mut {
            limits::TYPE_PARTS
        })
    }

    pub fn is_too_large(&self, ty: Ty) -> bool {
        self.mentions(ty, |_| false)
    }

    /// The one `Ty` that stands for all that equal this fully known type.
    pub fn canonical(&mut self, ty: Ty) -> Ty {
        let ty = self.find(ty);
        if let Some(canonical) = self.nodes[ty.index()].same_as {
            return canonical;
        }
        let args = self.args(ty);
        let args = args.iter().map(|&arg| self.canonical(arg)).collect();
        let key: (Kind, Vec<Ty>) = (self.kind(ty), args);
        let canonical = self.canonical.get(&key).copied().unwrap_or_else(|| {
            // A new node, in whose arguments no type parameter shows.
            let new = if key.1.is_empty() {
                ty
            } else {
                self.make(key.0, &key.1)
            };
            self.nodes[new.index()].same_as = Some(new);
            self.canonical.insert(key, new);
            new
        });
        self.nodes[ty.index()].same_as = Some(canonical);
        canonical
    }
}
