//! The answers that no shared item gives. The compiler's module `share` asks the questions.

/// Defines a macro that adds an answer to its input, and calls the macro that heads the input.
macro_rules! answer {
    ($dollar:tt $name:ident $answer:tt) => {
        #[doc(hidden)]
        #[macro_export]
        macro_rules! $name {
                                    ([$dollar($dollar next:tt)*] $dollar($dollar rest:tt)*) => {
                                        $dollar($dollar next)*! { $dollar($dollar rest)* $answer }
                                    };
                                }
    };
}

answer!($ __cosy_answer_no (no));
answer!($ __cosy_answer_yes (yes));

pub use {__cosy_answer_no as no, __cosy_answer_yes as yes};

/// For a glob, which a better answer shadows.
pub mod otherwise {
    pub use super::no as answer;
}
