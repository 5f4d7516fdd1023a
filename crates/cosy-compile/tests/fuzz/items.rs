//! Types, traits and modules that chain, double or have very many parts.

use crate::extremes::{linked, outcome};

/// An item that names the next, the last one, and a function that uses the first.
#[rustfmt::skip]
const CHAINS: &[[&str; 3]] = &[
    ["struct S@(S+);", "struct S@(u8);", "pub fn run() { let _x: Option<S0> = None; }"],
    ["struct S@(S+, S+);", "struct S@(u8);", "pub fn run() { let _x: Option<S0> = None; }"],
    ["struct S@(S+, S+);", "struct S@;", "pub fn run() { let _x: Option<S0> = None; }"],
    ["struct S@(S+, S+);", "struct S@(u8);", "pub fn run(_x: &[S0]) {}"],
    ["enum E@ { A(E+), B(E+) }", "enum E@ { A(File) }", "pub fn run() -> Option<E0> { None }"],
    ["#[derive(Clone, Default, Debug, PartialEq)] struct S@(Vec<S+>, Vec<S+>);", "type S@ = u8;",
     "pub fn run() -> bool { let x = S0::default(); format!(\"{x:?}\").is_empty() || x.clone() == x }"],
    ["struct S@(Vec<S+>, Vec<S+>);", "type S@ = u8;", "pub fn run() -> Vec<S0> { Vec::new() }"],
    ["struct S@([S+; 0], [S+; 0]);", "type S@ = u8;", "pub fn run() -> Option<S0> { None }"],
    ["struct S@<T>(S+<(T, T)>);", "struct S@<T>(T);", "pub fn run() { let _x: Option<S0<u8>> = None; }"],
    ["struct S@<T>(S+<S+<T>>);", "struct S@<T>(T);", "pub fn run() { let _x: Option<S0<u8>> = None; }"],
    ["type A@ = A+;", "type A@ = u8;", "pub fn run(x: A0) -> A0 { x }"],
    ["type A@ = (A+, A+);", "type A@ = u8;", "pub fn run(x: A0) -> A0 { x }"],
    ["type A@<T> = A+<A+<T>>;", "type A@<T> = T;", "pub fn run(x: A0<u8>) -> u8 { x }"],
    ["use self::m+ as m@;", "mod m@ { pub const C: u8 = 0; }", "pub fn run() -> u8 { m0::C }"],
    ["mod m@ { pub use super::m+::*; pub use super::m+::*; }", "mod m@ { pub const C: u8 = 0; }", "use m0::*; pub fn run() -> u8 { C.min(1u8) }"],
    ["trait T@: T+ where Self: T+ {} impl T@ for u8 {}", "trait T@ { fn f(&self) {} } impl T@ for u8 {}", "fn g(x: impl T0) { x.f() } pub fn run() { g(1u8) }"],
    ["trait T@ { fn f@(&self) {} } impl<X: T+> T@ for X where X: T+ {}", "trait T@ {} impl T@ for u8 {}", "pub fn run() { 1u8.f0() }"],
    ["struct S@; impl T for S@ { type A = (<S+ as T>::A, <S+ as T>::A); }", "struct S@; impl T for S@ { type A = u8; }",
     "trait T { type A; } pub fn run() { let _x: Option<<S0 as T>::A> = None; }"],
    ["struct S@; impl Deref for S@ { type Target = S+; fn deref(&self) -> &S+ { &S+ } }", "struct S@; impl S@ { fn f(&self) {} }",
     "use std::ops::Deref; pub fn run() { S0.f() }"],
    ["fn f@<T: Copy>(x: T) { f+((x, x)) }", "fn f@<T>(_: T) {}", "pub fn run() { f0(()) }"],
    ["fn f@<T>() { f+::<[T; 1]>(); f+::<[T; 2]>() }", "fn f@<T>() {}", "pub fn run() { f0::<u8>() }"],
    ["fn f@(g: impl Fn()) { f+(|| { g(); g() }) }", "fn f@(g: impl Fn()) { g() }", "pub fn run() { f0(|| ()) }"],
    ["enum E@ { A = E+::A as isize }", "enum E@ { A }", "pub fn run() -> u8 { E0::A as u8 }"],
];

/// What is between a pair of `~` is repeated, with its number for `@`.
#[rustfmt::skip]
const WIDE: &[&str] = &[
    "#[derive(Clone, Debug, PartialEq, PartialOrd)] enum E { ~V@,~ } pub fn run(x: E) -> bool { x.clone() < E::V1 || format!(\"{x:?}\").is_empty() }",
    "#[derive(Clone, PartialEq)] enum E { ~V@(u8),~ } pub fn run(x: E) -> bool { x.clone() == x }",
    "enum E { ~V@,~ } pub fn run(x: E) -> u32 { match x { ~E::V@ => @,~ } }",
    "#[derive(Clone, Debug, Default, PartialEq, PartialOrd)] struct S { ~f@: u8,~ } pub fn run() -> bool { let x = S::default(); x.clone() < x || format!(\"{x:?}\").is_empty() }",
    "#[derive(Default, PartialEq, Eq, PartialOrd, Ord)] struct S(~(),~); pub fn run() -> bool { S::default().cmp(&S::default()).is_eq() }",
    "struct S<~T@,~>(~T@,~); pub fn run() { let _x = S(~@u32,~); }",
    "trait T { fn f() {} } ~struct S@; impl T for S@ {}~ pub fn run() { S1::f() }",
    "~mod m {~ pub fn f() {} ~}~ pub fn run() { ~m::~ f() }",
    "use std::{~{~ mem ~}~}; pub fn run() {}",
];

/// Each leads back to itself.
#[rustfmt::skip]
const CIRCLES: &[&str] = &[
    "struct S(Option<S>); pub fn run() { let _x = S(None); }",
    "struct S(Vec<S>); pub fn run() { let _x = S(Vec::new()); }",
    "struct S<T>(Vec<S<(T, T)>>, T); pub fn run() { let _x = S(Vec::new(), 1u8); }",
    "type A = Option<A>; pub fn run(_x: A) {}",
    "use a as b; use b as a; pub fn run() { a::f() }",
    "mod a { pub use super::b::*; } mod b { pub use super::a::*; } pub fn run() { a::f() }",
    "trait A: B {} trait B: A {} impl A for u8 {} fn g(x: impl A) { x.f() } pub fn run() { g(1u8) }",
    "trait T { type A; } impl T for u8 { type A = <u8 as T>::A; } pub fn run(_x: <u8 as T>::A) {}",
    "trait A { fn f(&self) {} } trait B {} impl<X: B> A for X {} impl<X: A> B for X {} pub fn run() { 1u8.f() }",
    "struct S; impl std::ops::Deref for S { type Target = S; fn deref(&self) -> &S { self } } pub fn run() { S.f() }",
    "fn f<T>(x: T) { f(Some(x)) } pub fn run() { f(1u8) }",
    "enum E { A = E::A as isize } pub fn run() -> u8 { E::A as u8 }",
];

fn widened(template: &str, count: usize) -> String {
    let parts = template.split('~').zip([1, count].into_iter().cycle());
    parts
        .flat_map(|(part, count)| (0..count).map(move |at| part.replace('@', &at.to_string())))
        .collect()
}

/// Adds the input to `faults` if it is refused without a word of the limit.
fn try_valid(source: String, name: String, faults: &mut Vec<String>) {
    let names_limit = |errors: &str| {
        ["more than", "at most", "the limit is"]
            .iter()
            .any(|it| errors.contains(it))
    };
    if let Err(errors) = outcome(source)
        && !names_limit(&errors)
    {
        faults.push(format!("{name}: {errors:.300}"));
    }
}

#[test]
fn chains_of_types_compile_or_name_a_limit() {
    let mut faults = Vec::new();
    for [item, last, user] in CHAINS {
        for count in [3, 28, 200] {
            let source = linked(item, last, count) + user;
            try_valid(source, format!("{count} of {item}"), &mut faults);
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn items_with_many_parts_compile_or_name_a_limit() {
    let mut faults = Vec::new();
    for template in WIDE {
        for count in [3, 200, 3000] {
            let source = widened(template, count);
            try_valid(source, format!("{count} of {template}"), &mut faults);
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn circles_are_refused() {
    for &source in CIRCLES {
        assert!(outcome(source.to_owned()).is_err(), "{source}");
    }
}
