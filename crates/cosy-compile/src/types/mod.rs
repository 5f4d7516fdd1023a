//! Types, and the arena that holds them.

mod adt;
mod arena;
mod contents;
mod kind;
mod layout;
mod show;
mod unify;

pub use adt::{Adt, Field, Form, Variant};
pub use arena::Types;
pub use kind::{AdtId, Kind, Ty};
