//! Structs and enums, of the block and of the library alike.

use std::collections::HashSet;
use std::ops::Range;
use std::rc::Rc;

use super::{Kind, Ty, Types};
use crate::int::Int;

/// A struct or enum, apart from its type arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AdtId(u32);

/// Gives fixed ids to the types of the library that the compiler itself must know.
macro_rules! known {
    ($($constant:ident $name:ident)*) => {
        #[expect(non_camel_case_types, reason = "they are named as their types")]
        enum Known { $($name),* }

        const KNOWN: &[&str] = &[$(stringify!($name)),*];

        impl Kind {
            $(pub const $constant: Kind = Kind::Adt(AdtId(Known::$name as u32));)*
        }
    };
}

known! {
    OPTION Option RESULT Result ERROR Error ERROR_KIND ErrorKind
    U128 u128 I128 i128 F32 f32 F64 f64
    DURATION Duration INSTANT Instant
    ATOMIC Atomic MUTEX Mutex MEMORY Memory ATOMIC_ORDERING AtomicOrdering
    READ_DIR ReadDir DIR_ENTRY DirEntry OS_STRING OsString UNDO Undo VEC Vec STRING String
    SCOPED_JOIN_HANDLE ScopedJoinHandle SENDER Sender RECEIVER Receiver
}

impl AdtId {
    /// The id of a type of the library, if it has a fixed one.
    pub fn known(name: &str) -> Option<AdtId> {
        let index = KNOWN.iter().position(|&known| known == name)?;
        Some(AdtId(index as u32))
    }
}

pub struct Adt {
    /// The modules of the block that it is in. One of the library has no path.
    pub path: Option<Vec<String>>,
    /// For an enum, the type that holds its discriminant.
    pub tag: Option<Int>,
    /// A struct has one.
    pub variants: Vec<Variant>,
    /// The traits in its `#[derive]`.
    pub derives: Vec<String>,
    /// What its `#[repr(align)]` asks for, or 1.
    pub align: u64,
    /// It is a struct with `#[repr(C)]`, and not `packed`.
    pub is_c: bool,
    /// It is a struct of the library with a method `on_drop`.
    pub has_glue: bool,
}

pub struct Variant {
    pub name: String,
    pub discriminant: i128,
    /// It is the one that a derived `Default` makes.
    pub is_default: bool,
    pub form: Form,
    pub fields: Vec<Field>,
}

/// How the fields of a variant are written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Named,
    Tuple,
    Unit,
}

pub struct Field {
    /// In a tuple variant, its number.
    pub name: String,
    pub public: bool,
    pub ty: Ty,
}

/// An id, and what is known of its type. Nested types would take exponential time to walk, so what
/// the fields hold is summed up once.
#[derive(Default)]
pub(super) struct Slot {
    name: String,
    adt: Option<Rc<Adt>>,
    /// The kinds that occur in the fields, at any depth.
    kinds: HashSet<Kind>,
    /// Those that it owns, and does not only refer to.
    owned: HashSet<Kind>,
}

pub(super) fn known_slots() -> Vec<Slot> {
    let slot = |name: &&str| Slot {
        name: (*name).to_owned(),
        ..Slot::default()
    };
    KNOWN.iter().map(slot).collect()
}

impl Adt {
    /// Where the fields of a variant are among those of all variants.
    pub fn fields_of(&self, variant: usize) -> Range<usize> {
        let start = self.variants[..variant]
            .iter()
            .map(|it| it.fields.len())
            .sum();
        start..start + self.variants[variant].fields.len()
    }

    pub fn derives(&self, name: &str) -> bool {
        self.derives.iter().any(|derived| derived == name)
    }
}

impl Types {
    /// An id for a type whose fields are not yet resolved.
    pub fn declare(&mut self, name: String) -> AdtId {
        self.adts.push(Slot {
            name,
            ..Slot::default()
        });
        AdtId(self.adts.len() as u32 - 1)
    }

    /// Gives an id its fields, whose own types must be defined.
    pub fn define(&mut self, id: AdtId, adt: Adt) {
        let (mut kinds, mut owned) = (HashSet::new(), HashSet::new());
        for field in adt.variants.iter().flat_map(|variant| &variant.fields) {
            self.visit(field.ty, false, &mut |kind| _ = kinds.insert(kind));
            self.visit(field.ty, true, &mut |kind| _ = owned.insert(kind));
        }
        let slot = &mut self.adts[id.0 as usize];
        (slot.adt, slot.kinds, slot.owned) = (Some(Rc::new(adt)), kinds, owned);
    }

    pub fn name(&self, id: AdtId) -> &str {
        &self.adts[id.0 as usize].name
    }

    pub fn is_defined(&self, id: AdtId) -> bool {
        self.adts[id.0 as usize].adt.is_some()
    }

    /// The definition of a type, if it is a struct or enum whose fields are resolved.
    pub fn adt(&self, ty: Ty) -> Option<Rc<Adt>> {
        match self.kind(ty) {
            Kind::Adt(id) => self.adts[id.0 as usize].adt.clone(),
            _ => None,
        }
    }

    /// For an enum, the type that holds its discriminant.
    pub fn tag(&self, ty: Ty) -> Option<Int> {
        self.adt(ty)?.tag
    }

    /// The types of the fields of a tuple or struct, or of all variants of an enum in a row.
    pub fn fields(&mut self, ty: Ty) -> Rc<[Ty]> {
        let args = self.args(ty);
        let Some(adt) = self.adt(ty) else {
            return args;
        };
        let fields = adt.variants.iter().flat_map(|variant| &variant.fields);
        fields
            .map(|field| self.substitute(field.ty, &args))
            .collect()
    }

    /// Where the fields of a variant are among the [`fields`](Self::fields). A tuple has one.
    pub fn fields_of(&self, ty: Ty, variant: usize) -> Range<usize> {
        self.adt(ty)
            .map_or(0..self.args(ty).len(), |adt| adt.fields_of(variant))
    }

    /// Shows `found` the kinds in a type that is within the size limit, and in its fields.
    fn visit(&self, ty: Ty, only_owned: bool, found: &mut dyn FnMut(Kind)) {
        let kind = self.kind(ty);
        found(kind);
        if only_owned && (kind.is_reference() || kind == Kind::Closure) {
            return;
        }
        let inside = match kind {
            Kind::VEC if only_owned => {
                self.visit(self.arg(ty, 0), only_owned, found);
                Some(&self.adts[Known::Vec as usize].owned)
            }
            Kind::Adt(id) if only_owned => Some(&self.adts[id.0 as usize].owned),
            Kind::Adt(id) => Some(&self.adts[id.0 as usize].kinds),
            _ => None,
        };
        let fixed = inside
            .into_iter()
            .flatten()
            .filter(|it| !matches!(it, Kind::Parameter(_)));
        fixed.for_each(|&kind| found(kind));
        for (index, &arg) in self.args(ty).iter().enumerate() {
            if inside.is_none_or(|inside| inside.contains(&Kind::Parameter(index))) {
                self.visit(arg, only_owned, found);
            }
        }
    }

    fn any_kind(&self, ty: Ty, only_owned: bool, test: &dyn Fn(Kind) -> bool) -> bool {
        let mut holds = self.is_too_large(ty);
        if !holds {
            self.visit(ty, only_owned, &mut |kind| holds = holds || test(kind));
        }
        holds
    }

    /// Whether `test` holds for the type or for a part of its values, also behind a reference.
    pub fn contains(&self, ty: Ty, test: impl Fn(Kind) -> bool) -> bool {
        self.any_kind(ty, false, &test)
    }

    /// Whether `test` holds for the type or for a part that its values own.
    pub fn owns(&self, ty: Ty, test: impl Fn(Kind) -> bool) -> bool {
        self.any_kind(ty, true, &test)
    }

    pub fn owns_heap(&self, ty: Ty) -> bool {
        self.owns(ty, |kind| kind == Kind::VEC)
    }

    pub fn needs_drop(&self, ty: Ty) -> bool {
        self.owns(ty, |kind| {
            matches!(kind, Kind::VEC | Kind::File(_)) || self.has_glue(kind)
        })
    }

    /// Whether a drop of this very struct calls its `on_drop`.
    pub fn has_glue(&self, kind: Kind) -> bool {
        matches!(kind, Kind::Adt(id) if self.adts[id.0 as usize].adt.as_ref().is_some_and(|it| it.has_glue))
    }

    /// Whether dropping a value of the type can call an `on_drop`.
    pub fn owns_glue(&self, ty: Ty) -> bool {
        self.owns(ty, |kind| self.has_glue(kind))
    }

    /// Whether dropping a value of the type can close a file.
    pub fn owns_file(&self, ty: Ty) -> bool {
        self.owns(ty, |kind| matches!(kind, Kind::File(_)))
    }
}
