//! Finds what a type is made of, and whether all of that can cross.
//!
//! Each type that passes has an implementation of `Cross` in `cosy-uring`, or gets one derived.

use std::collections::{HashMap, HashSet};

use crate::limits;
use crate::types::{Kind, Ty, Types};

/// The types of the library that cross as their fields do.
const LIBRARY: &[&str] = &[
    "Option",
    "Result",
    "Error",
    "ErrorKind",
    "u128",
    "i128",
    "f32",
    "f64",
    "Duration",
    "SystemTime",
    "SocketAddr",
    "Ordering",
    "Range",
    "String",
];

/// The most elements of a tuple that crosses.
const TUPLE_LEN: usize = 16;

/// What the values of a type hold.
#[derive(Clone, Copy, Default)]
pub struct Parts {
    /// The registers that they take as a result.
    pub values: usize,
    pub files: usize,
    pub has_array: bool,
    pub has_error: bool,
    pub has_heap: bool,
    pub has_bytes: bool,
}

/// The part of a type that cannot cross, and what to write instead.
pub struct Obstacle {
    pub ty: Ty,
    pub advice: &'static str,
}

/// The modules and the name of a struct or enum of the user's.
pub type TypePath = Vec<String>;

#[derive(Default)]
pub struct Survey {
    /// `None` for a type whose fields are being looked at.
    seen: HashMap<Ty, Option<Parts>>,
    depth: usize,
    pub user_types: HashSet<TypePath>,
}

impl Survey {
    pub fn parts(&mut self, types: &mut Types, ty: Ty) -> Result<Parts, Obstacle> {
        let refuse = |advice| Err(Obstacle { ty, advice });
        if types.is_too_large(ty) || self.depth > limits::BRACKETS {
            return refuse("it nests too deeply; use an array");
        }
        let ty = types.canonical(ty);
        match self.seen.insert(ty, None) {
            Some(None) => return refuse("it holds itself; use a list, and indices into that"),
            Some(Some(parts)) => Ok(parts),
            None => {
                self.depth += 1;
                let parts = self.new_parts(types, ty);
                self.depth -= 1;
                parts
            }
        }
        .inspect(|&parts| _ = self.seen.insert(ty, Some(parts)))
    }

    fn new_parts(&mut self, types: &mut Types, ty: Ty) -> Result<Parts, Obstacle> {
        let refuse = |advice| Err(Obstacle { ty, advice });
        let word = Parts {
            values: 1,
            has_bytes: true,
            ..Parts::default()
        };
        let kind = types.kind(ty);
        let mut sum = match (kind, types.adt(ty)) {
            (Kind::Int(_) | Kind::Bool | Kind::Char, _) => return Ok(word),
            (Kind::File(_), _) => return Ok(Parts { files: 1, ..word }),
            (Kind::Array, _) => {
                let element = self.parts(types, types.arg(ty, 0))?;
                if element.files != 0 {
                    return refuse("put files in a tuple or a struct");
                }
                return Ok(Parts {
                    values: 1,
                    has_array: true,
                    has_bytes: element.has_bytes && types.length(ty) != Some(0),
                    ..element
                });
            }
            (Kind::VEC, _) => {
                let items = self.parts(types, types.arg(ty, 0))?;
                return Ok(Parts {
                    values: 3,
                    has_error: items.has_error,
                    has_heap: true,
                    ..word
                });
            }
            (Kind::Ref | Kind::RefMut, _) => return refuse(""),
            (Kind::ATOMIC | Kind::MUTEX, _) => {
                return refuse("share it in a `Memory`, or pass the value that it holds");
            }
            (Kind::MEMORY, _) => return refuse("make each `&Memory` a parameter of its own"),
            (Kind::SENDER | Kind::RECEIVER, _) => {
                return refuse("make each end of a channel a parameter of its own");
            }
            (Kind::Closure, _) => return refuse("say what to do with an enum"),
            (Kind::Tuple, _) if types.args(ty).len() <= TUPLE_LEN => Parts::default(),
            (Kind::Tuple, _) => return refuse("use a struct, or tuples of up to 16 elements"),
            (_, Some(adt)) if adt.variants.is_empty() => return refuse("use `()`"),
            (Kind::Adt(id), Some(adt))
                if adt.path.is_some() || LIBRARY.contains(&types.name(id)) =>
            {
                let paths = adt
                    .path
                    .iter()
                    .map(|path| [path, &[types.name(id).to_owned()][..]].concat());
                self.user_types.extend(paths);
                adt.tag.map_or(Parts::default(), |_| word)
            }
            _ => return refuse("use the numbers or bytes that you need of it"),
        };
        sum.has_error = kind == Kind::ERROR;
        for &field in types.fields(ty).iter() {
            let field = self.parts(types, field)?;
            sum.values = sum.values.saturating_add(field.values);
            sum.files = sum.files.saturating_add(field.files);
            sum.has_array |= field.has_array;
            sum.has_error |= field.has_error;
            sum.has_heap |= field.has_heap;
            sum.has_bytes |= field.has_bytes;
        }
        Ok(sum)
    }
}
