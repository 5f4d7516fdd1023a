//! 128-bit integers and floats, on every engine and against Rust itself.
//!
//! `COSY_NUMBER_CASES` sets how many random cases each test tries.

#[path = "../support/mod.rs"]
mod support;
#[macro_use]
#[path = "../language/twins.rs"]
#[allow(dead_code, unused_macros, reason = "this target uses a part")]
mod twins;

mod floats;
mod wide;

use fastrand::Rng;

/// A generator for each random case.
fn cases() -> impl Iterator<Item = Rng> {
    let count = std::env::var("COSY_NUMBER_CASES").map_or(600, |it| it.parse().unwrap());
    (0..support::scaled(count) as u64).map(Rng::with_seed)
}

/// Bits that often come in long runs, which is where carries and roundings go wrong.
fn bits(rng: &mut Rng) -> u128 {
    let mut run = || u128::MAX >> rng.u32(..128);
    let runs = run() ^ run() ^ run();
    match rng.u8(..4) {
        0 => rng.u128(..),
        1 => rng.u128(..) >> rng.u32(..128),
        2 => runs,
        _ => !runs,
    }
}
