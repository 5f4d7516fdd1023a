//! Tests that count the reads whose pages were lent.
//!
//! Writeback and reclaim can hold a page at any moment, and the kernel rightly copies then. So too few
//! loans start such a test again, and fail it only if they recur. Any other failure counts at once.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

const TRIES: usize = 4;

struct TooFew(String);

/// For a test inside [`with_loans`].
#[track_caller]
pub fn assert_lent(found: u64, wanted: u64) {
    if found < wanted {
        resume_unwind(Box::new(TooFew(format!(
            "{found} reads were lent, and not {wanted}"
        ))));
    }
    assert_eq!(found, wanted);
}

pub fn with_loans(test: impl Fn()) {
    for left in (0..TRIES).rev() {
        let Err(payload) = catch_unwind(AssertUnwindSafe(&test)) else {
            return;
        };
        match payload.downcast::<TooFew>() {
            Ok(shortfall) => assert!(left > 0, "{}", shortfall.0),
            Err(other) => resume_unwind(other),
        }
    }
}
