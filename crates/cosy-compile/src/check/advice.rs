//! What to write instead of something that the language lacks.

use crate::types::{Kind, Ty, Types};

pub const ANNOTATE: &str = "the type must be known here; name it, as in `let x: u64`";
pub const BLOCKING: &str = "write blocking calls, and await `ring.run(..)` outside";
pub const CFG: &str =
    "cosy! cannot tell whether this is configured in; put `#[cfg]` on whole blocks";
pub const TYPES: &str = "use numbers, tuples, arrays, slices, structs, enums or files";
const SHARE: &str = "move it into the block, or into a module marked `#[cosy::shared]` that the block has a `use` for";
const SHARE_CONSTANT: &str =
    "move it into the block, or mark it or its module `#[cosy::shared]` and `use` it in the block";
pub const UNDO: &str = "an undo block is a statement of the form `let guard = undo(|| ..);`";
pub const GUARD: &str = "an undo guard stays where it is declared; only `guard.dismiss()` uses it";
const REFERENCE: &str = "the documentation of `cosy!` (docs/language.md) lists what there is";

pub fn unknown_type(path: &[String], is_file: bool) -> String {
    let name = path.last().map_or("", String::as_str);
    let advice = match name {
        _ if is_file => {
            return format!("write just `{name}`; such a parameter takes the files of any crate");
        }
        "Box" => "hold the value itself, or keep it in a `Vec`",
        "VecDeque" | "HashMap" | "BTreeMap" | "HashSet" | "BTreeSet" => {
            "use a `Vec`, sorted if need be"
        }
        "Arc" | "Rc" => "borrow the value, or between runs take a `&Memory<T>`",
        "RwLock" | "Condvar" | "Cell" | "RefCell" => "use a `Mutex` or an atomic",
        "BufReader" | "BufWriter" => "read and write through an array",
        _ if path
            .first()
            .is_some_and(|first| first == "std" || first == "core") =>
        {
            TYPES
        }
        _ => return format!("cosy! cannot see the type `{}`; {SHARE}", path.join("::")),
    };
    format!("cosy! has no `{name}`; {advice}")
}

/// What to append to a mismatch of types, if there is a likely cure.
pub fn conversion(types: &Types, found: Ty, expected: Ty) -> String {
    let holds = |outer: Ty, inner: Ty| types.kind(types.arg(outer, 0)) == types.kind(inner);
    let advice = match (types.kind(found), types.kind(expected)) {
        (Kind::Int(_), Kind::Int(int)) => {
            return format!("; convert it with `as {}` or `try_into`", int.name());
        }
        (Kind::RESULT | Kind::OPTION, _) if holds(found, expected) => {
            "take the value out with `?` or `match`"
        }
        (_, Kind::RESULT) if holds(expected, found) => "wrap it in `Ok`",
        (_, Kind::OPTION) if holds(expected, found) => "wrap it in `Some`",
        (Kind::ERROR_KIND, Kind::ERROR) => "convert it with `.into()`",
        (Kind::Ref | Kind::RefMut, _) if holds(found, expected) => "dereference it with `*`",
        (Kind::Ref, Kind::RefMut) => "borrow it with `&mut`",
        (Kind::Ref | Kind::RefMut, _) => return String::new(),
        (_, Kind::Ref) => "borrow it with `&`",
        (_, Kind::RefMut) => "borrow it with `&mut`",
        _ => return String::new(),
    };
    format!("; {advice}")
}

pub fn unknown_value(path: &[String]) -> String {
    let path: Vec<&str> = path.iter().map(String::as_str).collect();
    let advice = match path[..] {
        ["channel"] | [.., "sync" | "mpsc", "channel" | "sync_channel"] => {
            "make it outside the block with `cosy::sync::channel`, and take a `&Sender<T>` or a `&mut Receiver<T>`"
        }
        ["undo"] => return UNDO.to_owned(),
        [
            ..,
            owner @ ("Box" | "VecDeque" | "HashMap" | "BTreeMap" | "BufReader" | "BufWriter"
            | "Arc" | "Rc" | "RwLock" | "Condvar" | "Cell" | "RefCell"),
            _,
        ] => return unknown_type(&[owner.to_owned()], false),
        [name] | ["crate" | "super" | "self", .., name] if !name.contains(char::is_lowercase) => {
            SHARE_CONSTANT
        }
        [name] if name.starts_with(char::is_uppercase) => SHARE,
        [_] => {
            return format!(
                "cosy! cannot see `{}`; make a variable a parameter. To use a function, {SHARE}",
                path[0]
            );
        }
        ["crate" | "super" | "self", ..] => SHARE,

        ["fs", "copy"] => "open both files, and use `io::copy`",
        ["fs", "create_dir_all" | "remove_dir_all"] => "handle one directory at a time",
        ["io", "stdin" | "stdout" | "stderr"] => "pass it as a `&File` parameter",
        ["slice", "from_ref" | "from_mut"] => "use an array of one element",
        [
            "Read" | "Write" | "Seek" | "Iterator" | "From" | "Into" | "TryFrom",
            _,
        ] => "call it as a method, or name the type",
        [.., "f32" | "f64", "consts", _] => "write its digits",
        ["mem", "forget"] => "return the file to keep it open",
        ["thread", "spawn"] => "use `thread::scope`, or start several runs",
        ["libc", _] => "it has errno values, `O_` flags and `POSIX_FADV_` advice",
        _ => "do this outside the block, and pass the result in",
    };
    format!("cosy! cannot see `{}`; {advice}", path.join("::"))
}

/// Both types come quoted.
pub fn unformattable(value: &str, out: &str) -> String {
    format!(
        "cosy! cannot `write!` {value} to {out} like this; it formats numbers, text, and what implements or derives \
         the trait. Write bytes with `write_all`, a path's `display()`, and an `io::Error`'s `kind()`"
    )
}

pub fn unknown_macro(name: &str) -> String {
    let advice = match name {
        "print" | "println" | "eprint" | "eprintln" | "dbg" => "`writeln!` to a `&File` parameter",
        _ => {
            "it has `vec!`, `format!`, `write!`, `writeln!`, `matches!`, `panic!`, `unreachable!` and the `assert!`s"
        }
    };
    format!("cosy! cannot expand this macro; {advice}")
}

pub fn unknown_member<'a>(ty: &str, name: &str, known: impl Iterator<Item = &'a str>) -> String {
    let advice = match name {
        "try_clone" => "borrow it, since a `&` to it can read and write too".to_owned(),
        "sin" | "cos" | "tan" | "exp" | "ln" | "log2" | "log10" | "powf" | "powi" | "mul_add" => {
            "a run has `+ - * / %` and `sqrt`, so do this outside the block".to_owned()
        }
        "permissions" => "use `mode`".to_owned(),
        "to_string_lossy" => "use `display` or `to_str`".to_owned(),
        "bind" | "set_nonblocking" | "local_addr" | "peer_addr" => {
            "do this outside the block".to_owned()
        }
        "new" | "zeroed" | "zeroed_slice" if ty.starts_with("Memory<") => {
            "make it outside the block, and take a `&Memory<T>`".to_owned()
        }
        "Relaxed" | "Release" | "Acquire" | "AcqRel" | "SeqCst" if ty == "Ordering" => {
            format!("that is the one of `cmp`, so write `atomic::Ordering::{name}`")
        }
        "next" if ty == "ReadDir" => "use a `for` loop".to_owned(),
        _ => match known
            .map(|known| (strsim::levenshtein(name, known), known))
            .min()
        {
            Some((distance, nearest)) if distance * 3 < name.len() => {
                format!("did you mean `{nearest}`?")
            }
            Some((_, nearest)) => format!("the nearest is `{nearest}`, and {REFERENCE}"),
            None => REFERENCE.to_owned(),
        },
    };
    format!("in cosy!, `{ty}` has no `{name}`; {advice}")
}

pub fn unknown_member_of_block(ty: &str, name: &str) -> String {
    format!(
        "cosy! sees no `{name}` for `{ty}`; write or derive it in the block, or in the shared module that has the type"
    )
}
