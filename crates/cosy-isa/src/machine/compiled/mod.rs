//! What the Rust that `cosy!` writes is made of. None of this is public API.
//!
//! That code stands in for the interpreter's inner loop, and for nothing else. It keeps registers in variables, and puts
//! them back when it stops: at a step that has to wait or has failed, at the end of a slice of fuel, and at the end of the
//! run. It is entered again at the instruction that the machine has come to.

mod arithmetic;
mod cpu;
mod steps;

pub use self::arithmetic::*;
pub use self::cpu::{Code, Cpu, Run};
pub use self::steps::{Begun, Call, Steps, Syscalls};
pub use super::control::COMPILED_SLICE;
pub use super::cursor::Stop;
pub use super::named::Named;
pub use crate::codes::AtomicOp;
pub use std::option::Option::{None, Some};
