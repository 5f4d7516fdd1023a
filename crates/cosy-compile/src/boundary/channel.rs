//! The ends of channels as parameters.

use super::passing::Passing;
use super::survey::{Obstacle, Survey};
use crate::types::{Kind, Ty, Types};

/// How a parameter of type `ty` is passed, which is a `Sender` or a `Receiver` or refers to one.
pub fn passing(types: &mut Types, survey: &mut Survey, ty: Ty) -> Result<Passing, Obstacle> {
    let end = types.referent(ty);
    let refuse = |advice| Err(Obstacle { ty: end, advice });
    let (reference, advice) = match types.kind(end) {
        Kind::SENDER => (Kind::Ref, "take a `&Sender`; it closes when Rust drops it"),
        _ => (
            Kind::RefMut,
            "take a `&mut Receiver`; it closes when Rust drops it",
        ),
    };
    if types.kind(ty) != reference || types.kind(types.arg(ty, 0)).is_reference() {
        return refuse(advice);
    }
    match survey.parts(types, types.arg(end, 0)) {
        Err(obstacle) if types.kind(obstacle.ty).is_reference() => {
            refuse("an item is copied, so send an array or an index in place of a reference")
        }
        Ok(parts) if parts.files != 0 || parts.has_heap => {
            refuse("an item holds no file, `Vec` or `String`; send an array and a length, or bytes")
        }
        parts => parts.map(|_| Passing::Channel),
    }
}
