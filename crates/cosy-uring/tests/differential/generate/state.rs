//! What the generator knows of the files, pipes and sockets so far.

use super::random::Random;
use crate::blocks::rust::*;
use crate::sequence::*;

/// The pages of a pipe. A socket holds more.
pub const SLOTS: usize = 16;

#[derive(Clone, Copy)]
pub struct Channel {
    pub thing: Thing,
    pub reader: usize,
    pub writer: usize,
    /// At least so many bytes, or datagrams, have been written and not read.
    pub queued: usize,
    /// Of these, so many are known to have arrived.
    pub arrived: usize,
    /// The room that is left, if nothing is ever read.
    pub slots: usize,
    /// Writes fail, and reads end with what is queued.
    pub is_shut: bool,
}

impl Channel {
    pub fn is_pipe(&self) -> bool {
        matches!(self.thing, Thing::Pipe { .. } | Thing::Sink)
    }

    /// Whether a write has arrived when it returns.
    pub fn is_prompt(&self) -> bool {
        matches!(self.thing, Thing::Pipe { .. } | Thing::Unix { .. })
    }

    /// Takes the room for a write of up to `len` bytes, of which `certain` are sure to be written.
    pub fn put(&mut self, len: usize, certain: usize) -> Option<()> {
        if self.thing != Thing::Sink {
            self.slots = self.slots.checked_sub(len / 4096 + 2)?;
        }
        if !self.is_shut {
            self.queued += certain;
            self.arrived += if self.is_prompt() { certain } else { 0 };
        }
        Some(())
    }

    /// Whether one read of `len` bytes ends, with a count that does not depend on timing.
    pub fn can_read(&self, len: usize) -> bool {
        match self.is_prompt() {
            true => self.queued != 0 || self.is_shut,
            false => (1..=self.arrived).contains(&len) || len == 1 && self.queued != 0,
        }
    }

    pub fn take(&mut self, len: usize) {
        self.queued = self.queued.saturating_sub(len);
        self.arrived = self.arrived.saturating_sub(len);
    }
}

#[derive(Clone, Copy)]
pub struct Opened {
    pub target: usize,
    /// None if the block has opened it, since the names move.
    pub name: Option<usize>,
    pub how: usize,
}

impl Opened {
    pub fn is_direct(&self) -> bool {
        self.how & IS_DIRECT != 0
    }
}

pub struct Generator {
    pub random: Random,
    pub mode: Mode,
    pub is_nonblocking: bool,
    pub things: Vec<Thing>,
    /// The ends so far, among the files and the sockets.
    pub file_count: usize,
    pub socket_count: usize,
    pub files: Vec<Opened>,
    /// The file that the block has opened.
    pub opened: Option<Opened>,
    pub channels: Vec<Channel>,
}
