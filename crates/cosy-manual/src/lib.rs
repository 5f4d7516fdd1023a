//! Runs the examples of the README and the guide. They need axum, compio and smol, which the
//! example tools should not have to build.

#[cfg(doctest)]
#[doc = include_str!("../../../README.md")]
#[doc = include_str!("../../../docs/guide.md")]
struct Manual;
