//! The pieces that are expressions. `placeholders.rs` says what their marks stand for.

use super::types::Ty;

/// Of any type.
#[rustfmt::skip]
pub const ANY: &[&str] = &[
    "(if $b { $e } else { $e })", "x# (if $q { $e } else { $J })", "x# (if $q { $e } else { $J })", "($e, $u).0", "($u, $e).1",
    "({ let $2 = $u; $B $e })", "c# <$T>::default()", "c# $e.clone()", "o# $e.max($e)", "o# $e.min($e)",
    "$p.unwrap_or($e)", "$p.unwrap_or_else(|| $C)", "x# $p.ok_or(Fault::Range)?", "x# $p.ok_or(ErrorKind::NotFound).map_err(Error::from)?",
    "!# $p.unwrap()", "x# (if $q { Ok($e) } else { Err($E) })?", "choose($q, $e, $e)", "choose::<$T>($q, $e, $e)",
    "apply($u, |$2| $C)", "apply($e, |$1| $C)", "twice($e, |$1| $C)", "$e.through(|$1| $C)",
    "Countdown::new($j, || $C).last().unwrap_or($l)", "(match $p { Some(found) if $q => found, _ => $e })",
    "a# first([$e, $e])", "hc# $v.pop().unwrap_or_default()", "hc# $v.into_iter().nth($j).unwrap_or($l)",
];

/// The pieces that need no other value of the same type.
#[rustfmt::skip]
pub fn leaves(ty: &Ty) -> &'static [&'static str] {
    match ty {
        Ty::Int("u128" | "i128") => &[
            "(($a as $T) << 64 | $a as $T)", "($a as i64 as $T)", "($a as $T)", "($T::MAX - $#)", "($T::MIN + $#)", "($#$T << 62)",
        ],
        Ty::Int(_) => &["($a as $T)", "($a as $T)", "(($a >> $#) as $T)", "$#$T", "(env.data.len() as $T)"],
        Ty::Float("f32") => &["f32::from_bits($a as u32)", "f32::from_bits(($a as u32) << 23)", "$#.$#f32", "f32::MAX", "(-0.0f32)"],
        Ty::Float(_) => &["f64::from_bits($a)", "f64::from_bits($a.rotate_right(12))", "$#.$#f64", "$#e-31$#f64", "f64::INFINITY"],
        Ty::Bool => &["$q"],
        Ty::Char => &["($a as u8 as char)", "char::from_u32($a as u32 % 0x11000).unwrap_or('\\'')", "'$#'", "'\\u{1f60$#}'"],
        Ty::String => &["String::from($s)", "$s.to_string()", "String::new()", "\"ab\".repeat($j)"],
        Ty::File => &["env.open(log)"],
        _ => &["<$T>::new()", "vec![$i]", "vec![$i, $i]", "vec![$i; $j]"],
    }
}

pub fn of(ty: &Ty) -> &'static [&'static str] {
    match ty {
        Ty::Int(_) => INTEGERS,
        Ty::Float(_) => FLOATS,
        Ty::Bool => CONDITIONS,
        Ty::Char => CHARS,
        Ty::String => STRINGS,
        Ty::Option(_) => OPTIONS,
        Ty::Vec(_) => LISTS,
        Ty::File => &[
            "env.open(log)",
            "x# try_open(env, log)?",
            "x# (if $q { try_open(env, log) } else { env.dir.open_at(\"missing\") })?",
        ],
        _ => &[],
    }
}

#[rustfmt::skip]
const INTEGERS: &[&str] = &[
    "($u.digest() as $T)", "($u.digest() as $T)", "(<$U as Digest>::SALT as $T)", "($c as $T)", "F# ($f as $T)", "F# ($f as $T)",
    "W# ($w as $T)", "W# (($w >> 60) as $T)", "x# $T::try_from($n)?", "Wx# $T::try_from($w)?",
    "!# ($e + $e)", "!# ($e - $e)", "!# ($e * $e)", "!# ($e / $e)", "!s# (-$e)", "!# ($e << $n)", "($e % ($e & 0x7e | 1))",
    "$e.wrapping_add($e)", "$e.wrapping_sub($e)", "$e.wrapping_mul($e)", "$e.checked_mul($e).unwrap_or($#)",
    "$e.checked_div($e).unwrap_or($#)", "$e.saturating_add($e)", "$e.saturating_sub($e)", "($e ^ !$e)",
    "$e.wrapping_shl($a as u32)", "$e.wrapping_shr($a as u32)", "$e.rotate_left($a as u32)", "$e.swap_bytes()",
    "($e.leading_zeros() as $T)", "($e.abs_diff($e) as $T)", "$T::from_be_bytes($e.to_le_bytes())",
    "(Countdown::new($j, || $G).fold(0, |sum, item| item.mixed(sum)) as $T)",
];

/// The sign and payload of a NaN, and which zero is the lesser, differ between processors.
#[rustfmt::skip]
const FLOATS: &[&str] = &[
    "($e + $e)", "($e - $e)", "($e * $e)", "($e / $e)", "($e % $e)", "(-$e)", "$e.abs()", "$e.floor()", "$e.ceil()", "$e.round()",
    "$e.trunc()", "$e.sqrt()", "($n as $T)", "($n as i32 as $T)", "W# ($w as $T)", "($e as f32 as $T)", "($e as f64 as $T)", "$e.max(1.5)",
];

#[rustfmt::skip]
const CONDITIONS: &[&str] = &[
    "($n $? $n)", "($b && $b)", "($b || $b)", "($u.digest() & 1 == 0)", "($u.digest() % 3 == 0)", "F# ($f $? $f)", "F# $f.is_nan()",
    "W# ($w $? $w)", "($c $? $c)", "$c.is_ascii_alphanumeric()",
];

#[rustfmt::skip]
const CHARS: &[&str] = &[
    "$e.to_ascii_uppercase()", "char::from_digit($a as u32 % 20, 16).unwrap_or('?')", "char::from($n as u8)",
    "$s.chars().next_back().unwrap_or($e)", "char::try_from($n as u32).unwrap_or(char::MAX)",
];

#[rustfmt::skip]
const STRINGS: &[&str] = &[
    "format!(\"{}-{:x}\", ({ $e }), $n)", "format!(\"{:?}\", $c)", "format!(\"{:5}{}\", $n as i16, $c)", "W# format!(\"{}\", $w)",
    "($e + $s)", "(({ $e }) + &$e)", "$n.to_string()", "$e.to_ascii_uppercase()", "$e.replace(\"a\", $s)",
    "String::from_utf8_lossy($S).into_owned()", "String::from_utf8($S.to_vec()).unwrap_or_default()",
    "$e.chars().rev().take($#).collect::<String>()", "$v.join($s)", "$v.concat()",
];

#[rustfmt::skip]
const OPTIONS: &[&str] = &[
    "$b.then_some($i)", "$b.then(|| $M)", "$e.or($e)", "$e.map(|$3| $M)", "$e.and_then(|$3| $C)", "$e.filter(|$4| $F)",
    "$e.or_else(|| $C)", "$e.zip(Some($u)).map(|pair| pair.0)", "Countdown::new($j, || $M).find(|item| item.digest() % 2 == 0)",
    "Countdown::new(3, || $M).nth($j)", "o# Countdown::new($j, || $M).max()", "Countdown::new($j, || $M).max_by_key(|item| item.digest() % 3)",
];

#[rustfmt::skip]
const LISTS: &[&str] = &[
    "Countdown::new($j, || $M).collect::<$T>()", "$e.into_iter().map(|$3| $M).collect::<$T>()",
    "$e.into_iter().filter(|$4| $F).collect::<$T>()", "$e.into_iter().rev().skip($j).collect::<$T>()",
    "$e.into_iter().chain($e).take(3).collect::<$T>()", "$e.iter().cloned().step_by(2).collect::<$T>()", "$e[..].to_vec()",
    "Countdown::new($j, || $q.then(|| $M)).collect::<Option<$T>>().unwrap_or_default()", "<$T>::with_capacity($j)",
    "b# $S.to_vec()", "b# $S.to_vec()", "b# [$S, $S].concat()", "b# String::from($s).into_bytes()",
];
