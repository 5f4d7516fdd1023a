//! The pieces that programs are made of. `placeholders.rs` says what each `$` stands for.
//!
//! A piece that starts with `!` often ends the run, so it is chosen less often. One that starts with
//! `-` is only for signed types, `+` for unsigned ones, and `~` is not for closures and guards.
//! One that starts with `<` has all of `out` copied in, so only some programs have those.

/// Expressions of type `$T`.
#[rustfmt::skip]
pub const INTEGERS: &[&str] = &[
    "!($e + $l)", "!($e - $l)", "!($e * $l)", "!($e / $l)", "!($e % $l)", "!($l - $e)",
    "!($e << $o)", "!($e >> $o)", "!-(-$e)", "!-$e.abs()", "!$e.pow($s)", "!($a + $#)", "!($a - $#)",
    "!$p.unwrap()", "!$T::try_from($o).unwrap()", "!$e.clamp($l, $l)", "!$e.rem_euclid($l)",
    "!$e.div_euclid($l)", "!$e.wrapping_div($l)", "!$e.wrapping_rem($l)", "!($e.ilog2() as $T)",
    "!+$e.next_power_of_two()", "!+$e.next_multiple_of($d)",
    "($n + $n)", "($n * $n)", "($n + $#)", "($# + $n)", "(($n + 16) - $n)", "($e / $d)", "($e % $d)",
    "($e / 8)", "($e % 4)", "($e << $s)", "($e >> $s)", "($e >> $#)", "($n << 2)", "($e & $l)",
    "($e | $l)", "($l ^ $e)", "(!$e)", "($o as $T)", "($o as $T)", "(($e as $O) as $T)", "($b as $T)",
    "$T::from($b)", "-($n - $n)", "-(-$n)", "-$e.signum()",
    "$e.wrapping_add($l)", "$e.wrapping_sub($l)", "$e.wrapping_mul($l)", "$a.wrapping_add($#)",
    "$a.wrapping_sub($#)", "$a.wrapping_add($c).wrapping_sub($a)", "$e.wrapping_neg()",
    "$e.wrapping_shl($o as u32)", "$e.wrapping_shr($o as u32)", "$e.wrapping_pow($s)",
    "$e.wrapping_div($d)", "$e.saturating_add($l)", "$e.saturating_sub($l)", "$e.saturating_mul($l)",
    "$e.overflowing_add($l).0", "$e.min($l)", "$e.max($l)", "min($e, $l)", "$e.clamp(1, 100)",
    "($e.abs_diff($l) as $T)", "-($e.unsigned_abs() as $T)", "+$e.div_ceil($d)", "$e.rem_euclid($d)",
    "$e.div_euclid($d)", "($e.count_ones() as $T)", "($e.count_zeros() as $T)",
    "($e.leading_zeros() as $T)", "($e.trailing_zeros() as $T)", "($e.leading_ones() as $T)",
    "($e.trailing_ones() as $T)", "$e.rotate_left($o as u32)", "$e.rotate_right($s)", "$e.swap_bytes()",
    "$T::from_be($e)", "$T::from_le_bytes($e.to_be_bytes())", "($e.to_le_bytes()[0] as $T)",
    "(match $e.cmp(&$[$e$]) { Ordering::Less => $e, Ordering::Equal => $l, Ordering::Greater => $l })",
    "(if $b { $e } else { $l })", "(if $a $? $c { $a } else { $c })",
    "!(if $a $? $c { $a - $c } else { $# })", "+(if $a >= $c { $a - $c } else { $c - $a })",
    "!(if $a $? $k { $a + $# } else { $a - $# })", "(if $a < $c { $a + 1 } else { $c })",
    "(match $e { 0 => $e, 1 | 3 => $l, 4..=9 => $l, _ => $l })",
    "(match $e { $( @ $T::MIN..=5 => $x$), $( if $[$b$] => $e$), $T::MAX => $l, _ => $l })",
    "(match ($b, $o) { (true, 0) => $e, (false, 1..) => $l, (_, _) => $l })",
    "(match $p { Some(0) => $e, Some($() => $e$), None => $l })",
    "(if let Some($() = $^$p && $b { $e$) } else { $e })",
    "(match $T::try_from($o) { Ok($() => $e$), Err(_) => $e })",
    "$p.unwrap_or($l)", "$p.map_or($e, |$(| $[$e$]$))", "$p.unwrap_or_else(|| $[$e$])",
    "({ let $( = $^$e; $e$) })", "({ let ($(, _) = ($^$e, $^$o); $e$) })",
    "~({ $m = $o as $t; $e })", "~($@: { if $b { break $@ $e; } $e })",
    "$h", "$h", "$h",
    "($A[$i % $N] as $T)", "!($A[$i] as $T)", "($A[$#] as $T)", "(if $j < $N { $A[$j] as $T } else { $l })",
    "!(if $j $? $N { $A[$j] as $T } else { $l })", "(if $j < $N - 1 { $A[$j + 1] as $T } else { $l })",
    "!($S[$i] as $T)", "($S.len() as $T)", "($S.iter().map(|&byte| byte as u64).sum::<u64>() as $T)",
    "($S.iter().filter(|&&byte| byte > $#).count() as $T)",
    "$S.iter().fold($e, |sum, &byte| sum.wrapping_mul(3) ^ byte as $T)",
    "$T::from_le_bytes($Y[$#..][..size_of::<$T>()].try_into().unwrap())",
    "!$T::from_be_bytes($Y[$j..$j + size_of::<$T>()].try_into().unwrap())",
    "(match $S { [] => $e, [only] => *only as $T, [first, .., last] => (first ^ last) as $T })",
];

/// Expressions of type `Option<$T>`.
#[rustfmt::skip]
pub const OPTIONS: &[&str] = &[
    "$e.checked_add($l)", "$e.checked_sub($l)", "$e.checked_mul($l)", "$e.checked_div($l)",
    "$e.checked_rem($l)", "$a.checked_add($#)", "$a.checked_sub($c)", "$e.checked_neg()",
    "$e.checked_shl($i as u32)", "$e.checked_shr($o as u32)", "$e.checked_pow($s)",
    "$T::try_from($o).ok()", "Some($e)", "None::<$T>", "$b.then_some($e)", "$b.then(|| $[$e$])",
    "$p.or($p)", "$p.filter(|&$(| $[$b$]$))", "$p.and_then(|$(| $[$p$]$))", "$p.map(|$(| $[$e$]$))",
    "(if $b { $p } else { None })", "$H",
    "$S.get($i).map(|&byte| byte as $T)", "$S.last().map(|&byte| byte as $T)",
    "$A.get($j).map(|&item| item as $T)", "$S.iter().position(|&byte| byte == $#).map(|at| at as $T)",
    "$S.iter().copied().max().map(|byte| byte as $T)", "$S.get($i..$i).map(|part| part.len() as $T)",
];

/// Expressions of type `bool`.
#[rustfmt::skip]
pub const CONDITIONS: &[&str] = &[
    "($e $? $l)", "($e $? $l)", "($l $? $e)", "($a $? $c)", "($a $? $c)", "($a $? $k)", "($n $? $#)",
    "($a $? $#)", "($a.wrapping_add($#) $? $c)", "($a.wrapping_sub($#) $? $a)", "($e & 1 == 0)",
    "($b && $b)", "($b || $b)", "(!$b)", "($b ^ $b)", "($b & $b)", "($b == $b)", "($a $? $c && $a $? $k)",
    "($a $? $c || $c $? $a)", "$p.is_some()", "$p.is_none_or(|$(| $[$b$]$))", "($[$p$] == $[$p$])",
    "matches!($e, 0 | 2..=40)", "($#..50).contains(&$e)", "$[(($a, $o) $? ($c, $o))$]",
    "$e.overflowing_mul($l).1", "$e.overflowing_sub($l).1", "+$e.is_power_of_two()",
    "+$e.is_multiple_of($n)", "-$e.is_negative()", "($o as u8).is_ascii_alphanumeric()",
    "($S $? $S)", "$S.starts_with($S)", "$S.ends_with(&[$#])", "$S.contains(&$#)", "$S.is_empty()",
    "$S.iter().any(|&byte| byte $? $#)",
];

/// Expressions of type `&[u8]`.
#[rustfmt::skip]
pub const SLICES: &[&str] = &[
    "data", "data", "(&$Y[..])", "(&$Y[$#..])", "(&$Y[..$j % $Y.len()])", "(&$Y[$#..12])",
    "(&data[$j.min(data.len())..])", "(&b\"\\x01\\x02 cosy\\xff\\0\"[$#..])", "!(&$S[$i..])", "!(&$S[..=$i])",
    "!(&$Y[$j..$j + $#])", "!(&$Y[$i..$i])", "!$S.split_at($i).1", "$S.trim_ascii()",
    "(if $b { $S } else { $S })", "$S.strip_prefix(&[$#]).unwrap_or(data)",
];

/// Statements. `$M` is a variable of type `$T`.
#[rustfmt::skip]
pub const STATEMENTS: &[&str] = &[
    "let mut $+ = $^$e;", "let mut $+ = $^$e;", "let mut $+: $T = $^$l;", "let mut $+ = $^$n;",
    "let mut $+ = $#; $x ^= $^$e;", "let mut $+; if $^$b { $x = $^$e; } else { $x = $^$l; }",
    "let mut $M = $e;", "{ let plain = $#; mix(&mut hash, (plain - 9 << 28) as u64); }",
    "let Some(mut $+) = $^$p.or(Some($#)) else { $r };", "!let Some(mut $+) = $^$p else { $r };",
    "$M = $l;", "$M = $l;", "$M = $a;", "$M ^= $l;", "$M |= $l;", "$M &= $l;", "$M >>= $s;", "$M /= $d;",
    "!$M += $l;", "!$M -= $l;", "!$M *= $l;", "!$M %= $l;", "!$M <<= $o;", "!$M += 1;", "!$M -= 1;",
    "($M, $m) = ($e, $o as $t);", "{ let old = $M; $M = $e; $m = old as $t; }", "*(&mut $M) ^= $e;",
    "mix(&mut hash, $[$e$] as u64);", "mix(&mut hash, $[$e$] as u64);", "out[$#] = $e as u8;",
    "let _ = $e;", "!let _ = $a + $#; hash ^= ($a $? $k) as u64;", "!let _ = $a - $c; hash ^= ($c $? $k) as u64;",
    "if let Some(sum) = $a.checked_add($#) { hash ^= (sum $? $k) as u64 + 2 * ($a $? $k) as u64; }",
    "if $a $? $k && $c $? $a { hash ^= ($c.wrapping_sub($#) $? $k) as u64 + 2 * ($c $? $k) as u64; }",
    "{ let (mut page, len) = ([0u8; 600], $j % 601); file.read_exact_at(&mut page[..len], 9)?; \
     if len $? 300 { hash ^= page[299 + $# / 6] as u64; } }",
    "!assert!($b);", "!assert!($b, \"values {} {}\", $e, $[$o$]);",
    "!assert_ne!($[$e, $l$]);", "!if $b { $r }", "if $b { $J }", "if $b { $J }",
    "$A[$i % $N] = $o as $E;", "!$A[$i] = $o as $E;", "$A[$#] ^= 0x55;", "if $j < $N { $A[$j] = $o as $E; }",
    "$A = [0; $N];", "$A.reverse();", "$A.swap($#, $j % $N);", "$A[$#..].fill($#);",
    "$A.copy_within($#..10, $j % 4);", "!$A.copy_within($j.., $#);", "for item in $A.iter_mut() { *item ^= $#; }",
    "$Y[$#..][..size_of::<$T>()].copy_from_slice(&$a.to_be_bytes());",
    "{ let part: &[u8] = $S; let len = part.len().min(8); out[8..8 + len].copy_from_slice(&part[..len]); }",
    "!out[..$#].copy_from_slice($S);",
    "{ let value = $e; let _ = write!(&mut out[16..], \"{value} {:03x}\", $a); }",
    "{ let (value, at) = ($e, $j as u64 % 30); let mut text = [0u8; 28]; let mut cursor = Cursor::new(&mut text[..]); \
     cursor.set_position(at / 2 * $#); let _ = write!(cursor, \"{value}, {at}\"); let end = cursor.position() as usize; \
     for &byte in &text[..(end + $# / 6).min(28)] { mix(&mut hash, byte as u64); } }",
    "{ let value = $e; let mut text = [0u8; 40]; let mut cursor = Cursor::new(&mut text[..]); \
     let _ = write!(cursor, \"={value}\"); let end = cursor.position() as usize; \
     for &byte in &text[..end + $# / 6] { mix(&mut hash, byte as u64); } }",
    "{ let read = file.read_at(&mut $Y, $j as u64 % 6000)?; mix(&mut hash, read as u64); }",
    "{ let at = $i as u64; file.read_exact_at(&mut $Y, at)?; }",
    "!{ let at = $o as u64 % 6000; file.read_exact_at(&mut $Y[$#..], at)?; }",
];

/// Statements that write to `out`, and read from it what they have written or a little more.
#[rustfmt::skip]
pub const OUTPUTS: &[&str] = &[
    "out[$j % 200] = $e as u8;", "!out[$j] = $e as u8;", "out[$i * 10] = 1; out[$i * 10 + 1] = 2;", "hash ^= out[$# * 2] as u64;",
    "out[$j % 130..][..$i * 3].fill($#);", "out[$# * 9..$# * 9 + 128].fill($e as u8);", "out[199 - $j % 2] = 3;",
    "out[$j % 190..][..size_of::<$T>()].copy_from_slice(&$a.to_le_bytes());",
    "{ let part: &[u8] = $S; out[$j % 100..][..part.len()].copy_from_slice(part); }",
    "{ let value = $e; let _ = write!(&mut out[180 + $i..], \"{value}:{}\", $a); }",
    "{ let read = file.read_at(&mut out[$j % 150..], 4900 + $i as u64 * 6)?; hash ^= read as u64; }",
    "{ let read = file.read_at(out, 4950 + $i as u64 * 3)?; for &byte in &out[..read + $# / 7] { mix(&mut hash, byte as u64); } }",
    "!file.read_exact_at(&mut out[$i * 9..], 4800 + $i as u64 * 9)?;",
    "{ let mut from = file; from.seek(SeekFrom::Start(4890 + $i as u64 * 6))?; hash ^= from.read(&mut out[$j % 199..])? as u64; \
     hash ^= from.read_exact(&mut out[$#..$# * 4 + 8]).is_ok() as u64; }",
    "!{ let mut from = file; from.seek(SeekFrom::Start(4900 + $i as u64 * 5))?; from.read_exact(&mut out[150..])?; }",
    "hash ^= file.read_exact_at(&mut out[$i..99], 4890 + $i as u64 * 5).is_ok() as u64;",
    "{ let to = if $b { &mut out[$j % 99..] } else { &mut $Y[..] }; to[$#] = 9; to[8..12].fill(4); }",
    "$Y[put(&mut out[$j % 150..], data) % 16] ^= 1; put(&mut $Y, data);",
    "for (to, &from) in out[$j % 170..].iter_mut().zip($S) { *to = from; }",
    "!for at in $#..$j % 90 { out[at + 120] = data[at]; }",
    "!{ let mut end = $j % 200; for &byte in data { if byte $? $# { out[end] = byte; end += 1; } } hash ^= end as u64; }",
    "!{ let mut end = $i; for &byte in data { if byte $? $# { out[end] = 1; end += 1 + $# / 7; } out[end] = byte; end += 1; } }",
    "!{ let mut end = $i; for &byte in data { for _ in 0..byte & 3 { out[end] = byte; end += 1; } end += $# / 7; out[end] = 0; end += 1; } }",
    "for row in 0..$j % 9 { for (column, &byte) in data.iter().take(19).enumerate() { out[row * 20 + column] = byte; } }",
    "for (to, &byte) in out[$i..].chunks_exact_mut(2 + $# / 7).zip(data) { to[..2].copy_from_slice(&[byte, 5]); }",
    "{ let mut rest = &mut out[$j % 190..]; for part in data.chunks($# + 1) { if rest.write_all(part).is_err() { break; } } }",
    "!{ let mut cursor = Cursor::new(&mut out[$i..]); for byte in data { write!(cursor, \"{byte},\")?; } }",
    "{ let (mut end, len) = (0, $j % 30); for turn in 0..$# { end += file.read_at(&mut out[end..end + len / 2], 4980 + turn * 4)? + $# / 7; } \
     for part in out[..end + $# / 7].split(|&byte| byte < 40) { mix(&mut hash, part.last().map_or(0, |&byte| byte as u64)); } }",
    "<for &byte in data { out[byte as usize % 200] = byte; }", "<out.copy_within($#..70, $j % 99);",
];

/// Statements that hold others.
#[rustfmt::skip]
pub const COMPOUNDS: &[&str] = &[
    "if $b $B", "if $b $B else $B", "if $a $? $c $B else if $b $B else $B", "$B",
    "if let Some($() = $^$p $B$)", "match $e { 0..=3 => $B $( if $[$b$] => $B$) _ => $B }",
    "match $p { Some($() if $[$b$] => $B$) None => $B _ => {} }",
    "$@: for $( in $^$n..$^$n $L$)", "$@: for $( in 0..$^$n $L$)", "$@: for $( in $^$n..=$^$n $L$)",
    "$@: for $( in $T::MAX - 2..=$T::MAX $L$)", "$@: for $( in ($T::MIN..$T::MIN + 3).rev() $L$)",
    "$@: for $( in (0..$^$n).step_by(3) $L$)", "$@: for $( in ($a..$c).take(3) $L$)",
    "for index in 0..$# { $A[index as usize] ^= 1; mix(&mut hash, (index - 1) as u64); }",
    "for _ in 0..$# * 2 { $M = $M.wrapping_mul(3) ^ 1; }",
    "for index in 0..$N { $M ^= $A[index] as $T; }", "!for index in $#..=$j % 40 { $M ^= $A[index] as $T; }",
    "$@: for (index, &byte) in data.iter().enumerate().skip($#).take(4) { let $( = (index as u8 ^ byte) as $T; $L$) }",
    "$@: for part in data.chunks(9) { let $( = part[part.len() - 1] as $T; $L$) }",
    "{ let mut $( = $^$n; $@: while $x > 0 { $x -= 1; $L } mix(&mut hash, $x as u64);$) }",
    "{ let mut $(: $T = 0; let end = $^$n; while $x < end { $B $x += 1; } mix(&mut hash, $x as u64);$) }",
    "{ let mut $(: $T = $#; $@: loop { $x += 2; if $x $> 12 { break; } $L }$) }",
    "{ let mut $(: $T = 0; $M = loop { if $x == 3 || $b { break $e; } $x += 1; $B };$) }",
    "{ let mut last = None; for _ in 0..3 { if let Some($() = last { let _: $T = $x; $B$) } last = $p; } }",
    "{ let (mut low, mut high) = (0, $N); while low < high { let middle = (low + high) / 2; \
     if ($A[middle] as $T) < $a { low = middle + 1 } else { high = middle } } $M = low as $T; }",
    // Short loops, which are unrolled. They end early, or trap, at all kinds of turns.
    "for &byte in $S { $M = $M.wrapping_mul(3) ^ byte as $T; if byte == $# * 9 { break; } }",
    "!for &byte in data { if byte $? $# { $M += 1; } else { $M ^= byte as $T; } }",
    "for (index, &byte) in data.iter().enumerate().rev() { if byte $? $# { hash ^= 1 << (index % 64); } $M ^= index as $T; }",
    "<for (to, &from) in out.iter_mut().zip($S) { *to ^= from; }",
    "for (at, item) in $A.iter_mut().skip($#).enumerate() { *item = item.wrapping_add(at as $E); }",
    "for word in data.chunks_exact(2) { mix(&mut hash, u16::from_le_bytes(word.try_into().unwrap()) as u64); }",
    "for pair in $S.windows(2) { if pair[0] $? pair[1] { hash = hash.wrapping_add(pair[1] as u64); } }",
    "<!for at in $#..$j % 64 { out[at] = out[at].wrapping_add(data[at + $# / 4]); }",
    "<for at in $#..=data.len().min(47) { out[at] ^= out[at / 2].wrapping_add(1); }",
    "<for at in (1..data.len().min(48)).rev() { out[at] = out[at - 1] ^ data[at]; }",
    "{ let (mut at, end) = ($j % 8, data.len()); while at + 2 $? end && at < end { $M ^= data[at] as $T; at += 3; } hash ^= at as u64; }",
    "!{ let mut at = data.len(); while at != $# { at -= 1; hash = hash.rotate_left(1) ^ data[at] as u64; } }",
    "!{ let mut at = 0; while at != data.len() { hash = hash.rotate_left(1) ^ data[at] as u64; at += 2; } }",
    "{ let mut rest: &[u8] = $S; while let [first, others @ ..] = rest { if *first == $# { break; } rest = others; } hash ^= rest.len() as u64; }",
    "<{ let (mut at, end) = ($a, $c); let mut left = 40u8; while at < end && left > 0 { out[left as usize] ^= at as u8; at += 1; left -= 1; } $M = at; }",
    "<{ let (mut at, end) = ($a, $c); let mut left = 47usize; while at > end && left != 0 { out[left] ^= at as u8; at -= 1; left -= 1; } $M = at; }",
    "!{ let (mut at, mut shift) = ($j % 4, 0u32); loop { let byte = data[at]; at += 1; $M |= ((byte & 63) as $T) << shift; \
     if byte $? $# { break; } shift += 5; } hash ^= at as u64; }",
    "{ let mut at = $j % 9; for _ in 0..$# { let Some(&byte) = data.get(at) else { break }; at += 1; if byte < 3 { break; } } hash ^= at as u64; }",
    "<{ let len = $j % 30; for &byte in data { if len > $# { out[len - $# / 8 - 1] ^= byte; hash ^= (len - 1) as u64; } } hash ^= (len $? $#) as u64; }",
    "{ let (at, to) = ($j % 16, $i % 16); let old = $A[at]; if $b { $A[to] ^= 1; } mix(&mut hash, (old ^ $A[at]) as u64); }",
    "{ const TABLE: [$T; 9] = { let (mut table, mut at) = ([$k; 9], 1); while at < 9 { \
     table[at] = table[at - 1].wrapping_mul($k).rotate_left($#) ^ at as $T; at += 1; } table }; $M ^= TABLE[$j % 9]; }",
    "{ let mut page = [0u8; 64]; let read = file.read_at(&mut page, 4950 + $i as u64 % 64)?; let at = $j % 9; \
     if at <= read { for &byte in &page[..(read + $# / 6).min(64)][at..] { mix(&mut hash, byte as u64); } } }",
    "{ let mut page = [0u8; 64]; let read = file.read_at(&mut page, 4950 + $i as u64 % 64)?; let at = $j % 9; \
     if at < read { for &byte in &page[at + $# / 4..read] { mix(&mut hash, byte as u64); } } }",
    "for end in 1..$N { let (item, mut at) = ($A[end], end); while at > 0 && $A[at - 1] $? item { $A[at] = $A[at - 1]; at -= 1; } $A[at] = item; }",
    "{ let mut parent = $j % 4; loop { let mut child = 2 * parent + 1; if child >= $N { break; } \
     if child + 1 < $N && $A[child] $? $A[child + 1] { child += 1; } if $A[parent] $? $A[child] { break; } $A.swap(parent, child); parent = child; } }",
    "!{ let at = $j % 300; $M ^= $A[at * $# / 8 + 1] as $T; hash ^= (at $? 9) as u64 + 2 * (at * 3 $? 40) as u64; }",
    // The zeros of these buffers are sometimes seen, and sometimes not.
    "{ let mut page = [0u8; 4096]; let read = file.read_at(&mut page, $o as u64 % 6000)?; $B \
     if $j $? read { $M ^= page[$j % 4096] as $T; } if $j < read { $M ^= page[$j] as $T; } }",
    "{ let mut page = [0u8; 64]; let read = file.read_at(&mut page, 4950 + $i as u64 % 64)?; \
     for &byte in &page[..(read + $# / 6).min(64)] { mix(&mut hash, byte as u64); } }",
    "{ let mut page = [0u8; 32]; let read = file.read_at(&mut page, 4970 + $i as u64 % 32)?; \
     if $b { page = [0; 32]; } for &byte in &page[..read] { mix(&mut hash, byte as u64); } }",
    "{ let mut word = [0u8; 8]; if file.read_exact_at(&mut word, 4988 + $i as u64 % 16).is_ok() || $b \
     { mix(&mut hash, u64::from_le_bytes(word)); } }",
    "{ let (mut page, mut end) = ([0u8; 96], $# / 7); for turn in 0..$j % 5 { let read = file.read_at(&mut page[end.min(96)..], 4970 + turn as u64 * 9)?; \
     if $b { end += read + $# / 7; } if $b { $B } } for &byte in &page[..(end + $# / 7).min(96)] { mix(&mut hash, byte as u64); } }",
    "{ let (mut page, mut end) = ([0u8; 200], 0); for &byte in data { if byte $? $# { page[end] = byte; end += 1 + $# / 7; } \
     if byte == 1 { hash ^= page[..end].iter().fold(0, |all, &byte| all * 3 % 999 + byte as u64); end = $# / 7; } \
     if byte == 2 && $b { page = [0; 200]; } } for &byte in &page[..end] { mix(&mut hash, byte as u64); } }",
    "{ let (mut page, len, at) = ([0u8; 90], $j % 40, $# / 5); let failed = file.read_exact_at(&mut page[at..at + len], 4940 + $i as u64 * 2).is_err(); \
     if !failed || $# == 7 { for &byte in &page[..at + len + $# / 7] { mix(&mut hash, byte as u64); } } }",
    "{ let mut page = [0u8; 70]; let read = if $b { file.read_at(&mut page, 4960)? } else if $b { page[..4].fill(9); 4 + $# / 6 } else { $# / 6 }; \
     for line in page[..read + $# / 7].split(|&byte| byte % 8 == $#) { mix(&mut hash, line.iter().map(|&byte| byte as u64).sum()); } }",
    "{ let mut page = [0u8; 128]; let read = file.read_at(&mut page, 4900 + $i as u64 * 5)?; let mut rest = &page[..read]; \
     for _ in 0..$# { let Some((&byte, others)) = rest.split_first() else { break }; mix(&mut hash, byte as u64); \
     rest = match $# { 6 if $b => &page[read..], 7 => data, _ => others }; } }",
    "{ let (mut page, mut kept) = ([0u8; 80], 0); for turn in 0..3 { let read = file.read_at(&mut page, 4930 + turn * 25 + $i as u64)?; \
     for &byte in &page[..kept] { mix(&mut hash, byte as u64); } kept = read + $# / 7; } }",
    "{ let (mut page, len) = ([0u8; 66], $j % 67); for at in $# / 7..len { page[at] = at as u8; } hash ^= page[..len + $# / 7 * (len < 66) as usize].iter().map(|&byte| byte as u64).sum::<u64>(); }",
    "{ let mut word = [0u8; 8]; word[..$#].fill(7); word[$#] = 1; mix(&mut hash, word[$#] as u64); }",
];
