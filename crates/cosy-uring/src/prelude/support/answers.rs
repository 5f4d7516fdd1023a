//! The answers that no shared item gives. The compiler's module `share` asks the questions.
//!
//! Each macro adds its answer to its input, and calls the macro that heads the input.

#[doc(hidden)]
#[macro_export]
macro_rules! __cosy_answer_no {
    ([$($next:tt)*] $($rest:tt)*) => { $($next)*! { $($rest)* (no) } };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __cosy_answer_yes {
    ([$($next:tt)*] $($rest:tt)*) => { $($next)*! { $($rest)* (yes) } };
}

pub use {__cosy_answer_no as no, __cosy_answer_yes as yes};

/// For a glob, which a better answer shadows.
pub mod otherwise {
    pub use super::no as answer;
}
