//! Which types can go into a run and come out of it, and how.

mod channel;
mod memory;
mod passing;
mod survey;

use std::collections::HashSet;

use syn::spanned::Spanned;

use crate::types::{Kind, Ty, Types};
use crate::{limits, syntax};
pub use passing::Passing;
pub use survey::TypePath;
use survey::{Obstacle, Survey};

/// The outside of a function that can be run.
pub struct Boundary {
    pub parameters: Vec<(Ty, Passing)>,
    /// What a successful run gives.
    pub output: Ty,
    /// The function returns its output in a `Result` with an `io::Error`.
    pub is_fallible: bool,
    /// The output does not fit the registers.
    pub is_spilled: bool,
    /// A parameter owns a file.
    pub takes_files: bool,
    /// The structs and enums that cross.
    pub user_types: HashSet<TypePath>,
}

pub fn boundary(
    types: &mut Types,
    written: &syn::Signature,
    (parameters, result): &(Vec<Ty>, Ty),
) -> syn::Result<Boundary> {
    let mut survey = Survey::default();
    let parameters = parameters
        .iter()
        .zip(syntax::parameters(written))
        .map(|(&ty, input)| {
            if types.kind(ty).is_reference()
                && syntax::referent(&input.ty).is_none()
                && has_user_type(types, ty)
            {
                let message = "write the `&` of this parameter out, and not as part of an alias";
                return Err(syn::Error::new_spanned(input, message));
            }
            let passing = passing(types, &mut survey, ty).map_err(|obstacle| {
                let advice = "make that reference a parameter of its own";
                syn::Error::new_spanned(input, refusal(types, "take", ty, &obstacle, advice))
            })?;
            Ok((ty, passing))
        });
    let mut parameters = parameters.collect::<syn::Result<Vec<_>>>()?;
    fit(&mut parameters)
        .map_err(|message| syn::Error::new(written.paren_token.span.join(), message))?;
    let is_fallible =
        types.kind(*result) == Kind::RESULT && types.kind(types.arg(*result, 1)) == Kind::ERROR;
    let output = match is_fallible {
        true => types.arg(*result, 0),
        false => *result,
    };
    let is_spilled = is_spilled(types, &mut survey, output);
    let is_spilled = is_spilled.map_err(|message| match &written.output {
        syn::ReturnType::Type(_, ty) => syn::Error::new_spanned(ty, message),
        syn::ReturnType::Default => syn::Error::new(written.span(), message),
    })?;
    Ok(Boundary {
        takes_files: parameters.iter().any(|&(ty, _)| types.owns_file(ty)),
        parameters,
        output,
        is_fallible,
        is_spilled,
        user_types: survey.user_types,
    })
}

/// Why `whole` cannot cross, with the advice to give if a reference is in the way.
fn refusal(types: &Types, verb: &str, whole: Ty, obstacle: &Obstacle, advice: &str) -> String {
    let advice = match types.kind(obstacle.ty).is_reference() {
        true => advice,
        false => obstacle.advice,
    };
    let (shown, part) = (types.show(whole), types.show(obstacle.ty));
    match shown == part || types.show(types.referent(whole)) == part {
        true => format!("a run cannot {verb} `{shown}`; {advice}"),
        false => format!("a run cannot {verb} `{shown}` because of the `{part}` in it; {advice}"),
    }
}

fn is_spilled(types: &mut Types, survey: &mut Survey, output: Ty) -> Result<bool, String> {
    if types.kind(output) == Kind::Never {
        return Err("a run can be cancelled; return `()` or `Result<()>`".to_owned());
    }
    let parts = survey.parts(types, output).map_err(|obstacle| {
        let advice = "return a `Vec`, a `String` or a range of indices";
        refusal(types, "return", output, &obstacle, advice)
    })?;
    let (is_spilled, limit) = (parts.values > limits::VALUES, limits::VALUES - 1);
    if is_spilled && parts.files > limit {
        let files = parts.files;
        return Err(format!(
            "this result has room for {files} files, and the limit is {limit}"
        ));
    }
    Ok(is_spilled)
}

/// Packs the largest values until all parameters fit the registers.
fn fit(parameters: &mut [(Ty, Passing)]) -> Result<(), String> {
    let is_shared = |it: &&(Ty, Passing)| matches!(it.1, Passing::Shared { .. } | Passing::Channel);
    let (memories, limit) = (
        parameters.iter().filter(is_shared).count(),
        limits::MEMORIES,
    );
    if memories > limit {
        return Err(format!(
            "these parameters are {memories} shared memories, and a run has {limit}; put some in one struct"
        ));
    }
    let limit = limits::VALUES;
    loop {
        let registers = parameters.iter().map(|(_, passing)| passing.registers());
        let registers = registers.fold(0, usize::saturating_add);
        let largest = parameters.iter_mut().max_by_key(|it| it.1.registers());
        match largest {
            _ if registers <= limit => return Ok(()),
            Some((_, passing @ Passing::Plain(3..))) => *passing = Passing::Packed,
            _ => {
                return Err(format!(
                    "these parameters take {registers} values, and a run has {limit}; put some in a struct or a slice"
                ));
            }
        }
    }
}

fn passing(types: &mut Types, survey: &mut Survey, ty: Ty) -> Result<Passing, Obstacle> {
    let kind = types.kind(ty);
    let (is_reference, is_mutable) = (kind.is_reference(), kind == Kind::RefMut);
    let target = if is_reference { types.arg(ty, 0) } else { ty };
    let is_slice = is_reference && types.kind(target) == Kind::Slice;
    let value = if is_slice {
        types.arg(target, 0)
    } else {
        target
    };
    let refuse = |advice| Err(Obstacle { ty: target, advice });
    match types.kind(value) {
        _ if types.is_too_large(ty) => return refuse("it nests too deeply; use an array"),
        Kind::MEMORY if !is_slice => return memory::passing(types, ty),
        Kind::SENDER | Kind::RECEIVER if !is_slice => return channel::passing(types, survey, ty),
        Kind::File(_) if is_slice => return Ok(Passing::Files),
        Kind::File(_) if is_reference => return Ok(Passing::File),
        Kind::File(_) => return Ok(Passing::OwnedFile),
        Kind::Text(_) if kind == Kind::Ref => return Ok(Passing::Memory),
        Kind::Text(_) => return refuse("take `&mut [u8]`"),
        _ if is_slice && !is_mutable && is_text(types, value) => return Ok(Passing::Texts),
        _ if is_reference && is_plain_data(types, value) => return Ok(Passing::Memory),
        _ => {}
    }
    let parts = survey.parts(types, value)?;
    if parts.has_heap {
        return refuse(
            "a `Vec` or `String` can only come out of a run, so take a slice or a `&str`",
        );
    }
    if is_mutable && (parts.files != 0 || parts.has_error) {
        return refuse(
            "a file or an error cannot be written back, so take it by value and return it",
        );
    }
    if is_slice && !parts.has_bytes {
        return refuse("its elements hold nothing, so pass their number");
    }
    match is_slice || is_mutable || parts.has_array || parts.files != 0 {
        true => Ok(Passing::Packed),
        false => Ok(Passing::Plain(parts.values)),
    }
}

/// Whether the name of a type has a struct or enum of the user's in it.
pub fn has_user_type(types: &Types, ty: Ty) -> bool {
    !types.is_too_large(ty)
        && (types.adt(ty).is_some_and(|adt| adt.path.is_some())
            || types.args(ty).iter().any(|&arg| has_user_type(types, arg)))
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
        Kind::Int(_) | Kind::F32 | Kind::F64 => true,
        Kind::Array => types.length(ty) != Some(0) && is_plain_data(types, types.arg(ty, 0)),
        _ => false,
    }
}
