//! Moves between places, one at a time or several at once.

use cosy_isa::Reg;

use super::places::{Place, scratch};
use super::writer::{Source, Writer};

/// Carries a value to the window.
const CARRIER: u8 = 0;
/// Holds a value to break a cycle of moves.
const SPARE: u8 = 1;
/// No move changes this scratch register, unless it is told to.
pub(super) const UNTOUCHED: u8 = 2;

impl Writer<'_> {
    pub fn move_one(&mut self, to: Place, from: Source) {
        let is_plain = from.offset == 0 && from.blame.is_none();
        match (to, from.place) {
            (Place::NOWHERE, _) => {}
            _ if is_plain && to == from.place => {}
            (Place::Register(to), _) => self.load(Reg::new(to), from),
            (_, Place::Register(from)) if is_plain => self.put(to, Reg::new(from)),
            _ => {
                let carrier = Reg::new(scratch(CARRIER));
                self.load(carrier, from);
                self.put(to, carrier);
            }
        }
    }

    /// Does moves to distinct places as if all were read before any is written.
    pub fn move_all(&mut self, mut moves: Vec<(Place, Source)>) {
        moves.retain(|&(to, _)| to != Place::NOWHERE);
        while !moves.is_empty() {
            let is_free = |index: &usize| {
                let mut others = moves.iter().enumerate().filter(|(other, _)| other != index);
                others.all(|(_, (_, from))| from.place != moves[*index].0)
            };
            if let Some(index) = (0..moves.len()).find(is_free) {
                let (to, from) = moves.swap_remove(index);
                self.move_one(to, from);
                continue;
            }
            // Only cycles are left. This one is done before the spare is needed again.
            let (blocked, spare) = (moves[0].0, Place::Register(scratch(SPARE)));
            self.move_one(spare, blocked.into());
            for (_, from) in &mut moves {
                if from.place == blocked {
                    from.place = spare;
                }
            }
        }
    }
}
