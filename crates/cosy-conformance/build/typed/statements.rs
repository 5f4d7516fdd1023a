//! The pieces that are statements. `placeholders.rs` says what their marks stand for.

use super::types::Ty;

/// Those that are about no place.
#[rustfmt::skip]
pub const PLAIN: &[&str] = &[
    "see($e.digest(), log);", "see($n, log);", "drop($e);", "let _ = $e;", "$e;", "x# if $q { $J; }", "x# if $q { $J; }",
    "c# see((({ $e }) $? $e) as u64, log);", "!# assert!($b);", "f# $K", "F# see($f.digest(), log);", "W# see($w.digest(), log);",
];

/// Those that hold others.
#[rustfmt::skip]
pub const CONTROL: &[&str] = &[
    "if $b $B", "if $q $B else $B", "$@: for _ in 0..$j $L", "$@: for _ in 0..3 $L", "x# $h;", "x# see($h.digest(), log);",
    "{ let mut turn = 0; $@: loop { turn += 1; if turn > $j { break; } $L } }",
    "c# $@: for $1 in Countdown::new(3, <$T>::default) $L", "{ let mut source = $p; $@: while let Some($1) = source.take() $L }",
    "hc# $@: for $1 in $v $L", "times($j, || $D);", "$p.into_iter().for_each(|$1| $D);",
    "{ let late; if $q { late = $e; $B see(late.digest(), log); } $K }", "{ let held = &$e; $K see(held.digest(), log); }",
    "{ let (_first, _, _third) = ($e, $u, $e); $K }", "f# { let _guard = undo(|| drop(env.dir.open_at(\"undo\"))); $B }",
    "{ let kept = $@: { let early = $e; if $q { break $@ early; } $B $e }; $K see(kept.digest(), log); }",
];

/// Those about a place of any type.
#[rustfmt::skip]
pub const ANY: &[&str] = &[
    "see($P.digest(), log);", "w# $P = $e;", "w# $P = $e;", "w# if $q { $P = $e; }", "wr# { let $1 = mem::replace(&mut $P, $e); $B }",
    "wr# { let mut other = $e; mem::swap(&mut $P, &mut other); $K }", "w# { let $6 = &mut $P; $B }", "w# edit(&mut $P, |$6| $D);",
    "w# { let mut other = $e; let $6 = if $q { &mut $P } else { &mut other }; $B }", "w# ($P, _) = ($e, $u);",
    "mx# { let old = $P; if $q { $r; } $P = choose($q, old, $l); }", "m# $P = apply($P, |$1| $C);",
    "c# { let mut copy = $P.clone(); { let $6 = &mut copy; $B } see(($P $? copy) as u64, log); }",
    "c# see($P.partial_cmp(&$e).map_or(2, |order| order as i8) as u64, log);", "o# see(Ord::cmp(&$P, &$e) as u64, log);",
    "oh# see(format!(\"{:?}\", $P).digest(), log);", "oO# { let _ = write!(&mut out[$# * 20..], \"{:?}\", $P); }",
];

/// Those about a place that can be written, for its type.
pub fn of(ty: &Ty) -> &'static [&'static str] {
    match ty {
        Ty::Int(_) => &[
            "$P ^= $e;",
            "!# $P += $e;",
            "$P >>= $#;",
            "$P /= $e & 0x7e | 1;",
        ],
        Ty::Float(_) => &["$P += $e;", "$P *= $e;", "$P -= $e;", "$P /= $e;"],
        Ty::String => STRINGS,
        Ty::Option(_) => OPTIONS,
        Ty::Array(..) => ARRAYS,
        Ty::Vec(_) => LISTS,
        _ => &[],
    }
}

#[rustfmt::skip]
const STRINGS: &[&str] = &[
    "$P.push($c);", "$P.push_str($s);", "$P += &$e;", "see($P.pop().map_or(1, u64::from), log);", "$P.clear();", "!# $P.truncate($j);",
    "$P.make_ascii_uppercase();", "O# see(put(&mut out[$j..], $P.as_bytes()), log);", "$P.extend($s.chars().take($j));",
    "for (at, letter) in $P.char_indices() { see(at as u64 ^ letter as u64, log); }", "see(($P.as_bytes() $? $S) as u64, log);",
];

#[rustfmt::skip]
const OPTIONS: &[&str] = &[
    "$P = None;", "$P.take();", "if let Some($3) = $P.take() $B", "if let Some($3) = $P.replace($i) $B", "{ let $5 = $P.insert($i); $B }",
    "{ let $5 = $P.get_or_insert($i); $B }", "if let Some($5) = $P.as_mut() $B", "$@: while let Some($3) = $P.take() $L",
    "if let Some(ref mut $5) = $P && $q $B",
];

#[rustfmt::skip]
const ARRAYS: &[&str] = &[
    "$P.reverse();", "$P.fill($i);", "$@: for $5 in &mut $P $L", "!# $P[$j] = $i;", "$P.rotate_left(1);", "o# $P.sort_unstable();",
    "{ let [.., $5] = &mut $P; $B }", "y# { let old = $P; $P[0] = $i; see(old.digest(), log); }", "y# $@: for $3 in $P $L",
];

#[rustfmt::skip]
const LISTS: &[&str] = &[
    "$P.push($i);", "$P.push($i);", "if let Some($3) = $P.pop() $B", "{ let at = $j.min($P.len()); $P.insert(at, $i); }", "$P.truncate($j);",
    "$P.clear();", "if $P.len() > 1 { let $3 = $P.remove(1); $B }", "if !$P.is_empty() { $P.swap_remove(0); }", "!# $P[$j] = $i;",
    "$P.resize($j, $i);", "$P.extend($e);", "$P.extend_from_slice(&$e);", "$P.append(&mut $e);", "$P.retain(|$4| $F);", "$P.dedup();",
    "$P.reverse();", "o# $P.sort();", "$P.sort_by_key(|item| item.digest() % 3);", "$P.fill($i);",
    "{ let at = $P.len() / 2; let $1 = $P.split_off(at); $B }", "{ let at = $P.len() / 2; $@: for $3 in $P.drain(at..) $L }",
    "$@: for $5 in $P.iter_mut().take(3) $L", "$@: for $4 in $P.iter().take(3) $L", "if let [$5, ..] = &mut $P[..] $B",
    "if let Some($5) = $P.get_mut($j) $B", "if let [first, .., last] = &mut $P[..] { mem::swap(first, last); }",
    "if let Some(old) = $P.first().cloned() { $P.push(old.clone()); $P[0] = $i; see(old.mixed($P[0].digest()), log); }",
    // A slice of the heap, of the window or of an argument, by turns.
    "b# $P.extend_from_slice($S);", "bO# see(put(&mut out[$j * 40..], &$P), log);", "bO# $P.extend_from_slice(&out[$j..9]);",
    "b# see(put(&mut $P, $S), log);", "b# { let part = if $q { &$P[..] } else { $S }; see(part.digest(), log); }",
    "bO# { let to = if $q { &mut $P[..] } else { &mut out[$j..20] }; if let [first, .., last] = to { *first = 1; *last ^= 2; } }",
    "b# { let mut page = [0u8; 24]; let to = if $q { &mut $P[..] } else { &mut page[$j..] }; put(to, $S); see(page.digest(), log); }",
    "bO# { $P.resize(9, 1); let old = $P[3]; out[3] = 7; $P[$j] = out[$j]; see((old ^ $P[3] ^ out[3]) as u64, log); }",
    "bx# { $P.resize($#, 0); let read = env.dir.open_at(\"text\")?.read_at(&mut $P, $j as u64 * 9)?; $P.truncate(read + $j); }",
    "bx# { env.dir.open_at(\"text\")?.read_to_end(&mut $P)?; }", "bx# write!($P, \"{}\", $n)?;",
];
