//! What the errors of panics and of bad indices say, on every engine and against Rust itself.

#[path = "../support/mod.rs"]
mod support;

use std::panic::{AssertUnwindSafe, catch_unwind};

use cosy::{Compound, Error};

/// Compiles items three times: as Rust, and as compounds with and without the optimiser.
macro_rules! thrice {
    ($($item:tt)*) => {
        #[allow(warnings, unconditional_panic, clippy::all, reason = "it is written to fail")]
        mod plain {
            use std::fs::File;
            use std::io::{Error, ErrorKind, Result};
            $($item)*
        }
        #[allow(warnings, unconditional_panic, clippy::all, reason = "it is written to fail")]
        mod optimised {
            cosy::cosy! { $($item)* }
        }
        #[allow(warnings, unconditional_panic, clippy::all, reason = "it is written to fail")]
        mod unoptimised {
            cosy::cosy! { #![optimize(false)] $($item)* }
        }
    };
}

/// The error of a call, which must say the same however it is compiled and run.
macro_rules! error_of {
    ($function:ident($($argument:expr),*)) => {{
        let error = crate::error(|| optimised::$function($($argument),*));
        let other = crate::error(|| unoptimised::$function($($argument),*));
        assert_eq!(error.to_string(), other.to_string());
        error
    }};
}

mod bounds;
mod panics;

thread_local! {
    static RUNNERS: Vec<support::Runner> = support::runners().collect();
    static TRACER: cosy::Ring = support::rings().next().unwrap();
}

/// The error of a compound in the interpreter, which each engine must give too.
fn error<'a, T: Send + std::fmt::Debug>(compound: impl Fn() -> Compound<'a, T>) -> Error {
    let error = TRACER.with(|ring| ring.trace(compound(), |_| {}).unwrap_err());
    RUNNERS.with(|runners| {
        for runner in runners {
            let other = runner.run(compound()).unwrap_err();
            assert_eq!(
                (other.kind(), other.errno(), other.to_string()),
                (error.kind(), error.errno(), error.to_string()),
                "on {}, {:?}",
                runner.engine(),
                runner.way
            );
        }
    });
    assert_eq!(error.progress(), 0);
    error
}

/// An error's text without its place.
fn text(error: &Error) -> String {
    let place = format!(", at {}", error.location().unwrap());
    error.to_string().strip_suffix(&place).unwrap().to_owned()
}

fn rust_message<T: std::fmt::Debug>(function: impl FnOnce() -> T) -> String {
    let payload = catch_unwind(AssertUnwindSafe(function)).unwrap_err();
    let text = payload.downcast_ref::<String>().map(String::as_str);
    let text = text.or(payload.downcast_ref::<&str>().copied());
    text.unwrap().to_owned()
}
