//! The arena that holds the types of a block.

use std::collections::HashMap;
use std::rc::Rc;

use super::adt::{Laid, Slot, known_slots};
use super::kind::{Kind, Ty};
use crate::int::Int;
use crate::limits;

pub(super) struct Node {
    pub(super) kind: Kind,
    pub(super) args: Rc<[Ty]>,
    /// A type that is the same as this one, and stands for it.
    pub(super) link: Option<Ty>,
    /// What [`Types::canonical`] gave for it.
    same_as: Option<Ty>,
    /// It is a type parameter, linked to its argument. See [`Types::parameter_for`].
    is_parameter: bool,
}

/// All the types of one block.
pub struct Types {
    pub(super) nodes: Vec<Node>,
    pub(super) canonical: HashMap<(Kind, Vec<Ty>), Ty>,
    pub(super) adts: Vec<Slot>,
    pub(super) layouts: HashMap<Ty, Laid>,
}

impl Default for Types {
    fn default() -> Types {
        let mut types = Types {
            nodes: Vec::new(),
            canonical: HashMap::new(),
            adts: known_slots(),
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

    pub(super) fn find(&self, mut ty: Ty) -> Ty {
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
    pub(super) fn any_part(&self, ty: Ty, test: &dyn Fn(Ty) -> bool, budget: &mut usize) -> bool {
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
