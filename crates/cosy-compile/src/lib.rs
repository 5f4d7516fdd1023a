//! The compiler behind the `cosy!` macro.

pub mod ir;
