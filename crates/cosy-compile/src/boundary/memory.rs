//! What a `Memory` parameter may hold.

use super::passing::Passing;
use super::survey::Obstacle;
use crate::limits;
use crate::types::{Kind, Ty, Types};

/// How a parameter of type `ty` is passed, which is a `Memory` or refers to one.
pub fn passing(types: &mut Types, ty: Ty) -> Result<Passing, Obstacle> {
    let memory = types.referent(ty);
    let refuse = |advice| Err(Obstacle { ty: memory, advice });
    if types.kind(ty) != Kind::Ref || types.kind(types.arg(ty, 0)) != Kind::MEMORY {
        return refuse("take a `&Memory`, and change it through an atomic or a `Mutex`");
    }
    let target = types.arg(memory, 0);
    let is_slice = types.kind(target) == Kind::Slice;
    let value = if is_slice {
        types.arg(target, 0)
    } else {
        target
    };
    match types.c_layout(value) {
        Ok(layout) if layout.bytes > limits::SHARED_BYTES => {
            refuse("a `Memory` holds at most 1 GiB")
        }
        Ok(layout) if is_slice && layout.bytes == 0 => {
            refuse("its elements hold nothing, so pass their number")
        }
        Ok(layout) => Ok(Passing::Shared {
            is_slice,
            print: layout.print,
        }),
        Err(ty) => Err(Obstacle {
            ty,
            advice: advice(types, ty),
        }),
    }
}

/// What to put in a `Memory` instead of a type that has no place there.
fn advice(types: &Types, ty: Ty) -> &'static str {
    match (types.kind(ty), types.adt(ty)) {
        _ if types.is_too_large(ty) => "it nests too deeply; use an array",
        (Kind::Char, _) => "share it as a `u32`",
        (kind, _) if kind.is_wide() => "share it as a `[u64; 2]`",
        (Kind::Tuple, _) => "share a `#[repr(C)]` struct",
        (Kind::OPTION, _) => "share the value, and a `bool` that says whether it is there",
        (Kind::VEC | Kind::STRING | Kind::Slice | Kind::Text(_), _) => {
            "share an array and a length"
        }
        (Kind::Ref | Kind::RefMut, _) => "share an index",
        (_, Some(adt)) if adt.tag.is_some() => "share an integer in place of the enum",
        (_, Some(adt)) if adt.path.is_some() => "give it `#[repr(C)]`, without `packed`",
        _ => "a `Memory` holds numbers, `bool`, arrays, atomics, `Mutex` and `#[repr(C)]` structs",
    }
}
