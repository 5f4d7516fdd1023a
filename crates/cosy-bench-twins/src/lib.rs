//! Routines of `cosy-bench` whose one text is compiled twice. Each module has them as plain Rust,
//! and as compounds in its `compound`.
//!
//! They are a crate of their own so that the workspace can build them with overflow checks, as a
//! compound has, and leave the other peers without.

macro_rules! twins {
    ($($items:tt)*) => {
        $($items)*

        /// The same functions as compounds.
        pub mod compound {
            cosy::cosy! { $($items)* }
        }
    };
}

pub mod filter;
pub mod loops;
pub mod read_ahead;
pub mod scan;
pub mod sqlite;
