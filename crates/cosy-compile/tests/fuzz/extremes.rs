//! Blocks that nest, chain or double one thing, up to and far past the limits.

use crate::{compile, guarded};

/// The body of a function of `x: u8`. What is between a pair of `~` is repeated.
#[rustfmt::skip]
const REPEATS: &[&str] = &[
    "~(~ x ~)~", "~{~ x ~}~", "~[~ x ~]~; x", "~!~ x", "~*&~ x", "~& ~ x; x", "x ~^ x~", "x ~as u8 ~",
    "x ~.min(x)~", "~x.min(~ x ~)~", "x ~.0~", "x ~?~", "x ~[0]~", "x ~()~", "~return ~ x", "~|| ~ x; x",
    "~|a, b| ~ x", "~x = ~ x", "~.. ~ x", "true ~&& x > 0~; x", "~if x > 0 { x } else ~ { x }",
    "~if let 0 = ~ x ~{ x } else { x }~", "~match ~ x ~{ y => y }~", "~loop { break ~ x ~}~",
    "~for _ in ~ 0..x ~{}~ x", "~Some(~ x ~).unwrap()~", "let ~y @ ~ _ = x; x", "let ~& ~ y = x; x",
    "match x { 0 ~| 0~ => 1, _ => x }", "let y: ~Option<~ u8 ~>~ = None; x", "let y: ~& ~ u8; x",
    "let y: ~fn() -> ~ u8; x", "let y: ~<~ u8 ~ as A>::B~; x", "let y: ~[~ u8 ~; 1]~; x", "use ~a::~ a; x",
    "let y: ~&'a mut ~ u8; x", "let y: ~*const ~ u8; x", "let y: ~a<1, ~ u8; x", "let y: ~&dyn Fn() -> ~ u8; x",
    "~{~ let y: ~Option<~ u8 ~>~ = None; ~}~ x", "~{~ ~!~ x ~}~", "~#[a] |a, b| ~ x",
    "~a::~ a", "~assert!(~ true ~ == ())~; x", "~fn f() {~ ~}~ x", "let mut o = [0; 9]; write!(&mut o[..], \"\" ~, x~); x",
    "let mut o = [0; 9]; write!(&mut o[..], \"~{x}~\"); x", "(0..x) ~.map(|y| y)~ .sum()", "let y = x; ~let y = &y;~ x",
    "let y = x; ~let y = (y, y);~ x", "let f = || x; ~let f = || f();~ f()", "~let g = undo(|| {});~ x",
    "let f = || x; ~let f = || f() ^ f();~ f()", "let y = 0..x; ~let y = y.skip(1);~ y.sum()",
    "let mut y = None; ~let z = None; y = Some(z); let mut y = z;~ x",
];

fn repeated(template: &str, count: usize) -> String {
    let parts = template.split('~').zip([1, count].into_iter().cycle());
    let body: String = parts.map(|(part, count)| part.repeat(count)).collect();
    format!("pub fn run(mut x: u8) -> u8 {{ {body} }}")
}

/// Items of which each names the next. `@` is an item's number, and `+` that of the next.
pub fn linked(item: &str, last: &str, count: usize) -> String {
    let number = |text: &str, at: usize| {
        text.replace('@', &at.to_string())
            .replace('+', &(at + 1).to_string())
    };
    (0..count).map(|at| number(item, at)).collect::<String>() + &number(last, count)
}

pub fn outcome(source: String) -> Result<(), String> {
    let shown: String = source.chars().take(200).collect();
    guarded(move || compile(&source, true)).unwrap_or_else(|fault| panic!("{shown}... {fault}"))
}

#[test]
fn repetition_overflows_no_stack() {
    for template in REPEATS {
        for count in [30, 62, 250, 500, 3000] {
            let _refused = outcome(repeated(template, count));
        }
    }
}

#[test]
fn chains_of_items_end_at_a_limit_that_is_named() {
    for (item, last, count, limit) in [
        ("fn f@() { f+() }", "fn f@() {}", 1000, "nest more than 32"),
        (
            "const C@: u8 = C+;",
            "const C@: u8 = 0;",
            1000,
            "nest more than 32",
        ),
        (
            "const C@: [u8; C+.len()] = [0];",
            "const C@: [u8; 1] = [0];",
            1000,
            "nest more than 32",
        ),
        (
            "fn f@() { f+(); f+() }",
            "fn f@() {}",
            30,
            "more than 400000 expressions",
        ),
    ] {
        let errors = outcome(linked(item, last, count)).unwrap_err();
        assert!(errors.contains(limit), "{item}: {errors}");
    }
}
