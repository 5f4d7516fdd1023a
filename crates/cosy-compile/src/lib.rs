//! The compiler behind the `cosy!` macro.

pub mod emit;
pub mod ir;
mod optimise;
