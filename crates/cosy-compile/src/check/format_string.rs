//! Parses the string of a `write!`.

pub enum Piece {
    Text(String),
    /// With how to write it, or why that cannot be done.
    Value(Argument, Result<Spec, String>),
}

/// Which argument is meant.
pub enum Argument {
    Position(usize),
    Name(String),
}

pub enum Count {
    Fixed(u16),
    Of(Argument),
}

/// What stands behind the colon.
pub struct Spec {
    /// The trait that is asked for.
    pub how: &'static str,
    pub options: Option<Options>,
}

impl Spec {
    /// A trait without options.
    pub fn plain(how: &'static str) -> Spec {
        Spec { how, options: None }
    }
}

pub struct Options {
    pub fill: char,
    /// `<`, `^`, `>` or 0.
    pub align: u8,
    pub plus: bool,
    pub alternate: bool,
    pub zeros: bool,
    pub width: Option<Count>,
    pub precision: Option<Count>,
    /// The letter of `{:x?}`, or 0.
    pub hex: u8,
}

/// The traits of formats, with how a format ends that asks for each.
pub const TRAITS: [(&str, &str); 6] = [
    ("Display", ""),
    ("Debug", "?"),
    ("LowerHex", "x"),
    ("UpperHex", "X"),
    ("Octal", "o"),
    ("Binary", "b"),
];

pub fn pieces(mut format: &str) -> Result<Vec<Piece>, String> {
    let (mut pieces, mut text, mut next) = (Vec::new(), String::new(), 0);
    while let Some(at) = format.find(['{', '}']) {
        text.push_str(&format[..at]);
        let (brace, rest) = format[at..].split_at(1);
        if let Some(rest) = rest.strip_prefix(brace) {
            text.push_str(brace);
            format = rest;
            continue;
        }
        let Some((inside, rest)) = rest.split_once('}').filter(|_| brace == "{") else {
            return Err(format!("this format has a lone `{brace}`; write it twice"));
        };
        if !text.is_empty() {
            pieces.push(Piece::Text(std::mem::take(&mut text)));
        }
        let (name, written) = inside.split_once(':').unwrap_or((inside, ""));
        let spec = spec(written.trim_end(), &mut next);
        pieces.push(Piece::Value(argument(name.trim_end(), &mut next), spec));
        format = rest;
    }
    text.push_str(format);
    pieces.extend((!text.is_empty()).then_some(Piece::Text(text)));
    Ok(pieces)
}

/// `next` counts the arguments that have no name or number.
fn argument(written: &str, next: &mut usize) -> Argument {
    match written.parse() {
        Ok(position) => Argument::Position(position),
        Err(_) if written.is_empty() => Argument::Position(std::mem::replace(next, *next + 1)),
        Err(_) => Argument::Name(written.to_owned()),
    }
}

fn spec(written: &str, next: &mut usize) -> Result<Spec, String> {
    let (fill, align, mut rest) = alignment(written);
    let (plus, alternate) = (skip(&mut rest, "+"), skip(&mut rest, "#"));
    let zeros = !rest.starts_with("0$") && skip(&mut rest, "0");
    let width = count(&mut rest, next);
    let precision = skip(&mut rest, ".")
        .then(|| count(&mut rest, next))
        .flatten();
    let (hex, ending) = match rest {
        "x?" | "X?" => (rest.as_bytes()[0], "?"),
        _ => (0, rest),
    };
    let options = Options {
        fill,
        align,
        plus,
        alternate,
        zeros,
        width,
        precision,
        hex,
    };
    match TRAITS.iter().find(|it| it.1 == ending) {
        Some(_) if alternate && ending == "?" => {
            Err("cosy! does not spread a `Debug` over lines; leave out the `#`".to_owned())
        }
        Some(&(how, _)) => Ok(Spec {
            how,
            options: (written != ending).then_some(options),
        }),
        None => Err(format!(
            "cosy! has no format `{{:{written}}}`; its formats end in nothing, `?`, `x`, `X`, `o` or `b`"
        )),
    }
}

/// The fill, the alignment and what follows them.
fn alignment(written: &str) -> (char, u8, &str) {
    let mut chars = written.chars();
    match (chars.next(), chars.next()) {
        (Some(fill), Some(align @ ('<' | '^' | '>'))) => (fill, align as u8, chars.as_str()),
        (Some(align @ ('<' | '^' | '>')), _) => (' ', align as u8, &written[1..]),
        _ => (' ', 0, written),
    }
}

fn skip(rest: &mut &str, prefix: &str) -> bool {
    rest.strip_prefix(prefix)
        .map(|after| *rest = after)
        .is_some()
}

fn count(rest: &mut &str, next: &mut usize) -> Option<Count> {
    if skip(rest, "*") {
        return Some(Count::Of(argument("", next)));
    }
    let behind = rest.trim_start_matches(|it: char| it.is_alphanumeric() || it == '_');
    if let Some(after) = behind.strip_prefix('$') {
        let name = &rest[..rest.len() - behind.len()];
        *rest = after;
        return Some(Count::Of(argument(name, next)));
    }
    let behind = rest.trim_start_matches(|it: char| it.is_ascii_digit());
    let number = rest[..rest.len() - behind.len()].parse().ok()?;
    *rest = behind;
    Some(Count::Fixed(number))
}
