//! Pins what rustc prints for blocks that are refused. `TRYBUILD=overwrite` records it anew.
//!
//! The cases are here and not in `cosy-uring`, because trybuild checks a crate's dev-dependencies
//! again in a target folder of its own, and this crate has no others.

#[test]
fn each_refusal_names_its_token_and_what_to_write() {
    trybuild::TestCases::new().compile_fail("tests/refused/*.rs");
}
