//! Compiles the same functions with rustc and with `cosy!`, and compares what they do on each engine
//! and in the interpreter.

use std::fmt::Debug;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{hint, io};

use cosy::{ErrorKind, Ring};

/// Defines functions three times: in `rust`, and as compounds in `optimised` and `plain`.
macro_rules! twins {
    ($($items:tt)*) => {
        #[allow(clippy::all, reason = "the code is odd on purpose")]
        mod rust {
            use cosy::prelude::*;
            $($items)*
        }
        #[allow(clippy::all, reason = "the code is odd on purpose")]
        mod optimised {
            cosy::cosy! { $($items)* }
        }
        #[allow(clippy::all, reason = "the code is odd on purpose")]
        mod plain {
            cosy::cosy! { #![optimize(false)] $($items)* }
        }
    };
}

/// Checks that a call of a function of `twins!` ends alike everywhere, and gives how it ends.
///
/// The arguments are evaluated anew for each call.
macro_rules! agree {
    ($function:ident($($argument:expr),* $(,)?)) => {{
        let expected = $crate::twins::in_rust(|| rust::$function($($argument),*));
        $crate::twins::RINGS.with(|rings| {
            for ring in rings {
                let optimised = $crate::twins::ending(ring.run_blocking(optimised::$function($($argument),*)));
                let plain = $crate::twins::ending(ring.run_blocking(plain::$function($($argument),*)));
                let call = format!(concat!(stringify!($function), "{:?} on {}"), ($(&$argument,)*), ring.engine());
                assert_eq!(plain, expected, "{call}, not optimised");
                assert_eq!(optimised, expected, "{call}");
            }
            let interpreted = rings[0].trace(optimised::$function($($argument),*), |_| {});
            let call = stringify!($function($($argument),*));
            assert_eq!($crate::twins::ending(interpreted), expected, "{call}, interpreted");
        });
        expected
    }};
}

/// As `agree!`, in every way to run.
macro_rules! agree_every_way {
    ($function:ident($($argument:expr),* $(,)?)) => {{
        let expected = $crate::twins::in_rust(|| rust::$function($($argument),*));
        for runner in $crate::support::runners() {
            let plain = $crate::twins::ending(runner.run(plain::$function($($argument),*)));
            assert_eq!(plain, expected, "{}, not optimised", stringify!($function($($argument),*)));
            let optimised = $crate::twins::ending(runner.run(optimised::$function($($argument),*)));
            assert_eq!(optimised, expected, "{}", stringify!($function($($argument),*)));
        }
        expected
    }};
}

thread_local! {
    pub static RINGS: Vec<Ring> = crate::support::rings().collect();
}

/// How a function ended.
#[derive(Debug, PartialEq, Eq)]
pub enum Ending {
    Value(String),
    Error(io::ErrorKind),
    Trap,
}

pub fn value(value: impl Debug) -> Ending {
    Ending::Value(format!("{value:?}"))
}

pub fn in_rust<T: Debug>(function: impl FnOnce() -> io::Result<T>) -> Ending {
    thread_local! {
        static CHECKS_OVERFLOW: bool = catch_unwind(|| hint::black_box(u8::MAX) + 1).is_err();
    }
    assert!(
        CHECKS_OVERFLOW.with(|checks| *checks),
        "these tests need `overflow-checks`"
    );
    match catch_unwind(AssertUnwindSafe(function)) {
        Ok(Ok(result)) => value(result),
        Ok(Err(error)) => Ending::Error(error.kind()),
        Err(_) => Ending::Trap,
    }
}

pub fn ending<T: Debug>(result: Result<T, cosy::Error>) -> Ending {
    use ErrorKind::*;
    match result {
        Ok(result) => value(result),
        Err(error) if matches!(error.kind(), Overflow | DivideByZero | BadIndex | Panic) => {
            Ending::Trap
        }
        Err(error) if matches!(error.kind(), Io | UnexpectedEof | TimedOut) => {
            Ending::Error(error.io_kind())
        }
        Err(error) => panic!("{error}"),
    }
}
