//! Types, and the unification that infers them.

use std::collections::HashMap;
use std::rc::Rc;

use crate::int::Int;
use crate::limits;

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
    Never,
    Tuple,
    Ref,
    RefMut,
    Slice,
    /// Of an element type and a [`Kind::Length`].
    Array,
    Length(u64),
    /// `str`, `Path` or `OsStr`: bytes under another name.
    Text(&'static str),
    /// A file, socket or pipe.
    File(&'static str),
    Option,
    Result,
    /// Of the parameters, and then the result.
    Closure,
    /// A struct of the library.
    Struct(&'static str),
    /// In the fields of a struct, one of its type arguments.
    Parameter(usize),
    Unknown,
    UnknownInt,
}

impl Kind {
    pub fn is_reference(self) -> bool {
        matches!(self, Kind::Ref | Kind::RefMut)
    }

    pub fn is_unsized(self) -> bool {
        matches!(self, Kind::Slice | Kind::Text(_))
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Kind::Int(_) | Kind::UnknownInt)
    }
}

/// A field of a struct of the library.
#[derive(Clone)]
pub struct Field {
    pub name: String,
    pub public: bool,
    pub ty: Ty,
}

struct Node {
    kind: Kind,
    args: Rc<[Ty]>,
    /// A type that is the same as this one, and stands for it.
    link: Option<Ty>,
    canonical: bool,
}

/// All the types of one block.
pub struct Types {
    nodes: Vec<Node>,
    canonical: HashMap<(Kind, Vec<Ty>), Ty>,
    pub structs: HashMap<&'static str, Rc<[Field]>>,
}

impl Types {
    pub fn new() -> Types {
        let mut types = Types {
            nodes: Vec::new(),
            canonical: HashMap::new(),
            structs: HashMap::new(),
        };
        let ints = Int::all().map(Kind::Int);
        for kind in ints.chain([Kind::Bool, Kind::Never, Kind::Tuple]) {
            let ty = types.make(kind, &[]);
            types.canonical(ty);
        }
        types
    }

    pub fn make(&mut self, kind: Kind, args: &[Ty]) -> Ty {
        self.nodes.push(Node {
            kind,
            args: args.into(),
            link: None,
            canonical: false,
        });
        Ty(self.nodes.len() as u32 - 1)
    }

    pub fn unknown(&mut self) -> Ty {
        self.make(Kind::Unknown, &[])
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

    /// The types of the fields of a tuple or struct.
    pub fn fields(&mut self, ty: Ty) -> Rc<[Ty]> {
        let args = self.args(ty);
        let Kind::Struct(name) = self.kind(ty) else {
            return args;
        };
        let fields = self.structs[name].clone();
        fields
            .iter()
            .map(|field| self.substitute(field.ty, &args))
            .collect()
    }

    fn substitute(&mut self, ty: Ty, args: &[Ty]) -> Ty {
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

    pub fn contains(&self, ty: Ty, test: impl Fn(Kind) -> bool) -> bool {
        self.any_part(ty, &|part| test(self.kind(part)), &mut {
            limits::TYPE_PARTS
        })
    }

    pub fn is_too_large(&self, ty: Ty) -> bool {
        self.contains(ty, |_| false)
    }

    /// Whether dropping a value of the type can close a file.
    pub fn owns_file(&self, ty: Ty) -> bool {
        match self.kind(ty) {
            Kind::File(_) | Kind::Struct("ReadDir") => true,
            Kind::Ref | Kind::RefMut | Kind::Closure | Kind::Struct("Iter" | "IterMut") => false,
            _ => self.args(ty).iter().any(|&arg| self.owns_file(arg)),
        }
    }

    /// Makes two types the same, if they can be.
    pub fn unify(&mut self, a: Ty, b: Ty) -> bool {
        self.unify_within(a, b, &mut { limits::TYPE_PARTS })
    }

    fn unify_within(&mut self, a: Ty, b: Ty, budget: &mut usize) -> bool {
        let (a, b) = (self.find(a), self.find(b));
        if a == b || *budget == 0 {
            return a == b;
        }
        *budget -= 1;
        // Of two unknowns the newer yields, which keeps the chains of links short.
        let (old, new) = if a.0 < b.0 { (a, b) } else { (b, a) };
        let (unknown, known) = match (self.kind(old), self.kind(new)) {
            (_, Kind::Unknown) | (Kind::Int(_) | Kind::UnknownInt, Kind::UnknownInt) => (new, old),
            (Kind::Unknown, _) | (Kind::UnknownInt, Kind::Int(_)) => (old, new),
            (first, second) => {
                let (a, b) = (self.args(a), self.args(b));
                let mut pairs = a.iter().zip(b.iter());
                return first == second
                    && a.len() == b.len()
                    && pairs.all(|(&a, &b)| self.unify_within(a, b, budget));
            }
        };
        let cyclic = self.any_part(known, &|part| part == unknown, &mut { limits::TYPE_PARTS });
        if !cyclic {
            self.nodes[unknown.0 as usize].link = Some(known);
        }
        !cyclic
    }

    /// The number of types so far, for [`fall_back`](Self::fall_back).
    pub fn mark(&self) -> usize {
        self.nodes.len()
    }

    /// Makes what is still unknown since `mark` an `i32` or `()`.
    pub fn fall_back(&mut self, mark: usize) {
        for node in self.nodes[mark..]
            .iter_mut()
            .filter(|node| node.link.is_none())
        {
            match node.kind {
                Kind::UnknownInt => node.link = Some(Ty::I32),
                Kind::Unknown => node.link = Some(Ty::UNIT),
                _ => {}
            }
        }
    }

    /// The one `Ty` that stands for all that equal this fully known type.
    pub fn canonical(&mut self, ty: Ty) -> Ty {
        let ty = self.find(ty);
        if self.nodes[ty.0 as usize].canonical {
            return ty;
        }
        let args = self
            .args(ty)
            .iter()
            .map(|&arg| self.canonical(arg))
            .collect();
        let key = (self.kind(ty), args);
        let canonical = *self.canonical.entry(key).or_insert(ty);
        let node = &mut self.nodes[ty.0 as usize];
        node.canonical = canonical == ty;
        node.link = (canonical != ty).then_some(canonical);
        canonical
    }

    /// The type as Rust writes it.
    pub fn show(&self, ty: Ty) -> String {
        match self.is_too_large(ty) {
            true => "...".to_owned(),
            false => self.spell(ty, "", "&"),
        }
    }

    /// The type with `prefix` before each name, and `reference` for each `&`.
    pub fn spell(&self, ty: Ty, prefix: &str, reference: &str) -> String {
        let args = self.args(ty);
        let args: Vec<_> = args
            .iter()
            .map(|&ty| self.spell(ty, prefix, reference))
            .collect();
        let named = |name: &str| match args.is_empty() {
            true => format!("{prefix}{name}"),
            false => format!("{prefix}{name}<{}>", args.join(", ")),
        };
        match self.kind(ty) {
            Kind::Int(int) => format!("{prefix}{}", int.name()),
            Kind::Bool => named("bool"),
            Kind::Never => "!".to_owned(),
            Kind::Tuple if args.len() == 1 => format!("({},)", args[0]),
            Kind::Tuple => format!("({})", args.join(", ")),
            Kind::Ref => format!("{reference}{}", args[0]),
            Kind::RefMut => format!("{reference}mut {}", args[0]),
            Kind::Slice => format!("[{}]", args[0]),
            Kind::Array => format!("[{}; {}]", args[0], args[1]),
            Kind::Length(len) => len.to_string(),
            Kind::Text(name) | Kind::File(name) | Kind::Struct(name) => named(name),
            Kind::Option => named("Option"),
            Kind::Result => named("Result"),
            Kind::Closure => {
                let (parameters, result) = args.split_at(args.len() - 1);
                format!("|{}| -> {}", parameters.join(", "), result[0])
            }
            Kind::Parameter(_) | Kind::Unknown => "_".to_owned(),
            Kind::UnknownInt => "{integer}".to_owned(),
        }
    }
}
