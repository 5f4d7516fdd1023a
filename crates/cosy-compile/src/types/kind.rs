//! The handle of a type, and the kinds of types.

use crate::int::Int;

/// A type in a `Types` arena. What is unknown about it is filled in as checking goes on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Ty(pub(super) u32);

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

/// A struct or enum, apart from its type arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AdtId(pub(super) u32);

impl AdtId {
    /// The id of a type of the library, if it has a fixed one.
    pub fn known(name: &str) -> Option<AdtId> {
        let index = KNOWN.iter().position(|&known| known == name)?;
        Some(AdtId(index as u32))
    }
}

/// Gives fixed ids to the types of the library that the compiler itself must know.
macro_rules! known {
    ($($constant:ident $name:ident)*) => {
        #[expect(non_camel_case_types, reason = "they are named as their types")]
        pub(super) enum Known { $($name),* }

        pub(super) const KNOWN: &[&str] = &[$(stringify!($name)),*];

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
