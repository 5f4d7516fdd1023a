//! What lowering keeps track of. These types know nothing of the lowerer, whose methods fill them in.

pub mod exits;
pub mod frame;
pub mod leaf;
pub mod memory;
pub mod place;
pub mod strands;
pub mod value;
