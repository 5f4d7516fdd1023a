//! The check on small crates and workspaces.

use std::path::Path;

use anyhow::Result;
use tempfile::TempDir;

use super::{check, modules, resolve};
use crate::files;
use crate::lint::graph::Graph;

fn folder(texts: &[(&str, &str)]) -> TempDir {
    let dir = TempDir::new().unwrap();
    for (file, text) in texts {
        files::write(&dir.path().join(file), text).unwrap();
    }
    dir
}

/// The circles of the crate that starts at `lib.rs`.
fn circles(texts: &[(&str, &str)]) -> Result<Vec<String>> {
    let (dir, mut graph) = (folder(texts), Graph::default());
    let dir = dir.path().canonicalize()?;
    resolve::add_links(&modules::read(&dir, &dir.join("lib.rs"))?, &mut graph);
    let show =
        |circle: Vec<&Path>| Vec::from_iter(circle.iter().flat_map(|it| it.to_str())).join(" ");
    Ok(graph.circles().into_iter().map(show).collect())
}

/// The circles where `a.rs` uses `b/c.rs`, which has this text.
fn circles_with(child: &str) -> Vec<String> {
    let a = "use crate::b::c::C; pub struct A; #[macro_export] macro_rules! m { () => {} }";
    let texts = [
        ("lib.rs", "mod a; mod b; mod d; mod e; pub use a::{A, e};"),
        ("a.rs", a),
        ("b/mod.rs", "pub mod c; pub use crate::a as renamed;"),
        ("b/c.rs", child),
        ("d.rs", "pub use crate::a;"),
        ("e.rs", ""),
    ];
    circles(&texts).unwrap()
}

#[test]
fn a_circle_is_found_however_its_files_name_each_other() {
    for child in [
        "use crate::a::A;",
        "use crate::r#a::A as _;",
        "use super::super::a::{self as other}; fn f(_: other::A) {}",
        "use super::renamed::A;",
        "use crate::a::*;",
        "use crate::d::*; fn f(_: a::A) {}",
        "fn f() { use crate::{a::A}; }",
        "fn f() { use crate::a; a::A::new() }",
        "fn f() { use crate::a::*; }",
        "fn f() { println!(\"{:?}\", crate::a::A) }",
        "fn f() { m!() }",
        "fn f() { crate::m!() }",
        "macro_rules! n { () => { use $crate::a::{A}; } }",
        "#[cfg(test)] mod tests { use super::super::super::a::A; }",
    ] {
        assert_eq!(circles_with(child), ["a.rs b/c.rs a.rs"], "{child}");
    }
}

#[test]
fn a_re_export_is_a_link() {
    for child in ["use crate::A;", "use crate::e;"] {
        let found = circles_with(child);
        assert_eq!(found, ["a.rs b/c.rs lib.rs a.rs"], "{child}");
    }
}

#[test]
fn what_names_no_item_of_the_file_is_no_link() {
    for child in [
        "use std::a::A; use ::a::A; fn f(a: u8) {}",
        "use crate::a; use crate::e::{self}; use crate::e::*;",
        "/// [`crate::a::A`]\npub(in crate::a) struct C;",
        "mod tests { use super::*; } block! { mod inner { use super::super::X; } }",
        "fn f() { quote!(crate::a::A; mod absent;) }",
        "macro_rules! m { () => {} } m!();",
        "use x::y; use y::x; use self::*;",
    ] {
        assert_eq!(circles_with(child), [""; 0], "{child}");
    }
}

#[test]
fn a_parent_may_use_its_child_or_be_used_by_it_but_not_both() {
    let run = |parent, child| circles(&[("lib.rs", parent), ("c.rs", child)]).unwrap();
    assert!(run("mod c; pub use c::*;", "pub struct C;").is_empty());
    assert!(run("mod c; struct P;", "use super::P;").is_empty());
    let found = run("mod c; use c::C; struct P;", "use super::P;");
    assert_eq!(found, ["c.rs lib.rs c.rs"]);
}

#[test]
fn files_are_found_as_rustc_finds_them() {
    let texts = [
        ("lib.rs", "mod a; #[path = \"far/x.rs\"] pub(crate) mod b;"),
        ("a.rs", "mod inline { mod deep; }"),
        ("a/inline/deep.rs", "use crate::b::near::N;"),
        ("far/x.rs", "mod near;"),
        ("far/near.rs", "use crate::a::inline::deep::D;"),
    ];
    let expected = ["a/inline/deep.rs far/near.rs a/inline/deep.rs"];
    assert_eq!(circles(&texts).unwrap(), expected);
}

#[test]
fn a_file_that_cannot_be_read_fails_the_check() {
    for (text, cause) in [
        ("mod absent;", "`mod absent` in lib.rs: cannot read"),
        ("fn f() {", "lib.rs: cannot parse"),
        ("#[path = \"lib.rs\"] mod again;", "over 32 modules deep"),
    ] {
        let error = circles(&[("lib.rs", text)]).unwrap_err();
        assert!(format!("{error:#}").contains(cause), "{error:#}");
    }
}

#[test]
fn every_target_of_every_member_is_checked() {
    let package = "[package]\nname = 'new'\nedition = '2024'";
    let workspace = "[workspace]\nmembers = ['crates/*']\nresolver = '3'";
    for root in [
        "src/lib.rs",
        "src/bin/tool/main.rs",
        "examples/one/main.rs",
        "tests/one/main.rs",
        "benches/one/main.rs",
        "build.rs",
    ] {
        let root = Path::new("crates/new").join(root);
        let child = root.with_file_name("child.rs");
        let texts = [
            ("Cargo.toml", workspace),
            ("crates/new/Cargo.toml", package),
            ("crates/new/src/lib.rs", ""),
            (root.to_str().unwrap(), "mod child; use child::Down;"),
            (child.to_str().unwrap(), ""),
        ];
        let dir = folder(&texts);
        check(dir.path()).unwrap();
        files::write(&dir.path().join(&child), "use crate::Up;").unwrap();
        let link = format!("{} uses `crate::Up` of {}", child.display(), root.display());
        let error = check(dir.path()).unwrap_err().to_string();
        assert!(error.contains(&link), "{error}");
    }
}
