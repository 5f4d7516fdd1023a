//! Lets a closure take over what it captures by value, for a strand or a scope that is about to call it.
//!
//! Other closures use the variables where they are. That will not do for a strand: its parent goes on,
//! and the next turn of a loop has the same variables.

use std::rc::Rc;

use super::lowerer::Lowerer;
use super::records::leaf::Leaf;
use super::records::place::{Origin, Place};
use super::records::value::{Diverged, Flow, Scalar, Value};
use super::uses::{How, Use, uses};
use crate::hir::Local;
use crate::ir::Operand;
use crate::types::{Kind, Ty};

/// A closure, and the values that have been taken for it.
pub struct Captures {
    closure: usize,
    taken: Vec<Taken>,
    /// It moves something, if only a field of a variable that it also borrows from.
    moves: bool,
}

struct Taken {
    local: Local,
    ty: Ty,
    origin: Origin,
    /// It has nothing for the fields that are not captured.
    value: Vec<Option<Scalar>>,
    /// The closures in the value, by their positions.
    closures: Vec<(usize, Captures)>,
}

/// A strand, and the address by which its parent knows its frame.
pub type Receiver = Option<(usize, Operand)>;

impl Lowerer<'_> {
    /// Moves what a closure captures by value out of the variables. The arrays for a strand go to its frame.
    pub(super) fn capture(&mut self, closure: usize, receiver: Receiver) -> Flow<Captures> {
        self.spend()?;
        let (body, frame) = self.closures[closure].clone();
        let (mut uses, mut taken) = (uses(self.types, &body), Vec::new());
        uses.sort_by_key(|it| it.local);
        for uses in uses.chunk_by(|a, b| a.local == b.local) {
            let Use {
                local, ty, origin, ..
            } = uses[0];
            let place = self.frames[frame].locals[local].clone().ok_or(Diverged)?;
            if let Some((strand, frame)) = receiver {
                self.check_for_strand(uses, frame != self.builder.head(strand))?;
            }
            if !self.is_by_value(uses, &place) {
                continue;
            }
            let mut value = vec![None; place.cells.len()];
            for it in uses {
                for at in self.leaves_of(it)?.0 {
                    if value[at].is_none() {
                        value[at] = Some(self.hand_over(&place, at, receiver)?);
                    }
                }
            }
            let mut closures = Vec::new();
            if self.types.owns(ty, |kind| kind == Kind::Closure) {
                for (at, &scalar) in value.iter().enumerate() {
                    if let Some(Scalar::Closure(inner)) = scalar {
                        closures.push((at, self.nested(|this| this.capture(inner, receiver))?));
                    }
                }
            }
            taken.push(Taken {
                local,
                ty,
                origin,
                value,
                closures,
            });
        }
        let moves = uses.iter().any(|it| it.how == How::Moves);
        Ok(Captures {
            closure,
            taken,
            moves,
        })
    }

    /// Whether a closure can work on a copy of a variable. If not it borrows from it, so the variable outlives it.
    fn is_by_value(&self, uses: &[Use], place: &Place) -> bool {
        let is_moved = |part: &Use| {
            let mut moves = uses.iter().filter(|it| it.how == How::Moves);
            moves.any(|whole| part.fields.starts_with(&whole.fields))
        };
        let has_state = place.closures().any(|index| {
            let body = &*self.closures[index].0;
            self.known.stateful.contains(&Origin::of(body))
        });
        uses.iter()
            .all(|it| is_moved(it) || it.how == How::Copies && !has_state)
    }

    /// The leaves of a variable that a use is of, and their type.
    fn leaves_of(&mut self, it: &Use) -> Flow<(std::ops::Range<usize>, Ty)> {
        let (mut start, mut ty) = (0, it.ty);
        for &index in &it.fields {
            start += self.part(ty, index)?.start;
            ty = self.types.fields(ty)[index];
        }
        Ok((start..start + self.shape(ty)?.len(), ty))
    }

    /// Refuses what no strand can have, or none that is started in a loop.
    fn check_for_strand(&mut self, uses: &[Use], is_in_loop: bool) -> Flow<()> {
        for it in uses {
            let (ty, types) = (self.leaves_of(it)?.1, &*self.types);
            if types.contains(ty, |kind| kind == Kind::SCOPED_JOIN_HANDLE) {
                return self.refuse("in cosy!, only the strand that called `spawn` can use the handle; join it there, and pass its result on");
            }
            let is_entry = |kind| matches!(kind, Kind::DIR_ENTRY | Kind::OS_STRING);
            if is_in_loop && matches!(it.how, How::Copies | How::Moves) && types.owns(ty, is_entry)
            {
                return self.refuse("in cosy!, a directory's entries last for one turn of a `for` loop over it; give the strand `entry.path()`");
            }
        }
        Ok(())
    }

    /// Moves one leaf out of a place.
    fn hand_over(&mut self, place: &Place, at: usize, receiver: Receiver) -> Flow<Scalar> {
        let part = place.leaf(at);
        let (Leaf::Array { bytes, align, .. }, Some((strand, frame))) = (part.cells[0].0, receiver)
        else {
            return Ok(self.take(&part)[0]);
        };
        let from = self.peek(&part)[0];
        let least = crate::emit::alignment(bytes, true).max(align);
        let offset = self.builder.extend_head(strand, bytes, least);
        if from != Scalar::Undefined {
            let from = self.operand(from)?;
            self.copy_bytes(frame.plus(offset), bytes.into(), from);
        }
        self.disown(part.cells[0]);
        Ok(self.owned(self.builder.head(strand).plus(offset), align))
    }

    /// Gives the values places, which the current scope drops, and gives a closure that uses those.
    pub(super) fn settle_in(&mut self, captures: Captures) -> Flow<Scalar> {
        let Captures {
            closure,
            taken,
            moves,
        } = captures;
        if taken.is_empty() && !moves {
            return Ok(Scalar::Closure(closure));
        }
        let (body, frame) = self.closures[closure].clone();
        let mut own = self.frames[frame].clone();
        for mut it in taken {
            for (at, inner) in it.closures {
                it.value[at] = Some(self.settle_in(inner)?);
            }
            let absent = self.absent(it.ty)?;
            let filled = it
                .value
                .iter()
                .zip(absent)
                .map(|(own, absent)| own.unwrap_or(absent));
            let mut place = self.keep(it.ty, &Value::from_iter(filled), true, it.origin)?;
            place.share_arrays();
            own.locals[it.local] = Some(place);
        }
        own.owner = Some(Origin::of(&*body));
        self.frames.push(own);
        self.closures
            .push((Rc::clone(&body), self.frames.len() - 1));
        Ok(Scalar::Closure(self.closures.len() - 1))
    }
}
