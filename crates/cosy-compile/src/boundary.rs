//! Which types can go into a run and come out of it, and how.

use proc_macro2::Span;
use syn::spanned::Spanned;

use crate::limits;
use crate::types::{Kind, Ty, Types};

/// How an argument reaches the run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Passing {
    /// In this many registers.
    Plain(usize),
    /// Copied into the window, as an address and a length in bytes.
    Memory,
    File,
    OwnedFile,
    Files,
    /// A list of paths, strings or byte strings.
    Texts,
}

/// The outside of a function that can be run.
pub struct Boundary {
    pub parameters: Vec<(Ty, Passing)>,
    /// What a successful run gives.
    pub output: Ty,
    /// The function returns its output in a `Result`.
    pub is_fallible: bool,
}

pub fn boundary(
    types: &Types,
    written: &syn::Signature,
    (parameters, result): &(Vec<Ty>, Ty),
) -> syn::Result<Boundary> {
    let refuse = |span: Span, message: String| syn::Error::new(span, message);
    let parameters = parameters.iter().zip(&written.inputs).map(|(&ty, input)| {
        let advice = match is_plain_data(types, ty) {
            true => "take it by reference",
            false => "pass integers, slices of them, text, paths or files",
        };
        let refusal = || {
            syn::Error::new_spanned(
                input,
                format!("a run cannot take `{}`; {advice}", types.show(ty)),
            )
        };
        Ok((ty, passing(types, ty).ok_or_else(refusal)?))
    });
    let parameters = parameters.collect::<syn::Result<Vec<_>>>()?;
    let limit = limits::VALUES;
    let registers: usize = parameters
        .iter()
        .map(|(_, passing)| passing.registers())
        .sum();
    if registers > limit {
        let message = format!(
            "these parameters take {registers} values, and a run has {limit}; put some in a slice"
        );
        return Err(refuse(written.paren_token.span.join(), message));
    }
    let is_fallible =
        types.kind(*result) == Kind::RESULT && types.kind(types.arg(*result, 1)) == Kind::ERROR;
    let output = if is_fallible {
        types.arg(*result, 0)
    } else {
        *result
    };
    let message = match registers_of(types, output, true) {
        Some(registers) if registers <= limit => {
            return Ok(Boundary {
                parameters,
                output,
                is_fallible,
            });
        }
        Some(registers) => {
            format!("this result takes {registers} values, and a run has {limit}; use an array")
        }
        None if types.kind(output) == Kind::Never => {
            "a run can be cancelled; return `()` or `Result<()>`".to_owned()
        }
        None => format!(
            "a run cannot return `{}`; return integers, arrays of them, files, tuples and `Option`s, or fill a `&mut [u8]` parameter",
            types.show(output)
        ),
    };
    Err(match &written.output {
        syn::ReturnType::Type(_, ty) => syn::Error::new_spanned(ty, message),
        syn::ReturnType::Default => refuse(written.span(), message),
    })
}

impl Passing {
    fn registers(self) -> usize {
        match self {
            Passing::Plain(registers) => registers,
            Passing::File | Passing::OwnedFile => 1,
            Passing::Memory | Passing::Files | Passing::Texts => 2,
        }
    }
}

fn passing(types: &Types, ty: Ty) -> Option<Passing> {
    let kind = types.kind(ty);
    if types.is_too_large(ty) {
        return None;
    }
    if !kind.is_reference() {
        let is_file = matches!(kind, Kind::File(_));
        return is_file
            .then_some(Passing::OwnedFile)
            .or(registers_of(types, ty, false).map(Passing::Plain));
    }
    let (target, is_shared) = (types.arg(ty, 0), kind == Kind::Ref);
    match types.kind(target) {
        Kind::File(_) => Some(Passing::File),
        Kind::Text(_) if is_shared => Some(Passing::Memory),
        Kind::Slice => match types.arg(target, 0) {
            element if matches!(types.kind(element), Kind::File(_)) => Some(Passing::Files),
            element if is_shared && is_text(types, element) => Some(Passing::Texts),
            element => is_plain_data(types, element).then_some(Passing::Memory),
        },
        _ => is_plain_data(types, target).then_some(Passing::Memory),
    }
}

fn is_text(types: &Types, ty: Ty) -> bool {
    types.kind(ty) == Kind::Ref
        && match (types.arg(ty, 0), types.kind(types.arg(ty, 0))) {
            (slice, Kind::Slice) => types.kind(types.arg(slice, 0)) == types.kind(Ty::U8),
            (_, kind) => matches!(kind, Kind::Text(_)),
        }
}

/// Whether the type is the same bytes in a run as in Rust.
fn is_plain_data(types: &Types, ty: Ty) -> bool {
    match types.kind(ty) {
        Kind::Int(_) => true,
        Kind::Array => types.length(ty) != Some(0) && is_plain_data(types, types.arg(ty, 0)),
        _ => false,
    }
}

fn registers_of(types: &Types, ty: Ty, is_result: bool) -> Option<usize> {
    let args = types.args(ty);
    let parts = || {
        args.iter()
            .map(|&part| registers_of(types, part, is_result))
            .sum::<Option<usize>>()
    };
    match types.kind(ty) {
        Kind::Int(_) | Kind::Bool => Some(1),
        Kind::DURATION => Some(2),
        Kind::SOCKET_ADDR => Some(4),
        Kind::Tuple if args.len() <= limits::VALUES || parts()? > limits::VALUES => parts(),
        Kind::OPTION => Some(1 + parts()?),
        Kind::Array if is_result && is_plain_data(types, ty) => Some(1),
        Kind::File(_) if is_result => Some(1),
        _ => None,
    }
}
