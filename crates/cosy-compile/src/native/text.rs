//! Appending to the text that is being written.

/// Appends formatted text to a `String`.
macro_rules! put {
    ($text:expr, $($format:tt)*) => {{
        let _ = write!($text, $($format)*);
    }};
}

pub(super) use put;
