//! What the checker keeps about a block. These types know nothing of the checker, whose methods
//! fill them in.

pub mod context;
pub mod declared;
pub mod definition;
pub mod function;
pub mod ids;
pub mod pending;
pub mod scope;
pub mod traits;
pub mod variables;
